// Brings background results and updates into the parent's conversation, once each.
//
// A message that is queued in a busy Pi is lost on Esc, and cannot be taken back
// if the model fetches the result meanwhile. So notifications wait in the host, and are
// taken only at moments when Pi adds them to the conversation at once.

import {
	type BoundaryResult,
	type BoundaryState,
	type ExtensionAPI,
	getMarkdownTheme,
	type MessageRenderer,
	type MessageRenderOptions,
	type Theme,
} from "@earendil-works/pi-coding-agent";
import { Box, type Component, Markdown, replaceControlCharacters, Text, truncateToWidth } from "@earendil-works/pi-tui";
import type { Runner } from "./runner.ts";

interface Notification {
	id: string;
	text: string;
	nextStep?: string;
	wake: boolean;
}

/** When the parent asks: after a turn, as it comes to rest, or before a Pi with no UI exits. */
type Moment = "turn" | "rest" | "exit";

const customType = "subagent";

/** Sessions that users have stored hold the id under "letter". */
const messageOf = ({ id, text, nextStep }: Notification) => ({
	customType,
	content: text,
	display: true,
	details: { letter: id, nextStep },
});

const previewLines = 8;

/**
 * Draws a run's report as Markdown, without the step that is meant for the model.
 * Pi's own drawing would show all of a long one, and send its escape sequences to the terminal.
 */
export function drawReport(
	report: string,
	details: unknown,
	{ expanded, keyHint }: Pick<MessageRenderOptions, "expanded" | "keyHint">,
	theme: Theme,
): Component {
	const nextStep = (details as { nextStep?: string } | undefined)?.nextStep;
	const [summary = "", ...lines] = (nextStep ? report.replace(nextStep, "") : report)
		.split(/\r?\n/)
		.map((line) => replaceControlCharacters(line.replaceAll("\t", "   ")));
	// Before the first empty line come notes, file names and commands, which must stay as they are.
	const start = lines.includes("") ? lines.indexOf("") : lines.length;
	const heading = new Text([theme.fg("customMessageLabel", summary), ...lines.slice(0, start)].join("\n"), 0, 0);
	const body = new Markdown(lines.slice(start).join("\n").trim(), 0, 0, getMarkdownTheme());
	return {
		render(width) {
			const all = body.render(width);
			const shown = expanded ? all : all.slice(0, previewLines);
			const lines = [...heading.render(width), ...shown];
			const hidden = all.length - shown.length;
			if (hidden === 0) return lines;
			const more = `… ${hidden} more ${hidden === 1 ? "line" : "lines"}, ${keyHint("app.tools.expand", "to expand")}`;
			return [...lines, truncateToWidth(theme.fg("muted", more), width)];
		},
		invalidate: () => body.invalidate(),
	};
}

const drawNotification: MessageRenderer = ({ content, details }, options, theme) => {
	const box = new Box(options.outputPad, 1, (text) => theme.bg("customMessageBg", text));
	box.addChild(drawReport(String(content), details, options, theme));
	return box;
};

export function attachNotifications(pi: ExtensionAPI, runner: Runner): void {
	pi.registerMessageRenderer(customType, drawNotification);
	const delivered = new Set<string>();
	/** The notification that is starting a run, until Pi has recorded it. */
	let waking: string | undefined;
	/** Pi calls itself idle a moment sooner, while it still tells extensions that its run has settled. */
	let settled = true;

	const read = async (moment: Moment, signal?: AbortSignal) => {
		if (!runner.isOpen) return [];
		const pending = await runner.attempt<Notification[]>("pending", moment, signal);
		return pending ?? [];
	};
	const isNew = ({ id }: Notification) => !delivered.has(id) && id !== waking;
	const confirm = (id: string) => {
		delivered.add(id);
		runner.host.notify("subagents/delivered", id);
	};

	const addAtBoundary = (event: BoundaryState, pending: Notification[]): BoundaryResult => {
		const notifications = pending.filter(isNew);
		if (notifications.length === 0) return {};
		for (const { id } of notifications) confirm(id);
		const added = notifications.map((notification) => ({
			type: "custom_message" as const,
			...messageOf(notification),
		}));
		return {
			entries: [...event.entries, ...added],
			continue: event.continue || notifications.some(({ wake }) => wake),
		};
	};

	const addNow = (notifications: Notification[]) => {
		for (const notification of notifications) {
			pi.sendMessage(messageOf(notification), { triggerTurn: false });
			confirm(notification.id);
		}
	};

	const sendIfIdle = async () => {
		const notifications = (await read("rest")).filter(isNew);
		if (notifications.length === 0 || !settled || waking) return;
		if (!runner.host.context?.isIdle()) {
			// Pi is compacting, or about to start a run, and no event is sure to follow.
			setTimeout(sendIfIdle, 500).unref();
			return;
		}
		// Only the last message starts a run, so that the model sees them all at once.
		const last = notifications.some(({ wake }) => wake) ? notifications.pop() : undefined;
		addNow(notifications);
		waking = last?.id;
		if (last) pi.sendMessage(messageOf(last), { triggerTurn: true, deliverAs: "followUp" });
	};

	runner.watchers.add(({ pending }) => {
		if (pending && settled) void sendIfIdle();
	});
	pi.on("message_end", ({ message }) => {
		if (!waking || message.role !== "custom" || message.customType !== customType) return;
		confirm(waking);
		waking = undefined;
	});
	// A prompt can come before the notifications have been read, as in `pi --continue --print`.
	pi.on("before_agent_start", async () => {
		if (!waking) addNow((await read("rest")).filter(isNew));
	});
	pi.on("turn_end", async (event) => (event.outcome === "completed" ? addAtBoundary(event, await read("turn")) : {}));
	pi.on("agent_before_settle", async (event, ctx) => {
		if (event.outcome !== "completed") return {};
		return addAtBoundary(event, await read(ctx.hasUI ? "rest" : "exit", ctx.signal));
	});
	pi.on("agent_start", () => {
		settled = false;
	});
	pi.on("agent_settled", () => {
		settled = true;
		waking = undefined;
		return sendIfIdle();
	});
}
