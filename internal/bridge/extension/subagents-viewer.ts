// /subagents: the list of subagents, and the live transcript of one.

import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import { type Component, matchesKey, type TUI, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { describe } from "./rpc.ts";
import type { Runner } from "./subagents-parent.ts";
import { coverWidget, drawRows, fit, type Row } from "./subagents-widget.ts";

interface Passage {
	kind: keyof typeof styles;
	text: string;
}

interface Page {
	passages: Passage[];
	offset: number;
}

const styles = {
	told: ["> ", "accent"],
	said: ["  ", "text"],
	call: ["→ ", "toolTitle"],
	output: ["  ", "dim"],
	error: ["! ", "error"],
} as const;

export async function showSubagents(runner: Runner, ctx: ExtensionContext, id: string): Promise<void> {
	try {
		const rows = await runner.request<Row[]>("list");
		const page = id ? await runner.request<Page>("transcript", { agent_id: id }) : undefined;
		if (rows.length === 0) runner.host.tell("This session has no subagents.");
		else if (ctx.mode !== "tui") runner.host.tell(asText(rows, id, page));
		else await coverWidget(ctx.ui.custom((tui, theme, _keys, done) => new Viewer(runner, tui, theme, done, rows, id)));
	} catch (error) {
		runner.host.tell(describe(error), "error");
	}
}

function asText(rows: Row[], id: string, page: Page | undefined): string {
	const summaries = rows.filter((row) => !id || row.id === id).map((row) => row.summary);
	const transcript = page?.passages.map(({ kind, text }) => styles[kind][0] + text);
	return [...summaries, ...(transcript ?? ["For a transcript: /subagents ID"])].join("\n");
}

/** One child's passages, each wrapped once for each width. */
class Transcript {
	offset = 0;
	/** The first line shown, or undefined to follow the end. */
	top: number | undefined;
	readonly passages: Passage[] = [];
	private wrapped = { width: 0, passages: 0, lines: [] as string[] };

	constructor(readonly id: string) {}

	lines(theme: Theme, width: number): string[] {
		if (this.wrapped.width !== width) this.wrapped = { width, passages: 0, lines: [] };
		const { lines } = this.wrapped;
		for (const { kind, text } of this.passages.slice(this.wrapped.passages)) {
			const [mark, color] = styles[kind];
			if (lines.length > 0 && (kind === "told" || kind === "said")) lines.push("");
			wrapTextWithAnsi(text.replaceAll("\t", "  "), Math.max(1, width - 2)).forEach((line, i) => {
				lines.push(theme.fg(color, (i === 0 ? mark : "  ") + line));
			});
		}
		this.wrapped.passages = this.passages.length;
		return lines;
	}
}

class Viewer implements Component {
	private selected: string | undefined;
	private transcript: Transcript | undefined;
	private readonly refresh = () => void this.load();
	/** The last line at which the transcript can start, as of the latest drawing. */
	private lastTop = 0;

	constructor(
		private readonly runner: Runner,
		private readonly tui: TUI,
		private readonly theme: Theme,
		private readonly done: () => void,
		private rows: Row[],
		id: string,
	) {
		this.selected = id || rows.at(-1)?.id;
		if (id) this.open(id);
		runner.watchers.add(this.refresh);
	}

	dispose(): void {
		this.runner.watchers.delete(this.refresh);
	}

	invalidate(): void {}

	handleInput(key: string): void {
		const page = this.height - 1;
		const steps = { up: -1, down: 1, pageUp: -page, pageDown: page, left: -page, right: page, home: -1e9, end: 1e9 };
		const step = (Object.keys(steps) as (keyof typeof steps)[]).find((name) => matchesKey(key, name));
		if (step) this.move(steps[step]);
		else if (matchesKey(key, "enter") && this.selected) this.open(this.selected);
		else if (matchesKey(key, "x")) void this.runner.attempt("stop", { agent_id: this.selected });
		else if (matchesKey(key, "escape") && this.transcript) this.transcript = undefined;
		else if (matchesKey(key, "escape") || matchesKey(key, "q") || matchesKey(key, "ctrl+c")) this.done();
		this.tui.requestRender();
	}

	render(width: number): string[] {
		const row = this.rows[this.index];
		const stop = row?.state === "running" || row?.state === "queued" ? " · x stop" : "";
		const [body, keys] =
			this.transcript && row
				? [this.drawTranscript(this.transcript, row, width), `↑↓ ←→ scroll${stop} · esc back`]
				: [this.drawList(width), `↑↓ · enter open${stop} · esc close`];
		const rule = this.theme.fg("border", "─".repeat(width));
		return [rule, ...body, this.theme.fg("dim", fit(` ${keys}`, width)), rule];
	}

	/** Leaves room for the frame and Pi's footer. */
	private get height(): number {
		return Math.max(4, this.tui.terminal.rows - 8);
	}

	private get index(): number {
		return Math.max(
			0,
			this.rows.findIndex((row) => row.id === this.selected),
		);
	}

	private open(id: string): void {
		this.transcript = new Transcript(id);
		this.refresh();
	}

	private move(by: number): void {
		if (this.transcript) {
			const top = Math.max(0, (this.transcript.top ?? this.lastTop) + by);
			this.transcript.top = top < this.lastTop ? top : undefined;
		} else {
			this.selected = this.rows[Math.min(Math.max(0, this.index + by), this.rows.length - 1)]?.id;
		}
	}

	private async load(): Promise<void> {
		this.rows = (await this.runner.attempt<Row[]>("list")) ?? this.rows;
		const { transcript } = this;
		const offset = transcript?.offset;
		const page = transcript && (await this.runner.attempt<Page>("transcript", { agent_id: transcript.id, offset }));
		// Of two loads that overlap, only the first to return may add its page.
		if (transcript && page && transcript.offset === offset) {
			transcript.offset = page.offset;
			for (const passage of page.passages) transcript.passages.push(passage);
		}
		this.tui.requestRender();
	}

	private drawList(width: number): string[] {
		const drawn = drawRows(this.rows, this.theme, width - 2);
		const shown = Math.max(1, Math.floor(this.height / (drawn[0]?.length ?? 1)));
		const first = Math.max(0, Math.min(this.index - Math.floor(shown / 2), drawn.length - shown));
		const cursor = this.theme.fg("accent", "→ ");
		return [
			fit(this.theme.bold(` Subagents (${this.index + 1}/${this.rows.length})`), width),
			...drawn
				.slice(first, first + shown)
				.flatMap((lines, i) => lines.map((line, j) => (first + i === this.index && j === 0 ? cursor : "  ") + line)),
		];
	}

	private drawTranscript(transcript: Transcript, row: Row, width: number): string[] {
		const head = drawRows([{ ...row, detail: "" }], this.theme, width).flat();
		const lines = [
			...wrapTextWithAnsi(this.theme.fg("dim", row.routing), width),
			"",
			...transcript.lines(this.theme, width),
			"",
			...wrapTextWithAnsi(this.theme.fg("muted", `${row.id} ${row.state}${row.detail && `: ${row.detail}`}`), width),
		];
		const height = this.height + 1 - head.length;
		this.lastTop = Math.max(0, lines.length - height);
		const top = transcript.top ?? this.lastTop;
		return [...head, ...lines.slice(top, top + height)];
	}
}
