// The MCP servers' tools, as Pi holds and calls them.

import type { ExtensionAPI, ExtensionContext, ToolCallEvent, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Consent } from "../consent.ts";
import type { Host, Request } from "../host.ts";
import { renderResult } from "./render.ts";
import { type Answer, type ReadDefinition, Results } from "./results.ts";

export interface ServerView {
	name: string;
	namespace: NonNullable<ToolDefinition["namespace"]>;
	instructions?: string;
	/** Whether its tools are not known, and whether they may be soon. */
	unlisted: boolean;
	pending: boolean;
	revision: number;
	/** Absent if this revision is known. */
	tools?: ToolView[];
}

/** For each argument that takes no string, the characters with which its JSON may start. The host works this out. */
type JSONArguments = Record<string, string>;

interface ToolView {
	name: string;
	tool: string;
	direct: boolean;
	description: string;
	parameters: ToolDefinition["parameters"];
	jsonArguments?: JSONArguments;
	structured?: object;
	annotations?: NonNullable<ToolDefinition["annotations"]>;
}

type ToolResult = Awaited<ReturnType<ToolDefinition["execute"]>>;
/** A tool that Pi has, or is waiting to get, with its server. */
type Held = { server: ServerView; view: ToolView };

/**
 * Once Pi has loaded, it rebuilds all its tools for each one that is registered.
 * Beyond so many, a deferred tool waits until something needs it, or the next start.
 */
const lateRegistrations = 400;

export class GatewayTools {
	private servers = new Map<string, ServerView & { tools: ToolView[] }>();
	/** By name. Pi cannot forget a tool, so one that has gone stays hidden, as undefined. */
	private readonly held = new Map<string, Held | undefined>();
	private readonly backlog = new Map<string, Held>();
	private lateRegistrationsLeft = lateRegistrations;
	private readonly pendingNamespaces = new Map<string, () => void>();
	/** The running calls of CallTool, each with its jq filter or "". */
	readonly proxyCalls = new Map<string, string>();
	readonly results: Results;
	/** For each running call that another tool has made, the id of that tool's call. */
	private readonly parents = new Map<string, string>();
	/** The servers whose instructions are in the conversation. */
	readonly instructed = new Set<string>();
	/** The servers whose direct tools came too late to be declared without losing the provider's cache. */
	private late = new Set<string>();
	private readonly progress = new Map<string, (text: string) => void>();
	private others: Set<string> | undefined;

	constructor(
		private readonly pi: ExtensionAPI,
		host: Host,
		private readonly consent: Consent,
		private readonly request: Request,
		readDefinition: ReadDefinition,
	) {
		this.results = new Results(pi, readDefinition, request, (tool) => this.registerUnlessTaken(tool));
		host.on("gateway/progress", ({ id, text }: { id: string; text: string }) => this.progress.get(id)?.(text));
		pi.on("tool_execution_end", ({ toolCallId }) => void this.parents.delete(toolCallId));
		pi.on("session_start", (_event, ctx) => this.recallInstructed(ctx));
		pi.on("session_tree", (_event, ctx) => this.recallInstructed(ctx));
		pi.on("session_compact", (_event, ctx) => this.recallInstructed(ctx));
	}

	/**
	 * Registering is cheap only while Pi loads, but a name that a later extension
	 * also has would then make Pi exit. So tools without a prefix wait.
	 */
	registerAtLoad(servers: ServerView[]): void {
		for (const server of servers) {
			for (const view of server.tools ?? []) {
				if (view.name.includes("__")) this.register(this.define({ server, view }), { server, view });
			}
		}
	}

	show(views: ServerView[]): void {
		const before = this.servers;
		this.servers = new Map(views.map((view) => [view.name, { tools: before.get(view.name)?.tools ?? [], ...view }]));
		const hasChanged = views.some(({ tools }) => tools) || views.length !== before.size;
		if (hasChanged) this.registerChanges(before.size === 0);
		this.declarePending();
	}

	known(): Record<string, number> {
		return Object.fromEntries(Array.from(this.servers.values(), ({ name, revision }) => [name, revision]));
	}

	has(name: string): boolean {
		return this.held.get(name) !== undefined || this.backlog.has(name);
	}

	/** Registers the tool if it is waiting, and reports whether that name in Pi then calls it. */
	provide(name: string, server: string, tool: string): boolean {
		this.catchUp([name]);
		const held = this.held.get(name);
		return held?.server.name === server && held.view.tool === tool;
	}

	/** From now on, the direct tools of the servers that are still not listed are deferred. */
	deferLateTools(): void {
		this.late = new Set([...this.servers.values()].filter(({ unlisted }) => unlisted).map(({ name }) => name));
	}

	/** The instructions of the servers that have an active direct tool. */
	directInstructions(active: string[]): string {
		const servers = active.flatMap((name) => {
			const held = this.held.get(name);
			return held?.view.direct ? [held.server] : [];
		});
		return [...new Set(servers.flatMap(({ instructions }) => instructions ?? []))].join("\n\n");
	}

	/** The servers whose instructions the model has. Those of direct tools are in the system prompt. */
	instructedServers(ctx: ExtensionContext): string[] {
		return [...this.servers.values()].filter((server) => this.isInstructed(ctx, server)).map(({ name }) => name);
	}

	private isInstructed(ctx: ExtensionContext, { name, instructions }: ServerView): boolean {
		return this.instructed.has(name) || (instructions !== undefined && ctx.getSystemPrompt().includes(instructions));
	}

	/** A compaction takes the instructions out of the conversation, so they are given again. */
	private recallInstructed(ctx: ExtensionContext): void {
		this.instructed.clear();
		for (const entry of ctx.sessionManager.getBranch()) {
			if (entry.type === "compaction") this.instructed.clear();
			if (entry.type !== "message" || entry.message.role !== "toolResult") continue;
			const servers = (entry.message.details as { instructed?: unknown } | undefined)?.instructed;
			for (const server of Array.isArray(servers) ? servers : []) this.instructed.add(server);
		}
	}

	/** Whether Pi lacks tools that exist, or may. */
	isIncomplete(): boolean {
		return this.backlog.size > 0 || this.pendingNamespaces.size > 0;
	}

	/** Registers tools that are waiting in the backlog, by default all of them. */
	catchUp(names = [...this.backlog.keys()]): void {
		for (const name of names) {
			const waiting = this.backlog.get(name);
			if (!waiting) continue;
			this.backlog.delete(name);
			this.registerUnlessTaken(this.define(waiting), waiting);
		}
	}

	/** The names of Pi's tools that are not ours, as they are now. */
	othersNames(): string[] {
		const names = this.pi.getAllTools().map(({ name }) => name);
		this.others = new Set(names.filter((name) => !this.held.has(name)));
		return [...this.others];
	}

	registerUnlessTaken(definition: ToolDefinition, held?: Held): void {
		if (!this.others) this.othersNames();
		if (!this.others?.has(definition.name)) this.register(definition, held);
	}

	private register(definition: ToolDefinition, held?: Held): void {
		this.held.set(definition.name, held);
		this.consent.gatedInHost.add(definition.name);
		this.pi.registerTool(definition);
	}

	activate(names: string[]): void {
		this.catchUp(names);
		this.pi.setActiveTools([...new Set([...this.pi.getActiveTools(), ...names])]);
	}

	/** Reports whether the call is of one of these tools. */
	noteCall({ toolName, toolCallId, parentToolCallId }: ToolCallEvent): boolean {
		if (parentToolCallId && this.has(toolName)) this.parents.set(toolCallId, parentToolCallId);
		return this.has(toolName);
	}

	/** At the session's start no tool goes into the backlog, since a resumed conversation may have used it. */
	private registerChanges(atStart: boolean): void {
		this.backlog.clear();
		const offered = new Set<string>();
		for (const server of this.servers.values()) {
			for (const view of server.tools) {
				offered.add(view.name);
				const now = { server, view };
				const held = this.held.get(view.name);
				if (isSame(held, now)) continue;
				const canWait = !atStart && !held && !view.direct;
				if (canWait && this.lateRegistrationsLeft === 0) {
					this.backlog.set(view.name, now);
					continue;
				}
				if (canWait) this.lateRegistrationsLeft--;
				this.registerUnlessTaken(this.define(now), now);
			}
		}
		for (const [name, held] of this.held) {
			if (held && !offered.has(name)) this.registerUnlessTaken({ ...this.define(held), exposure: "hidden" });
		}
	}

	/** Codemode names a pending namespace to the model, and lets a script wait for it. */
	private declarePending(): void {
		for (const [name, resolve] of this.pendingNamespaces) {
			if (this.servers.get(name)?.pending) continue;
			this.pendingNamespaces.delete(name);
			resolve();
		}
		for (const { name, namespace, pending } of this.servers.values()) {
			if (!pending || this.pendingNamespaces.has(name)) continue;
			this.pi.registerPendingNamespace(
				namespace,
				new Promise<void>((resolve) => this.pendingNamespaces.set(name, resolve)),
			);
		}
	}

	private define({ server, view }: Held): ToolDefinition {
		return {
			name: view.name,
			label: `${server.name}:${view.tool}`,
			description: view.description,
			parameters: view.parameters,
			outputSchema: resultSchema(view.structured),
			prepareArguments: (args) => parseQuotedJSON(view.jsonArguments, args),
			exposure: view.direct && !this.late.has(server.name) ? "direct" : "deferred",
			namespace: server.namespace,
			annotations: view.annotations ?? {},
			renderResult,
			execute: async (id, params, signal, onUpdate, ctx) => {
				const details = { server: server.name, tool: view.tool };
				// The caller is the model itself, CallTool (the proxy), or a script such as codemode's.
				const parent = this.parents.get(id);
				const jq = parent === undefined ? undefined : this.proxyCalls.get(parent);
				const proxy = jq !== undefined;
				const forScript = parent !== undefined && !proxy;
				const hasCallTool = proxy || (!forScript && this.results.hasCallTool());
				const recipient = { forScript, proxy, jq, hasCallTool };
				const call = { ...details, ...this.consent.after(ctx, id, view.name), ...recipient, id, arguments: params };
				this.progress.set(id, (text) => onUpdate?.({ content: [{ type: "text", text }], details }));
				try {
					const answer = await this.request<Answer>("gateway/call", call, signal);
					if (forScript) return { ...asScriptResult(answer), details };
					// A server's instructions come with its first result.
					const text = server.instructions;
					if (!text || this.isInstructed(ctx, server)) return this.results.deliver(answer, details);
					this.instructed.add(server.name);
					const content = [...answer.content, { type: "text" as const, text }];
					return this.results.deliver({ ...answer, content }, { ...details, instructed: [server.name] });
				} finally {
					this.progress.delete(id);
				}
			},
		};
	}
}

/**
 * Returns args with each string of JSON parsed, where the tool wants what the string holds.
 *
 * Models like to send an array or an object as a string of JSON. Pi checks arguments before
 * the host sees them: it would reject such a string, or make it an array's one item.
 */
export function parseQuotedJSON(wanted: JSONArguments | undefined, args: unknown): unknown {
	const isObject = typeof args === "object" && args !== null && !Array.isArray(args);
	if (!wanted || !isObject) return args;
	const entries = Object.entries(args).map(([name, value]) => {
		const starts = Object.hasOwn(wanted, name) ? wanted[name] : "";
		const looksLikeJSON = typeof value === "string" && starts?.includes(value.trimStart()[0] ?? " ");
		if (!looksLikeJSON) return [name, value];
		try {
			return [name, JSON.parse(value)];
		} catch {
			return [name, value];
		}
	});
	return Object.fromEntries(entries);
}

function isSame(a: Held | undefined, b: Held): boolean {
	const text = ({ server, view }: Held) => JSON.stringify([server.name, server.namespace, view]);
	return a !== undefined && (a.view === b.view || text(a) === text(b));
}

/** A script gets MCP's result whole, as it does from Pi's own MCP tools. */
function asScriptResult(result: Omit<ToolResult, "details"> | null): Omit<ToolResult, "details"> {
	const blocks = Array.isArray(result?.content) ? result.content : [];
	const content = blocks.filter((block) => block?.type === "text" || block?.type === "image");
	return { content, structuredContent: result as never, isError: result?.isError === true };
}

function resultSchema(structuredContent: object = {}): ToolDefinition["parameters"] {
	const text = { type: "string" };
	const properties = { type: text, text, data: text, mimeType: text };
	const block = { title: "McpContent", type: "object", properties, required: ["type"] };
	return {
		type: "object",
		properties: { content: { type: "array", items: block }, structuredContent, isError: { type: "boolean" } },
		required: ["content"],
	};
}
