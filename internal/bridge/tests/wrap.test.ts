import assert from "node:assert/strict";
import { test } from "node:test";
import { visibleWidth } from "@earendil-works/pi-tui";
import { wrap } from "../extension/dialog/wrap.ts";

test("a sentence breaks between words, and a path after a slash", () => {
	const text = '"Always" saves a rule in ~/.pi/agent/extensions/pi-permission-system/config.json';
	assert.deepEqual(wrap(text, 79), ['"Always" saves a rule in', text.split(" ").at(-1)]);
	assert.deepEqual(wrap(text, 39), [
		'"Always" saves a rule in ~/.pi/agent/',
		"extensions/pi-permission-system/",
		"config.json",
	]);
});

test("a value fits any width, and loses no character", () => {
	const value = `  sql: "DROP  TABLE   笔记/👩‍👩‍👧 ${"x".repeat(90)} a/b/c   "`;
	for (let width = 9; width < 130; width++) {
		const lines = wrap(value, width);
		assert.ok(
			lines.every((line) => visibleWidth(line) <= width),
			`at ${width}`,
		);
		assert.equal(lines.join("").replaceAll("    ↪", ""), value);
	}
});
