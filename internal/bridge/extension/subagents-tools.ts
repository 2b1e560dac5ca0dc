// The parent's three tools. Their schemas are literals, as TypeBox's builders would slow Pi's start.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { replaceControlCharacters, TruncatedText } from "@earendil-works/pi-tui";
import type { Runner } from "./subagents-parent.ts";

export const toolNames = ["subagent", "get_subagent_result", "steer_subagent"];

interface Answer {
	text: string;
	isError: boolean;
	status: { id: string; background: boolean };
}

function result({ text, isError, status }: Answer) {
	return { content: [{ type: "text" as const, text }], details: status, isError };
}

const text = (description: string) => ({ type: "string", description }) as const;
const flag = (description: string) => ({ type: "boolean", description }) as const;
const agentId = text("The id that subagent returned");

export function registerTools(pi: ExtensionAPI, runner: Runner): void {
	// Calls of one turn run in parallel, and must queue in the order in which they were made.
	let launches: Promise<unknown> = Promise.resolve();

	pi.registerTool({
		name: "subagent",
		label: "Subagent",
		description:
			"Give a task to a subagent, which works in a conversation of its own and returns one answer. " +
			"Unless it inherits your context it knows only the prompt, so give it the goal, what you already know, " +
			"and what to return. Calls made in one turn run in parallel, but those that can write take turns. " +
			"A background run returns an id at once, and its result comes to you later as a message.",
		promptSnippet: "Delegate a self-contained task to a subagent",
		parameters: {
			type: "object",
			required: ["prompt", "description", "subagent_type"],
			properties: {
				prompt: text("The whole task; with resume, the answer or the next step"),
				description: text("Three to six words for the user to see"),
				subagent_type: text("An agent's id, such as explore, researcher, reviewer, worker or debug"),
				model: text("An exact provider/id. Leave it out unless the user names one"),
				thinking: { type: "string", enum: ["off", "minimal", "low", "medium", "high", "xhigh", "max"] },
				max_turns: { type: "integer", minimum: 0, description: "A limit on its turns; 0 for none" },
				run_in_background: flag("By default, as the agent's definition says"),
				resume: text("The id of a subagent that has ended, to go on with its conversation"),
				inherit_context: flag("Start it from a copy of this conversation"),
			},
		} as const,
		// A resumed subagent keeps both of these, so models leave them out.
		prepareArguments: (args) =>
			((args as { resume?: string })?.resume
				? { description: "", subagent_type: "", ...(args as object) }
				: args) as never,
		async execute(_id, request, signal) {
			const launching = launches.then(() => {
				signal?.throwIfAborted();
				return runner.request<Answer>("launch", request);
			});
			launches = launching.catch(() => {});
			const launched = await launching;
			if (launched.status.background) return result(launched);
			const child = { agent_id: launched.status.id };
			await runner.request("wait", child, signal).catch((error) => {
				if (!signal?.aborted) throw error;
				return runner.request("stop", child);
			});
			return result(await runner.request<Answer>("collect", child));
		},
		renderCall({ subagent_type = "", description = "" }, theme) {
			const task = replaceControlCharacters(`${subagent_type} ${description}`.replace(/\s+/g, " "));
			return new TruncatedText(`${theme.fg("toolTitle", theme.bold("subagent"))} ${theme.fg("accent", task)}`, 0, 0);
		},
	});

	pi.registerTool({
		name: "get_subagent_result",
		label: "Subagent's result",
		description:
			"Get a subagent's result, or how far it has come. Background results come to you by themselves, " +
			"so call this only when you cannot go on without one.",
		annotations: { readOnlyHint: true },
		parameters: {
			type: "object",
			required: ["agent_id"],
			properties: {
				agent_id: agentId,
				wait: flag("Wait until it ends"),
				timeout: { type: "number", minimum: 0, description: "The most seconds to wait; it runs on" },
				verbose: flag("Add its transcript, and why it has its model"),
			},
		} as const,
		async execute(_id, { wait, timeout, ...child }, signal) {
			if (wait ?? timeout) {
				const longestMs = 2 ** 31 - 1;
				const overdue = timeout ? AbortSignal.timeout(Math.min(Math.ceil(timeout * 1000), longestMs)) : undefined;
				await runner.attempt("wait", child, AbortSignal.any([signal, overdue].filter((s) => s !== undefined)));
			}
			return result(await runner.request<Answer>("collect", child));
		},
	});

	pi.registerTool({
		name: "steer_subagent",
		label: "Steer a subagent",
		description: "Send a message to a subagent that is queued or running. It reads it before its next turn.",
		parameters: {
			type: "object",
			required: ["agent_id", "message"],
			properties: { agent_id: agentId, message: text("The correction or the new fact") },
		} as const,
		execute: async (_id, params) => result(await runner.request<Answer>("steer", params)),
	});
}
