// ReadResult, with which a model reads a result that was too large to give it whole.
// It is reached through CallTool, and is a tool of its own only for a model without CallTool.

import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Request } from "../host.ts";
import { renderResult } from "./render.ts";

export const callToolName = "CallTool";
export const readToolName = "ReadResult";

export interface ReadDefinition {
	readSchema: ToolDefinition["parameters"];
	readDescription: string;
}

type ToolResult = Awaited<ReturnType<ToolDefinition["execute"]>>;

/** A result for the model, with the ids of the texts that the host has kept for ReadResult. */
export type Answer = Omit<ToolResult, "details"> & { results?: string[] };

export class Results {
	private registered = false;

	constructor(
		private readonly pi: ExtensionAPI,
		private readonly definition: ReadDefinition,
		private readonly request: Request,
		private readonly register: (tool: ToolDefinition) => void,
	) {
		// A resumed conversation has notes that name the tool.
		pi.on("agent_start", (_event, ctx) => {
			if (!this.hasCallTool() && givenIds(ctx).length > 0) this.declare();
		});
	}

	hasCallTool(): boolean {
		return this.pi.getActiveTools().includes(callToolName);
	}

	/** Makes Pi's result of the host's answer. Its details record what this conversation may read. */
	deliver({ results, ...result }: Answer, details: object): ToolResult {
		if (!results) return { ...result, details };
		if (!this.hasCallTool()) this.declare();
		return { ...result, details: { ...details, keptResults: results } };
	}

	async read(args: unknown, ctx: ExtensionContext, signal?: AbortSignal): Promise<ToolResult> {
		const params = { arguments: args, given: givenIds(ctx), hasCallTool: this.hasCallTool() };
		return this.deliver(await this.request<Answer>("gateway/read", params, signal), {});
	}

	/** This changes the request's tools, so it waits until there is something to read. */
	private declare(): void {
		if (!this.registered) {
			this.registered = true;
			this.register({
				name: readToolName,
				label: readToolName,
				description: this.definition.readDescription,
				parameters: this.definition.readSchema,
				exposure: "model-only",
				annotations: { readOnlyHint: true, openWorldHint: false },
				renderResult,
				execute: (_id, args, signal, _onUpdate, ctx) => this.read(args, ctx, signal),
			});
		}
		const active = this.pi.getActiveTools();
		if (!active.includes(readToolName)) this.pi.setActiveTools([...active, readToolName]);
	}
}

/**
 * The conversation is the record, so the right to read follows it through --continue, a fork and a
 * compaction. Only tools write details: an id in a prompt or in a server's text gives no right.
 */
function givenIds(ctx: ExtensionContext): string[] {
	return ctx.sessionManager.getEntries().flatMap((entry) => {
		if (entry.type !== "message" || entry.message.role !== "toolResult") return [];
		const ids = (entry.message.details as { keptResults?: unknown } | undefined)?.keptResults;
		return Array.isArray(ids) ? ids.filter((id) => typeof id === "string") : [];
	});
}
