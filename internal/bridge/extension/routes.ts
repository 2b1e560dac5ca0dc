// Tells which of Pi's tools reach an MCP server. This is decided here and not in Go, so
// that other tools need no host, and MCP calls can be refused when the binary is missing.

import type { ToolCallEvent, ToolInfo } from "@earendil-works/pi-coding-agent";
import { checkMCPSource, isFromPiMCP, piServerOf } from "./pi-internals.ts";

/** How a tool reaches a server. The host knows what each route means. */
export interface Route {
	route: "piTool" | "piResource" | "adapter" | "proxy" | "name";
	server?: string | undefined;
	reported?: boolean;
	/** Absent if they are not known. */
	hints?: object;
	description?: string;
	schema?: object;
	/** The names of the arguments of each of the server's tools. */
	siblings?: Record<string, string[]>;
}

/** What the adapter emits just before it sends any call to a server. */
export interface ApprovalRequest {
	serverName: string;
	originalToolName: string;
	prefixedToolName: string;
	args: unknown;
	origin: string;
	signal?: AbortSignal;
	claim(handler: () => Promise<"allow_once" | "deny" | "abstain">): boolean;
}

const resourceTools = ["read_mcp_resource", "list_mcp_resources", "list_mcp_resource_templates"];

/** Whether a running tool call is the one that the adapter asks about. */
export function isCallOf({ toolName, input }: ToolCallEvent, request: ApprovalRequest): boolean {
	if (request.origin === "script" || request.origin === "iframe") return false;
	const { tool, server = request.serverName } = input as { tool?: unknown; server?: unknown };
	const proxied = /^mcp(__|$)/.test(toolName) && server === request.serverName;
	const named = tool === request.prefixedToolName || tool === request.originalToolName;
	return toolName === request.prefixedToolName || (proxied && named);
}

/**
 * Returns undefined for a tool that reaches no server, or that is gated further on.
 * It throws if this Pi no longer says which tools are its own MCP tools.
 */
export function routeOf(name: string, tools: ToolInfo[]): Route | undefined {
	const tool = tools.find((candidate) => candidate.name === name);
	if (tool && isFromPiMCP(tool)) return piRouteOf(tool, tools);
	const hasMCPName = /^mcp__.+__./.test(name);
	if (tool && (hasMCPName || resourceTools.includes(name))) checkMCPSource(tool);

	const proxy = tools.find((candidate) => candidate.name === "mcp" && hasParameter(candidate, "tool"));
	// The adapter reports every call since 2.33, the release that also brought "url".
	const reported = !proxy || hasParameter(proxy, "url");
	if (tool && tool === proxy) return { route: "proxy", reported };
	const source = tool?.sourceInfo.path ?? "";
	const isFromAdapter = source === proxy?.sourceInfo.path || source.includes("pi-mcp-adapter");
	if (isFromAdapter) return reported ? undefined : { route: "name" };
	return hasMCPName ? { route: "name" } : undefined;
}

function piRouteOf(tool: ToolInfo, tools: ToolInfo[]): Route {
	if (resourceTools.includes(tool.name)) return { route: "piResource" };
	const server = piServerOf(tool);
	const described = { hints: { ...tool.annotations }, description: tool.description, schema: tool.parameters };
	if (!server) return { route: "name", ...described };
	const siblings = tools.filter((other) => piServerOf(other) === server);
	const argumentNames = Object.fromEntries(siblings.map((other) => [other.name, parametersOf(other)]));
	return { route: "piTool", server, ...described, siblings: argumentNames };
}

function hasParameter(tool: ToolInfo, name: string): boolean {
	return parametersOf(tool).includes(name);
}

function parametersOf(tool: ToolInfo): string[] {
	return Object.keys((tool.parameters as { properties?: object } | undefined)?.properties ?? {});
}

/** The servers that Pi's own MCP has, or is about to, beside those in the files. */
export function serversOf(tools: ToolInfo[], registered: { name: string }[]): string[] {
	const connected = tools.flatMap((tool) => (isFromPiMCP(tool) && tool.namespace?.aliases) || []);
	return [...new Set([...connected, ...registered.map(({ name }) => name)])];
}

/** The adapter reports no hints, so they are known only for a direct tool that has them in Pi. */
export function adapterTool(request: ApprovalRequest, tools: () => ToolInfo[]): Pick<Route, "hints" | "description"> {
	const tool = request.origin === "direct" ? tools().find(({ name }) => name === request.prefixedToolName) : undefined;
	return tool?.annotations ? { hints: { ...tool.annotations }, description: tool.description } : {};
}
