import assert from "node:assert/strict";
import { test } from "node:test";
import { parseQuotedJSON } from "../extension/gateway-arguments.ts";

const schema = {
	properties: {
		list: { type: "array" },
		model: { anyOf: [{ $ref: "#/$defs/Model" }, { type: "null" }] },
		either: { type: ["string", "array"] },
		anything: {},
	},
	$defs: { Model: { type: "object", allOf: [{ $ref: "#/$defs/Model" }] } },
};

test("a string of JSON is parsed where the schema wants what it holds", () => {
	assert.deepEqual(parseQuotedJSON(schema, { list: '["a"]', model: '{"n":1}' }), { list: ["a"], model: { n: 1 } });
});

test("any other string stays as it is", () => {
	const args = { list: "[not JSON", model: "[1]", either: "[1]", anything: "{}", unknown: "{}" };
	assert.deepEqual(parseQuotedJSON(schema, args), args);
});
