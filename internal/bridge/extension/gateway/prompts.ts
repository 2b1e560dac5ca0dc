// The MCP servers' prompts, as slash commands. The host reads the arguments and decides.

import type {
	ExtensionAPI,
	ExtensionCommandContext,
	InputEvent,
	InputEventResult,
} from "@earendil-works/pi-coding-agent";
import type { Host } from "../host.ts";
import { refreshCommandCompletion } from "../pi-internals.ts";
import { describe } from "../rpc.ts";

export interface PromptView {
	command: string;
	summary: string;
}

type Request = <Result>(method: string, params: object) => Promise<Result>;
type Content = Exclude<Parameters<ExtensionAPI["sendUserMessage"]>[0], string>;

const runStartTimeoutMs = 30_000;

/** Returns the function that registers prompts. Pi cannot forget a command, so one that has gone says so when it is run. */
export function attachPrompts(pi: ExtensionAPI, host: Host, request: Request): (prompts?: PromptView[]) => void {
	const summaries = new Map<string, string>();
	let onRunStart = () => {};
	pi.on("agent_start", () => onRunStart());

	pi.on("input", (event) => runUnlisted(event));

	/** A server that has not run in this folder has no commands yet, so Pi would send its prompt's command as text. */
	async function runUnlisted({ text, source }: InputEvent): Promise<InputEventResult | undefined> {
		const [, command, line] = /^\/(mcp__\S+)(.*)$/s.exec(text) ?? [];
		if (!command || source === "extension") return undefined;
		const belongsToAnother = !summaries.has(command) && pi.getCommands().some(({ name }) => name === command);
		if (belongsToAnother) return undefined;
		try {
			const content = await request<Content>("prompts/get", { command, line });
			const texts = content.flatMap((part) => (part.type === "text" ? [part.text] : []));
			const images = content.filter((part) => part.type === "image");
			// Pi would expand a server's text that starts with a slash, as a skill or a template.
			if (content.length > 0) return { action: "transform", text: texts.join("\n").replace(/^\//, " /"), images };
			host.tell(`The prompt of /${command} is empty.`, "warning");
		} catch (error) {
			if (host.context) host.tell(describe(error), "error");
		}
		return { action: "handled" };
	}

	async function run(command: string, line: string, ctx: ExtensionCommandContext): Promise<void> {
		try {
			const content = await request<Content>("prompts/get", { command, line });
			if (content.length === 0) return host.tell(`The prompt of /${command} is empty.`, "warning");
			pi.sendUserMessage(content, { deliverAs: "followUp" });
			if (ctx.hasUI) return;
			// In print mode Pi exits at the end of the command, and does not say if the run fails to start.
			await new Promise<void>((resolve) => {
				onRunStart = resolve;
				setTimeout(resolve, runStartTimeoutMs).unref();
			});
			await ctx.waitForIdle();
		} catch (error) {
			if (host.context) host.tell(describe(error), "error");
		}
	}

	return (prompts = []) => {
		const changed = prompts.filter(({ command, summary }) => summaries.get(command) !== summary);
		for (const { command, summary } of changed) {
			summaries.set(command, summary);
			pi.registerCommand(command, {
				description: summary,
				handler: (line, ctx) => run(command, line, ctx),
				getArgumentCompletions: (line) =>
					request<{ value: string; label: string }[] | null>("prompts/complete", { command, line }).catch(() => null),
			});
		}
		if (changed.length > 0 && host.context) refreshCommandCompletion(host.context.ui);
	};
}
