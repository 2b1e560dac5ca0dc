// /subagents: the list of subagents, and the live transcript of one, to which the person can type.

import { type ExtensionContext, getMarkdownTheme, type Theme } from "@earendil-works/pi-coding-agent";
import {
	type Component,
	type Focusable,
	Input,
	Markdown,
	matchesKey,
	replaceControlCharacters,
	type TUI,
	wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { describe } from "../rpc.ts";
import type { Runner } from "./runner.ts";
import { drawRows, fit, type Row } from "./widget.ts";

// These are package runner's types. Their text is safe for a terminal.

interface Overview {
	rows: Row[];
	totals: string;
}

interface Entry {
	kind: keyof typeof styles;
	text: string;
}

interface Page {
	routing: string;
	entries: Entry[];
	offset: number;
	output: string;
	pending: string[];
	footer: string[];
}

interface Applied {
	text: string;
	/** Nothing was changed. */
	conflict: boolean;
}

const styles = {
	user: ["> ", "accent"],
	assistant: ["  ", "text"],
	call: ["→ ", "toolTitle"],
	output: ["  ", "dim"],
	diff: ["  ", "toolDiffContext"],
	error: ["! ", "error"],
} as const;

const usage =
	"/subagents ID shows a transcript, /subagents ID MESSAGE steers or resumes, and /subagents AGENT TASK starts one.";

/** Runs /subagents with its arguments. */
export async function runCommand(runner: Runner, ctx: ExtensionContext, line: string): Promise<void> {
	try {
		const { first, rest } = splitWord(line);
		const overview = await runner.request<Overview>("list");
		if (rest && overview.rows.some((row) => row.id === first)) {
			await runner.request("reply", { agent_id: first, message: rest });
			runner.host.tell(`Sent to subagent ${first}.`);
		} else if (rest) {
			runner.host.tell(`Started subagent ${await start(runner, line)}.`);
		} else {
			const page = first ? await runner.request<Page>("page", { agent_id: first }) : undefined;
			if (ctx.mode !== "tui") runner.host.tell(asText(overview, first, page));
			else {
				await runner.withoutWidget(() =>
					ctx.ui.custom((tui, theme, _keys, done) => new Viewer(runner, tui, theme, () => done(null), overview, first)),
				);
			}
		}
	} catch (error) {
		runner.host.tell(replaceControlCharacters(describe(error)), "error");
	}
}

function splitWord(line: string): { first: string; rest: string } {
	const [, first = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
	return { first, rest };
}

/** Starts the agent that the line's first word names, and returns the run's id. */
async function start(runner: Runner, line: string): Promise<string> {
	const { first: subagent_type, rest: prompt } = splitWord(line);
	return (await runner.request<{ status: { id: string } }>("start", { subagent_type, prompt })).status.id;
}

function asText({ rows, totals }: Overview, id: string, page: Page | undefined): string {
	if (rows.length === 0) return `This session has no subagents. ${usage}`;
	const summaries = rows.filter((row) => !id || row.id === id).map((row) => row.summary);
	if (!page) return [...summaries, totals, usage].join("\n");
	const entries = page.entries.map(({ kind, text }) => styles[kind][0] + text);
	return [...summaries, ...entries, ...page.pending.map((text) => `Pending: ${text}`), ...page.footer].join("\n");
}

function wrap(text: string, width: number): string[] {
	return wrapTextWithAnsi(text.replaceAll("\t", "  "), Math.max(1, width));
}

/** Breaks a list of keys between its items, so that a narrow screen hides none. */
function wrapKeys(keys: string, width: number): string[] {
	const lines: string[] = [];
	for (const item of keys.split(" · ")) {
		const longer = `${lines.at(-1)} · ${item}`;
		if (lines.length > 0 && longer.length <= width) lines[lines.length - 1] = longer;
		else lines.push(item);
	}
	return lines;
}

function drawDiff(diff: string, theme: Theme, width: number): string[] {
	return diff.split("\n").flatMap((line) => wrap(line, width).map((part) => theme.fg(diffColor(line), part)));
}

function diffColor(line: string) {
	if (line.startsWith("+")) return "toolDiffAdded";
	if (line.startsWith("-")) return "toolDiffRemoved";
	return "toolDiffContext";
}

/** Entries, each drawn once for each width. */
class Document {
	/** The first line shown, or undefined to follow the end. */
	top: number | undefined;
	readonly entries: Entry[] = [];
	private drawn = { width: 0, entries: 0, lines: [] as string[] };

	lines(theme: Theme, width: number): string[] {
		if (this.drawn.width !== width) this.drawn = { width, entries: 0, lines: [] };
		const { lines } = this.drawn;
		for (const { kind, text } of this.entries.slice(this.drawn.entries)) {
			const [mark, color] = styles[kind];
			if (lines.length > 0 && (kind === "user" || kind === "assistant")) lines.push("");
			let body: readonly string[];
			if (kind === "assistant") body = new Markdown(text, 0, 0, getMarkdownTheme()).render(Math.max(1, width - 2));
			else if (kind === "diff") body = drawDiff(text, theme, width - 2);
			else body = wrap(text, width - 2).map((line) => theme.fg(color, line));
			for (const [i, line] of body.entries()) lines.push((i === 0 ? theme.fg(color, mark) : "  ") + line);
		}
		this.drawn.entries = this.entries.length;
		return lines;
	}
}

/** One child's transcript, or its diff in place of that. */
interface Opened {
	id: string;
	transcript: Document;
	page?: Page;
	diff?: Document | undefined;
}

const outputLines = 8;

class Viewer implements Component, Focusable {
	focused = false;
	private selected: string | undefined;
	private opened: Opened | undefined;
	/** The line being typed: a message to the open child, or else a new task. */
	private input: Input | undefined;
	private agents: string[] = [];
	private error = "";
	/** What came of the last key, or the question that the next key answers. */
	private notice = "";
	/** The key that answers the notice, and what it does. Any other key declines. */
	private offer: { key: "m" | "y"; accept: () => Promise<void> } | undefined;
	/** The last line at which the document can start, as of the latest drawing. */
	private lastTop = 0;
	private readonly refresh = () => void this.load();
	private readonly clock = setInterval(() => this.tui.requestRender(), 1000).unref();

	constructor(
		private readonly runner: Runner,
		private readonly tui: TUI,
		private readonly theme: Theme,
		private readonly done: () => void,
		private overview: Overview,
		id: string,
	) {
		this.selected = overview.rows.at(-1)?.id;
		if (id) this.open(id);
		runner.watchers.add(this.refresh);
	}

	dispose(): void {
		this.runner.watchers.delete(this.refresh);
		clearInterval(this.clock);
	}

	invalidate(): void {}

	handleInput(key: string): void {
		const { offer } = this;
		this.error = "";
		this.notice = "";
		this.offer = undefined;
		const page = this.height - 1;
		const steps = { up: -1, down: 1, pageUp: -page, pageDown: page };
		const step = (Object.keys(steps) as (keyof typeof steps)[]).find((name) => matchesKey(key, name));
		if (step) this.move(steps[step]);
		else if (matchesKey(key, "ctrl+c")) this.done();
		else if (offer && matchesKey(key, offer.key)) this.attempt(offer.accept());
		else if (offer) this.notice = "Nothing was changed.";
		else if (matchesKey(key, "escape")) this.back();
		else if (matchesKey(key, "ctrl+x")) this.stop();
		else if (matchesKey(key, "tab") && this.opened) this.attempt(this.toggleDiff(this.opened));
		else if (this.input && matchesKey(key, "enter")) this.attempt(this.submit(this.input));
		else if (this.input) this.input.handleInput(key);
		else if (matchesKey(key, "enter") && this.row) this.open(this.row.id);
		else if (matchesKey(key, "a") && this.row?.worktree) this.attempt(this.apply(this.row.id, false));
		else if (matchesKey(key, "d") && this.row?.worktree) this.attempt(this.askToDiscard(this.row.id));
		else if (matchesKey(key, "x")) this.stop();
		else if (matchesKey(key, "n")) this.attempt(this.askForTask());
		else if (matchesKey(key, "q")) this.done();
		this.tui.requestRender();
	}

	render(width: number): string[] {
		const { opened, row, theme, input } = this;
		if (input) input.focused = this.focused;
		const foot = [
			...(this.error ? wrap(theme.fg("error", this.error), width) : []),
			...(this.notice ? wrap(this.notice, width - 1).map((line) => ` ${theme.fg("warning", line)}`) : []),
			...(input && !opened ? wrap(theme.fg("dim", `Agents: ${this.agents.join(", ")}`), width) : []),
			...(input?.render(width) ?? []),
			...wrapKeys(this.keys(), width - 1).map((line) => theme.fg("dim", fit(` ${line}`, width))),
		];
		const height = Math.max(3, this.height + 2 - foot.length);
		const body = opened && row ? this.drawOpened(opened, row, width, height) : this.drawList(width, height);
		const rule = theme.fg("border", "─".repeat(width));
		return [rule, ...body, ...foot, rule];
	}

	private keys(): string {
		const state = this.row?.state;
		const active = state === "running" || state === "queued";
		if (!this.opened && this.input) return "AGENT TASK, then enter · esc back";
		if (this.offer) return `${this.offer.key === "y" ? "y discard" : "m write markers"} · esc cancel`;
		if (!this.opened) {
			const ofRow = state ? "↑↓ · enter open · " : "";
			const ofWorktree = this.row?.worktree ? "a apply · d discard · " : "";
			const stop = active ? " · x stop" : "";
			return `${ofRow}${ofWorktree}n new${stop} · esc close`;
		}
		const afterRun = state === "asking" ? "answer" : "resume";
		const typing = state === "kept" ? "" : ` · type to ${active ? "steer" : afterRun}`;
		const stop = active ? " · ctrl+x stop" : "";
		const otherView = this.opened.diff ? "transcript" : "diff";
		return `esc back${typing}${stop} · tab ${otherView} · ↑↓`;
	}

	/** Leaves room for the frame and Pi's footer. */
	private get height(): number {
		return Math.max(4, this.tui.terminal.rows - 8);
	}

	private get index(): number {
		const found = this.overview.rows.findIndex((row) => row.id === this.selected);
		return Math.max(0, found);
	}

	private get row(): Row | undefined {
		return this.opened ? this.overview.rows.find(({ id }) => id === this.opened?.id) : this.overview.rows[this.index];
	}

	private attempt(work: Promise<unknown>): void {
		work
			.catch((error) => {
				this.error = replaceControlCharacters(describe(error));
			})
			.finally(() => this.tui.requestRender());
	}

	private open(id: string): void {
		this.selected = id;
		this.opened = { id, transcript: new Document() };
		this.input = new Input();
		this.refresh();
	}

	private back(): void {
		if (!this.input) this.done();
		this.opened = undefined;
		this.input = undefined;
	}

	private stop(): void {
		if (this.row) this.attempt(this.runner.request("stop", { agent_id: this.row.id }));
	}

	private async apply(id: string, markers: boolean): Promise<void> {
		const { text, conflict } = await this.runner.request<Applied>("apply", { agent_id: id, markers });
		await this.load();
		this.notice = text;
		if (conflict) this.offer = { key: "m", accept: () => this.apply(id, true) };
	}

	private async askToDiscard(id: string): Promise<void> {
		const loss = await this.runner.request<string>("loss", { agent_id: id });
		if (!loss) return this.discard(id);
		this.notice = `Discard the worktree of ${id}? ${loss}`;
		this.offer = { key: "y", accept: () => this.discard(id) };
	}

	private async discard(id: string): Promise<void> {
		await this.runner.request("discard", { agent_id: id });
		await this.load();
		this.notice = `Discarded the worktree of ${id}.`;
	}

	private async askForTask(): Promise<void> {
		this.input = new Input();
		this.agents = await this.runner.request<string[]>("agents");
	}

	/** What was typed comes back if it cannot be sent. */
	private async submit(input: Input): Promise<void> {
		const message = input.getValue().trim();
		if (!message) return;
		input.setValue("");
		try {
			if (this.opened) await this.runner.request("reply", { agent_id: this.opened.id, message });
			else this.open(await start(this.runner, message));
		} catch (error) {
			input.setValue(message);
			throw error;
		}
	}

	private async toggleDiff(opened: Opened): Promise<void> {
		if (opened.diff) {
			opened.diff = undefined;
			return;
		}
		const text = await this.runner.request<string>("diff", { agent_id: opened.id });
		opened.diff = new Document();
		opened.diff.top = 0;
		opened.diff.entries.push(text ? { kind: "diff", text } : { kind: "output", text: "No changes to show." });
	}

	private move(by: number): void {
		const document = this.opened?.diff ?? this.opened?.transcript;
		if (document) {
			const top = Math.max(0, Math.min(document.top ?? this.lastTop, this.lastTop) + by);
			document.top = top < this.lastTop ? top : undefined;
		} else {
			const { rows } = this.overview;
			this.selected = rows[Math.min(Math.max(0, this.index + by), rows.length - 1)]?.id;
		}
	}

	private async load(): Promise<void> {
		this.overview = (await this.runner.attempt<Overview>("list")) ?? this.overview;
		const { opened } = this;
		const offset = opened?.page?.offset;
		const page = opened && (await this.runner.attempt<Page>("page", { agent_id: opened.id, offset }));
		// Of two loads that overlap, only the first to return may add its entries.
		if (opened && page && opened.page?.offset === offset) {
			opened.page = page;
			for (const entry of page.entries) opened.transcript.entries.push(entry);
		} else if (opened && page) {
			this.refresh();
		}
		this.tui.requestRender();
	}

	private drawList(width: number, height: number): string[] {
		const { rows, totals } = this.overview;
		if (rows.length === 0) return [fit(" This session has no subagents.", width)];
		const drawn = drawRows(rows, this.theme, width - 2, true);
		const cursor = this.theme.fg("accent", "→ ");
		const lines = drawn.flatMap((row, i) => row.map((line, j) => (i === this.index && j === 0 ? cursor : "  ") + line));
		const at = drawn.slice(0, this.index).flat().length;
		const first = Math.max(0, Math.min(at - Math.floor((height - 1) / 2), lines.length - height + 1));
		const heading = `${this.theme.bold(` Subagents (${this.index + 1}/${rows.length})`)}  ${this.theme.fg("muted", totals)}`;
		return [fit(heading, width), ...lines.slice(first, first + height - 1)];
	}

	private drawOpened({ transcript, diff, page }: Opened, row: Row, width: number, height: number): string[] {
		const { theme } = this;
		const paint = (color: "dim" | "muted" | "accent", text: string) =>
			wrap(text, width).map((line) => theme.fg(color, line));
		const head = drawRows([{ ...row, detail: "" }], theme, width, true).flat();
		const lines = diff?.lines(theme, width) ?? [
			...paint("dim", page?.routing ?? ""),
			"",
			...transcript.lines(theme, width),
			...(page?.output ? paint("dim", page.output.trimEnd()).slice(-outputLines) : []),
			...(page?.pending ?? []).flatMap((text) => paint("accent", `Pending: ${text}`)),
			"",
			...paint("muted", row.detail && row.state !== "asking" ? `${row.state}: ${row.detail}` : row.state),
			...(page?.footer ?? []).flatMap((text) => paint("muted", text)),
		];
		const room = Math.max(1, height - head.length);
		this.lastTop = Math.max(0, lines.length - room);
		const top = Math.min((diff ?? transcript).top ?? this.lastTop, this.lastTop);
		return [...head, ...lines.slice(top, top + room)];
	}
}
