// Breaks a dialog's text into lines. Pi's own wrapping drops spaces, which a value that is being approved must keep.

import { visibleWidth } from "@earendil-works/pi-tui";

/** Starts each further line of a value, so that the rest of a value cannot pose as a line of its own. */
const continuation = "    ↪";

/** Breaks text into lines no wider than width. An indented line is a value, and loses no character. */
export function wrap(text: string | undefined, width: number): string[] {
	if (!text) return [];
	const lines = text.replaceAll("\t", "  ").split("\n");
	return lines.flatMap((line) => wrapLine(line, width, line.startsWith("  ") && width > 8));
}

function wrapLine(line: string, width: number, isValue: boolean): string[] {
	const lines: string[] = [];
	let prefix = "";
	let start = 0;
	for (;;) {
		const limit = endOfFit(line, start, width - prefix.length);
		if (limit === line.length) break;
		const end = breakPoint(line, start, limit, isValue, width);
		lines.push(prefix + line.slice(start, end));
		start = !isValue && line[end] === " " ? end + 1 : end;
		prefix = isValue ? continuation : "";
	}
	lines.push(prefix + line.slice(start));
	return lines;
}

/** Returns where the text from start stops fitting in so many columns. At least one character fits. */
function endOfFit(line: string, start: number, columns: number): number {
	let end = start;
	let used = 0;
	while (end < line.length) {
		const character = String.fromCodePoint(line.codePointAt(end) ?? 0);
		// A combining mark has no width alone, but can widen what it joins. Counting too much loses nothing.
		used += character <= "~" ? 1 : Math.max(1, visibleWidth(character));
		if (used > columns && end > start) break;
		end += character.length;
	}
	return end;
}

/** Returns where to end a line that must end by limit: at a space, or else after a slash, or else at limit. */
function breakPoint(line: string, start: number, limit: number, isValue: boolean, width: number): number {
	const fitting = line.slice(start, limit + 1);
	const space = fitting.lastIndexOf(" ");
	const slash = fitting.slice(0, -1).lastIndexOf("/") + 1;
	const wordLength = line.slice(start + space + 1, start + space + 2 + width).split(" ", 1)[0]?.length ?? 0;
	// A value can be long and its lines are scarce, so it leaves at most half a line empty.
	const earliest = isValue ? fitting.length / 2 : 0;
	const wordFitsOnNextLine = wordLength <= width;
	if (space > earliest && (wordFitsOnNextLine || slash <= space)) return start + space;
	if (slash > earliest) return start + slash;
	return limit;
}
