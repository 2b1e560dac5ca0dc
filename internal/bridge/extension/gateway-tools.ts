// The MCP servers' tools, as Pi holds, calls and draws them.

import { stripVTControlCharacters } from "node:util";
import {
	type ExtensionAPI,
	keyHint,
	type ToolCallEvent,
	type ToolDefinition,
	truncateToVisualLines,
} from "@earendil-works/pi-coding-agent";
import type { Consent } from "./consent.ts";
import type { Host } from "./host.ts";

export const searchToolName = "ToolSearch";

export interface ServerView {
	name: string;
	namespace: NonNullable<ToolDefinition["namespace"]>;
	unlisted: boolean;
	revision: number;
	/** Absent if this revision is known. */
	tools?: ToolView[];
}

interface ToolView {
	name: string;
	tool: string;
	direct: boolean;
	description: string;
	parameters: ToolDefinition["parameters"];
	structured?: object;
	annotations?: NonNullable<ToolDefinition["annotations"]>;
}

type Request = <Result>(method: string, params: object, signal?: AbortSignal) => Promise<Result>;
type ToolResult = Awaited<ReturnType<ToolDefinition["execute"]>>;
type Held = { server: ServerView; view: ToolView };

/**
 * Once Pi has loaded, it rebuilds all its tools for each one that is registered.
 * Beyond so many, a deferred tool waits until something needs it, or the next start.
 */
const lateRegistrations = 400;

export class GatewayTools {
	private servers = new Map<string, Required<ServerView>>();
	/** By name. Pi cannot forget a tool, so one that has gone stays hidden, as undefined. */
	private readonly held = new Map<string, Held | undefined>();
	private readonly backlog = new Map<string, Held>();
	private allowance = lateRegistrations;
	private readonly pendingNamespaces = new Map<string, () => void>();
	private readonly scriptCalls = new Set<string>();
	private readonly progress = new Map<string, (text: string) => void>();
	private others: Set<string> | undefined;

	constructor(
		private readonly pi: ExtensionAPI,
		host: Host,
		private readonly consent: Consent,
		private readonly request: Request,
	) {
		host.on("gateway/progress", ({ id, text }: { id: string; text: string }) => this.progress.get(id)?.(text));
		pi.on("tool_execution_end", ({ toolCallId }) => void this.scriptCalls.delete(toolCallId));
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
		if (views.some(({ tools }) => tools) || views.length !== before.size) this.registerChanges(before.size === 0);
		this.declarePending();
	}

	known(): Record<string, number> {
		return Object.fromEntries(Array.from(this.servers.values(), ({ name, revision }) => [name, revision]));
	}

	has(name: string): boolean {
		return this.held.get(name) !== undefined || this.backlog.has(name);
	}

	/** Whether Pi lacks tools that exist, or may. */
	isIncomplete(): boolean {
		return this.backlog.size > 0 || this.pendingNamespaces.size > 0;
	}

	catchUp(names = [...this.backlog.keys()]): void {
		for (const name of names) {
			const waiting = this.backlog.get(name);
			if (waiting && this.backlog.delete(name)) this.registerUnlessTaken(this.define(waiting), waiting);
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
		if (parentToolCallId && this.has(toolName)) this.scriptCalls.add(toolCallId);
		return this.has(toolName);
	}

	/** At the session's start none waits, since a resumed conversation may have had it. */
	private registerChanges(atStart: boolean): void {
		this.backlog.clear();
		const offered = new Set<string>();
		for (const server of this.servers.values()) {
			for (const view of server.tools) {
				offered.add(view.name);
				const now = { server, view };
				const held = this.held.get(view.name);
				if (isSame(held, now)) continue;
				if (atStart || held || view.direct || this.allowance-- > 0) this.registerUnlessTaken(this.define(now), now);
				else this.backlog.set(view.name, now);
			}
		}
		for (const [name, held] of this.held) {
			if (held && !offered.has(name)) this.registerUnlessTaken({ ...this.define(held), exposure: "hidden" });
		}
	}

	/** Codemode names a pending namespace to the model, and lets a script wait for it. */
	private declarePending(): void {
		for (const [name, resolve] of this.pendingNamespaces) {
			if (!this.servers.get(name)?.unlisted && this.pendingNamespaces.delete(name)) resolve();
		}
		for (const { name, namespace, unlisted } of this.servers.values()) {
			if (!unlisted || this.pendingNamespaces.has(name)) continue;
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
			exposure: view.direct ? "direct" : "deferred",
			namespace: server.namespace,
			annotations: view.annotations ?? {},
			renderResult,
			execute: async (id, params, signal, onUpdate, ctx) => {
				const details = { server: server.name, tool: view.tool };
				const forScript = this.scriptCalls.has(id);
				const call = { ...details, ...this.consent.after(ctx, id, view.name), id, arguments: params, forScript };
				this.progress.set(id, (text) => onUpdate?.({ content: [{ type: "text", text }], details }));
				try {
					const result = await this.request<Omit<ToolResult, "details">>("gateway/call", call, signal);
					return { ...(forScript ? asScriptResult(result) : result), details };
				} finally {
					this.progress.delete(id);
				}
			},
		};
	}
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

const previewLines = 6;

/** Pi's own preview counts lines before wrapping, and many results are one very long line. */
const renderResult: NonNullable<ToolDefinition["renderResult"]> = (result, { expanded }, theme, context) => {
	const whole = result.content.map((block) => (block.type === "text" ? block.text : `[${block.mimeType}]`)).join("\n");
	const text = stripVTControlCharacters(whole).replace(/[^\P{Cc}\n\t]/gu, "");
	const color = context.isError ? "error" : "toolOutput";
	let drawn: { width: number; lines: string[] } | undefined;
	const draw = (width: number) => {
		const shown = expanded ? text : text.slice(0, width * previewLines * 2);
		const { visualLines } = truncateToVisualLines(shown.trimEnd(), Number.POSITIVE_INFINITY, width);
		const lines = visualLines.slice(0, expanded ? undefined : previewLines).map((line) => theme.fg(color, line));
		if (lines.length === visualLines.length) return lines;
		const hint = `${theme.fg("muted", "…")} ${keyHint("app.tools.expand", "to expand")}`;
		return [...lines, ...truncateToVisualLines(hint, 1, width).visualLines];
	};
	return {
		render: (width) => {
			if (drawn?.width !== width) drawn = { width, lines: draw(width) };
			return drawn.lines;
		},
		invalidate: () => {
			drawn = undefined;
		},
	};
};
