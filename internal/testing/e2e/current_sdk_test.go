//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// askingServer is on the official SDK, with its defaults. Each tool returns the answer to its question.
const askingServer = `
import { createServer } from "node:http";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";

const questions = {
	form: inputRequired.elicit({ message: "Deploy?", requestedSchema: { type: "object", properties: {} } }),
	page: inputRequired.elicitUrl({ message: "Connect your account.", url: "https://accounts.test/connect" }),
	roots: inputRequired.listRoots(),
};
const handler = createMcpHandler(() => {
	const server = new McpServer({ name: "asking", version: "1" });
	for (const [name, question] of Object.entries(questions)) {
		server.registerTool(name, {}, (ctx) => {
			const answer = ctx.mcpReq.inputResponses?.question;
			if (!answer) return inputRequired({ inputRequests: { question } });
			return { content: [{ type: "text", text: name + " got " + (answer.action ?? answer.roots[0].uri) }] };
		});
	}
	return server;
});
const listener = createServer(async (request, response) => {
	const { method, headers } = request;
	const body = method === "POST" ? request : undefined;
	const answer = await handler.fetch(new Request("http://" + headers.host + request.url, { method, headers, body, duplex: "half" }));
	response.writeHead(answer.status, Object.fromEntries(answer.headers));
	for await (const chunk of answer.body ?? []) response.write(chunk);
	response.end();
}).listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + listener.address().port + "/mcp"));
`

func TestAnHTTPServerOnTheCurrentSDKAsksWithNoSetting(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"asking": object{"url": u.startListening(u.Script(askingServer))}})
	u.expect(u.Run("mcp", "call", "asking:roots"), "roots got file://"+u.Project)

	model := u.Model(testbed.Script(callTool("asking__form", object{}), callTool("asking__page", object{})))
	pi := u.StartRPC()
	var dialogs []string
	pi.Answer = func(dialog gjson.Result) map[string]any {
		dialogs = append(dialogs, dialog.Get("title").Str)
		return object{"value": dialog.Get("options.0").Str}
	}
	pi.Prompt("go")
	u.expect(strings.Join(dialogs, "\n"), "Deploy?", "https://accounts.test/connect")
	u.expect(toolResults(model), "form got accept", "page got accept")
}
