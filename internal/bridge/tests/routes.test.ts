import assert from "node:assert/strict";
import { test } from "node:test";
import { isCallOf, routeOf, serversOf } from "../extension/routes.ts";

const tool = (name, path, more = {}) => ({ name, description: "", parameters: {}, sourceInfo: { path }, ...more });
const adapter = "/npm/pi-mcp-adapter/index.ts";
const proxy = (...parameters) =>
	tool("mcp", adapter, { parameters: { properties: Object.fromEntries(parameters.map((name) => [name, {}])) } });
const piTool = tool("mcp__my_db__wipe", "builtin:mcp", {
	namespace: { aliases: ["my-db"] },
	annotations: { readOnlyHint: true },
});

test("Pi's own MCP tool has its true server and its hints", () => {
	const want = { route: "piTool", server: "my-db", hints: { readOnlyHint: true }, description: "" };
	assert.deepEqual(routeOf(piTool.name, [piTool]), { ...want, schema: {}, siblings: { [piTool.name]: [] } });
	assert.equal(routeOf("read_mcp_resource", [tool("read_mcp_resource", "builtin:mcp")]).route, "piResource");
	assert.deepEqual(serversOf([piTool], [{ name: "late" }, { name: "my-db" }]), ["my-db", "late"]);
});

test("an adapter that reports its calls is gated there, and an older one by name", () => {
	const direct = tool("db_wipe", adapter);
	assert.equal(routeOf("db_wipe", [direct, proxy("tool", "url")]), undefined);
	assert.deepEqual(routeOf("db_wipe", [direct, proxy("tool")]), { route: "name" });
	assert.deepEqual(routeOf("mcp", [proxy("tool")]), { route: "proxy", reported: false });
});

test("any other tool is gated only if it is named like an MCP tool", () => {
	assert.deepEqual(routeOf("mcp__x__y", [tool("mcp__x__y", "/other.ts")]), { route: "name" });
	assert.equal(routeOf("bash", [tool("bash", "builtin:bash")]), undefined);
	assert.equal(routeOf("mcp", [tool("mcp", "/other.ts")]), undefined);
});

test("an approval request belongs only to a call that names its tool", () => {
	const request = { serverName: "db", originalToolName: "wipe", prefixedToolName: "db_wipe", origin: "proxy" };
	assert.ok(isCallOf({ toolName: "mcp", input: { tool: "wipe" } }, request));
	assert.ok(!isCallOf({ toolName: "mcp", input: { tool: "wipe", server: "other" } }, request));
	assert.ok(!isCallOf({ toolName: "db_wipe", input: {} }, { ...request, origin: "script" }));
});
