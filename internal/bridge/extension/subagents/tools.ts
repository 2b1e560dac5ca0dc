// The parent's three tools. Every request pays for their words, so a parameter whose name says
// enough has no description. The schemas are literals, as TypeBox's builders would slow Pi's start.

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { replaceControlCharacters, TruncatedText } from "@earendil-works/pi-tui";
import { drawReport } from "./notifications.ts";
import type { Runner } from "./runner.ts";

export const toolNames = ["subagent", "get_subagent_result", "steer_subagent"];

interface ToolResult {
	text: string;
	nextStep: string;
	isError: boolean;
	status: { id: string; background: boolean };
}

function result({ text, nextStep, isError, status }: ToolResult) {
	return { content: [{ type: "text" as const, text }], details: { ...status, nextStep }, isError };
}

const renderResult: NonNullable<ToolDefinition["renderResult"]> = (
	{ content, details },
	{ expanded },
	theme,
	context,
) => {
	const text = content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
	return drawReport(text, details, { expanded, keyHint: context.keyHint }, theme);
};

/** Some models fill in every optional argument, with null or an empty text, which Pi's validation would refuse. */
function withoutBlanks(args: unknown): object {
	const given = Object.fromEntries(Object.entries(args ?? {}).filter(([, value]) => (value ?? "") !== ""));
	// Models leave out what a resume or an apply does not need. The host refuses a launch that lacks it.
	return { prompt: "", description: "", subagent_type: "", ...given };
}

const string = { type: "string" } as const;
const boolean = { type: "boolean" } as const;

export function registerTools(pi: ExtensionAPI, runner: Runner): void {
	// Calls of one turn run in parallel, and must queue in the order in which they were made.
	let launches: Promise<unknown> = Promise.resolve();

	pi.registerTool({
		name: "subagent",
		label: "Subagent",
		description:
			"Delegate a task. Without inherit_context the subagent sees only the prompt: give goal, context and what to return. " +
			"Calls in one turn run in parallel; writers take turns unless in worktrees. Background results come as messages.",
		parameters: {
			type: "object",
			required: ["prompt", "description", "subagent_type"],
			properties: {
				prompt: string,
				description: { ...string, description: "3-6 words" },
				subagent_type: string,
				run_in_background: boolean,
				inherit_context: boolean,
				resume: { ...string, description: "Id of an ended run" },
				apply: { ...string, description: "Worktree id to merge" },
				isolation: { ...string, enum: ["lock", "worktree"] },
				model: { ...string, description: "provider/id, only if the user names one" },
				thinking: { ...string, description: "off|low|medium|high|max" },
				max_turns: { type: "integer" },
				timeout: { type: "number", description: "Minutes" },
				max_cost: { type: "number", description: "Dollars" },
			},
		} as const,
		prepareArguments: (args) => withoutBlanks(args) as never,
		async execute(_id, request, signal) {
			if (request.apply) return result(await runner.request<ToolResult>("applyForModel", { agent_id: request.apply }));
			const launching = launches.then(() => {
				signal?.throwIfAborted();
				return runner.request<ToolResult>("launch", request);
			});
			launches = launching.catch(() => {});
			const launched = await launching;
			if (launched.status.background) return result(launched);
			const child = { agent_id: launched.status.id };
			await runner.request("wait", child, signal).catch((error) => {
				if (!signal?.aborted) throw error;
				return runner.request("stop", child);
			});
			return result(await runner.request<ToolResult>("collect", child));
		},
		renderCall({ subagent_type = "", description = "" }, theme) {
			const task = replaceControlCharacters(`${subagent_type} ${description}`.replace(/\s+/g, " "));
			return new TruncatedText(`${theme.fg("toolTitle", theme.bold("subagent"))} ${theme.fg("accent", task)}`, 0, 0);
		},
		renderResult,
	});

	pi.registerTool({
		name: "get_subagent_result",
		label: "Subagent's result",
		description: "Get a run's result or progress. Do not poll.",
		annotations: { readOnlyHint: true },
		parameters: {
			type: "object",
			required: ["agent_id"],
			properties: {
				agent_id: string,
				wait: boolean,
				timeout: { type: "number", description: "Seconds" },
				verbose: { ...boolean, description: "Add transcript" },
			},
		} as const,
		async execute(_id, { wait, timeout, ...child }, signal) {
			if (wait ?? timeout) {
				const longestMs = 2 ** 31 - 1; // Node's timers take no more.
				const wantedMs = Math.ceil(Math.max(0, timeout ?? 0) * 1000);
				const overdue = timeout ? AbortSignal.timeout(Math.min(wantedMs, longestMs)) : undefined;
				await runner.attempt("wait", child, AbortSignal.any([signal, overdue].filter((s) => s !== undefined)));
			}
			return result(await runner.request<ToolResult>("collect", child));
		},
		renderResult,
	});

	pi.registerTool({
		name: "steer_subagent",
		label: "Steer a subagent",
		description: "Message a running subagent.",
		parameters: {
			type: "object",
			required: ["agent_id", "message"],
			properties: { agent_id: string, message: string },
		} as const,
		execute: async (_id, params) => result(await runner.request<ToolResult>("steer", params)),
	});
}
