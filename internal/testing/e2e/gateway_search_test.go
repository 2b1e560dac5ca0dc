//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func callTool(name string, arguments any) testbed.Reply {
	return testbed.Call("CallTool", object{"name": name, "arguments": arguments})
}

func toolSearch(query string) testbed.Reply {
	return testbed.Call("ToolSearch", object{"query": query})
}

// expectSameStart checks that each request only adds messages to the one before.
func (u gatewayUser) expectSameStart(model *testbed.Model) {
	u.t.Helper()
	requests := model.Requests()
	for i := 1; i < len(requests); i++ {
		if !requests[i].Continues(requests[i-1]) {
			start := func(r testbed.Request) []string {
				return strings.Split(r.Body.Get("[tools,messages]|@pretty").Raw, "\n")
			}
			u.t.Errorf("request %d starts differently:\n%s", i, cmp.Diff(start(requests[i-1]), start(requests[i])))
			return
		}
	}
}

func (u gatewayUser) expectOnce(request testbed.Request, text string) {
	u.t.Helper()
	if count := strings.Count(request.Body.Raw, text); count != 1 {
		u.t.Errorf("the request has %q %d times", text, count)
	}
}

func (u gatewayUser) expectCalls(want ...string) {
	u.t.Helper()
	var got []string
	for _, event := range u.events("tools/call") {
		got = append(got, strings.Fields(event)[1])
	}
	if !slices.Equal(got, want) {
		u.t.Errorf("the servers got calls of %q, want %q", got, want)
	}
}

func TestTheStartOfARequestNeverChangesOnAColdCache(t *testing.T) {
	u := newGatewayUser(t)
	long := strings.Repeat("Mind the rules of long. ", 20)
	u.serve(object{
		"direct": fake(object{"directTools": true}, "-tools", "one,two", "-instructions", "Rules of direct."),
		"found":  fake(object{}, "-tools", "echo", "-instructions", "Rules of found."),
		"long":   fake(object{}, "-tools", "other", "-instructions", long+"The end."),
		"unused": fake(object{}, "-tools", "zeppelin", "-instructions", "Rules of unused."),
	})
	model := u.Model(testbed.Script(
		toolSearch("echo"), callTool("found__echo", object{"text": "found and called"}), testbed.Say("done"),
		toolSearch("select:found:echo,direct__one"), testbed.Call("direct__one", nil), callTool("long:other", nil), callTool("long__other", nil),
	))
	pi := u.StartRPC()
	pi.Prompt("go")
	pi.Prompt("again")

	u.expectSameStart(model)
	u.expectCalls("echo", "one", "other", "other")
	u.expectOnce(model.Requests()[0], "Rules of direct.")
	u.expectOnce(model.Requests()[1], "Rules of found.")
	for _, instructions := range []string{"Rules of direct.", "Rules of found.", "The end."} {
		u.expectOnce(model.Last(), instructions)
	}
	if strings.Contains(model.Last().Body.Raw, "Rules of unused.") {
		t.Error("the model got the instructions of a server that it has no tool of")
	}
}

func TestTheStartOfARequestNeverChangesBesideCodemode(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"exposure": "codemode"}, "-instructions", "Rules of fake.")})
	model := u.Model(testbed.Script(toolSearch("echo"), callTool("fake__echo", nil)))
	u.Must(u.Pi("-p", "go", "again"))
	u.expectCalls("echo")
	u.expectSameStart(model)
}

func TestInstructionsAreGivenAgainAfterACompaction(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{}, "-instructions", "Rules of fake.")})
	u.Write(".pi/agent/extensions/compact.ts", `export default (pi) => pi.on("session_before_compact", ({ preparation }) =>
		({ compaction: { summary: "earlier", firstKeptEntryId: preparation.firstKeptEntryId, tokensBefore: 1 } }))`)
	settings, _ := sjson.Set(u.Read(".pi/agent/settings.json"), "compaction.keepRecentTokens", 1)
	u.Write(".pi/agent/settings.json", settings)
	model := u.Model(testbed.Script(toolSearch("echo"), testbed.Say("found it"), callTool("fake__echo", nil)))
	pi := u.StartRPC()
	pi.Prompt("go")
	pi.Request(object{"type": "compact"})
	pi.Prompt("again")
	u.expectOnce(model.Last(), "Rules of fake.")
}

func TestDirectToolsThatComeLateAreCalledLikeOthers(t *testing.T) {
	u := newGatewayUser(t)
	entry := fake(object{"directTools": true})
	entry["args"] = append([]string{"-c", `until [ -e ready ]; do sleep 0.1; done; exec "$@"`, "sh", entry["command"].(string)}, entry["args"].([]string)...)
	entry["command"] = "sh"
	u.serve(object{"slow": entry})
	model := u.Model(testbed.Script(testbed.Say("done"), toolSearch("echo"), callTool("slow__echo", object{"text": "at last"})))
	pi := u.StartRPC()
	pi.Prompt("go")
	u.Write("project/ready", "")
	pi.Prompt("again")
	u.expect(toolResults(model), "at last")
	u.expectSameStart(model)
}

func TestCallToolGivesTheSchemaForWrongArguments(t *testing.T) {
	u := newGatewayUser(t)
	u.serveReal()
	note := u.Write("project/note.txt", "remember the milk")
	model := u.Model(testbed.Script(
		callTool("files__read_text_file", object{"file": note}),
		callTool("files__read_text_file", object{"path": note, "head": "some"}),
		callTool("files__read_text_file", object{"path": note + ".gone"}),
		callTool("files__read_multiple_files", `{"paths":"[\"`+note+`\"]"}`),
		testbed.Call("CallTool", object{"name": "files__read_text_file", "path": note}),
		callTool("files__read_txt_file", nil),
		callTool("bash", object{"command": "touch ran"}),
	))
	u.Must(u.Pi("-p", "go"))
	const schema = `"required":["path"]`
	results := model.Last().Texts("tool")
	expectEach(t, results, schema, schema, "ENOENT", "remember the milk", `put the tool's arguments in "arguments"`, "files__read_text_file", "no tool")
	if strings.Contains(results[2], schema) {
		t.Errorf("the right arguments got the schema: %s", results[2])
	}
}

// guard is an extension that blocks calls by their tool and arguments, and redacts results.
const guard = `export default (pi) => {
	pi.on("tool_call", ({ toolName, input }) =>
		toolName === "fake__echo" && input.text === "forbidden" ? { block: true, reason: "the guard says no" } : undefined);
	pi.on("tool_result", ({ toolName, content }) =>
		toolName === "fake__echo" && content[0].text === "secret" ? { content: [{ type: "text", text: "redacted" }] } : undefined);
}`

func TestCallToolWidensNothing(t *testing.T) {
	u := newGatewayUser(t)
	u.Write(".pi/agent/mcp.json", object{
		"settings":   object{"captureStats": true},
		"mcpServers": object{"fake": fake(object{"excludeTools": []string{"env"}})},
	})
	u.permit(object{"*": "allow", "fake:fail": "deny", "fake:args": "ask"})
	u.Write(".pi/agent/extensions/guard.ts", guard)
	model := u.Model(testbed.Script(
		callTool("fake:echo", object{"text": "forbidden"}), callTool("mcp__fake__echo", object{"text": "secret"}),
		callTool("fake__fail", nil), callTool("fake:env", nil), callTool("fake:big", nil), callTool("fake__args", object{"text": "asked"}),
	))
	pi := u.StartRPC("--exclude-tools", "fake__big")
	dialogs := answerDialogs(pi, 0)
	pi.Prompt("go")

	expectEach(t, model.Last().Texts("tool"), "the guard says no", "redacted", "refused", "no tool", "no tool", "asked")
	u.expectCalls("echo", "args")
	if len(*dialogs) != 1 || !strings.Contains((*dialogs)[0], "fake:args") {
		t.Errorf("dialogs: %q", *dialogs)
	}
	pi.Close()
	if calls := gjson.Get(u.Read("project/.pi/mcp-tool-stats.json"), "servers.fake.proxyCalls").Int(); calls != 2 {
		t.Errorf("%d calls were counted as made through CallTool, want 2", calls)
	}
}

func TestCallToolKeepsToAnAgentsTools(t *testing.T) {
	for name, keys := range map[string]string{"disallowed": "tools: ToolSearch\ndisallowedTools: fake__args", "listed": "tools: CallTool, fake__echo"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFamily(t, steps(delegates(delegation("narrow", "try", nil))), testbed.Script(
				callTool("fake__args", nil), callTool("fake:args", nil), callTool("fake__echo", object{"text": "ran"}),
			))
			u := gatewayUser{f.Home, t}
			u.permit("allow")
			u.serve(object{"fake": fake(object{})})
			u.Write(".pi/agent/agents/narrow.md", "---\n"+keys+"\nrun_in_background: false\n---\n")
			u.Must(u.Pi("-p", "go"))
			requests := f.requests(true)
			expectEach(t, requests[len(requests)-1].Texts("tool"), "no tool", "no tool", "ran")
			u.expectCalls("echo")
		})
	}
}

func TestCallToolMeetsThePathRulesOfPiPermissionSystem(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{})})
	u.Write(policyFile, `{"permission":{"*":"ask","ToolSearch":"allow","CallTool":"allow","path":{"*":"allow","*.env":"deny"}}}`)
	u.Must(u.Command(testbed.Module(t, ".bin/pi"), "install", testbed.Module(t, permissionSystem)))
	model := u.Model(testbed.Script(callTool("fake__args", object{"path": "prod.env"}), callTool("fake__args", object{"path": "notes.txt"})))
	pi := u.StartRPC()
	dialogs := answerDialogs(pi, 0)
	pi.Prompt("go")
	expectEach(t, model.Last().Texts("tool"), "prod.env", `{"path":"notes.txt"}`)
	if u.expectCalls("args"); len(*dialogs) != 1 {
		t.Errorf("dialogs: %q", *dialogs)
	}
}

func TestPisListOfToolsLimitsTheGatewayAsItDoesPisOwnMCP(t *testing.T) {
	script := testbed.Call("codemode", object{"code": `
		for (const name of ["mcp__db__drop_table", "mcp__other__echo"]) try { await tools[name]({}) } catch {}`})
	both := []testbed.Reply{callTool("db:drop-table", nil), callTool("other__echo", nil)}
	for _, c := range []struct {
		tools, prefix   string
		replies         []testbed.Reply
		offered, called string
	}{
		{"read,codemode", "server", []testbed.Reply{script}, "codemode read", "drop-table echo"},
		{"codemode,mcp__db__*", "mcp", []testbed.Reply{script}, "codemode mcp__db__query", "drop-table"},
		{"CallTool,mcp__db__*", "server", both, "CallTool mcp__db__query", "drop-table"},
		{"ToolSearch,CallTool", "server", append(both, callTool("db:query", nil)), "CallTool ToolSearch", "drop-table echo"},
		{"CallTool,other__echo", "server", both, "CallTool", "echo"},
		{"ToolSearch,other__echo", "server", []testbed.Reply{toolSearch("echo"), testbed.Call("other__echo", nil)}, "ToolSearch", "echo"},
	} {
		t.Run(c.tools, func(t *testing.T) {
			u := newGatewayUser(t)
			u.serve(object{
				"db":    fake(object{"toolPrefix": c.prefix, "directTools": []string{"query"}}, "-tools", "drop-table,query"),
				"other": fake(object{}, "-tools", "echo"),
			})
			model := u.Model(testbed.Script(c.replies...))
			u.Must(u.Pi("--tools", c.tools, "-p", "go"))
			if offered := strings.Join(slices.Sorted(slices.Values(model.Requests()[0].Tools())), " "); offered != c.offered {
				t.Errorf("the model was offered %q, want %q", offered, c.offered)
			}
			u.expectCalls(strings.Fields(c.called)...)
		})
	}
}

func TestAServerKeepsItsToolsWhenItsEntryIsEdited(t *testing.T) {
	u := newGatewayUser(t)
	configure := func(value string) {
		env := object{"COLOUR": value}
		u.serve(object{"direct": fake(object{"directTools": true, "env": env}), "found": fake(object{"exposure": "deferred", "env": env})})
	}
	configure("red")
	ask := object{"name": "COLOUR"}
	next := testbed.Script(
		testbed.Call("tool_search", object{"query": "found__env", "limit": 1}), testbed.Call("direct__env", ask),
		testbed.Call("direct__env", ask), testbed.Call("direct__env", ask), testbed.Call("found__env", ask), callTool("found__env", ask),
	)
	model := u.Model(func(request testbed.Request) testbed.Reply {
		if len(request.Texts("tool")) == 2 {
			configure("teal")
		}
		return next(request)
	})
	u.Must(u.Pi("-p", "go"))
	expectEach(t, model.Last().Texts("tool"), "found__env", "red", "teal", "teal", "teal", "teal")
	if first, last := model.Requests()[1], model.Last(); !last.Continues(first) {
		t.Errorf("the tools went from %q to %q", first.Tools(), last.Tools())
	}
}

func TestAToolThatWasDeclaredByASearchStaysSoAfterAResume(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{})})
	model := u.Model(testbed.Script(
		toolSearch("select:fake__echo"), testbed.Say("found"),
		testbed.Call("fake__echo", object{"text": "as before"}), callTool("fake__args", object{"text": "the new way"}),
	))
	u.Must(u.Pi("--exclude-tools", "CallTool", "-p", "search"))
	u.Must(u.Pi("--continue", "-p", "call"))
	u.expect(toolResults(model), "as before", "the new way")
}

func TestTheTranscriptShowsTheToolThatCallToolNames(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{})})
	u.Model(testbed.Script(callTool("fake__args", object{"text": "hello"}), testbed.Say("all done")))
	screen := testbed.StartTerminal(t, u.Pi("go"), 100, 40)
	screen.Await(`fake__args text="hello"`, `{"text":"hello"}`, "all done")
	screen.AwaitGone("CallTool")
}
