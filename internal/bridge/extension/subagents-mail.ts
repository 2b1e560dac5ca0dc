// Brings background results and updates into the parent's conversation, once each.
//
// A message that is queued in a busy Pi is lost on Esc, and cannot be taken back
// if the model fetches the result meanwhile. So notifications wait in the host, and are
// taken only at moments when Pi adds them to the conversation at once.

import type { BoundaryResult, BoundaryState, ExtensionAPI, MessageRenderer } from "@earendil-works/pi-coding-agent";
import { Box, replaceControlCharacters, Text } from "@earendil-works/pi-tui";
import type { Runner } from "./subagents-parent.ts";

interface Notification {
	id: string;
	text: string;
	wake: boolean;
}

type Moment = "turn" | "rest" | "exit";

const customType = "subagent";

const messageOf = ({ id, text }: Notification) => ({ customType, content: text, display: true, details: { letter: id } });

/** Pi's own drawing would show all of a long result, and send its escape sequences to the terminal. */
const drawLetter: MessageRenderer = ({ content }, { expanded, outputPad, keyHint }, theme) => {
	const [summary = "", ...lines] = String(content)
		.split(/\r?\n/)
		.map((line) => replaceControlCharacters(line.replaceAll("\t", "   ")));
	const shown = expanded ? lines : lines.slice(0, 8);
	const hint = keyHint("app.tools.expand", "to expand");
	const rest =
		shown.length < lines.length ? [theme.fg("muted", `… ${lines.length - shown.length} more lines, ${hint}`)] : [];
	const box = new Box(outputPad, 1, (text) => theme.bg("customMessageBg", text));
	box.addChild(new Text([theme.fg("customMessageLabel", summary), ...shown, ...rest].join("\n"), 0, 0));
	return box;
};

export function attachMail(pi: ExtensionAPI, runner: Runner): void {
	pi.registerMessageRenderer(customType, drawLetter);
	const delivered = new Set<string>();
	/** The notification that is starting a run, until Pi has recorded it. */
	let waking: string | undefined;
	/** Pi calls itself idle a moment sooner, while it still tells extensions that its run has settled. */
	let settled = true;

	const read = async (moment: Moment, signal?: AbortSignal) =>
		(runner.isOpen && (await runner.attempt<Notification[]>("mail", moment, signal))) || [];
	const isNew = ({ id }: Notification) => !delivered.has(id) && id !== waking;
	const confirm = (id: string) => {
		delivered.add(id);
		runner.host.notify("subagents/delivered", id);
	};

	const addAtBoundary = (event: BoundaryState, mail: Notification[]): BoundaryResult => {
		const notifications = mail.filter(isNew);
		if (notifications.length === 0) return {};
		for (const { id } of notifications) confirm(id);
		const added = notifications.map((notification) => ({ type: "custom_message" as const, ...messageOf(notification) }));
		return { entries: [...event.entries, ...added], continue: event.continue || notifications.some(({ wake }) => wake) };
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
		const last = notifications.some(({ wake }) => wake) ? notifications.pop() : undefined;
		addNow(notifications);
		waking = last?.id;
		if (last) pi.sendMessage(messageOf(last), { triggerTurn: true, deliverAs: "followUp" });
	};

	runner.watchers.add(({ mail }) => void (mail && settled && sendIfIdle()));
	pi.on("message_end", ({ message }) => {
		if (!waking || message.role !== "custom" || message.customType !== customType) return;
		confirm(waking);
		waking = undefined;
	});
	// A prompt can come before the mail has been read, as in `pi --continue --print`.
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
