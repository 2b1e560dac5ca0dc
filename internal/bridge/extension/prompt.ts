// Puts the host's questions to the person. The host sends one at a time.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** Package prompt's Question. Its text is safe for a terminal. */
export interface Question {
	title: string;
	detail?: string;
	options?: { value: string; label: string; followUp?: string }[];
	permission?: boolean;
	text?: string;
	multiline?: boolean;
}

export interface Answer {
	value?: string;
	text?: string;
}

/** Resolves to null if the person dismisses the question. */
export async function ask({ ui }: ExtensionContext, question: Question, signal: AbortSignal): Promise<Answer | null> {
	const title = question.detail ? `${question.title}\n${question.detail}` : question.title;
	const settings = question.permission ? ({ signal, blockedKind: "permission" } as const) : { signal };
	if (!question.options) {
		const text = await (question.multiline ? ui.editor(title, question.text) : ui.input(title, question.text, settings));
		return text === undefined ? null : { text };
	}
	const labels = question.options.map(({ label }) => label);
	const label = await ui.select(title, labels, settings);
	const chosen = question.options.find((option) => option.label === label);
	if (!chosen?.followUp) return chosen ? { value: chosen.value } : null;
	return { value: chosen.value, text: (await ui.input(chosen.followUp, undefined, settings)) ?? "" };
}
