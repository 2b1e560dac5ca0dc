import assert from "node:assert/strict";
import { test } from "node:test";
import { initTheme } from "@earendil-works/pi-coding-agent";
import { drawReport } from "../extension/subagents/notifications.ts";

test("a shortened report counts the lines that it leaves out", () => {
	initTheme("dark");
	const lastLine = (length) => {
		const report = `worker finished\n\n${"text\n".repeat(length)}`;
		const options = { expanded: false, keyHint: () => "ctrl+o" };
		return drawReport(report, {}, options, { fg: (_color, text) => text })
			.render(80)
			.at(-1);
	};
	assert.equal(lastLine(8).trim(), "text");
	assert.equal(lastLine(9), "… 1 more line, ctrl+o");
	assert.equal(lastLine(10), "… 2 more lines, ctrl+o");
});
