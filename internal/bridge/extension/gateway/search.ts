// ToolSearch and CallTool. A model finds tools with one and calls them through the
// other, so its own tools never change, and the provider's cache of the conversation holds.

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Request } from "../host.ts";
import { isValidationFailure } from "../pi-internals.ts";
import { renderCall, renderResult } from "./render.ts";
import { callToolName, readToolName } from "./results.ts";
import { type GatewayTools, parseQuotedJSON } from "./tools.ts";

export const searchToolName = "ToolSearch";

export interface Definitions {
	searchSchema: ToolDefinition["parameters"];
	callSchema: ToolDefinition["parameters"];
	callDescription: string;
}

/** What the two tools need of the gateway. */
export interface Link {
	tools: GatewayTools;
	request: Request;
	/** Brings Pi's tools up to date. */
	refresh(): Promise<void>;
}

/** With no description, the tool is withdrawn. */
export function searchTool(
	pi: ExtensionAPI,
	link: Link,
	definitions: Definitions,
	description: string,
): ToolDefinition {
	const { tools } = link;
	return {
		name: searchToolName,
		label: searchToolName,
		description,
		parameters: definitions.searchSchema,
		exposure: description ? "model-only" : "hidden",
		annotations: { readOnlyHint: true },
		renderResult,
		directCallError: (name, { declared }) => {
			const isDeclared = (wanted: string) => declared.some((tool) => tool.name === wanted);
			const isOurs = tools.has(name) || (name === readToolName && isDeclared(callToolName));
			if (!isOurs || isDeclared(name)) return undefined;
			return isDeclared(callToolName)
				? `${name} is called through ${callToolName}: {"name": "${name}", "arguments": {…}}`
				: `${name} is not loaded. Call ${searchToolName} with the query "select:${name}" first.`;
		},
		execute: async (_id, params, signal, _onUpdate, ctx) => {
			// Without CallTool, as under --tools ToolSearch, a tool must be declared to be called.
			const activates = !pi.getActiveTools().includes(callToolName);
			const query = { ...(params as object), activates, instructed: tools.instructedServers(ctx) };
			type Found = { content: { type: "text"; text: string }[]; names: string[]; instructed: string[] };
			const { content, names, instructed } = await link.request<Found>("gateway/search", query, signal);
			for (const server of instructed) tools.instructed.add(server);
			if (!names.every((name) => tools.has(name))) await link.refresh();
			if (activates) {
				tools.activate(names.filter((name) => tools.has(name)));
				const active = pi.getActiveTools();
				const refused = names.filter((name) => !active.includes(name));
				if (refused.length > 0) content.push({ type: "text", text: notEnabled(refused.join(", ")) });
			}
			return { content, details: { found: names, instructed } };
		},
	};
}

export function callTool(link: Link, definitions: Definitions, offered: boolean): ToolDefinition {
	const { tools } = link;
	return {
		name: callToolName,
		label: callToolName,
		description: definitions.callDescription,
		parameters: definitions.callSchema,
		prepareArguments: (input) => parseQuotedJSON({ arguments: "{" }, input),
		exposure: offered ? "model-only" : "hidden",
		// A guard that goes by hints gets those of the real tool next, and should not ask twice.
		annotations: { destructiveHint: false, openWorldHint: false },
		renderCall,
		renderResult,
		execute: async (id, input, signal, onUpdate, ctx) => {
			type Call = { name: string; server: string; tool: string; arguments: object; jq: string };
			const call = await link.request<Call>("gateway/resolve", { input, offered: true }, signal);
			if (call.name === readToolName) return tools.results.read(call.arguments, ctx, signal);
			let isProvided = tools.provide(call.name, call.server, call.tool);
			if (!isProvided) {
				// Pi does not hold a tool that is denied, and the host then says why.
				await link.request("gateway/resolve", { input, offered: false }, signal);
				await link.refresh();
				isProvided = tools.provide(call.name, call.server, call.tool);
			}
			const isCallable = isProvided && ctx.tools.some(({ name }) => name === call.name);
			if (!isCallable) throw new Error(notEnabled(call.name));

			tools.proxyCalls.set(id, call.jq);
			const { result, isError } = await ctx
				.executeTool(call.name, call.arguments, onUpdate ? { onUpdate } : {})
				.finally(() => tools.proxyCalls.delete(id));
			if (!isError || signal?.aborted) return { ...result, isError };

			const [first] = result.content;
			const invalid = first?.type === "text" && isValidationFailure(first.text);
			const failure = { ...call, invalid };
			// The call's own failure matters more than one in explaining it.
			const text = await link.request<string>("gateway/explain", failure, signal).catch(() => "");
			return { ...result, isError, content: text ? [...result.content, { type: "text", text }] : result.content };
		},
	};
}

function notEnabled(names: string): string {
	return `Not enabled in this Pi session, so not callable: ${names}`;
}
