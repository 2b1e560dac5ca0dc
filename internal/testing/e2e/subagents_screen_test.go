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
		func(testbed.Request) testbed.Reply {
			return testbed.Call("ask_parent", object{"question": "Which part?"})
		},
		says("It is **sound**."),
	))
	term := testbed.StartTerminal(t, f.Pi(), 80, 24)
	term.Await("[Extensions]") // Until then, Pi turns a prompt away.
	term.Type("go", testbed.Enter)
	term.Await("Subagents: 1 running", "explore about parsing", "m · 1 turn · $0.100")

	term.Type("/subagents", testbed.Enter)
	term.Await("enter open")
	term.Type(testbed.Enter)
	term.Await("> parsing", "a first look", "→ ls")
	term.Type("quickly, explain", testbed.Enter)
	term.Await("Pending: A message from the user: quickly, explain")
	term.Type(testbed.CtrlC)
	term.Await("Subagents: 1 running")

	term.Type("/subagents", testbed.Enter)
	term.Await("n new")
	term.Type("n")
	term.Await("Agents: debug, explore")
	term.Type("reviewer check it", testbed.Enter)
	term.Await("type to answer", "Which part?")
	term.Type(testbed.CtrlC)
	term.Await("1 running, 1 asking", "Which part?")
	f.expectNone(term.Output(), "To answer, call", "do not poll")
	term.Type("/subagents", testbed.Enter)
	term.Await("enter open", "2 runs")
	term.Type(testbed.Enter)
	term.Await("type to answer")
	term.Type("all of it", testbed.Enter)
	term.Await("type to resume", "It is sound.")
	term.Type(testbed.Escape)
	term.Await("enter open")
	term.Type(testbed.Up)
	term.Await("x stop")
	term.Resize(40, 24)
	term.Type("x")
	term.AwaitGone("x stop")
	term.Type("q")
	term.AwaitGone("n new", "Subagents: 1 running")
	term.Await("was stopped", "a first look")
	f.expectNone(term.Output(), retitle)
}

func TestSubagentFromTheShellAsksOnTheTerminal(t *testing.T) {
	f := newFamily(t, nil, echoes)
	f.withServer(".pi/agent/mcp.json", "ask")
	f.Write(".pi/agent/agents/echo.md", echoAgent+"---\n")
	term := testbed.StartTerminal(t, f.Product("subagents", "run", "echo", "hello"), 100, 40)
	term.Await("(echo: hello) asks:", "[y]es")
	term.Type("y", testbed.Enter)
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

func TestSubagentsDialogOutputAndDiffInTheViewer(t *testing.T) {
	opened := make(chan struct{})
	f := newFamily(t, steps(delegates(delegation("worker", "build", object{"run_in_background": true, "isolation": "worktree"}))), steps(
		held(opened, func(testbed.Request) testbed.Reply {
			return testbed.Call("bash", object{"command": "echo made >__made__.py; echo live-$((1+1)); sleep 600"})
		}),
	))
	f.initRepository()
	f.addPackages(testbed.Module(t, "@gotgenes/pi-permission-system"))
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", object{"permission": object{"*": "allow"}})
	f.Write(".pi/agent/agents/worker.md", "---\npermission:\n  bash: ask\n---\n")
	term := testbed.StartTerminal(t, f.Pi(), 100, 30)
	term.Await("[Extensions]")
	term.Type("go", testbed.Enter)
	term.Await("Subagents: 1 running", "done")
	term.Type("/subagents", testbed.Enter)
	term.Await("enter open")
	term.Type(testbed.Enter)
	term.Await("type to steer")
	close(opened)
	term.Await("(worker: about build) asks")
	term.Await("enter confirm")
	t.Log(term.Screen())
	term.Type(testbed.Enter)
	term.Await("type to steer", "live-2")
	t.Log(term.Screen())
	term.Type("\t")
	term.Await("+made")
	term.Type("\x18", testbed.CtrlC)
	term.Await("was stopped", "Changed files: __made__.py", "To apply it")
	t.Log(term.Screen())
	f.AwaitNoProcesses("sleep 600")
}
