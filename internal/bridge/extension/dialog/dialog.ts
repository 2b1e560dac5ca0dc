// One question on Pi's terminal: a title, text that scrolls, and answers that stay in view.
//
// A question can open while the user is typing a message to the model, and a slow
// typist cannot be told from a reader. So typed text never answers: it is passed on
// to the editor. Enter answers only while an option is selected. The first option
// is selected automatically only if the user has not been typing.

import type { ExtensionUIContext, KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import { decodePrintableKey, Input, matchesKey, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import type { Answer, Option, Question } from "./question.ts";
import { wrap } from "./wrap.ts";

export interface Surroundings {
	ui: ExtensionUIContext;
	theme: Theme;
	keys: KeybindingsManager;
	redraw(): void;
}

/** How long no key must be pressed before the dialog takes an answer. A held key repeats sooner. */
const readingMs = 800;

/** Presses of an arrow key that are this far apart are a person's, and not those of a held key. */
const deliberateMs = 300;

/** Stands for the unlisted options of a question, until it is chosen. */
const moreAnswers: Option = { value: "", label: "More answers…" };

/** A longer title goes on in the text that scrolls. */
const titleLines = 2;

const usualKeys = {
	up: "up",
	down: "down",
	pageUp: "pageUp",
	pageDown: "pageDown",
	confirm: "enter",
	cancel: "escape",
} as const;

export class Dialog {
	/** The answer or, in a menu, the search. */
	private readonly field: Input;
	/** The options that the search finds. */
	private options: Option[] = [];
	/** An option's position, or 0 for the field. */
	private cursor = 0;

	/** Whether Enter answers. */
	private selected: boolean;
	/** Whether the person has had time to read. */
	private rested: boolean;
	private resting: NodeJS.Timeout | undefined;
	/** Whether the person has been using the editor, so that only an arrow key selects. */
	private writing: boolean;
	private enterIgnored = false;
	/** When the previous key came, if it was an arrow. */
	private arrowAt: number | undefined;
	private showsUnlisted = false;
	/** The option that Down selects while none is selected. */
	private firstChoice = 0;

	private wrapped = { width: 0, title: [] as string[], text: [] as string[] };
	/** What was last drawn: the first line of text, how many fitted, and the same for the options. */
	private top = 0;
	private textHeight = 1;
	private listTop = 0;
	private listHeight = 1;

	constructor(
		private readonly question: Question,
		private readonly around: Surroundings,
		private readonly finish: (answer: Answer | null) => void,
	) {
		const placeholder = question.options ? "type to search" : question.text?.replace(/\p{Cc}/gu, " ");
		this.field = new Input({ placeholder, placeholderStyle: (text) => around.theme.fg("dim", text) });
		this.field.setValue(question.typed ?? "");
		this.search();
		if (question.options && this.options.length === 0) {
			// What the search had found is gone.
			this.field.setValue("");
			this.search();
		}
		const start = this.options.findIndex(({ value }) => value === question.selected);
		this.cursor = Math.max(0, start);
		this.rested = question.expected ?? false;
		this.selected = this.rested;
		this.writing = around.ui.getEditorText() !== "";
	}

	/** Starts the reading time again when the dialog is next drawn. */
	covered(): void {
		clearTimeout(this.resting);
		this.resting = undefined;
		this.rested = this.question.menu ?? false;
		this.selected = this.rested;
	}

	handleInput(key: string): void {
		const { back, menu, options } = this.question;
		const step = direction(this.is(key, "up"), this.is(key, "down"));
		const now = performance.now();
		const triesToChoose = step !== 0 && this.arrowAt !== undefined && now - this.arrowAt >= deliberateMs;
		this.arrowAt = step === 0 ? undefined : now;
		// Someone who keeps trying the arrows has seen the dialog, so the reading time does not start again.
		if (triesToChoose && !this.rested) return;
		const goesBack = back && matchesKey(key, menu ? "escape" : "shift+tab");
		const hasTextField = menu || !options;
		if (goesBack && this.rested) this.finish({ back: true });
		else if (this.is(key, "cancel")) this.finish(null);
		else if (this.is(key, "confirm")) this.confirm();
		else if (step && this.rested) this.move(step);
		else if (this.scrollWith(key)) this.writing ||= !this.rested;
		else if (this.selected && hasTextField) this.type(key);
		else this.passToEditor(key);
	}

	wheel(lines: number): void {
		if (this.question.menu && !this.overflows) this.moveWithin(lines);
		else this.top += lines;
	}

	/** Reports whether the key gives that command. A letter never does, even if the user has bound it to one. */
	private is(key: string, command: keyof typeof usualKeys): boolean {
		const bound = this.around.keys.matches(key, `tui.select.${command}`);
		return matchesKey(key, usualKeys[command]) || (bound && textOf(key) === "");
	}

	private get overflows(): boolean {
		return this.wrapped.text.length > this.textHeight;
	}

	private confirm(): void {
		const option = this.options[this.cursor];
		if (!this.selected) {
			this.enterIgnored = true;
			if (!this.rested) this.waitForRest();
		} else if (option === moreAnswers) {
			const { cursor } = this;
			this.showsUnlisted = true;
			this.search();
			// A second Enter must not give the broad answer that takes this row.
			this.selected = false;
			this.firstChoice = cursor;
		} else if (option) {
			this.finish({ value: option.value, followUp: option.followUp, text: this.field.getValue() });
		} else if (!this.question.options) {
			this.finish({ text: this.field.getValue() });
		}
	}

	private move(step: number): void {
		const count = Math.max(1, this.options.length);
		if (this.selected) this.cursor = (this.cursor + step + count) % count;
		else this.cursor = step > 0 ? this.firstChoice : count - 1;
		this.selected = true;
	}

	private moveWithin(steps: number): void {
		this.cursor = Math.max(0, Math.min(this.cursor + steps, this.options.length - 1));
	}

	/** Reports whether the key is one that scrolls. */
	private scrollWith(key: string): boolean {
		const { menu, options } = this.question;
		const pages = direction(this.is(key, "pageUp"), this.is(key, "pageDown"));
		if (pages !== 0 && menu && !this.overflows) {
			this.moveWithin(pages * Math.max(1, this.listHeight - 1));
			return true;
		}
		// A text field needs the keys that move sideways, and so does a menu's search if the text fits.
		const sidewaysScrolls = options !== undefined && (this.overflows || !menu);
		const sideways = direction(matchesKey(key, "left"), matchesKey(key, "right"));
		const toEnd = direction(matchesKey(key, "home"), matchesKey(key, "end")) * this.wrapped.text.length;
		const screens = pages + (sidewaysScrolls ? sideways + toEnd : 0);
		this.top = Math.max(0, this.top + screens * this.textHeight);
		return screens !== 0;
	}

	private type(key: string): void {
		const before = this.field.getValue();
		this.field.handleInput(key);
		if (this.field.getValue() !== before) this.search();
	}

	private search(): void {
		const words = this.question.menu ? (this.field.getValue().toLowerCase().match(/\S+/g) ?? []) : [];
		this.cursor = 0;
		this.listTop = 0;
		this.options = (this.question.options ?? []).filter(({ group = "", label, note = "", unlisted }) => {
			const text = `${group} ${label} ${note}`.toLowerCase();
			return words.length > 0 ? words.every((word) => text.includes(word)) : !unlisted || this.showsUnlisted;
		});
		const firstUnlisted = this.question.options?.findIndex(({ unlisted }) => unlisted) ?? -1;
		const offersMore = firstUnlisted >= 0 && !this.question.menu && !this.showsUnlisted;
		if (offersMore) this.options.splice(firstUnlisted, 0, moreAnswers);
	}

	private passToEditor(key: string): void {
		const { ui } = this.around;
		const draft = ui.getEditorText();
		const text = textOf(key);
		// An Enter that was ignored ended a line of the message.
		const lineBreak = draft && this.enterIgnored ? "\n" : "";
		if (matchesKey(key, "backspace")) ui.setEditorText(draft.replace(/.$/su, ""));
		else if (text) ui.setEditorText(draft + lineBreak + text);
		else if (this.rested) return;
		this.writing = true;
		this.selected = false;
		this.enterIgnored = false;
		this.waitForRest();
	}

	private waitForRest(): void {
		clearTimeout(this.resting);
		this.rested = false;
		// After a stall, timers run before the keys that came meanwhile; an immediate runs after them.
		const restUnlessRestarted = () => {
			if (this.resting === resting) this.rest();
		};
		const resting = setTimeout(() => setImmediate(restUnlessRestarted), readingMs).unref();
		this.resting = resting;
	}

	private rest(): void {
		this.rested = true;
		this.selected = !this.writing;
		this.around.redraw();
	}

	render(width: number, rows: number): string[] {
		if (!this.rested && !this.resting) this.waitForRest();
		const { theme } = this.around;
		const { menu, options } = this.question;
		const roomy = rows >= 16;
		const { title, text } = this.wrap(width - 1);
		const head = [
			...(roomy ? [theme.fg("border", "─".repeat(width))] : []),
			...title.map((line) => ` ${theme.bold(theme.fg("accent", line))}`),
		];
		this.field.focused = this.selected;
		const field = menu || !options ? this.field.render(width - 1).map((line) => ` ${line}`) : [];
		const draft = roomy ? this.drawDraft(width) : [];

		// The answers come first. The text has the rest, and a line below it that says if there is more.
		const room = rows - head.length - field.length - draft.length - 1;
		const textShare = roomy ? Math.floor(rows / (menu ? 3 : 8)) : 1;
		const leastText = text.length === 0 ? 0 : Math.min(text.length, textShare) + 1;
		const list = this.drawList(width, Math.max(1, room - leastText));
		this.textHeight = Math.max(1, room - list.length - 1);
		this.top = Math.max(0, Math.min(this.top, text.length - this.textHeight));
		const shown = text.slice(this.top, this.top + this.textHeight).map((line) => ` ${line}`);
		if (text.length > 0) shown.push(theme.fg("warning", ` ${this.more(text.length)}`));

		const lines = [...head, ...shown, ...field, ...list, ...draft, theme.fg("dim", ` ${this.hint(width)}`)];
		// A panel fills the screen, so that its rows stay in place from one screen or search to the next.
		if (menu) lines.splice(-1, 0, ...Array<string>(Math.max(0, rows - lines.length)).fill(""));
		return lines.slice(-rows).map((line) => fit(line, width));
	}

	private wrap(width: number): { title: string[]; text: string[] } {
		if (this.wrapped.width !== width) {
			const { title, notice, detail } = this.question;
			const heading = wrap(title, width);
			const warning = wrap(notice, width).map((line) => this.around.theme.fg("warning", line));
			const text = warning.concat(heading.slice(titleLines), wrap(detail, width));
			this.wrapped = { width, title: heading.slice(0, titleLines), text };
		}
		return this.wrapped;
	}

	private more(lines: number): string {
		if (!this.overflows) return "";
		const below = lines - this.top - this.textHeight;
		const counts = [this.top > 0 && `↑ ${this.top}`, below > 0 && `↓ ${below}`].filter(Boolean).join(" ");
		const noun = this.top + below === 1 ? "line" : "lines";
		return `${counts} more ${noun} · ${this.question.options ? "←→" : "PgUp PgDn"} scroll`;
	}

	private drawDraft(width: number): string[] {
		const draft = this.writing && !this.question.expected ? this.around.ui.getEditorText() : "";
		const label = " Kept in the editor: ";
		const end = draft.slice(-Math.max(1, width - label.length)).replace(/\s/g, " ");
		return draft ? [this.around.theme.fg("muted", label + end)] : [];
	}

	private hint(width: number): string {
		const { back, menu, options } = this.question;
		const leave = `esc ${meaningOfEscape(this.question)}`;
		if (!this.rested) return this.writing ? `pause, then use ↑↓ · ${leave}` : leave;
		if (!this.selected) return `${options ? "↑↓ to choose" : "↓ to answer"} · ${leave}`;
		const count = this.options.length > this.listHeight || menu ? `${this.cursor + 1}/${this.options.length}` : "";
		const hints = [menu && options ? "enter select" : "enter confirm", back && !menu && "shift+tab back", leave];
		const hint = [this.options.length > 0 && (count || "↑↓"), ...hints].filter(Boolean).join(" · ");
		return hint.length < width ? hint : hints.filter(Boolean).slice(-2).join(" · ");
	}

	/** Draws as many options as fit, with the selected one among them. */
	private drawList(width: number, height: number): string[] {
		const { theme } = this.around;
		const { menu, options } = this.question;
		if (options && this.options.length === 0) return [theme.fg("muted", "   Nothing matches.")];
		// A menu cuts its labels, since each opens a screen that has the whole. An answer is wrapped while there is room.
		const labels = this.options.map(({ label }) => (menu ? [label] : wrap(label, width - 3)));
		const crowded = labels.flat().length > height;
		const widest = this.options.reduce((most, { label, note }) => Math.max(most, note ? label.length : 0), 0);
		const rows: (() => string)[] = [];
		// The selected option has the rows from first up to last.
		let first = 0;
		let last = 0;
		this.options.forEach((option, i) => {
			const current = i === this.cursor;
			if (current) first = rows.length;
			const { group } = option;
			if (group && group !== this.options[i - 1]?.group) rows.push(() => theme.bold(` ${group}`));
			const whole = !crowded || (current && height > 2);
			for (const [j, label] of (whole ? (labels[i] ?? []) : [option.label]).entries()) {
				rows.push(() => this.drawOption(label, option.note, current, j === 0, widest, width));
			}
			if (current) last = rows.length;
		});
		this.listHeight = height;
		this.listTop = Math.max(0, last - height, Math.min(this.listTop, first, rows.length - height));
		return rows.slice(this.listTop, this.listTop + height).map((draw) => draw());
	}

	private drawOption(
		label: string,
		note = "",
		current: boolean,
		first: boolean,
		widest: number,
		width: number,
	): string {
		const { theme } = this.around;
		const chosen = current && this.selected;
		const plainColor = this.rested ? "text" : "dim";
		const color = chosen ? "accent" : plainColor;
		const arrow = chosen && first ? " → " : "   ";
		if (!note) return theme.fg(color, arrow + label);
		// A note moves left, and then takes from the label, until its first words show.
		const room = Math.max(1, width - 5 - Math.min(visibleWidth(note), Math.floor(width / 3)));
		const cut = fit(label, room);
		const padding = " ".repeat(2 + Math.max(0, Math.min(widest, room, Math.floor(width * 0.5)) - visibleWidth(cut)));
		return theme.fg(color, arrow + cut) + padding + theme.fg("muted", note);
	}
}

/** Returns -1, 1 or 0 for a key that goes backwards, forwards or neither way. */
function direction(backwards: boolean, forwards: boolean): number {
	return Number(forwards) - Number(backwards);
}

function meaningOfEscape({ permission, menu, back }: Question): string {
	if (permission) return "stop";
	if (!menu) return "cancel";
	return back ? "back" : "close";
}

function fit(line: string, width: number): string {
	return visibleWidth(line) > width ? truncateToWidth(line, width, "…") : line;
}

/** Returns the text that a key or a paste would put in the editor. */
function textOf(key: string): string {
	if (matchesKey(key, "shift+enter")) return "\n";
	// A terminal puts pasted text between these two escape sequences.
	const pasted = key.startsWith("\x1b[200~") ? key.slice(6).replace("\x1b[201~", "") : undefined;
	const text = pasted?.replace(/\r\n?/g, "\n") ?? decodePrintableKey(key) ?? (/^\p{Cc}/u.test(key) ? "" : key);
	return text.replace(/[^\P{Cc}\n\t]/gu, "");
}
