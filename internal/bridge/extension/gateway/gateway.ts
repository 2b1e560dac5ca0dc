// The gateway part: keeps Pi's tools in step with the host's view of the MCP servers.

import type {
	BeforeAgentStartEvent,
	BeforeAgentStartEventResult,
	ExtensionAPI,
	ExtensionContext,
	ToolCallEvent,
} from "@earendil-works/pi-coding-agent";
import { consentOf } from "../consent.ts";
import type { Host } from "../host.ts";
import { describe } from "../rpc.ts";
import { attachPrompts, type PromptView } from "./prompts.ts";
import { callToolName, type ReadDefinition } from "./results.ts";
import { callTool, type Definitions, type Link, searchTool, searchToolName } from "./search.ts";
import { GatewayTools, type ServerView } from "./tools.ts";

interface View {
	servers: ServerView[];
	/** The description of ToolSearch; empty if no server can be reached. */
	search: string;
	prompts?: PromptView[];
	activate?: string[];
	footer: string;
	problems?: string[];
}

export interface GatewayPlan extends Definitions, ReadDefinition {
	view: View;
	project: string;
	trusted: boolean;
	busy: boolean;
	/** What may follow /mcp, before a server's name. */
	actions: string[];
}

export function attachGateway(pi: ExtensionAPI, host: Host, plan: GatewayPlan): void {
	const gateway = new Gateway(pi, host, plan);
	// Pi exits if two extensions register one flag, and pi-mcp-adapter may be loaded in a way that the plan missed.
	if (process.argv.some((arg) => /^(--mcp-config(=|$)|--help$|-h$)/.test(arg))) {
		pi.registerFlag("mcp-config", { type: "string", description: "Read this file in place of the global mcp.json" });
	}
	pi.registerCommand("mcp", {
		description: "Show, reconnect, sign in to and switch MCP servers",
		getArgumentCompletions: (typed) => gateway.complete(typed),
		handler: (line) => gateway.command(line),
	});
	pi.on("session_start", (_event, ctx) => gateway.start(ctx));
	pi.on("before_agent_start", (event) => gateway.beforePrompt(event));
	pi.on("tool_call", (event, ctx) => gateway.beforeCall(event, ctx));
	pi.on("mcp_servers_change", () => gateway.syncInBackground());
}

class Gateway {
	private readonly tools: GatewayTools;
	private readonly showPrompts: (prompts?: PromptView[]) => void;
	private view: View;
	/** Whether the running host has been told what only Pi knows. */
	private synced = false;
	/** Whether a sync has begun, which may bring servers that the plan lacks. */
	private usesHost = false;
	private refreshing: Promise<unknown> = Promise.resolve();
	private nextRefresh: Promise<void> | undefined;
	private searchDescription = "";
	/** The latest description of ToolSearch that the model has been given in any way. */
	private announced = "";
	private prompted = false;
	/** The instructions of the servers with direct tools at the first prompt. */
	private instructions = "";
	/** The problems that have been shown, and Pi's tools that have been activated. */
	private readonly done = new Set<string>();

	constructor(
		private readonly pi: ExtensionAPI,
		private readonly host: Host,
		private readonly plan: GatewayPlan,
	) {
		this.view = plan.view;
		this.tools = new GatewayTools(pi, host, consentOf(pi, host), (...call) => this.request(...call), plan);
		this.tools.registerAtLoad(plan.view.servers);
		this.showPrompts = attachPrompts(pi, host, (method, params) =>
			this.request(method, { ...params, ...this.callContext() }),
		);
		this.showPrompts(plan.view.prompts);
		host.on("gateway/changed", () => this.refresh());
		host.onLoss(() => {
			this.synced = false;
			host.context?.ui.setStatus("mcp", this.view.footer ? "MCP stopped" : undefined);
		});
	}

	/** With every server lazy and cached, the host is not needed before the first prompt. */
	start(ctx: ExtensionContext): void {
		const { plan } = this;
		const asPlanned = ctx.cwd === plan.project && (ctx.isProjectTrusted() || !plan.trusted);
		this.show(ctx, this.view);
		const needsHost = plan.busy || !asPlanned || this.pi.getMcpServers().length > 0;
		if (needsHost) this.syncInBackground();
	}

	async beforePrompt(event: BeforeAgentStartEvent): Promise<BeforeAgentStartEventResult | undefined> {
		if (this.usesHost || this.view.servers.length > 0) await this.sync(true).catch((error) => this.warn(error));
		const active = this.pi.getActiveTools();
		if (!this.prompted) {
			// Codemode describes each server in the system prompt, which would change once that is listed.
			if (active.includes("codemode") && this.tools.isIncomplete()) await this.discover();
			this.prompted = true;
			this.instructions = this.tools.directInstructions(active);
			if (active.includes(callToolName)) this.tools.deferLateTools();
		}
		if (this.instructions) event.systemPromptOptions.sections.mcp_instructions = this.instructions;

		const { search } = this.view;
		if (!search || search === this.announced || !active.includes(searchToolName)) return undefined;
		this.announced = search;
		const content = `The MCP servers have changed. ${searchToolName}: ${search}`;
		return { message: { customType: "mcp-servers", content, display: false } };
	}

	/** Pi's tool_search and codemode can only reach the tools that Pi holds. */
	async beforeCall(event: ToolCallEvent, ctx: ExtensionContext): Promise<undefined> {
		const isOurs = this.tools.noteCall(event);
		if (isOurs || !this.tools.isIncomplete()) return;
		const callsOthers = this.pi.getAllTools().some(({ name, reachesTools }) => name === event.toolName && reachesTools);
		if (!callsOthers) return;
		await this.discover(ctx.signal);
		this.tools.catchUp();
	}

	private async discover(signal?: AbortSignal): Promise<void> {
		try {
			await this.request("gateway/discover", this.callContext(), signal);
			await this.refresh();
		} catch (error) {
			if (!signal?.aborted) this.warn(error);
		}
	}

	async command(line: string): Promise<void> {
		try {
			await this.sync(false);
			const text = await this.host.request<string>("gateway/command", line);
			await this.refresh();
			if (text) this.host.tell(text);
		} catch (error) {
			if (this.host.context) this.host.tell(describe(error), "error");
		}
	}

	complete(typed: string): { value: string; label: string }[] {
		const lines = typed.includes(" ")
			? this.plan.actions.flatMap((action) => this.view.servers.map(({ name }) => `${action} ${name}`))
			: ["status", ...this.plan.actions];
		const isWhole = typed === "status" || (typed.includes(" ") && lines.includes(typed));
		if (isWhole) return []; // Enter would only pick the completion.
		return lines.filter((line) => line.startsWith(typed)).map((line) => ({ value: line, label: line }));
	}

	syncInBackground(): void {
		if (this.host.context) this.sync(false).catch((error) => this.warn(error));
	}

	private async sync(prompt: boolean): Promise<void> {
		this.usesHost = true;
		const registered = this.pi
			.getMcpServers()
			.map(({ name, config, extensionPath }) => ({ name, entry: config, source: extensionPath }));
		await this.host.request("gateway/sync", { registered, reserved: this.tools.othersNames(), prompt });
		this.synced = true;
		await this.refresh();
	}

	private async request<Result>(method: string, params: object, signal?: AbortSignal): Promise<Result> {
		if (!this.synced) await this.sync(false);
		return this.host.request<Result>(method, params, signal);
	}

	/** Shows a view that is no older than this call. One is fetched at a time, so they arrive in order. */
	private refresh(): Promise<void> {
		if (this.nextRefresh) return this.nextRefresh;
		const refresh = this.refreshing.then(async () => {
			this.nextRefresh = undefined;
			const view = await this.host.request<View>("gateway/view", {
				...this.callContext(),
				known: this.tools.known(),
			});
			if (this.host.context) this.show(this.host.context, view);
		});
		this.nextRefresh = refresh;
		this.refreshing = refresh.catch(() => {}); // Whoever waits for it hears of a failure.
		return refresh;
	}

	private callContext(): object {
		const ctx = this.host.context;
		return { agents: ctx ? consentOf(this.pi, this.host).agents(ctx) : [] };
	}

	private show(ctx: ExtensionContext, view: View): void {
		this.view = view;
		this.tools.show(view.servers);
		this.offerSearch(view.search);
		this.showPrompts(view.prompts);
		const wanted = view.activate?.filter((name) => this.firstTime(name)) ?? [];
		if (wanted.length > 0) this.tools.activate(wanted);
		ctx.ui.setStatus("mcp", view.footer || undefined);
		for (const problem of view.problems ?? []) this.warnOnce(problem);
	}

	/** Once the model has had the two tools they stay as they are, since a change would lose the provider's cache. */
	private offerSearch(description: string): void {
		const modelHasThem = this.prompted && this.searchDescription !== "";
		if (modelHasThem || description === this.searchDescription) return;
		const link: Link = {
			tools: this.tools,
			request: (method, params, signal) => this.request(method, { ...params, ...this.callContext() }, signal),
			refresh: () => this.refresh(),
		};
		this.searchDescription = description;
		this.announced = description;
		this.tools.registerUnlessTaken(searchTool(this.pi, link, this.plan, description));
		this.tools.registerUnlessTaken(callTool(link, this.plan, description !== ""));
	}

	private warn(error: unknown): void {
		if (this.host.context) this.warnOnce(`MCP tools may be missing: ${describe(error)}`);
	}

	private warnOnce(text: string): void {
		const isNew = this.firstTime(text);
		if (isNew) this.host.tell(text, "warning");
	}

	/** Records a key, and reports whether it is new. */
	private firstTime(key: string): boolean {
		const isNew = !this.done.has(key);
		this.done.add(key);
		return isNew;
	}
}
