//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testbed"
)

// homeWithoutPolicy has the fake server as "fake", and no policy.
func homeWithoutPolicy(t *testing.T, flags ...string) *testbed.Home {
	t.Helper()
	t.Parallel()
	home := testbed.NewHome(t)
	home.Env = append(home.Env, "GORACE="+os.Getenv("GORACE"))
	command, args := mcptest.Command(flags...)
	home.Write(".pi/agent/mcp.json", map[string]any{"mcpServers": map[string]any{"fake": map[string]any{"command": command, "args": args}}})
	return home
}

func TestCallAsksOnATerminal(t *testing.T) {
	home := homeWithoutPolicy(t)
	for _, turn := range []struct {
		typed  string
		status int
	}{{testbed.Enter, statusNo}, {"\x04", statusNo}, {"y" + testbed.Enter, statusDone}, {"a" + testbed.Enter, statusDone}} {
		screen := testbed.StartTerminal(t, home.Command(programName, "mcp", "call", "fake:echo", `{"text":"hello"}`), 100, 20)
		screen.Await("hello", "[a]lways")
		screen.Type(turn.typed)
		if status := screen.AwaitExit(); status != turn.status {
			t.Errorf("%q ends with status %d:\n%s", turn.typed, status, screen.Screen())
		}
	}
	home.Must(home.Command(programName, "mcp", "check", "fake:echo"))
}

func TestCallPutsAServersQuestionOnTheTerminal(t *testing.T) {
	const question = `{"message":"Who?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`
	screen := testbed.StartTerminal(t, homeWithoutPolicy(t).Command(programName, "mcp", "call", "-y", "fake:ask", question), 100, 20)
	screen.Await(`"fake" asks: Who?`, "Choose 1 to 2")
	screen.Type("1", testbed.Enter)
	screen.Await("name (optional)")
	screen.Type("Ada", testbed.Enter)
	screen.Await(`"name":"Ada"`)
}

func TestProgressShowsOnATerminalAndLeavesNoTrace(t *testing.T) {
	home := homeWithoutPolicy(t, "-delay", "10m")
	screen := testbed.StartTerminal(t, home.Command(programName, "mcp", "tools", "fake"), 100, 20)
	screen.Await("starting fake")
	screen.Type(testbed.CtrlC)
	screen.AwaitExit()
	if left := screen.Await("interrupted"); strings.Contains(left, "starting") {
		t.Errorf("the screen still has:\n%s", left)
	}
	home.AwaitNoProcesses("")
}
