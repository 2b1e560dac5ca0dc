// Holds the dialog over the bottom of Pi's screen. An overlay has the whole
// terminal's height, whatever widgets there are, and leaves the editor as it is.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Component, Focusable, TUI, TuiMouseEvent, TuiMouseEventResult } from "@earendil-works/pi-tui";
import { menuClosed } from "../settings-menu.ts";
import { Dialog, type Surroundings } from "./dialog.ts";
import type { Answer, Question } from "./question.ts";

/** How long after an answer the person is still waiting for the next question. */
const followingMs = 2000;

/** Terminals and tmux turn the bell into a mark on a window that is not in front. */
const bell = "\x07";

let open: Overlay | undefined;
let answeredAt = Number.NEGATIVE_INFINITY;

export async function askOnTerminal(
	ui: ExtensionUIContext,
	question: Question,
	signal: AbortSignal,
): Promise<Answer | null> {
	await menuClosed();
	return new Promise((resolve, reject) => {
		if (signal.aborted) return resolve(null);
		// After a long wait, the user may have gone back to typing a message.
		const justAnswered = performance.now() - answeredAt < followingMs;
		const expected = question.expected && (justAnswered || ui.getEditorText() === "");
		const show = (overlay: Overlay) => overlay.show({ ...question, expected }, signal, resolve);
		if (open && question.menu) return show(open);
		open?.close();
		const message = question.title.split("\n", 1)[0] ?? "";
		ui.custom<void>(
			(tui, theme, keys, done) => {
				open = new Overlay(tui, { ui, theme, keys, redraw: () => tui.requestRender() }, done);
				show(open);
				if (!question.expected && !justAnswered) tui.terminal.write(bell);
				return open;
			},
			{
				overlay: true,
				overlayOptions: { anchor: "bottom-left", width: "100%" },
				blocked: question.menu ? undefined : { kind: question.permission ? "permission" : "question", message },
			},
		).catch(reject);
	});
}

/** Shows one question or, for a panel, each screen in turn. */
class Overlay implements Component, Focusable {
	private dialog: Dialog | undefined;
	/** Unset between two screens of a panel. */
	private resolve: ((answer: Answer | null) => void) | undefined;
	/** What is typed between two screens belongs to the second. */
	private readonly typedAhead: string[] = [];
	private closing: NodeJS.Timeout | undefined;
	private hasFocus = false;

	constructor(
		private readonly tui: TUI,
		private readonly surroundings: Surroundings,
		private readonly done: () => void,
	) {}

	get focused(): boolean {
		return this.hasFocus;
	}

	set focused(focused: boolean) {
		if (this.hasFocus && !focused) this.dialog?.covered();
		this.hasFocus = focused;
	}

	show(question: Question, signal: AbortSignal, resolve: (answer: Answer | null) => void): void {
		clearTimeout(this.closing);
		this.resolve?.(null);
		const finish = (answer: Answer | null, staysOpen: boolean | undefined) => {
			if (this.resolve !== resolve) return;
			this.resolve = undefined;
			answeredAt = performance.now();
			if (staysOpen) this.closing = setTimeout(() => this.close(), followingMs).unref();
			else this.close();
			resolve(answer);
		};
		signal.addEventListener("abort", () => finish(null, question.menu), { once: true });
		this.resolve = resolve;
		this.dialog = new Dialog(question, this.surroundings, (answer) => finish(answer, question.menu && answer !== null));
		for (const key of this.typedAhead.splice(0)) this.handleInput(key);
		this.tui.requestRender();
	}

	close(): void {
		this.done();
		this.dispose(); // Pi does that only once the overlay has been shown.
	}

	dispose(): void {
		clearTimeout(this.closing);
		this.resolve?.(null);
		this.resolve = undefined;
		if (open === this) open = undefined;
	}

	handleInput(key: string): void {
		if (this.resolve) this.dialog?.handleInput(key);
		else this.typedAhead.push(key);
	}

	handleMouse({ wheelDelta }: TuiMouseEvent): TuiMouseEventResult | undefined {
		if (!wheelDelta) return undefined;
		this.dialog?.wheel(wheelDelta);
		return { handled: true };
	}

	invalidate(): void {}

	/** Draws nothing while another extension's dialog has the keyboard, so that the user sees what they answer. */
	render(width: number): string[] {
		return this.hasFocus && this.dialog ? this.dialog.render(width, this.tui.terminal.rows) : [];
	}
}
