//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// withUnfinishedChildren returns a parent at rest, with one child that has spent
// a turn and hangs, and one that is queued. Its next prompt launches a third.
func withUnfinishedChildren(t *testing.T, args ...string) (family, *testbed.RPC) {
	t.Helper()
	f := newFamily(t, steps(
		delegates(delegation("explore", "hang", inBackground()), delegation("explore", "wait", inBackground())),
		says("waiting"), delegates(delegation("explore", "again", nil)),
	), steps(func(testbed.Request) testbed.Reply { return testbed.Call("ls", nil) }, hangs, says("third answer")))
	f.Run("subagents", "set", "maxConcurrent", "1")
	pi := f.StartRPC(args...)
	pi.Prompt("go")
	f.awaitChildRequests(2)
	return f, pi
}

func (f family) kill(process testbed.Process) {
	f.t.Helper()
	if err := process.Kill(); err != nil {
		f.t.Fatal(err)
	}
}

func (f family) killHost() {
	f.t.Helper()
	f.kill(f.Processes("extension-settings host")[0])
}

func TestSubagentsEndWithTheirParent(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "sleep", inBackground()), delegation("worker", "wait", inBackground()))),
		testbed.Script(testbed.Call("bash", object{"command": "sleep 600"})))
	pi := f.StartRPC()
	pi.Prompt("go")
	testbed.Eventually(t, "the worker sleeps", func() bool { return len(f.Processes("sleep 600")) > 0 })
	f.kill(testbed.Process{ID: pi.Cmd.Process.Pid})
	f.AwaitNoProcesses("")

	pi = f.StartRPC("--continue")
	pi.Prompt("and now?")
	f.expect(f.parentHeard(), "about sleep) was stopped", "about wait) was stopped")
}

func TestSubagentsEndWithTheirSession(t *testing.T) {
	f, pi := withUnfinishedChildren(t)
	pi.Request(object{"type": "new_session"})
	f.expectRunning(pi, 0)
	pi.Prompt("again")
	f.expect(f.parentHeard(), "third answer")
	f.expectNone(f.parentHeard()+strings.Join(pi.Notices(), "\n"), "about hang", "about wait", "disabled: conflicts")
	f.expectTotals(pi, 3)
}

func TestSubagentsEndAtAReload(t *testing.T) {
	reloader := testbed.NewHome(t).Write("again.ts", `export default (pi) => pi.registerCommand("again", {handler: (_, ctx) => ctx.reload()});`)
	f, pi := withUnfinishedChildren(t, "-e", reloader)
	pi.Slash("/again")
	f.expectRunning(pi, 0)
	pi.Prompt("again")
	f.expect(f.parentHeard(), "about hang) was stopped", "about wait) was stopped", "third answer")
	f.expectTotals(pi, 6)
}

func TestSubagentsWhenTheHostDies(t *testing.T) {
	f, pi := withUnfinishedChildren(t)
	f.killHost()
	testbed.Eventually(t, "the user is told", func() bool {
		pi.Request(object{"type": "get_state"})
		return strings.Contains(strings.Join(pi.Notices(), "\n"), "subagents were stopped")
	})
	pi.Prompt("again")
	f.expect(f.parentHeard(), "about hang) failed", "about wait) failed", "third answer")
	f.expectTotals(pi, 6)
}

func TestSubagentsCommandsEndWhenTheHostDies(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "sleep", nil))), testbed.Script(testbed.Call("bash", object{"command": "sleep 600"})))
	pi := f.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	testbed.Eventually(t, "the worker sleeps", func() bool { return len(f.Processes("sleep 600")) > 0 })
	f.killHost()
	pi.AwaitType("agent_settled")
	f.expect(f.parentHeard(), "extension-settings is not running")
	f.AwaitNoProcesses("sleep 600")
}

func TestSubagentsCommandsEndAtItsTimeLimit(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "sleep", nil))), testbed.Script(
		testbed.Call("write", object{"path": "written.txt", "content": "x"}),
		testbed.Call("bash", object{"command": "touch touched.txt; sleep 601 >/dev/null 2>&1 &"}),
		testbed.Call("bash", object{"command": "sleep 600"}),
	))
	f.initRepository()
	f.Write(".pi/agent/agents/worker.md", "---\ntimeout: 0.1\n---\n")
	f.StartRPC().Prompt("go")
	f.expect(f.parentHeard(), "partial result", "time limit of 6s", "Changed files: touched.txt, written.txt\n")
	f.AwaitNoProcesses("sleep 60")
}
