package testbed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// WithNode puts node, pi and the real MCP servers on the home's PATH.
func (h *Home) WithNode() *Home {
	h.t.Helper()
	h.AddToPath(Module(h.t, ".bin"))
	h.AddToPath(filepath.Dir(Node(h.t)))
	// Pi starts in half the time from compiled code, as it does for a user.
	h.Env = append(h.Env, "NODE_COMPILE_CACHE="+filepath.Join(nodeTools(h.t), "compile-cache"))
	return h
}

// Script returns a Node command that runs an ES module, which can import the
// pinned packages.
func (h *Home) Script(source string, args ...string) *exec.Cmd {
	h.t.Helper()
	folder, err := os.MkdirTemp(h.Dir, "script")
	check(h.t, err)
	Symlink(h.t, Module(h.t, ""), filepath.Join(folder, "node_modules"))
	return h.WithNode().Command(Node(h.t), append([]string{h.Write(filepath.Join(folder, "main.mjs"), source)}, args...)...)
}

// Pi returns a command for the real Pi, on the scripted provider's model "m"
// unless args name another.
func (h *Home) Pi(args ...string) *exec.Cmd {
	h.t.Helper()
	isInstall := len(args) > 0 && args[0] == "install" // After a flag, Pi would take it for a prompt.
	if !isInstall && !slices.Contains(args, "--model") && h.Read(".pi/agent/models.json") != "" {
		args = append([]string{"--model", "scripted/m"}, args...)
	}
	if runtime.GOOS == "windows" { // It cannot run a script by its first line.
		return h.WithNode().Command(Node(h.t), append([]string{Module(h.t, "@earendil-works/pi-coding-agent/dist/bundle/cli.js")}, args...)...)
	}
	return h.WithNode().Command(Module(h.t, ".bin/pi"), args...)
}

// An RPC is a running Pi in RPC mode. One goroutine at a time may use it.
type RPC struct {
	Cmd *exec.Cmd
	// Answer, if set, gives the fields of the response to each dialog, such as
	// {"value": "Yes"}. Nil leaves the dialog open.
	Answer func(dialog gjson.Result) map[string]any
	// Events has every line that Await has read.
	Events []gjson.Result

	t     testing.TB
	stdin io.WriteCloser
	lines chan gjson.Result
	sent  int
}

// StartRPC starts Pi in RPC mode. The test's end stops it.
func (h *Home) StartRPC(args ...string) *RPC {
	h.t.Helper()
	p := &RPC{Cmd: h.Pi(append([]string{"--mode", "rpc"}, args...)...), t: h.t, lines: make(chan gjson.Result, 1<<14)}
	var err error
	p.stdin, err = p.Cmd.StdinPipe()
	check(h.t, err)
	stdout, err := p.Cmd.StdoutPipe()
	check(h.t, err)
	p.Cmd.Stderr = h.t.Output()
	check(h.t, p.Cmd.Start())
	go func() {
		defer close(p.lines)
		scanner := bufio.NewScanner(stdout)
		scanner.Buffer(nil, 1<<30)
		for scanner.Scan() {
			p.lines <- gjson.Parse(scanner.Text())
		}
	}()
	h.t.Cleanup(p.Close)
	return p
}

// Send writes one line to Pi.
func (p *RPC) Send(message map[string]any) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.stdin, encode(message))
	check(p.t, err)
}

// Request sends a command and returns the data of its response.
func (p *RPC) Request(command map[string]any) gjson.Result {
	p.t.Helper()
	p.sent++
	id := fmt.Sprint("request-", p.sent)
	command["id"] = id
	p.Send(command)
	response := p.Await("the response to "+encode(command), func(event gjson.Result) bool { return event.Get("id").Str == id })
	if !response.Get("success").Bool() {
		p.t.Fatalf("%s failed: %s", encode(command), response.Raw)
	}
	return response.Get("data")
}

// Prompt sends a prompt and waits until the run has settled.
func (p *RPC) Prompt(text string) {
	p.t.Helper()
	p.Send(object{"type": "prompt", "message": text})
	p.AwaitType("agent_settled")
}

// Slash runs a slash command and returns the notices that it gave.
func (p *RPC) Slash(command string) string {
	p.t.Helper()
	before := len(p.Notices())
	p.Request(object{"type": "prompt", "message": command})
	return strings.Join(p.Notices()[before:], "\n")
}

// Notices returns the notices among the events so far.
func (p *RPC) Notices() []string {
	var notices []string
	for _, event := range p.Events {
		if event.Get("method").Str == "notify" {
			notices = append(notices, event.Get("message").Str)
		}
	}
	return notices
}

// AwaitType reads up to the next event of a type.
func (p *RPC) AwaitType(kind string) gjson.Result {
	p.t.Helper()
	return p.Await(kind, func(event gjson.Result) bool { return event.Get("type").Str == kind })
}

// Await reads up to the next event that is wanted, answering dialogs on the way.
func (p *RPC) Await(what string, wanted func(event gjson.Result) bool) gjson.Result {
	p.t.Helper()
	overdue := time.After(timeout)
	for {
		select {
		case <-overdue:
			p.t.Fatalf("gave up waiting for %s; the last events:\n%.2000v", what, p.Events[max(0, len(p.Events)-5):])
		case event, open := <-p.lines:
			if !open {
				p.t.Fatalf("Pi ended before %s", what)
			}
			p.Events = append(p.Events, event)
			p.answer(event)
			if wanted(event) {
				return event
			}
		}
	}
}

func (p *RPC) answer(event gjson.Result) {
	if p.Answer == nil || !slices.Contains([]string{"select", "confirm", "input", "editor"}, event.Get("method").Str) {
		return
	}
	if response := p.Answer(event); response != nil {
		response["type"], response["id"] = "extension_ui_response", event.Get("id").Str
		p.Send(response)
	}
}

// Close ends Pi's input, as a client that is done does, and waits for its end.
func (p *RPC) Close() {
	_ = p.stdin.Close()
	overdue := time.AfterFunc(timeout, func() { _ = p.Cmd.Process.Kill() })
	defer overdue.Stop()
	_ = p.Cmd.Wait() // A test may have killed it, or closed it already.
}
