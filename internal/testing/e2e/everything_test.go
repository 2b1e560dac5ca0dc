//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const (
	dynamicText    = "demo://resource/dynamic/text/2"
	staticDocument = "demo://resource/static/document/features.md"
	deniedDocument = "demo://resource/static/document/startup.md"
)

// newEverythingUser has server-everything in the cache, with one resource and one prompt denied.
func newEverythingUser(t *testing.T) gatewayUser {
	t.Helper()
	u := newGatewayUser(t)
	u.permit(object{"*": "allow", "every:get_startup_md": "deny", "every:prompt/simple-prompt": "deny"})
	u.serve(object{"every": object{"command": "mcp-server-everything"}})
	u.Run("mcp", "tools", "--refresh")
	return u
}

func TestEverythingFromTheShell(t *testing.T) {
	u := newEverythingUser(t)
	if tools := u.Run("mcp", "tools"); strings.Contains(tools, "simulate-research-query") || !strings.Contains(tools, "every__get_features_md") {
		t.Errorf("the tools are:\n%s", tools)
	}
	for _, c := range []struct {
		tool, arguments string
		status          int
		want            string
	}{
		{"get-resource-links", `{"count":2}`, 0, "call every__read_mcp_resource"},
		{"read_mcp_resource", `{"uri":"` + dynamicText + `"}`, 0, "Resource 2"},
		{"read_mcp_resource", `{}`, 0, "demo://resource/dynamic/blob/{resourceId}"},
		{"read_mcp_resource", `{"uri":"DEMO://resource/static/x/../document/startup.md"}`, 1, `"every:get_startup_md" denies it`},
		{"prompt/args-prompt", `{"city":"Oslo"}`, 0, "weather in Oslo"},
		{"prompt/simple-prompt", `{}`, 1, "was refused"},
		{"simulate-research-query", `{"topic":"x"}`, 1, "only as a task"},
		{"get-roots-list", `{}`, 0, u.Project},
		{"get-structured-content", `{"location":"Chicago"}`, 0, "humidity"},
	} {
		got := u.Try(u.Product("mcp", "call", "every:"+c.tool, c.arguments))
		if output := got.Stdout + got.Stderr; got.Status != c.status || strings.Count(output, c.want) != 1 {
			t.Errorf("%s %s ends with %d:\n%s", c.tool, c.arguments, got.Status, output)
		}
	}
}

// everythingClient uses each feature through the TypeScript SDK, which checks all that it gets.
const everythingClient = `
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const [command, dynamicText, staticDocument, deniedDocument] = process.argv.slice(-4);
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
const next = (schema) => new Promise((resolve) => client.setNotificationHandler(schema, ({ params }) => resolve(params)));
const say = (label, value) => console.log(label + ": " + JSON.stringify(value));
const call = (name, args = {}, options) =>
	client.callTool({ name: "CallTool", arguments: { name: "every__" + name, arguments: args } }, undefined, options);
await client.connect(new StdioClientTransport({ command, args: ["mcp", "serve"], env: process.env }));

say("instructions", JSON.stringify(await client.callTool({ name: "ToolSearch", arguments: { query: "echo" } })).includes("Server Instructions"));
const listed = (await client.listResources()).resources.map(({ uri }) => uri);
say("listed", [listed.includes(staticDocument), listed.includes(deniedDocument)]);
const { resourceTemplates } = await client.listResourceTemplates();
say("templates", resourceTemplates.length);
say("read", (await client.readResource({ uri: dynamicText })).contents[0].text);
say("denied", await client.readResource({ uri: deniedDocument }).catch(({ message }) => message.includes("refused")));
say("prompts", (await client.listPrompts()).prompts.map(({ name }) => name));
say("prompt", (await client.getPrompt({ name: "every__args-prompt", arguments: { city: "Oslo" } })).messages[0].content.text);
const complete = async (ref, name, value) => (await client.complete({ ref, argument: { name, value } })).completion.values;
say("completed", [
	await complete({ type: "ref/prompt", name: "every__completable-prompt" }, "department", "E"),
	await complete({ type: "ref/resource", uri: resourceTemplates[0].uriTemplate }, "resourceId", "3"),
]);
say("image", (await call("get-tiny-image")).content[1].mimeType);
say("structured", Object.keys((await call("get-structured-content", { location: "Chicago" })).structuredContent));
say("elicited", JSON.stringify(await call("trigger-elicitation-request")).includes("Ada"));
say("progress", await new Promise((onprogress) => call("trigger-long-running-operation", { duration: 0.4, steps: 4 }, { onprogress }).catch(() => {})));

const changed = next(types.ResourceListChangedNotificationSchema);
const link = (await call("gzip-file-as-resource", { name: "a.gz", data: "data:text/plain;base64,aGk=" })).content[0];
say("linked", (await client.readResource({ uri: link.uri })).contents[0].mimeType);
await changed;

const updated = next(types.ResourceUpdatedNotificationSchema);
await client.subscribeResource({ uri: staticDocument });
await call("toggle-subscriber-updates");
say("updated", await updated);
await client.unsubscribeResource({ uri: staticDocument });

const logged = next(types.LoggingMessageNotificationSchema);
await client.setLoggingLevel("debug");
await call("toggle-simulated-logging");
say("logged", (await logged).logger.split("/")[0]);
await client.close();
`

func TestEverythingThroughServe(t *testing.T) {
	u := newEverythingUser(t)
	u.expect(u.Must(u.Script(everythingClient, testbed.Binary(t), dynamicText, staticDocument, deniedDocument)),
		"instructions: true", "listed: [true,false]", "templates: 2", `read: "Resource 2`, "denied: true",
		`prompts: ["every__args-prompt","every__completable-prompt","every__resource-prompt"]`, "weather in Oslo",
		`completed: [["Engineering"],["3"]]`, `image: "image/png"`, `structured: ["temperature",`, "elicited: true", `"total":4`,
		`linked: "application/gzip"`, `updated: {"uri":"`+staticDocument, `logged: "every"`)
}

func TestEverythingInPi(t *testing.T) {
	u := newEverythingUser(t)
	model := u.Model(testbed.Script(
		testbed.Say("sunny"), testbed.Say("read"),
		callTool("every__get-resource-links", object{"count": 2}),
		callTool("every__read_mcp_resource", object{"uri": dynamicText}),
		callTool("every__read_mcp_resource", object{"uri": deniedDocument}),
		callTool("every__get-structured-content", object{"location": "Chicago"}),
	))
	pi := u.StartRPC()
	commands := pi.Request(object{"type": "get_commands"}).Get("commands.#.name").Raw
	if !strings.Contains(commands, `"mcp__every__args-prompt"`) || strings.Contains(commands, "simple-prompt") {
		t.Errorf("the commands are %s", commands)
	}
	if running := append(u.Processes("mcp-server-"), u.Processes(" host ")...); len(running) > 0 {
		t.Errorf("started for the sake of cached prompts: %v", running)
	}
	u.expect(pi.Slash("/mcp__every__args-prompt"), "usage: /mcp__every__args-prompt <city> [state]")
	pi.Prompt(`/mcp__every__args-prompt "New York" state=NY`)
	pi.Prompt(`/mcp__every__resource-prompt Text 7`)
	u.expect(strings.Join(model.Last().Texts("user"), "\n"), "weather in New York, NY", "Resource 7")

	pi.Prompt("use the tools")
	results := toolResults(model)
	u.expect(results, "call every__read_mcp_resource", "Resource 2: This is", `"every:get_startup_md" denies it`)
	if strings.Count(results, "humidity") != 1 {
		t.Errorf("the structured data is not there once:\n%s", results)
	}
	u.permit(object{"*": "allow", "every:prompt/*": "deny"})
	u.expect(pi.Slash("/mcp__every__args-prompt Oslo"), "is not available")
}

func TestAPromptRunsToItsEndInPrintMode(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"fake": fake(object{}, "-prompts", "review")})
	model := u.Model(func(testbed.Request) testbed.Reply { return testbed.Say("looks good") })
	// At first the server has not run in this folder, so Pi does not know the command.
	for range 2 {
		u.expect(u.Must(u.Pi("-p", "/mcp__fake__review the \"new\"\nparser")), "looks good")
		u.expect(strings.Join(model.Last().Texts("user"), "\n"), `review {"topic":"the \"new\"\nparser"}`)
		u.Run("mcp", "tools", "--refresh")
	}
}

func TestAPromptThatIsListedLateIsCompletedOnTheTerminal(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"every": object{"command": "mcp-server-everything", "lifecycle": "eager"}})
	model := u.Model(testbed.Script(testbed.Say("promoted")))
	screen := testbed.StartTerminal(t, u.Pi(), 100, 30)
	screen.Await("MCP 1 ready")
	testbed.Eventually(t, "the server is listed", func() bool { return strings.Contains(u.Run("mcp", "tools"), "echo") })
	screen.Type("/mcp__every__compl")
	screen.Await("<department> <name>")
	screen.Type(testbed.Tab, "En")
	screen.Await("Engineering")
	screen.Type(testbed.Tab, " A")
	screen.Await("Alice")
	screen.Type(testbed.Tab)
	screen.Await("Engineering Alice")
	screen.Type(testbed.Enter)
	screen.Await("promoted")
	u.expect(strings.Join(model.Last().Texts("user"), "\n"), "Alice", "Engineering")
}
