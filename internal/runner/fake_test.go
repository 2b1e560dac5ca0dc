package runner

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/subagents"
)

type object = map[string]any

// A world is a runner on a fake clock, whose children are fakes that a test moves by hand.
type world struct {
	*Runner
	t        *testing.T
	options  Options
	parent   Parent
	mcpTools []toolset.Tool
	trusted  atomic.Bool // the runner's timer reads it too

	lock    sync.Mutex
	fakes   map[string]*fakeSession // the latest of each child
	charged int64
	events  []string
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(t, newWorld(t, Options{Dirs: pi.Dirs{Agent: t.TempDir(), Project: t.TempDir()}, Session: "one"}))
	})
}

func newWorld(t *testing.T, options Options) *world {
	t.Helper()
	w := &world{t: t, fakes: map[string]*fakeSession{}}
	w.parent = Parent{Model: "p/claude-opus-5"}
	w.parent.Tools.Tools = []toolset.Tool{{Name: "read", Active: true}, {Name: "bash", Active: true}, {Name: "subagent", Active: true}}
	for _, id := range []string{"claude-opus-5", "claude-sonnet-5", "claude-haiku-5"} {
		w.parent.Models = append(w.parent.Models, subagents.Model{Provider: "p", ID: id, Cost: 1})
	}
	options.Trusted = w.trusted.Load
	options.Describe = func(_ context.Context, needs Needs) (Parent, error) {
		parent := w.parent
		if !needs.Conversation {
			parent.Conversation = nil
		}
		return parent, nil
	}
	options.MCPTools = func(context.Context, string, []string) ([]toolset.Tool, map[string]string) {
		return w.mcpTools, nil
	}
	options.Emit = func(event Event) {
		w.lock.Lock()
		defer w.lock.Unlock()
		w.events = append(w.events, strings.TrimPrefix(event.Name, "subagents:"))
	}
	options.Charge = func(c Charge) {
		w.lock.Lock()
		defer w.lock.Unlock()
		w.charged += gjson.GetBytes(c.Usage, "totalTokens").Int()
	}
	options.RunSession, w.options = w.runSession, options
	var err error
	w.Runner, err = New(options)
	w.must(err)
	t.Cleanup(func() {
		w.Close()
		if n := w.sessions(); n > 0 {
			t.Errorf("%d sessions outlived the runner", n)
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

func (w *world) session(id string) *fakeSession {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.fakes[id]
}

func (w *world) sessions() (n int) {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, f := range w.fakes {
		if f.alive {
			n++
		}
	}
	return n
}

// A fakeSession calls its run as the bridge does.
type fakeSession struct {
	*Run
	world *world
	end   chan error
	alive bool // guarded by the world's lock
	stuck atomic.Bool
}

func (w *world) runSession(ctx context.Context, run *Run) error {
	f := &fakeSession{Run: run, world: w, end: make(chan error), alive: true}
	w.lock.Lock()
	w.fakes[run.Spec().ID] = f
	w.lock.Unlock()
	defer func() {
		w.lock.Lock()
		defer w.lock.Unlock()
		f.alive = false
	}()
	select {
	case err := <-f.end:
		return err
	case <-run.Stopped():
	}
	if f.stuck.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	f.respond("", "aborted", 7)
	return nil
}

func (f *fakeSession) emit(event object) {
	raw, err := json.Marshal(event)
	f.world.must(err)
	f.Observe(raw)
}

func (f *fakeSession) finish(err error) {
	f.end <- err
	synctest.Wait()
}

func (f *fakeSession) fail(why string) {
	f.emit(object{"type": "message_end", "message": object{"role": "assistant", "stopReason": "error", "errorMessage": why}})
}

func (f *fakeSession) write(path string) {
	f.emit(object{"type": "tool_execution_start", "toolCallId": "1", "toolName": "write", "args": object{"path": path}})
	file := textfile.File{Path: filepath.Join(f.Spec().Folder, path)}
	f.world.must(file.Write("written in " + f.Spec().ID + "\n"))
	f.emit(object{"type": "tool_execution_end", "toolCallId": "1"})
}

func (f *fakeSession) respond(text, stopReason string, tokens int) {
	f.emit(object{"type": "message_end", "message": object{
		"role": "assistant", "content": []object{{"type": "text", "text": text}}, "stopReason": stopReason,
		"usage": object{"totalTokens": tokens, "cost": object{"total": 0.25}},
	}})
}

// turn plays one turn of 100 tokens, and returns what the child was told after it.
func (f *fakeSession) turn(text string, callsTools bool) string {
	f.world.t.Helper()
	stopReason := "stop"
	if callsTools {
		stopReason = "toolUse"
	}
	f.respond(text, stopReason, 100)
	next, err := f.EndTurn(callsTools)
	f.world.must(err)
	if next.Stop || !callsTools && next.Messages == nil {
		f.finish(nil)
	}
	return strings.Join(next.Messages, "\n")
}

func (f *fakeSession) work(text string) string   { return f.turn(text, true) }
func (f *fakeSession) answer(text string) string { return f.turn(text, false) }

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
