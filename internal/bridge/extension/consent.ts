// What pi-permission-system's dialog tells us about a call.
// The gate and the gateway share it, whichever of them is switched on.
// This is the only file that knows that extension's events and service, from version 20.7 to 42.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";

/** What the host needs to know about a call beside its names. */
export interface CallContext {
	agents: string[];
	confirmed: boolean;
}

type Check = { state: string; source: string };

/** The part of its published service that is used here. */
interface Service {
	checkPermission?(surface: string, value?: string, agent?: string): Check;
}

/** What it emits just before it opens a dialog. */
interface Prompt {
	/** The tool call's id before version 25.4, and one of its own since. */
	requestId: string;
	/** The tool's name, whichever rule asks. */
	surface: string | null;
	value?: string | null;
	/** The dialog's text, in earlier versions. */
	message?: string;
	/** What is asked about, in later versions. */
	request?: { surface: string; toolName: string | null };
	/** Set for a subagent's call. */
	forwarding?: unknown;
}

/** A tool call that is under way. */
interface Call {
	tool: string;
	input: unknown;
	/** Whether a dialog may still be about this call. */
	undecided: boolean;
	/** Whether a dialog has put the whole call to the person. */
	shown: boolean;
}

/** pi-mcp-adapter's one tool for every server's tools. */
const proxyTool = "mcp";

const consents = new WeakMap<Host, Consent>();

/** Returns the session's consent, which the first use in a factory attaches. */
export function consentOf(pi: ExtensionAPI, host: Host): Consent {
	const consent = consents.get(host) ?? new Consent(pi);
	consents.set(host, consent);
	return consent;
}

/**
 * A call is confirmed only on evidence from the running pi-permission-system.
 * With it removed or changed there is none, and the dialog here opens instead.
 */
export class Consent {
	/** The gateway's tools, which the gate must leave alone whatever their names look like. */
	readonly gatedInHost = new Set<string>();
	/** By id, oldest first. */
	private readonly calls = new Map<string, Call>();
	private besidePermissionSystem = false;
	private claimedAgents: string[] | undefined;

	constructor(pi: ExtensionAPI) {
		pi.events.on("permissions:ready", () => {
			this.besidePermissionSystem = true;
		});
		pi.events.on("permissions:ui_prompt", (prompt) => this.notePrompt(prompt as Prompt));
		pi.on("tool_execution_start", ({ toolCallId, toolName, args }) => {
			this.calls.set(toolCallId, { tool: toolName, input: args, undecided: true, shown: false });
		});
		pi.on("tool_execution_end", ({ toolCallId }) => void this.calls.delete(toolCallId));
		pi.on("agent_start", () => {
			this.claimedAgents = undefined;
		});
	}

	/** For a call that is past pi-permission-system, such as one in a tool's execute. */
	after(ctx: ExtensionContext, toolCallId: string, toolName: string): CallContext {
		const call = this.calls.get(toolCallId);
		if (call) call.undecided = false;
		return { agents: this.agents(ctx), confirmed: this.isConfirmed(ctx, toolCallId, toolName) };
	}

	/** For a call that pi-permission-system sees next. */
	before(ctx: ExtensionContext, toolCallId: string, toolName: string): CallContext {
		// It decides on any tool but the proxy by the name alone, so its service can tell beforehand.
		const willAsk = ctx.hasUI && this.everyCheck(ctx, toolName, ({ state }) => state === "ask");
		return { agents: this.agents(ctx), confirmed: willAsk || this.isConfirmed(ctx, toolCallId, toolName) };
	}

	/** Whether pi-permission-system could still open a dialog in this session. */
	mayAsk(ctx: ExtensionContext): boolean {
		return this.besidePermissionSystem && ctx.hasUI;
	}

	/** The agents that other subagent extensions name, in the two ways that pi-permission-system reads. */
	agents(ctx: ExtensionContext): string[] {
		this.claimedAgents ??= [...new Set([...agentInEntries(ctx), ...agentsInPrompt(ctx)])];
		return this.claimedAgents;
	}

	private isConfirmed(ctx: ExtensionContext, toolCallId: string, toolName: string): boolean {
		const call = this.calls.get(toolCallId);
		if (call?.shown && call.tool === toolName) return true;
		return this.everyCheck(ctx, toolName, ({ source }) => source === "session");
	}

	private notePrompt(prompt: Prompt): void {
		const tool = prompt.request?.toolName ?? prompt.surface;
		if (prompt.forwarding || !tool || !isAboutTool(prompt, tool)) return;
		const call = this.calls.get(prompt.requestId) ?? this.oldestUndecided(tool);
		if (call?.tool !== tool) return;
		call.undecided = false;
		const isShortened = prompt.message?.includes("…") ?? false;
		const hidesArguments = tool === proxyTool && passesArguments(call.input);
		call.shown = !isShortened && !hidesArguments;
	}

	/** Calls of one tool are all asked about, in their order. That does not hold for the proxy's. */
	private oldestUndecided(tool: string): Call | undefined {
		const calls = [...this.calls.values()].filter((call) => call.undecided && call.tool === tool);
		return tool === proxyTool && calls.length > 1 ? undefined : calls[0];
	}

	/** It is false for the proxy, which stands for every tool: what holds for its name says too little. */
	private everyCheck(ctx: ExtensionContext, toolName: string, holds: (check: Check) => boolean): boolean {
		if (!this.besidePermissionSystem || toolName === proxyTool) return false;
		const service = serviceOf(ctx);
		return [undefined, ...this.agents(ctx)].every((agent) => {
			const check = service?.checkPermission?.(toolName, undefined, agent);
			return check !== undefined && holds(check);
		});
	}
}

/** Later versions have a service for each session, and earlier ones one for the process. */
export function serviceOf(ctx: ExtensionContext): Service | undefined {
	const published = <T>(name: string) =>
		(globalThis as Record<symbol, T | undefined>)[Symbol.for(`@gotgenes/pi-permission-system:${name}`)];
	const bySession = published<Map<string, Service>>("session-services");
	return bySession ? bySession.get(ctx.sessionManager.getSessionId()) : published<Service>("service");
}

/** A dialog for a path rule shows the path alone, and not the call. */
function isAboutTool({ request, value }: Prompt, tool: string): boolean {
	if (request) return request.surface === tool || request.surface === "mcp";
	return tool === proxyTool || (value ?? tool) === tool;
}

/** Its dialog for the proxy looks for "arguments", so it shows nothing of the adapter's "args". */
function passesArguments(input: unknown): boolean {
	const { args } = (input ?? {}) as { args?: unknown };
	return Boolean(args) && args !== "{}" && JSON.stringify(args) !== "{}";
}

function agentInEntries(ctx: ExtensionContext): string[] {
	const entry = ctx.sessionManager.getEntries().findLast((e) => e.type === "custom" && e.customType === "active_agent");
	const name = entry?.type === "custom" && (entry.data as { name?: unknown } | undefined)?.name;
	return typeof name === "string" ? [name] : [];
}

function agentsInPrompt(ctx: ExtensionContext): string[] {
	return Array.from(ctx.getSystemPrompt().matchAll(/<active_agent\s+name=["']([^"']+)["']/gi), (tag) => tag[1] ?? "");
}
