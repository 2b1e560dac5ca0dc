import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

const root = join(import.meta.dirname, "..", "extension");
const files = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"));

/** The bridge's files that a file imports, for their types too, at once or later. */
function importsOf(file) {
	const found = readFileSync(join(root, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g);
	return Array.from(found, ([, path]) => join(dirname(file), path)).filter((path) => files.includes(path));
}

test("no file imports itself through others", () => {
	const checked = new Set();
	const visit = (file, chain) => {
		assert.ok(!chain.includes(file), [...chain, file].join(" imports "));
		if (checked.has(file)) return;
		for (const next of importsOf(file)) visit(next, [...chain, file]);
		checked.add(file);
	};
	visit("index.ts", []);
	assert.deepEqual([...checked].sort(), files.toSorted(), "index.ts leads to every file");
});

test("no folder imports from another", () => {
	for (const file of files.filter((name) => dirname(name) !== ".")) {
		const foreign = importsOf(file).filter((path) => ![".", dirname(file)].includes(dirname(path)));
		assert.deepEqual(foreign, [], file);
	}
});
