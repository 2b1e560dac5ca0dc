// The gate: holds back each call to Pi's own MCP tools and to pi-mcp-adapter's
// until the host has allowed it. The gateway's tools are gated in the host.

import type {
	ExtensionAPI,
	ExtensionContext,
	ToolCallEvent,
	ToolCallEventResult,
	ToolResultEvent,
	ToolResultEventResult,
} from "@earendil-works/pi-coding-agent";
import { type CallContext, type Consent, consentOf } from "./consent.ts";
import type { Host } from "./host.ts";
import { type ApprovalRequest, adapterTool, isCallOf, type Route, routeOf, serversOf } from "./routes.ts";
import { describe } from "./rpc.ts";

export type PermissionsPlan = object;

interface GatedCall extends Route, CallContext {
	tool: string;
	arguments: unknown;
	servers?: string[];
	deferrable?: boolean;
}

interface Verdict {
	refusal?: string;
	asked?: boolean;
	deferred?: boolean;
}

export function attachPermissions(pi: ExtensionAPI, host: Host, _plan: PermissionsPlan): void {
	const gate = new Gate(pi, host, consentOf(pi, host));
	pi.on("tool_call", (event, ctx) => gate.beforeCall(event, ctx));
	pi.on("tool_execution_end", ({ toolCallId }) => gate.forget(toolCallId));
	pi.events.on("pi-mcp-adapter:tool-approval-request", (data) => gate.claim(data as ApprovalRequest));
}

function cannotCheck(error: unknown): string {
	return `The MCP call was refused because its permission cannot be checked: ${describe(error)}`;
}

class Gate {
	/** The tools that reach no server, since listing Pi's tools takes time with thousands of them. */
	private readonly ungated = new Set<string>();
	/** The tool calls under way that no approval request has been matched with. */
	private readonly running = new Map<string, ToolCallEvent>();
	/** The calls whose question waits for their result. */
	private readonly deferred = new Map<string, GatedCall>();
	/** Why the adapter's calls were refused, which it has no way to pass on. */
	private refusals: { server: string; tool: string; origin: string; text: string }[] = [];
	private watchesResults = false;

	constructor(
		private readonly pi: ExtensionAPI,
		private readonly host: Host,
		private readonly consent: Consent,
	) {}

	async beforeCall(event: ToolCallEvent, ctx: ExtensionContext): Promise<ToolCallEventResult | undefined> {
		const { toolCallId, toolName, input } = event;
		if (this.consent.gatedInHost.has(toolName)) return undefined;
		this.running.set(toolCallId, event);
		// A route is never kept, since a server that restarts may change its hints and schemas.
		let route: Route | undefined;
		try {
			route = this.ungated.has(toolName) ? undefined : routeOf(toolName, this.pi.getAllTools());
		} catch (error) {
			return { block: true, reason: cannotCheck(error) };
		}
		if (!route) {
			this.ungated.add(toolName);
			return undefined;
		}

		const callContext = this.consent.before(ctx, toolCallId, toolName);
		const call: GatedCall = { ...route, ...callContext, tool: toolName, arguments: input };
		if (route.route === "proxy") call.deferrable = this.consent.mayAsk(ctx);
		if (route.route === "piResource") call.servers = serversOf(this.pi.getAllTools(), this.pi.getMcpServers());
		const verdict = await this.authorize(call, ctx.signal);
		if (verdict.deferred) {
			this.watchResults();
			this.deferred.set(toolCallId, call);
		}
		return verdict.refusal ? { block: true, reason: verdict.refusal } : undefined;
	}

	/** Pi does more for every result once any extension wants them, and only the adapter's matter here. */
	private watchResults(): void {
		if (!this.watchesResults) this.pi.on("tool_result", (event, ctx) => this.beforeResult(event, ctx));
		this.watchesResults = true;
	}

	private async beforeResult(
		event: ToolResultEvent,
		ctx: ExtensionContext,
	): Promise<ToolResultEventResult | undefined> {
		const call = this.deferred.get(event.toolCallId);
		if (!call) return this.explainRefusals(event);
		const callContext = this.consent.after(ctx, event.toolCallId, event.toolName);
		const { refusal } = await this.authorize({ ...call, ...callContext, deferrable: false }, ctx.signal);
		return refusal ? { content: [{ type: "text", text: refusal }], details: {}, isError: true } : undefined;
	}

	forget(toolCallId: string): void {
		this.running.delete(toolCallId);
		this.deferred.delete(toolCallId);
	}

	claim(request: ApprovalRequest): void {
		request.claim(async () => {
			const { serverName: server, originalToolName: tool, origin } = request;
			const described = adapterTool(request, () => this.pi.getAllTools());
			const call: GatedCall = {
				route: "adapter",
				server,
				tool,
				arguments: request.args ?? {},
				...described,
				...this.contextOf(request),
			};
			const { refusal, asked } = await this.authorize(call, request.signal);
			if (refusal && origin !== "iframe") {
				this.watchResults();
				this.refusals.push({ server, tool, origin, text: refusal });
			}
			if (refusal) return "deny";
			// Abstaining leaves the adapter its own approveTools.
			return asked ? "allow_once" : "abstain";
		});
	}

	private async authorize(call: GatedCall, signal: AbortSignal | undefined): Promise<Verdict> {
		try {
			return await this.host.request<Verdict>("permissions/authorize", call, signal);
		} catch (error) {
			return { refusal: cannotCheck(error) };
		}
	}

	/** An approval request has no call id, so its call is found by the tool that it names. */
	private contextOf(request: ApprovalRequest): CallContext {
		const ctx = this.host.context;
		if (!ctx) return { agents: [], confirmed: false };
		const event = [...this.running.values()].find((event) => isCallOf(event, request));
		if (!event) return { agents: this.consent.agents(ctx), confirmed: false };
		this.running.delete(event.toolCallId);
		return this.consent.after(ctx, event.toolCallId, event.toolName);
	}

	/** The adapter tells the model that the user declined, whoever refused and why. */
	private explainRefusals(event: ToolResultEvent): ToolResultEventResult | undefined {
		if (this.refusals.length === 0) return undefined;
		if (event.toolName === "mcpScript") {
			const texts = new Set(this.refusals.filter(({ origin }) => origin === "script").map(({ text }) => text));
			this.refusals = this.refusals.filter(({ origin }) => origin !== "script");
			return { content: [...event.content, ...Array.from(texts, (text) => ({ type: "text" as const, text }))] };
		}
		const details = event.details as { error?: string; server?: string; tool?: string } | undefined;
		if (details?.error !== "approval_denied") return undefined;
		const index = this.refusals.findIndex(({ server, tool }) => server === details.server && tool === details.tool);
		const [refusal] = index < 0 ? [] : this.refusals.splice(index, 1);
		return refusal && { content: [{ type: "text", text: refusal.text }], isError: true };
	}
}
