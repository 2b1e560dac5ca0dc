//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestCallAsksOnATerminal(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"fakemcp"}`)
	home.Must(home.Command(programName, "mcp", "ask", "s:*"))
	for _, turn := range []struct {
		typed  string
		status int
	}{{testbed.Enter, statusNo}, {"\x04", statusNo}, {"y" + testbed.Enter, statusDone}, {"a" + testbed.Enter, statusDone}} {
		screen := testbed.StartTerminal(t, home.Command(programName, "mcp", "call", "s:echo", `{"text":"hello"}`), 100, 20)
		screen.Await("hello", "[a]lways")
		screen.Type(turn.typed)
		if status := screen.AwaitExit(); status != turn.status {
			t.Errorf("%q ends with status %d:\n%s", turn.typed, status, screen.Screen())
		}
	}
	home.Must(home.Command(programName, "mcp", "check", "s:echo"))
}

func TestTypingAheadDoesNotAnswerOnATerminal(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"fakemcp"}`)
	home.Must(home.Command(programName, "mcp", "ask", "s:*"))
	screen := testbed.StartTerminal(t, home.Command(programName, "mcp", "call", "s:echo", `{"text":"\u0044ROP\udb40\udc41"}`), 100, 30)
	screen.Type("y", testbed.Enter, "y")
	screen.Await(`text: "DROP\U000e0041"`, "s. Allow for this session", "e. Always allow all tools of s", "[w]hy not")
	screen.Type(testbed.Enter)
	if status := screen.AwaitExit(); status != statusNo {
		t.Errorf("the status is %d:\n%s", status, screen.Screen())
	}
}

func TestCallPutsAServersQuestionOnTheTerminal(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"fakemcp"}`)
	const question = `{"message":"Who?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`
	screen := testbed.StartTerminal(t, home.Command(programName, "mcp", "call", "s:ask", question), 100, 20)
	screen.Await(`"s" asks: Who?`, "Choose 1 to 2")
	screen.Type("1", testbed.Enter)
	screen.Await("name (optional)")
	screen.Type("Ada", testbed.Enter)
	screen.Await(`"name":"Ada"`)
}

func TestProgressShowsOnATerminalAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	home := homeWithServer(t, `{"command":"fakemcp","args":["-delay","10m"]}`)
	screen := testbed.StartTerminal(t, home.Command(programName, "mcp", "tools", "s"), 100, 20)
	screen.Await("starting s")
	screen.Type(testbed.CtrlC)
	screen.AwaitExit()
	if left := screen.Await("interrupted"); strings.Contains(left, "starting") {
		t.Errorf("the screen still has:\n%s", left)
	}
	home.AwaitNoProcesses("")
}
