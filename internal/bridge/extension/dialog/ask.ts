// Puts the host's questions to the person. The host sends one at a time.

import type { ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { askOnTerminal } from "./overlay.ts";
import type { Answer, Question } from "./question.ts";

/** Resolves to null if the person dismisses the question. */
export async function ask(ctx: ExtensionContext, question: Question, signal: AbortSignal): Promise<Answer | null> {
	const answer = await askWithFollowUp(ctx, question, signal);
	// This cancels the calls that wait for their turn before the host hears the answer, so none of them is shown.
	if (!answer && question.permission && !signal.aborted) ctx.abort();
	return answer;
}

async function askWithFollowUp(ctx: ExtensionContext, question: Question, signal: AbortSignal): Promise<Answer | null> {
	const show = (shown: Question) => (ctx.mode === "tui" ? askOnTerminal : askClient)(ctx.ui, shown, signal);
	if (question.multiline) {
		// Pi's editor takes the keyboard at once, so a dialog comes before it.
		if (ctx.mode === "tui") {
			const wantsEditor = await show({ ...question, options: [{ value: "", label: "Edit the text" }] });
			if (!wantsEditor) return null;
		}
		const text = await ctx.ui.editor(fullText(question), question.text);
		return text === undefined ? null : { text };
	}
	const answer = await show(question);
	if (!answer?.followUp) return answer;
	const reason = await show({ title: answer.followUp, expected: true });
	return reason && { value: answer.value, text: reason.text };
}

/** Outside the terminal, Pi's client draws the dialogs, and knows only choices and lines. */
async function askClient(ui: ExtensionUIContext, question: Question, signal: AbortSignal): Promise<Answer | null> {
	const settings = question.permission ? ({ signal, blockedKind: "permission" } as const) : { signal };
	const back = question.back ? "<" : undefined;
	if (!question.options) {
		const text = await ui.input(fullText(question), question.text ?? (back && `${back} goes back`), settings);
		return text === undefined ? null : { text, back: text === back };
	}
	const labels = question.options.map(({ label }) => label);
	const label = await ui.select(fullText(question), back ? [...labels, `${back} Back`] : labels, settings);
	if (label === undefined) return null;
	const chosen = question.options.find((option) => option.label === label);
	return chosen ? { value: chosen.value, followUp: chosen.followUp } : { back: true };
}

function fullText({ title, detail, notice }: Question): string {
	return [title, detail, notice].filter(Boolean).join("\n");
}
