// How calls of MCP tools and their results are drawn in Pi's transcript.

import { stripVTControlCharacters } from "node:util";
import { keyHint, type ToolDefinition, truncateToVisualLines } from "@earendil-works/pi-coding-agent";

const previewLines = 6;
const previewCharacters = 100;

function printable(text: string): string {
	return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "");
}

/** Draws a call of CallTool as Pi would draw a call of the tool that it names. */
export const renderCall: NonNullable<ToolDefinition["renderCall"]> = (input, theme, { expanded }) => {
	// The input is incomplete while the model writes it.
	const { name, arguments: args } = (input ?? {}) as { name?: unknown; arguments?: unknown };
	const entries = typeof args === "string" ? [["arguments", args]] : Object.entries(args ?? {});
	const pairs = entries.map(([key, value]) => `${key}=${JSON.stringify(value)}`);
	const line = pairs.join(" ");
	const preview = line.length > previewCharacters ? `${line.slice(0, previewCharacters)}…` : line;
	const title = theme.fg("toolTitle", theme.bold(printable(typeof name === "string" ? name : "CallTool")));
	const text = `${title} ${theme.fg("muted", printable(expanded ? ["", ...pairs].join("\n  ") : preview))}`;
	return {
		render: (width) => truncateToVisualLines(text, Number.POSITIVE_INFINITY, width).visualLines,
		invalidate: () => {},
	};
};

/** Pi's own preview counts lines before wrapping, and many results are one very long line. */
export const renderResult: NonNullable<ToolDefinition["renderResult"]> = (result, { expanded }, theme, context) => {
	const whole = result.content.map((block) => (block.type === "text" ? block.text : `[${block.mimeType}]`)).join("\n");
	const text = printable(whole);
	const color = context.isError ? "error" : "toolOutput";
	let drawn: { width: number; lines: string[] } | undefined;
	const draw = (width: number) => {
		const shown = expanded ? text : text.slice(0, width * previewLines * 2);
		const { visualLines } = truncateToVisualLines(shown.trimEnd(), Number.POSITIVE_INFINITY, width);
		const lines = visualLines.slice(0, expanded ? undefined : previewLines).map((line) => theme.fg(color, line));
		if (lines.length === visualLines.length) return lines;
		const hint = `${theme.fg("muted", "…")} ${keyHint("app.tools.expand", "to expand")}`;
		return [...lines, ...truncateToVisualLines(hint, 1, width).visualLines];
	};
	return {
		render: (width) => {
			if (drawn?.width !== width) drawn = { width, lines: draw(width) };
			return drawn.lines;
		},
		invalidate: () => {
			drawn = undefined;
		},
	};
};
