// The live list of subagents above the editor.

import type { ExtensionContext, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";

/** A child, in words that are safe for a terminal. */
export interface Row {
	id: string;
	state: keyof typeof marks;
	name: string;
	task: string;
	meter: string;
	detail: string;
	routing: string;
	summary: string;
}

export interface Status {
	rows: Row[];
	running: number;
	queued: number;
	mail: boolean;
}

const marks = {
	queued: ["○", "dim"],
	running: ["●", "accent"],
	completed: ["✓", "success"],
	asking: ["?", "warning"],
	partial: ["◐", "warning"],
	stopped: ["■", "muted"],
	failed: ["✗", "error"],
} satisfies Record<string, [string, ThemeColor]>;

const key = "subagents";
let covered = false;

/** Gives the widget's lines to a screen that shows the same and more. */
export async function coverWidget(screen: Promise<void>): Promise<void> {
	covered = true;
	await screen.finally(() => {
		covered = false;
	});
}

export function showWidget(ctx: ExtensionContext | undefined, status: Status): void {
	if (!ctx?.hasUI) return;
	if (status.rows.length === 0) {
		ctx.ui.setWidget(key, undefined);
	} else if (ctx.mode !== "tui") {
		ctx.ui.setWidget(key, [heading(status), ...status.rows.map((row) => row.summary)]);
	} else {
		ctx.ui.setWidget(key, (tui, theme) => ({
			render: (width) => (covered ? [] : draw(status, theme, width, tui.terminal.rows)),
			invalidate: () => {},
		}));
	}
}

/** Takes a third of the screen at most; the heading counts those that it leaves out. */
function draw(status: Status, theme: Theme, width: number, screenRows: number): string[] {
	const rows = drawRows(status.rows, theme, width - 1);
	const shown = rows.slice(0, Math.max(1, Math.floor(screenRows / 3 / (rows[0]?.length ?? 1))));
	return [fit(theme.fg("muted", `${heading(status)} · /subagents`), width - 1), ...shown.flat()].map(
		(line) => ` ${line}`,
	);
}

function heading({ running, queued }: Status): string {
	return `Subagents: ${running} running${queued > 0 ? `, ${queued} queued` : ""}`;
}

export function fit(text: string, width: number, pad = false): string {
	return truncateToWidth(text, Math.max(1, width), "…", pad);
}

/** Gives each row one line, in columns, or two where that would leave no room for its task. */
export function drawRows(rows: Row[], theme: Theme, width: number): string[][] {
	const leastTitle = 24;
	const widest = (texts: string[]) => Math.max(0, ...texts.map(visibleWidth));
	const titleOf = ({ state, name, task }: Row) =>
		`${theme.fg(marks[state][1], marks[state][0])} ${theme.bold(name)} ${task}`;
	const room = width - widest(rows.map((row) => row.meter)) - 2;
	const titleWidth = Math.min(room, widest(rows.map(titleOf)));
	return rows.map((row) => {
		const meter = theme.fg("muted", row.meter);
		const detail = row.detail && theme.fg("dim", ` · ${row.detail}`);
		if (room < leastTitle) return [fit(titleOf(row), width), fit(`  ${meter}`, width)];
		const line = `${fit(titleOf(row), titleWidth, true)}  ${meter}`;
		return [width - visibleWidth(line) > 8 ? fit(line + detail, width) : line];
	});
}
