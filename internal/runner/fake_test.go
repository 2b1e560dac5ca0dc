package runner

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/subagents"
)

type object = map[string]any

// A world is a runner on a fake clock, whose children are fakes that a test moves by hand.
type world struct {
	*Runner
	t       *testing.T
	options Options
	parent  Parent
	// prepare changes each fake before it starts.
	prepare func(*fakePi)

	lock    sync.Mutex
	fakes   map[string]*fakePi // the latest of each child
	charged int64
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(t, newWorld(t, Options{Dirs: pi.Dirs{Agent: t.TempDir(), Project: t.TempDir()}, Session: "one"}))
	})
}

func newWorld(t *testing.T, options Options) *world {
	t.Helper()
	w := &world{t: t, fakes: map[string]*fakePi{}, prepare: func(*fakePi) {}}
	w.parent = Parent{Command: []string{"pi"}, Bridge: "bridge.ts", Model: "p/claude-opus-5", ActiveTools: []string{"read", "bash", "subagent"}}
	for _, id := range []string{"claude-opus-5", "claude-sonnet-5", "claude-haiku-5"} {
		w.parent.Models = append(w.parent.Models, subagents.Model{Provider: "p", ID: id})
	}
	options.Approved = func() bool { return false }
	options.Describe = func(_ context.Context, needs Needs) (Parent, error) {
		parent := w.parent
		if !needs.Conversation {
			parent.Conversation = nil
		}
		return parent, nil
	}
	options.Admit = func(id, _ string) ([]string, func(), error) { return []string{id}, func() {}, nil }
	options.Charge = func(c Charge) {
		w.lock.Lock()
		defer w.lock.Unlock()
		w.charged += gjson.GetBytes(c.Usage, "totalTokens").Int()
	}
	options.start, w.options = w.start, options
	var err error
	w.Runner, err = New(options)
	w.must(err)
	t.Cleanup(func() {
		w.Close()
		if n := w.processes(); n > 0 {
			t.Errorf("%d processes outlived the runner", n)
		}
	})
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// set changes a setting in settings-extensions.json, as any other program would.
func (w *world) set(scope settingsstore.Scope, id, text string) {
	w.t.Helper()
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: w.options.Dirs.Agent, ProjectDir: w.options.Dirs.Project})
	w.must(err)
	w.must(store.Set(scope, subagents.ExtensionName, id, text))
}

func (w *world) launch(request Request) string {
	w.t.Helper()
	if request.Prompt == "" {
		request.Prompt = "do it"
	}
	launched, err := w.Launch(w.t.Context(), request)
	w.must(err)
	synctest.Wait()
	return launched.ID
}

func (w *world) foreground(agent string) string { return w.launch(Request{Agent: agent}) }

func (w *world) background(agent string) string {
	return w.launch(Request{Agent: agent, Background: new(true)})
}

func (w *world) collect(id string) Result {
	w.t.Helper()
	result, err := w.Collect(id)
	w.must(err)
	return result
}

// expect checks the states of the children, given as words.
func (w *world) expect(want string, ids ...string) {
	w.t.Helper()
	synctest.Wait()
	got := slices.Repeat([]string{"gone"}, len(ids))
	for _, status := range w.List() {
		if i := slices.Index(ids, status.ID); i >= 0 {
			got[i] = string(status.State)
		}
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("the children are %v, want %s", got, want)
	}
}

func (w *world) pi(id string) *fakePi {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.fakes[id]
}

func (w *world) processes() (n int) {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, f := range w.fakes {
		if f.alive.Err() == nil {
			n++
		}
	}
	return n
}

// A fakePi speaks Pi's RPC, and calls the runner as the bridge does.
type fakePi struct {
	io.Reader
	io.Writer
	world *world
	id    string
	args  []string
	out   io.Writer
	alive context.Context //nolint:containedctx // it stands for the process's life
	kill  func()

	model           string
	deaf, noBridge  bool
	brief           Brief
	prompt          string
	dialogResponses chan gjson.Result
}

func (w *world) start(command proc.Command) (process, error) {
	f := &fakePi{world: w, id: command.Env[0], args: command.Args, dialogResponses: make(chan gjson.Result, 8)}
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	f.Reader, f.Writer, f.out, f.model = fromStdout, toStdin, stdout, f.flag("--model")
	f.alive, f.kill = context.WithCancel(context.Background())
	context.AfterFunc(f.alive, func() { _, _ = stdin.Close(), stdout.Close() })
	w.prepare(f)
	w.lock.Lock()
	w.fakes[f.id] = f
	w.lock.Unlock()
	go f.serve(stdin)
	return f, nil
}

func (f *fakePi) stop()               { f.kill() }
func (f *fakePi) endOrphans()         {}
func (f *fakePi) exitSummary() string { return "signal: killed" }

// flag returns the values of a flag, joined by spaces.
func (f *fakePi) flag(name string) string {
	var values []string
	for i, arg := range f.args {
		if arg == name {
			values = append(values, f.args[i+1])
		}
	}
	return strings.Join(values, " ")
}

func (f *fakePi) serve(stdin io.Reader) {
	if !f.noBridge {
		f.brief, _ = f.world.Brief(f.id)
	}
	for lines := bufio.NewScanner(stdin); lines.Scan() && !f.deaf; {
		switch command := gjson.Parse(lines.Text()); command.Get("type").Str {
		case "get_state":
			f.emit(object{"type": "response", "command": "get_state", "data": object{"model": object{"provider": "p", "id": f.model}}})
		case "prompt":
			f.prompt = command.Get("message").Str
		case "abort":
			f.respond("", "aborted", 7)
			f.emit(object{"type": "agent_settled"})
		case "extension_ui_response":
			f.dialogResponses <- command
		}
	}
}

func (f *fakePi) emit(event object) { _ = json.NewEncoder(f.out).Encode(event) }

func (f *fakePi) respond(text, stopReason string, tokens int) {
	f.emit(object{"type": "message_end", "message": object{
		"role": "assistant", "content": []object{{"type": "text", "text": text}}, "stopReason": stopReason,
		"errorMessage": "529 overloaded", "usage": object{"totalTokens": tokens, "cost": object{"total": 0.25}},
	}})
}

// turn plays one turn of 100 tokens, and returns what the child was told after it.
func (f *fakePi) turn(text string, callsTools bool) string {
	f.world.t.Helper()
	f.respond(text, map[bool]string{true: "toolUse", false: "stop"}[callsTools], 100)
	next, err := f.world.EndTurn(f.id, callsTools)
	f.world.must(err)
	if next.Stop || !callsTools && next.Messages == nil {
		f.emit(object{"type": "agent_settled"})
	}
	synctest.Wait()
	return strings.Join(next.Messages, "\n")
}

func (f *fakePi) work(text string) string   { return f.turn(text, true) }
func (f *fakePi) answer(text string) string { return f.turn(text, false) }

func contains(t *testing.T, got any, parts ...string) {
	t.Helper()
	text, _ := got.(string)
	if err, ok := got.(error); ok {
		text = err.Error()
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
