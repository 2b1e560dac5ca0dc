//go:build e2e

package e2e

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// oddServer has one tool, with all that Pi's check of arguments would stumble over, and never lists its resources.
const oddServer = `
const inputSchema = {
	anyOf: [{ properties: { count: { type: "int", minimum: 0, exclusiveMinimum: true } } }],
	properties: {
		again: { $ref: "#/anyOf/0/properties/count" },
		lost: { $ref: "#/$defs/gone" },
		code: { type: "string", pattern: "(?i)^(?P<word>[a-z]+)\\Z" },
		note: { type: "string", enum: ["a"], nullable: true },
		pair: { type: "array", items: [{ type: "string" }, { type: "integer" }] },
		ids: { type: "array", items: { type: "string" } },
		when: { type: "string", format: "date-time" },
		who: { type: "string", pattern: "^\\w+$" },
		size: { type: "integer", default: 10 },
	},
	required: ["note", "size"],
};
const answers = {
	initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {}, resources: {} } }),
	"tools/list": () => ({ tools: [{ name: "take", inputSchema }] }),
	"tools/call": (params) => ({ content: [{ type: "text", text: "Taken" }], structuredContent: params.arguments }),
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
	const { id, method, params } = JSON.parse(line);
	if (answers[method]) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method](params) }));
});
`

func TestACallReachesAnOddServerAsTheModelMeantIt(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"odd": object{"command": "node", "args": []string{u.Write("odd.cjs", oddServer)}, "directTools": true}})
	u.Run("mcp", "tools", "odd")
	model := u.Model(testbed.Script(testbed.Call("odd__take", object{
		"again": 2, "code": "ABC", "count": 1, "ids": `["x","y"]`, "lost": object{}, "note": nil, "pair": []any{"a", 1},
		"when": "2026-01-02T10:00:00", "who": "Zoë",
	})))
	u.Must(u.Pi("-p", "go"))
	u.expect(toolResults(model), "Taken", `{"again":2,"code":"ABC","count":1,"ids":["x","y"],"lost":{},"note":null,"pair":["a",1],"when":"2026-01-02T10:00:00","who":"Zoë"}`)
}
