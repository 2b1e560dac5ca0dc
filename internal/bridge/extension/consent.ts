// What pi-permission-system's dialog tells us about a call.
// The gate and the gateway share it, whichever of them is switched on.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";

/** What the host needs to know about a call beside its names. */
export interface CallContext {
	agents: string[];
	confirmed: boolean;
}

/** The part of pi-permission-system's published service that is used here. */
interface PermissionSystem {
	checkPermission(surface: string, value?: string, agent?: string): { state: string; source: string };
}

const serviceKey = Symbol.for("@gotgenes/pi-permission-system:service");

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
	/** The tool of each running call that pi-permission-system has asked about, by the call's id. */
	private readonly prompted = new Map<string, string | null>();
	private besidePermissionSystem = false;
	private claimedAgents: string[] | undefined;

	constructor(pi: ExtensionAPI) {
		pi.events.on("permissions:ready", () => {
			this.besidePermissionSystem = true;
		});
		pi.events.on("permissions:ui_prompt", (data) => {
			const prompt = data as { requestId: string; surface: string | null; forwarding: unknown };
			if (!prompt.forwarding) this.prompted.set(prompt.requestId, prompt.surface);
		});
		pi.on("tool_execution_end", ({ toolCallId }) => void this.prompted.delete(toolCallId));
		pi.on("agent_start", () => {
			this.claimedAgents = undefined;
		});
	}

	/** For a call that is past pi-permission-system, such as one in a tool's execute. */
	after(ctx: ExtensionContext, toolCallId: string, toolName: string): CallContext {
		// The "mcp" tool stands for every tool, so approving it for the session says too little.
		const approved = toolName !== "mcp" && this.everyCheck(ctx, toolName, ({ source }) => source === "session");
		return { agents: this.agents(ctx), confirmed: approved || this.prompted.get(toolCallId) === toolName };
	}

	/** For a call that pi-permission-system sees next, and judges by its tool's name alone. */
	before(ctx: ExtensionContext, toolCallId: string, toolName: string): CallContext {
		const { agents, confirmed } = this.after(ctx, toolCallId, toolName);
		const willAsk = ctx.hasUI && this.everyCheck(ctx, toolName, ({ state }) => state === "ask");
		return { agents, confirmed: confirmed || willAsk };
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

	private everyCheck(
		ctx: ExtensionContext,
		toolName: string,
		holds: (check: { state: string; source: string }) => boolean,
	): boolean {
		if (!this.besidePermissionSystem) return false;
		const service = (globalThis as Record<symbol, Partial<PermissionSystem> | undefined>)[serviceKey];
		return [undefined, ...this.agents(ctx)].every((agent) => {
			const check = service?.checkPermission?.(toolName, undefined, agent);
			return check !== undefined && holds(check);
		});
	}
}

function agentInEntries(ctx: ExtensionContext): string[] {
	const entry = ctx.sessionManager.getEntries().findLast((e) => e.type === "custom" && e.customType === "active_agent");
	const name = entry?.type === "custom" && (entry.data as { name?: unknown } | undefined)?.name;
	return typeof name === "string" ? [name] : [];
}

function agentsInPrompt(ctx: ExtensionContext): string[] {
	return Array.from(ctx.getSystemPrompt().matchAll(/<active_agent\s+name=["']([^"']+)["']/gi), (tag) => tag[1] ?? "");
}
