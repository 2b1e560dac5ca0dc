//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// answerDialogs answers Pi's dialogs in turn: a number picks that option, and a
// text is typed. It returns the titles that have been shown.
func answerDialogs(pi *testbed.RPC, answers ...any) *[]string {
	var titles []string
	pi.Answer = func(dialog gjson.Result) map[string]any {
		if titles = append(titles, dialog.Get("title").Str); len(titles) > len(answers) {
			return object{"cancelled": true}
		}
		if option, ok := answers[len(titles)-1].(int); ok {
			return object{"value": dialog.Get("options").Array()[option].Str}
		}
		return object{"value": answers[len(titles)-1]}
	}
	return &titles
}

func TestGatewayResultsReachTheModel(t *testing.T) {
	u := newGatewayUser(t)
	u.Write(".pi/agent/mcp.json", object{
		"settings": object{"toonEncode": []string{"fake"}, "captureStats": true},
		"mcpServers": object{
			"fake":       fake(object{"directTools": true}, "-resources", "Read Me"),
			"everything": object{"command": "mcp-server-everything", "directTools": []string{"get-tiny-image"}},
		},
	})
	u.Run("mcp", "tools", "--refresh")
	model := u.Model(testbed.Script(testbed.Reply{Calls: []testbed.ToolCall{
		{Name: "fake__echo", Arguments: object{"text": `[{"id":1,"name":"a"},{"id":2,"name":"b"}]`}},
		{Name: "fake__big", Arguments: object{"bytes": 2 << 20}},
		{Name: "fake__fail", Arguments: object{"text": "out of paper"}},
		{Name: "fake__get_read_me", Arguments: object{}},
		{Name: "everything__get-tiny-image", Arguments: object{}},
	}}))
	pi := u.StartRPC()
	pi.Prompt("go")

	texts := model.Last().Texts("tool")
	u.expect(texts[0], "[2]{id,name}:")
	saved := regexp.MustCompile(regexp.QuoteMeta(u.Agent) + `\S+\.txt`).FindString(texts[1])
	if len(texts[1]) > 52<<10 || saved == "" || len(u.Read(saved)) != 2<<20 {
		t.Errorf("the model got %d bytes, and the file %q", len(texts[1]), saved)
	}
	u.expect(texts[3], "Read Me")
	ends := map[string]gjson.Result{}
	for _, event := range pi.Events {
		if event.Get("type").Str == "tool_execution_end" {
			ends[event.Get("toolName").Str] = event
		}
	}
	if !ends["fake__fail"].Get("isError").Bool() || ends["fake__echo"].Get("isError").Bool() {
		t.Errorf("isError is wrong in %s or %s", ends["fake__fail"], ends["fake__echo"])
	}
	u.expect(ends["everything__get-tiny-image"].Get(`result.content.#(type=="image").mimeType`).Str, "image/png")

	pi.Close()
	if calls := gjson.Get(u.Read("project/.pi/mcp-tool-stats.json"), "servers.fake.directCalls").Int(); calls != 4 {
		t.Errorf("%d calls were counted at exit, want 4", calls)
	}
	logged := gjson.Parse(u.Run("mcp", "log", "--json"))
	if logged.Get("#").Int() != 5 || logged.Get(`#(tool=="fail").outcome`).Str != "tool_error" {
		t.Errorf("the log has %s", logged.Raw)
	}
}

func TestGatewayPassesProgressAndCancellation(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"directTools": true})})
	u.Model(testbed.Script(testbed.Call("fake__sleep", object{"ms": 600_000, "steps": 10_000})))
	pi := u.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	u.expect(pi.AwaitType("tool_execution_update").Get("partialResult.content.0.text").Str, "of 10000")
	pi.Request(object{"type": "abort"})
	testbed.Eventually(t, "the server hears of it", func() bool { return len(u.events("cancelled sleep")) > 0 })
}

func TestGatewayPutsAServersQuestionToTheUser(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"directTools": true})})
	model := u.Model(testbed.Script(testbed.Call("fake__ask", object{
		"message":         "Who is there?",
		"requestedSchema": object{"type": "object", "properties": object{"age": object{"type": "integer"}, "sure": object{"type": "boolean"}}},
	})))
	pi := u.StartRPC()
	titles := answerDialogs(pi, 0, "many", "42", 0)
	pi.Prompt("go")
	u.expect(strings.Join(*titles, "\n"), `MCP server "fake" asks: Who is there?`, "must be a number")
	u.expect(toolResults(model), `"accept"`, `"age":42`, `"sure":true`)
}

func TestGatewayWithNobodyToAskTellsOnlyThePersonHowToAllow(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{"directTools": true})})
	u.permit("ask")
	model := u.Model(testbed.Script(testbed.Call("fake__echo", object{"text": "hi"})))
	u.expect(u.Try(u.Pi("-p", "go")).Stderr, "mcp allow fake:echo")
	u.expect(toolResults(model), "refused")
	if strings.Contains(model.Last().Body.Raw, "mcp allow") || len(u.events("tools/call")) > 0 {
		t.Errorf("the model read %q, and the server got %q", toolResults(model), u.events("tools/call"))
	}
}

func TestGatewayAsksOnceACall(t *testing.T) {
	for name, c := range map[string]struct {
		prefix, tool string
		packages     []string
	}{
		"under a name like those of Pi's own MCP": {"mcp", "mcp__fake__echo", nil},
		"beside pi-permission-system":             {"server", "fake__echo", []string{testbed.Module(t, permissionSystem)}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newGatewayUser(t)
			u.serve(object{"fake": fake(object{"directTools": true, "toolPrefix": c.prefix})})
			u.Write(policyFile, `{"permission":{"*":"ask"}}`)
			for _, source := range c.packages {
				u.Must(u.Command(testbed.Module(t, ".bin/pi"), "install", source))
			}
			model := u.Model(testbed.Script(testbed.Call(c.tool, object{"text": "let through"})))
			pi := u.StartRPC()
			titles := answerDialogs(pi, 0)
			pi.Prompt("go")
			if u.expect(toolResults(model), "let through"); len(*titles) != 1 {
				t.Errorf("dialogs: %q", *titles)
			}
		})
	}
}

func TestGatewayFollowsChangesOfListsAndPolicy(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{})})
	model := u.Model(testbed.Script(
		testbed.Call("ToolSearch", object{"query": "select:fake__add"}),
		testbed.Call("fake__echo", object{"text": "too soon"}),
		callTool("fake__add", object{"name": "fresh"}),
		testbed.Call("ToolSearch", object{"query": "fresh"}),
		callTool("fake__fresh", object{"n": 7}), testbed.Say("done"),
		testbed.Call("ToolSearch", object{"query": "select:fake__fresh,web__echo"}),
	))
	pi := u.StartRPC()
	pi.Prompt("go")
	u.expect(toolResults(model), "fake__echo is called through CallTool", `{"n":7}`)

	u.Run("mcp", "deny", "fake:fresh")
	u.serve(object{"fake": fake(object{}), "web": fake(object{})})
	pi.Prompt("again")
	u.expect(toolResults(model), "Not found: fake__fresh", "web__echo(")
	u.expectOnce(model.Last(), "Servers: fake, web")
	u.expectSameStart(model)
}

func TestSlashMCPSignsIn(t *testing.T) {
	u := newGatewayUser(t)
	remote := mcptest.Listen("-oauth")
	defer remote.Close()
	u.serve(object{"web": object{"url": remote.URL, "lifecycle": "eager"}})
	u.Model(testbed.Script())
	pi := u.StartRPC()
	pi.Await("the notice", func(event gjson.Result) bool { return strings.Contains(event.Get("message").Str, "/mcp login web") })

	pi.Answer = func(gjson.Result) map[string]any {
		address, err := mcptest.Approve(regexp.MustCompile(`http://\S+`).FindString(strings.Join(pi.Notices(), "\n")))
		if err != nil {
			t.Error(err)
		}
		return object{"value": address}
	}
	u.expect(pi.Slash("/mcp login web"), "Signed in. web: connected")
	u.expect(pi.Slash("/mcp logout web"), "Signed out")
	u.expect(pi.Slash("/mcp reconnect web"), "needs sign-in")
}

func TestTheOfficialClientUsesMCPServe(t *testing.T) {
	u := newGatewayUser(t)
	u.serveReal()
	u.Run("mcp", "ask", "everything:get-sum")
	u.Run("mcp", "deny", "everything:get-env")
	u.expect(u.Must(u.Script(`
		import { Client } from "@modelcontextprotocol/sdk/client/index.js";
		import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
		import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

		const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
		client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
			console.log("asked:", params.message.split("\n")[0]);
			return { action: "accept", content: { choice: "once" } };
		});
		await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp", "serve"], env: process.env }));
		const list = async () => (await client.listTools()).tools.map(({ name }) => name).join();
		const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);

		console.log("first:", await list());
		console.log((await call("ToolSearch", { query: "select:everything__get-sum" })).content[0].text);
		console.log("then:", await list());
		console.log((await call("everything__get-sum", { a: 20, b: 22 })).content[0].text);
		console.log((await call("CallTool", { name: "everything__get-tiny-image" })).content[1].mimeType);
		console.log("denied:", (await call("CallTool", { name: "everything__get-env" })).isError);
		await call("everything__trigger-long-running-operation", { duration: 0.2, steps: 2 }, {
			onprogress: ({ progress, total }) => console.log("progress", progress, total),
		});
		await client.close();`, testbed.Binary(t))),
		"first: everything__echo,ToolSearch,CallTool\n", "everything__get-sum(\na: number", "then: everything__echo,ToolSearch,CallTool\n",
		"asked: ", "is 42", "image/png", "denied: true", "progress 1 2")
	u.AwaitNoProcesses("")
}
