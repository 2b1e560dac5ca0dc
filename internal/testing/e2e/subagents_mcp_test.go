//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// withServer configures one real server, which notes each of its starts, and fills the cache of its tools.
func (f family) withServer(file, action string) string {
	path := f.Write(file, object{"mcpServers": object{"every": object{
		"command": "sh", "args": []string{"-c", `echo started >> "$HOME/starts"; exec mcp-server-everything`},
	}}})
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", object{"permission": object{"mcp": action}})
	f.Run("mcp", "tools", "--mcp-config", path)
	f.Write("starts", "")
	return path
}

// echoes calls the server's echo tool, and then answers with what came of it.
func echoes(r testbed.Request) testbed.Reply {
	if turnsTaken(r) == 0 {
		return testbed.Call("every__echo", object{"message": heard(r)})
	}
	return testbed.Say("got: " + r.Texts("tool")[0])
}

const echoAgent = "---\ntools: every__echo\nrun_in_background: false\n"

func TestSubagentsShareOneServerUnderTheirOwnRules(t *testing.T) {
	f := newFamily(t, steps(delegates(
		delegation("echo", "one", nil), delegation("echo", "two", nil), delegation("echo", "three", nil), delegation("echo", "four", nil),
		delegation("muted", "five", nil),
	)), echoes)
	config := f.withServer("other-mcp.json", "allow")
	f.Write(".pi/agent/agents/echo.md", echoAgent+"---\n")
	f.Write(".pi/agent/agents/muted.md", echoAgent+"permission:\n  mcp:\n    every: deny\n---\n")
	pi := f.StartRPC("--mcp-config", config)
	pi.Prompt("go")

	f.expect(f.parentHeard(), "got: Echo: one", "got: Echo: two", "got: Echo: three", "got: Echo: four")
	f.expectNone(f.parentHeard(), "Echo: five")
	f.expect(f.Read("starts"), "started")
	pi.Close()
	f.AwaitNoProcesses("")
}

func TestSubagentsMCPDialogAppearsInTheParent(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "ask", nil))), steps(
		func(testbed.Request) testbed.Reply {
			return testbed.Call("ToolSearch", object{"query": "select:every__echo"})
		},
		func(testbed.Request) testbed.Reply {
			return testbed.Call("CallTool", object{"name": "every__echo", "arguments": object{"message": "hello"}})
		},
	))
	f.withServer(".pi/agent/mcp.json", "ask")
	pi := f.StartRPC()
	titles := allowAll(pi)
	pi.Prompt("go")
	if len(*titles) != 1 {
		t.Fatalf("the dialogs were %q", *titles)
	}
	f.expect((*titles)[0], "(worker: about ask) asks", "hello")
	f.expect(heard(f.requests(true)[2]), "Echo: hello")
}

func TestSubagentsAskIsRefusedWhenNobodyCanAnswer(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("echo", "one", nil))), echoes)
	f.withServer(".pi/agent/mcp.json", "ask")
	f.Write(".pi/agent/agents/echo.md", echoAgent+"---\n")
	f.Write(".pi/agent/agents/trusted.md", echoAgent+"permission:\n  mcp: allow\n---\n")
	f.Must(f.Pi("--print", "go"))
	f.expect(strings.ToLower(f.parentHeard()), "nobody")

	f.expect(strings.ToLower(f.Run("subagents", "run", "echo", "two")), "nobody")
	f.expectNone(f.Read("starts"), "started")
	f.expect(f.Run("subagents", "run", "trusted", "three"), "got: Echo: three")
	f.AwaitNoProcesses("")
}

func TestSubagentsMCPToolsOnAColdCache(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("echo", "one", nil)), delegates(delegation("limited", "two", nil))), func(r testbed.Request) testbed.Reply {
		if heard(r) == "two" {
			return testbed.Call("CallTool", object{"name": "every__echo", "arguments": object{"message": "two"}})
		}
		return echoes(r)
	})
	f.Write(".pi/agent/mcp.json", object{"mcpServers": object{
		"every": object{"command": "mcp-server-everything"},
		"other": object{"command": "sh", "args": []string{"-c", `echo started >> "$HOME/starts"`}},
	}})
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", object{"permission": object{"mcp": "allow"}})
	f.Write(".pi/agent/agents/echo.md", "---\ntools: mcp__every__echo\nrun_in_background: false\n---\n")
	f.Write(".pi/agent/agents/limited.md", "---\ndisallowedTools: Bash, every:echo\nrun_in_background: false\n---\n")
	f.Must(f.Pi("--print", "go"))

	if tools := strings.Join(f.requests(true)[0].Tools(), " "); tools != "every__echo ask_parent" {
		t.Errorf("the child has the tools %s", tools)
	}
	f.expect(f.parentHeard(), "got: Echo: one", "about two) completed")
	f.expectNone(f.parentHeard()+strings.Join(f.requests(true)[2].Tools(), " "), "Echo: two", "bash")
}

func TestSubagentWithPisOwnMCP(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("echo", "one", nil))), func(r testbed.Request) testbed.Reply {
		if turnsTaken(r) == 0 {
			return testbed.Call("mcp__every__echo", object{"message": heard(r)})
		}
		return testbed.Say("got: " + r.Texts("tool")[0])
	})
	f.Run("set", "extension-settings", "gateway", "false", "--global")
	f.Write(".pi/agent/mcp.json", object{"mcpServers": object{"every": object{"command": "mcp-server-everything"}}})
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", object{"permission": object{"mcp": "allow"}})
	f.Write(".pi/agent/agents/echo.md", "---\ntools: mcp:every/echo\nrun_in_background: false\n---\n")
	f.Must(f.Pi("--print", "go"))
	f.expect(f.parentHeard(), "got: Echo: one")
	f.expect(f.Run("subagents", "run", "echo", "two"), "got: Echo: two")
	f.AwaitNoProcesses("")
}

func TestSubagentStaysWithinTheParentsToolsFlag(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "one", nil))), testbed.Script(
		testbed.Call("CallTool", object{"name": "every__get-sum", "arguments": object{"a": 20, "b": 22}}),
		testbed.Call("every__echo", object{"message": "hello"}),
	))
	f.withServer(".pi/agent/mcp.json", "allow")
	f.Must(f.Pi("--tools", "subagent,ToolSearch,CallTool,mcp__every__echo", "--print", "go"))
	last := f.requests(true)[2]
	f.expect(heard(last), "Echo: hello")
	f.expectNone(heard(last)+strings.Join(last.Tools(), " "), "42", "bash")
}
