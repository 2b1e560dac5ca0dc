// Tells the host while this session's tools run, so that it can hold back what they change in the rules.

import { delimiter } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { consentOf } from "./consent.ts";
import type { Host } from "./host.ts";

/** These change no file, so a session that only reads needs no host. */
const readingTools = new Set(["read", "grep", "find", "ls"]);

export function watchChanges(pi: ExtensionAPI, host: Host): void {
	const { gatedInHost } = consentOf(pi, host);
	const running = new Set<string>();
	let started: Promise<unknown> | undefined;
	// Without a host no MCP call is allowed, and Pi's other tools must still work.
	const report = (isRunning: boolean) => host.request("tools/running", isRunning).catch(() => {});

	// Pi waits for both handlers, so the host reads the files before the tool can write them.
	pi.on("tool_execution_start", async ({ toolCallId, toolName }) => {
		// The host itself sees the gateway's calls start and end.
		if (readingTools.has(toolName) || gatedInHost.has(toolName)) return;
		running.add(toolCallId);
		started ??= report(true);
		await started;
	});
	const end = async () => {
		running.clear();
		started = undefined;
		await report(false);
	};
	pi.on("tool_execution_end", async ({ toolCallId }) => {
		const wasRunning = running.delete(toolCallId);
		if (wasRunning && running.size === 0) await end();
	});
	// A run that fails in mid-call must not make the person's later edits look like a tool's.
	pi.on("agent_end", async () => {
		if (running.size > 0) await end();
	});
	host.onLoss(() => {
		started = undefined;
	});
}

/** Pi gives its shell this session's file in place of that of a subagent which started this Pi. */
export function keepOuterSession(): void {
	const { PI_SESSION_FILE: session, EXTENSION_SETTINGS_OUTER_SESSIONS: listed } = process.env;
	const sessions = listed ? listed.split(delimiter) : [];
	if (!session || sessions.includes(session)) return;
	process.env.EXTENSION_SETTINGS_OUTER_SESSIONS = [...sessions, session].join(delimiter);
}
