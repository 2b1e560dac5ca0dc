//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// A gatewayUser has the bridge installed, and a policy that allows every call.
type gatewayUser struct {
	*testbed.Home
	t *testing.T
}

func newGatewayUser(t *testing.T) gatewayUser {
	t.Helper()
	t.Parallel()
	u := gatewayUser{testbed.NewHome(t).WithNode(), t}
	u.Run("install", "--only", "gateway,permissions")
	u.permit(object{"*": "allow"})
	return u
}

func (u gatewayUser) permit(rules any) {
	u.Write(policyFile, object{"permission": object{"mcp": rules}})
}

func (u gatewayUser) serve(servers object) {
	u.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
}

// serveReal configures two real servers, and fills the cache.
func (u gatewayUser) serveReal() {
	u.serve(object{
		"everything": object{"command": "mcp-server-everything", "directTools": []string{"echo"}},
		"files":      object{"command": "mcp-server-filesystem", "args": []string{u.Project}},
	})
	u.Run("mcp", "tools", "--refresh")
}

func (u gatewayUser) events(prefix string) []string {
	return mcptest.Events(u.Path("project/server.log"), prefix)
}

func (u gatewayUser) expect(text string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func (u gatewayUser) expectOffered(request testbed.Request, want map[string]bool) {
	u.t.Helper()
	for name, offered := range want {
		if slices.Contains(request.Tools(), name) != offered {
			u.t.Errorf("%s offered: want %v, in %v", name, offered, request.Tools())
		}
	}
}

func toolResults(model *testbed.Model) string { return strings.Join(model.Last().Texts("tool"), "\n") }

func TestGatewayStartsAServerOnlyWhenItIsCalled(t *testing.T) {
	u := newGatewayUser(t)
	u.serveReal()
	note := u.Write("project/note.txt", "remember the milk")
	model := u.Model(testbed.Script(
		testbed.Call("ToolSearch", object{"query": "read a text file"}), testbed.Say("found"),
		callTool("files__read_text_file", object{"path": note}),
	))
	pi := u.StartRPC()

	pi.Prompt("search")
	u.expectOffered(model.Requests()[0], map[string]bool{"ToolSearch": true, "everything__echo": true, "files__read_text_file": false})
	u.expect(toolResults(model), "files__read_text_file(", "path: string")
	if running := u.Processes("mcp-server-"); len(running) > 0 {
		t.Errorf("started before any call: %v", running)
	}

	pi.Prompt("call")
	u.expect(toolResults(model), "remember the milk")
	if running := u.Processes("mcp-server-"); len(running) != 1 {
		t.Errorf("running after one call: %v", running)
	}
	u.expectSameStart(model)

	if err := pi.Cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	u.AwaitNoProcesses("")
}

func TestGatewayToolsSurviveAResume(t *testing.T) {
	for _, prefix := range []string{"server", "none"} {
		t.Run(prefix, func(t *testing.T) {
			u := newGatewayUser(t)
			name := map[string]string{"server": "fake__echo", "none": "echo"}[prefix]
			u.serve(object{"fake": fake(object{"toolPrefix": prefix}, "-instructions", "Be gentle.")})
			model := u.Model(testbed.Script(
				testbed.Call("ToolSearch", object{"query": "select:" + name}), testbed.Say("found"),
				callTool(name, object{"text": "still here"}),
			))
			u.Must(u.Pi("-p", "search"))
			u.Must(u.Pi("--continue", "-p", "call"))
			u.expectSameStart(model)
			u.expectOnce(model.Last(), "Be gentle.")
			u.expect(toolResults(model), "still here")
		})
	}
}

func TestPisOwnSearchAndCodemodeReachTheGateway(t *testing.T) {
	for _, cache := range []string{"warm", "cold"} {
		t.Run(cache, func(t *testing.T) {
			u := newGatewayUser(t)
			u.serve(object{"every-thing": object{"command": "mcp-server-everything", "exposure": "codemode", "toolExposure": object{"echo": "deferred"}}})
			if cache == "warm" {
				u.Run("mcp", "tools", "--refresh")
			}
			model := u.Model(testbed.Script(
				testbed.Call("codemode", object{"code": `
					const sum = await tools.every_thing__get_sum({a: 20, b: 22});
					const weather = await tools.every_thing__get_structured_content({location: "Chicago"});
					return [sum.content[0].text, typeof weather.structuredContent.humidity, (await describeNamespace("mcp__every_thing")).name];`}),
				testbed.Call("tool_search", object{"query": "echo"}),
				testbed.Call("every_thing__echo", object{"message": "hello"}),
			))
			u.Must(u.Pi("-p", "go"))
			u.expect(strings.Join(model.Requests()[0].Texts("system", "developer"), "\n"), "every_thing")
			u.expect(toolResults(model), "is 42", "number", `"every_thing"`, "Echo: hello")
		})
	}
}

func TestGatewayDecidesTheCallsOfAScript(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"exposure": "codemode"})})
	u.permit(`ask`)
	u.Run("mcp", "deny", "fake:fail")
	u.Run("mcp", "tools")
	model := u.Model(testbed.Script(testbed.Call("codemode", object{"code": `
		const whole = await tools.fake__big({bytes: 200000});
		try { await tools.fake__fail({}) } catch (error) { return [whole.content[0].text.length, "refused"] }`})))
	pi := u.StartRPC()
	dialogs := answerDialogs(pi, 0)
	pi.Prompt("go")
	u.expect(toolResults(model), "200000", "refused")
	if len(*dialogs) != 1 || len(u.events("tools/call")) != 1 {
		t.Errorf("dialogs %q, calls %q; want one of each", *dialogs, u.events("tools/call"))
	}
}

func TestGatewayHasDirectToolsInTheFirstRequestWithNoCache(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{
		"fake": fake(object{"directTools": true}, "-odd"),
		"slow": fake(object{}, "-delay", "10m"),
	})
	model := u.Model(testbed.Script())
	u.Must(u.Pi("-p", "go"))
	u.expectOffered(model.Last(), map[string]bool{"fake__echo": true, "fake__a_b": true})
	for _, schema := range model.Last().Body.Get("tools.#.function.parameters").Array() {
		if schema.Get("type").Str != "object" || !schema.Get("properties").IsObject() || schema.Get("anyOf").Exists() {
			t.Errorf("a provider would reject %s", schema.Raw)
		}
	}
	if starts := u.events("start"); len(starts) != 1 {
		t.Errorf("starts: %q, want only the server with direct tools", starts)
	}
}

func TestBothSearchesReachTheLastOfManyToolsWithNoCache(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"exposure": "deferred"}, "-many", "450")})
	model := u.Model(testbed.Script(
		testbed.Call("ToolSearch", object{"query": "select:fake__tool_450"}),
		callTool("fake__tool_450", object{"text": "the last"}),
		testbed.Call("tool_search", object{"query": "tool_449", "limit": 1}),
	))
	u.Must(u.Pi("-p", "go"))
	u.expectOffered(model.Last(), map[string]bool{"fake__tool_450": false, "fake__tool_449": true})
	u.expect(toolResults(model), "the last")
}

func TestGatewayToolsGiveWayToOtherExtensions(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"directTools": true, "toolPrefix": "none"}, "-tools", "echo,bash")})
	u.Run("mcp", "tools")
	u.Write(".pi/agent/extensions/other.ts", `export default (pi) => pi.registerTool({
		name: "echo", label: "echo", description: "Theirs", parameters: {type: "object", properties: {}},
		execute: async () => ({content: [{type: "text", text: "theirs"}], details: {}}),
	})`)
	model := u.Model(testbed.Script(testbed.Call("echo", object{})))
	u.Must(u.Pi("-p", "go"))
	u.expect(toolResults(model), "theirs")
	u.expect(strings.Join(model.Last().Tools(), " "), " echo_", " bash_")
}

func TestGatewayReadsTheFileOfTheFlagAndAnApprovedProject(t *testing.T) {
	u := newGatewayUser(t)
	direct := fake(object{"directTools": []string{"echo"}})
	u.serve(object{"usual": direct})
	other := u.Write("other.json", object{"mcpServers": object{"other": direct}})
	u.Write("project/.pi/mcp.json", object{"mcpServers": object{"local": direct}})
	model := u.Model(testbed.Script())

	u.expect(u.Try(u.Pi("--no-approve", "--mcp-config", other, "-p", "go")).Stderr, "not trusted", "local")
	u.expectOffered(model.Last(), map[string]bool{"other__echo": true, "usual__echo": false, "local__echo": false})
	u.Must(u.Pi("--approve", "-p", "go"))
	u.expectOffered(model.Last(), map[string]bool{"other__echo": false, "usual__echo": true, "local__echo": true})
}

func TestRevokedTrustCountsInAPiThatIsRunning(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{})
	u.Write("project/.pi/mcp.json", object{"mcpServers": object{"local": fake(object{"directTools": []string{"echo"}})}})
	u.Run("trust")
	model := u.Model(testbed.Script())
	pi := u.StartRPC()
	pi.Prompt("go")
	u.expectOffered(model.Last(), map[string]bool{"local__echo": true})
	u.Run("trust", "--revoke")
	pi.Prompt("again")
	u.expectOffered(model.Last(), map[string]bool{"local__echo": false})
}

func TestGatewayConnectsTheServersOfOtherExtensions(t *testing.T) {
	u := newGatewayUser(t)
	entry := u.Read(u.Write("entry.json", fake(object{"exposure": "direct"})))
	u.Write(".pi/agent/extensions/other.ts", `export default (pi) => {
		pi.registerMcpServer("theirs", `+entry+`);
		pi.registerCommand("withdraw", {handler: async () => pi.unregisterMcpServer("theirs")});
	}`)
	model := u.Model(testbed.Script(testbed.Call("theirs__echo", object{"text": "through the gateway"})))
	pi := u.StartRPC()
	pi.Prompt("go")
	u.expect(toolResults(model), "through the gateway")
	u.expect(pi.Slash("/mcp off theirs"), "for this session")
	pi.Slash("/mcp on theirs")
	u.expect(pi.Slash("/mcp reconnect theirs"), "connected")

	pi.Slash("/withdraw")
	pi.Prompt("again")
	u.expectOffered(model.Last(), map[string]bool{"theirs__echo": false})
	u.AwaitNoProcesses("server.log")
}

func TestGatewayOutlivesItsHost(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"directTools": true}, "-stubborn")})
	model := u.Model(testbed.Script(testbed.Call("fake__hang", object{}), testbed.Call("fake__echo", object{"text": "back again"})))
	pi := u.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	pi.AwaitType("tool_execution_start")
	testbed.Eventually(t, "the call arrives", func() bool { return len(u.events("tools/call hang")) > 0 })
	for _, host := range u.Processes(" host ") {
		if err := host.Kill(); err != nil {
			t.Fatal(err)
		}
	}
	pi.AwaitType("agent_settled")
	u.expect(toolResults(model), "extension-settings is not running", "back again")
	if calls := u.events("tools/call hang"); len(calls) != 1 {
		t.Errorf("the interrupted call was sent %d times", len(calls))
	}
	pi.Close()
	u.AwaitNoProcesses("")
}

func TestExcludeToolsTakesPisSpelling(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"directTools": true})})
	u.Run("mcp", "tools")
	for excluded, left := range map[string]bool{"mcp__*": false, "mcp__fake__echo": true} {
		model := u.Model(testbed.Script(testbed.Call("fake__echo", object{"text": "ran"})))
		u.Must(u.Pi("--exclude-tools", excluded, "-p", "go"))
		u.expectOffered(model.Requests()[0], map[string]bool{"fake__echo": false, "fake__args": left})
	}
	if calls := u.events("tools/call"); len(calls) > 0 {
		t.Errorf("the server got %q", calls)
	}
}

func TestTheFilesystemServerKeepsTheFoldersInItsArguments(t *testing.T) {
	u := newGatewayUser(t)
	u.Write("notes/a.md", "mine")
	u.serve(object{"files": object{"command": "mcp-server-filesystem", "args": []string{"~/notes"}}})
	model := u.Model(testbed.Script(
		callTool("files__list_allowed_directories", nil),
	))
	u.Must(u.Pi("-p", "go"))
	if results := toolResults(model); !strings.Contains(results, u.Path("notes")) || strings.Contains(results, u.Project) {
		t.Errorf("the server says %s", results)
	}
}
