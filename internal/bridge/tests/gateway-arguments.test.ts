import assert from "node:assert/strict";
import { test } from "node:test";
import { parseQuotedJSON } from "../extension/gateway/tools.ts";

const wanted = { list: "[", model: "{" };

test("a string of JSON is parsed where the schema wants what it holds", () => {
	assert.deepEqual(parseQuotedJSON(wanted, { list: '["a"]', model: '{"n":1}' }), { list: ["a"], model: { n: 1 } });
});

test("any other string stays as it is", () => {
	const args = { list: "[not JSON", model: "[1]", unknown: "{}" };
	assert.deepEqual(parseQuotedJSON(wanted, args), args);
});
