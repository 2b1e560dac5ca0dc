// What makes a session a subagent: its instructions, its two tools, its dialogs and the end of each turn.

import { readFileSync } from "node:fs";
import type {
	AgentSession,
	BeforeAgentStartEvent,
	ExtensionAPI,
	ExtensionContext,
	ExtensionUIContext,
	ExtensionUIDialogOptions,
	ToolInfo,
} from "@earendil-works/pi-coding-agent";
import { stripFrontmatter } from "@earendil-works/pi-coding-agent";
import { inlinePath } from "../pi-internals.ts";
import { describe, type Peer } from "../rpc.ts";
import { describeTool } from "./describe.ts";

/** Package runner's Choice. */
export interface Choice {
	provider: string;
	model: string;
	thinking: AgentSession["thinkingLevel"];
}

/** Package runner's Spec. */
export interface Spec extends Choice {
	id: string;
	agent: string;
	policyName: string;
	instructions: string;
	portable: boolean;
	prompt: string;
	conversation: string;
	folder: string;
	inWorktree: boolean;
	shellEnv: Record<string, string> | null;
	shellPath: string;
	trusted: boolean;
	extensions: string[];
	skills: string[] | null;
	tools: string[] | null;
	excludeTools: string[];
	activeTools: string[] | null;
	activateAll: boolean;
	mcp: boolean;
	canNotify: boolean;
}

/** The host's answer at the end of a turn: whether to stop, and what the parent has sent meanwhile. */
interface Directive {
	stop: boolean;
	messages: string[] | null;
}

type UseModel = (ctx: ExtensionContext, choice: Choice) => Promise<void>;

export function attachChild(pi: ExtensionAPI, host: Peer, spec: Spec, useModel: UseModel): void {
	registerTools(pi, host, spec);
	guardCalls(pi, host, spec);

	// pi-permission-system believes this entry before any tag, which a project's AGENTS.md could forge.
	pi.on("session_start", () => pi.appendEntry("active_agent", { name: spec.policyName }));

	// As the session starts, an extension may choose a model, as Pi's preset example does for its flag.
	const unsubscribe = pi.on("before_agent_start", async (_event, ctx) => {
		unsubscribe();
		const hasModel = ctx.model?.provider === spec.provider && ctx.model.id === spec.model;
		if (!hasModel || pi.getThinkingLevel() !== spec.thinking) await useModel(ctx, spec);
	});

	pi.on("before_agent_start", (event) => {
		if (spec.activateAll) pi.setActiveTools(pi.getAllTools().map(({ name }) => name));
		else if (spec.activeTools) pi.setActiveTools(spec.activeTools);
		const instructions = [...takeSkills(event, spec, host), spec.instructions].join("\n\n");
		if (spec.portable) return { systemPrompt: portablePrompt(event, instructions) };
		event.systemPromptOptions.sections.subagent = instructions;
		return undefined;
	});

	// A child that cannot reach the host stops, since nobody would enforce its limits.
	pi.on("turn_end", async (event, ctx) => {
		if (event.outcome !== "completed") return undefined;
		const stop: Directive = { stop: true, messages: null };
		const next = (await host.request("endTurn", event.toolResults.length > 0).catch(() => stop)) as Directive;
		if (next.stop) ctx.abort();
		if (!next.messages) return undefined;
		const added = next.messages.map(
			(content) => ({ type: "custom_message", customType: "parent", content, display: true }) as const,
		);
		return { entries: [...event.entries, ...added], continue: true };
	});

	// When the model fails, the host may name another. The failed answer is then taken out of the context.
	pi.on("agent_before_settle", async (event, ctx) => {
		if (event.outcome !== "error") return undefined;
		const choice = (await host.request("fallback", null).catch(() => null)) as Choice | null;
		const failed = ctx.sessionManager
			.getBranch()
			.findLast((e) => e.type === "message" && e.message.role === "assistant");
		if (!choice || !failed) return undefined;
		await useModel(ctx, choice);
		return {
			entries: [...event.entries, { type: "context_edit", targetId: failed.id, replacement: null }],
			continue: true,
		};
	});
}

/** Returns the text of the skills that the agent's file lists, which replace Pi's list of all skills. */
function takeSkills({ systemPromptOptions: options }: BeforeAgentStartEvent, spec: Spec, host: Peer): string[] {
	if (!spec.skills || spec.skills.includes("*")) return [];
	const available = options.skills;
	options.skills = [];
	return spec.skills.flatMap((name) => {
		const skill = available.find((candidate) => candidate.name === name);
		if (!skill) {
			host.send({ method: "note", params: `the agent ${spec.agent} names the skill ${name}, which Pi does not have` });
			return [];
		}
		const text = stripFrontmatter(readFileSync(skill.filePath, "utf8"));
		return [`<skill name="${name}" location="${skill.filePath}">\n${text}\n</skill>`];
	});
}

function portablePrompt({ systemPromptOptions: options }: BeforeAgentStartEvent, instructions: string): string {
	const context = options.contextFiles.map((file) => file.content);
	return [options.customPrompt, options.appendSystemPrompt, ...context, instructions].filter(Boolean).join("\n\n");
}

function registerTools(pi: ExtensionAPI, host: Peer, spec: Spec): void {
	const relay = async (method: string, text: string) => ({
		content: [{ type: "text" as const, text: (await host.request(method, text)) as string }],
		details: undefined,
	});
	pi.registerTool({
		name: "ask_parent",
		label: "Ask the parent",
		description:
			"Ask the agent that started you something that only it can resolve. This ends your run; " +
			"its answer resumes you with your conversation intact. Say what you found and which options you see.",
		exposure: "model-only",
		parameters: { type: "object", required: ["question"], properties: { question: { type: "string" } } } as const,
		execute: async (_id, { question }) => ({ ...(await relay("askParent", question)), terminate: true }),
	});
	if (!spec.canNotify) return;
	pi.registerTool({
		name: "notify_parent",
		label: "Notify the parent",
		description:
			"Tell the agent that started you something that it should know before you finish, and go on. " +
			"There is no reply. Not for routine progress.",
		parameters: { type: "object", required: ["message"], properties: { message: { type: "string" } } } as const,
		execute: (_id, { message }) => relay("notifyParent", message),
	});
}

/** The name of the bridge among a child's extensions. */
export const bridgeName = "extension-settings";

/** Has the host look at each call that it could not judge at the launch. */
function guardCalls(pi: ExtensionAPI, host: Peer, spec: Spec): void {
	pi.on("tool_call", async ({ toolName }, ctx) => {
		const isChosen = spec.activeTools?.includes(toolName) ?? false;
		if (isChosen && !spec.inWorktree) return undefined;
		const tool = pi.getAllTools().find(({ name }) => name === toolName);
		if (!tool) return undefined;
		try {
			// The host checks the gateway's tools as they are called.
			const isGatewayTool = tool.sourceInfo.path === inlinePath(bridgeName);
			if (!isChosen && !isGatewayTool) await host.request("checkTool", describeTool(tool));
			// MCP servers see the user's checkout and not the worktree, so a call that may write needs the lock.
			if (spec.inWorktree && mayWriteThroughMCP(tool)) await host.request("takeLock", null, ctx.signal);
			return undefined;
		} catch (error) {
			return { block: true, reason: describe(error) };
		}
	});
}

function mayWriteThroughMCP({ name, namespace, annotations, sourceInfo }: ToolInfo): boolean {
	const isMCP = namespace !== undefined || name.startsWith("mcp__") || sourceInfo.path.includes("pi-mcp-adapter");
	return isMCP && annotations?.readOnlyHint !== true;
}

/**
 * Gives a child's extensions dialogs, which the host queues with all others, and nothing else of the screen.
 *
 * Without them pi-permission-system would pass its questions to the parent's copy of itself,
 * which allows what the user's own rules allow, even where the agent's rules say to ask.
 */
export function childUI(none: ExtensionUIContext, parent: ExtensionContext, host: Peer): ExtensionUIContext {
	const show = async (dialog: object, { signal, timeout, blockedKind }: ExtensionUIDialogOptions = {}) => {
		const signals = [signal, timeout ? AbortSignal.timeout(timeout) : undefined].filter((s) => s !== undefined);
		const params = { permission: blockedKind === "permission", ...dialog };
		const answer = await host.request("dialog", params, AbortSignal.any(signals)).catch(() => null);
		return (answer as string | null) ?? undefined;
	};
	return {
		...none,
		theme: parent.ui.theme,
		select: (title, options, settings) => show({ title, options }, settings),
		input: (title, text, settings) => show({ title, text }, settings),
		editor: (title, text) => show({ title, text, multiline: true }),
		confirm: async (title, message, settings) =>
			(await show({ title: `${title}\n${message}`, options: ["Yes", "No"], permission: true }, settings)) === "Yes",
	};
}
