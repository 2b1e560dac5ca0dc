// The live list of subagents above the editor.

import type { ExtensionContext, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";

/** Package runner's Row. Its text is safe for a terminal. */
export interface Row {
	id: string;
	state: keyof typeof marks;
	name: string;
	task: string;
	meter: string;
	detail: string;
	summary: string;
	worktree?: boolean;
	started?: number;
	ended?: number;
}

/** Package runner's Widget. */
export interface Status {
	heading: string;
	rows: Row[];
	total: number;
	active: boolean;
	pending: boolean;
}

const marks = {
	queued: ["○", "dim"],
	running: ["●", "accent"],
	completed: ["✓", "success"],
	asking: ["?", "warning"],
	partial: ["◐", "warning"],
	stopped: ["■", "muted"],
	failed: ["✗", "error"],
	kept: ["◇", "muted"],
} satisfies Record<string, [string, ThemeColor]>;

const key = "subagents";

export function showWidget(ctx: ExtensionContext | undefined, status: Status): void {
	if (!ctx?.hasUI) return;
	if (status.rows.length === 0) {
		ctx.ui.setWidget(key, undefined);
	} else if (ctx.mode !== "tui") {
		ctx.ui.setWidget(key, [heading(status, status.rows.length), ...status.rows.map((row) => row.summary)]);
	} else {
		ctx.ui.setWidget(key, (tui, theme) => {
			const clock = status.active ? setInterval(() => tui.requestRender(), 1000).unref() : undefined;
			return {
				render: (width) => draw(status, theme, width, tui.terminal.rows),
				invalidate: () => {},
				dispose: () => clearInterval(clock),
			};
		});
	}
}

/** Takes a third of the screen at most. */
function draw(status: Status, theme: Theme, width: number, screenRows: number): string[] {
	const lines: string[] = [];
	let shown = 0;
	for (const row of drawRows(status.rows, theme, width - 1)) {
		if (shown > 0 && lines.length + row.length > screenRows / 3) break;
		lines.push(...row);
		shown++;
	}
	return [fit(theme.fg("muted", `${heading(status, shown)} · /subagents`), width - 1), ...lines].map(
		(line) => ` ${line}`,
	);
}

function heading({ heading, total }: Status, shown: number): string {
	return total > shown ? `${heading} (${total - shown} not shown)` : heading;
}

export function fit(text: string, width: number, pad = false): string {
	return truncateToWidth(text, Math.max(1, width), "…", pad);
}

function meterOf({ meter, started, ended = Date.now() }: Row): string {
	if (!started) return meter;
	const seconds = Math.max(0, Math.floor((ended - started) / 1000));
	return `${meter} · ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/**
 * Gives each row one line, in columns, or two where that would leave no room for its task.
 * A question, and what a run waits for, get a line of their own.
 */
export function drawRows(rows: Row[], theme: Theme, width: number, withIds = false): string[][] {
	const leastTitle = 24;
	const widest = (texts: string[]) => texts.reduce((most, text) => Math.max(most, visibleWidth(text)), 0);
	const titleOf = ({ id, state, name, task, worktree }: Row) => {
		const [mark, color] = marks[state];
		const parts = [theme.fg(color, mark), withIds && theme.fg("dim", id), worktree && theme.fg("warning", "±")];
		return [...parts, theme.bold(name), task].filter(Boolean).join(" ");
	};
	const room = width - widest(rows.map(meterOf)) - 2;
	const titleWidth = Math.min(room, widest(rows.map(titleOf)));
	return rows.map((row) => {
		const meter = theme.fg("muted", meterOf(row));
		const detailBelow = row.detail !== "" && (row.state === "asking" || row.detail.endsWith("in this checkout"));
		const below = detailBelow ? [fit(theme.fg(marks[row.state][1], `  ${row.detail}`), width)] : [];
		if (room < leastTitle) return [fit(titleOf(row), width), fit(`  ${meter}`, width), ...below];
		const line = `${fit(titleOf(row), titleWidth, true)}  ${meter}`;
		const detailBeside = row.detail && !detailBelow && width - visibleWidth(line) > 8;
		return [detailBeside ? fit(line + theme.fg("dim", ` · ${row.detail}`), width) : line, ...below];
	});
}
