// Pi can load several copies of the bridge, such as the installed one and the npm
// package. The first to load serves, and the others stand by. See also copies.go.

import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type ApprovalRequest, routeOf } from "./routes.ts";

/** The copy that serves. Copies of different releases exchange this, so it may only gain fields. */
export interface Server {
	binary?: string;
	/** Pi can drop an extension after loading it, once it has read a project's settings. */
	isInSession(): boolean;
}

/** What index.ts emits as it loads. The copy that serves fills in `server`. */
export interface Query {
	from: string;
	server?: Server;
}

/** Tells the copies that load later that this one serves. */
export function serve(pi: ExtensionAPI, binary: string): void {
	let started = false;
	const stopAnswering = pi.events.on("extension-settings:who-serves", (data) => {
		const query = data as Query;
		// A project's entry for an npm package replaces the user's, which Pi has loaded by then.
		const replacesThisCopy = [query.from, import.meta.url].every((url) => url.includes("/npm/node_modules/"));
		if (!replacesThisCopy) query.server = { binary, isInSession: () => started };
	});
	pi.on("session_start", () => {
		started = true;
	});
	pi.on("session_shutdown", stopAnswering);
}

/** A bridge from before version 0.3.0 answers no query, and is known only by its commands. */
export function oldBridge(pi: ExtensionAPI): Server {
	return { isInSession: () => pi.getCommands().some(({ sourceInfo }) => isOtherCopy(sourceInfo.path)) };
}

function isOtherCopy(path: string): boolean {
	return /[/\\]extensions[/\\]extension-settings[/\\]index\.ts$/.test(path);
}

/** Shows the notices in the binary's answer, and refuses MCP calls if the other copy turns out not to serve. */
export function standBy(pi: ExtensionAPI, server: Server, answer: string | Error): void {
	const { notices = [] }: { notices?: string[] } = typeof answer === "string" ? JSON.parse(answer) : {};
	pi.on("session_start", (_event, ctx) => {
		for (const notice of notices) {
			if (ctx.hasUI) ctx.ui.notify(notice, "warning");
			else console.error(notice);
		}
	});
	pi.on("tool_call", ({ toolName }) => {
		if (server.isInSession() || !routeOf(toolName, pi.getAllTools())) return undefined;
		return { block: true, reason: "The MCP call was refused because extension-settings is not ready. Run /reload." };
	});
	pi.events.on("pi-mcp-adapter:tool-approval-request", (data) => {
		if (!server.isInSession()) (data as ApprovalRequest).claim(async () => "deny");
	});
}

/** Whether an extension's file or folder is any copy of the bridge. */
export function isBridge(path: string): boolean {
	try {
		const entry = basename(path) === "index.ts" ? path : join(path, "index.ts");
		return readFileSync(entry, "utf8").startsWith("// Written by extension-settings,");
	} catch {
		return false;
	}
}
