//go:build e2e

package e2e

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestSubagentsOnTheScreen(t *testing.T) {
	const retitle = "\x1b]0;retitled\a"
	f := newFamily(t, steps(delegates(delegation("explore", "parsing", inBackground()))), steps(
		func(testbed.Request) testbed.Reply {
			return testbed.Reply{Text: "a first look" + retitle, Calls: []testbed.ToolCall{{Name: "ls"}}}
		}, hangs,
	))
	term := testbed.StartTerminal(t, f.Pi(), 80, 24)
	term.Await("[Extensions]") // Until then, Pi turns a prompt away.
	term.Type("go", testbed.Enter)
	term.Await("Subagents: 1 running", "explore about parsing", "m · 1 turn · $0.100")

	term.Type("/subagents", testbed.Enter)
	term.Await("enter open")
	term.Type(testbed.Enter)
	term.Await("> parsing", "a first look", "→ ls")
	term.Resize(40, 24)
	term.Type("x")
	term.Await("stopped: the user interrupted")
	term.Type("q")
	term.AwaitGone("esc back", "Subagents: 1 running")
	term.Await("was stopped", "a first look")
	f.expectNone(term.Output(), retitle)
}

func TestSubagentFromTheShellAsksOnTheTerminal(t *testing.T) {
	f := newFamily(t, nil, echoes)
	f.withServer(".pi/agent/mcp.json", "ask")
	f.Write(".pi/agent/agents/echo.md", echoAgent+"---\n")
	term := testbed.StartTerminal(t, f.Product("subagents", "run", "echo", "hello"), 100, 40)
	term.Await("(echo: hello) asks:", "Choose 1 to")
	term.Type("1", testbed.Enter)
	term.Await("got: Echo: hello")
	if status := term.AwaitExit(); status != 0 {
		t.Errorf("the exit status is %d", status)
	}
}

func TestSubagentFromTheShellEndsAtCtrlC(t *testing.T) {
	f := newFamily(t, nil, hangs)
	term := testbed.StartTerminal(t, f.Product("subagents", "run", "worker", "hang"), 100, 40)
	f.awaitChildRequests(1)
	term.Type(testbed.CtrlC)
	term.Await("was stopped")
	if status := term.AwaitExit(); status != 1 {
		t.Errorf("the exit status is %d", status)
	}
	f.AwaitNoProcesses("")
}
