import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import * as internals from "../extension/pi-internals.ts";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

test("each internal names a test against the real Pi, and the test exists", () => {
	const folder = "../../testing/e2e/";
	const files = readdirSync(new URL(folder, import.meta.url)).filter((name) => name.endsWith("_test.go"));
	const tests = files.map((name) => read(folder + name)).join("");
	const named = [...read("../extension/pi-internals.ts").matchAll(/Test: (\w+)\.\n \*\/\nexport \D*?(\w+)(?:\(| =)/g)];
	const wanted = Object.keys(internals).filter((name) => name !== "piLacks");
	assert.deepEqual(named.map(([, , internal]) => internal).sort(), wanted.sort());
	for (const [, name] of named) assert.ok(tests.includes(`func ${name}(`), `${name} does not exist`);
});

test("an internal that is missing is named", () => {
	const uses = {
		"modelRegistry.runtime": () => internals.modelRuntimeOf({ modelRegistry: {} }),
		pendingProviderRegistrations: () => internals.leaveProvidersAlone({}),
		flagValues: () => internals.setFlag({}, "plan", true),
		extensionRunner: () => internals.extensionRunnerOf({}),
		"what an extension has registered": () => internals.registrationsOf({ handlers: {} }),
		"<inline:bridge> as the first extension": () => internals.checkIsFirst("bridge", { extensions: [{ path: "x" }] }),
		"builtin:mcp": () => internals.checkMCPSource({ sourceInfo: { path: "<builtin:mcp>" } }),
	};
	for (const [missing, use] of Object.entries(uses)) assert.throws(use, { message: internals.piLacks(missing) });
});

test("a tool from a file or from a program that embeds Pi may be named like an MCP tool", () => {
	for (const path of ["/home/me/tool.ts", "C:\\tools\\index.js", "<inline:1>", "<sdk:mcp__a__b>"]) {
		assert.doesNotThrow(() => internals.checkMCPSource({ sourceInfo: { path } }), path);
	}
});
