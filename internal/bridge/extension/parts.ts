// Attaches the parts that the binary's plan names.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { keepOuterSession, watchChanges } from "./changes.ts";
import { oldBridge, serve, standBy } from "./copies.ts";
import { attachGateway } from "./gateway/gateway.ts";
import { Host, toProcess } from "./host.ts";
import { attachPermissions } from "./permissions.ts";
import type { Parts, Plan } from "./plan.ts";
import { attachSettings } from "./settings.ts";
import { attachHeadless, attachSubagents, headlessChannel } from "./subagents/subagents.ts";

export function attach(pi: ExtensionAPI, binary: string, answer: string | Error): void {
	keepOuterSession();
	const plan: Plan = typeof answer === "string" ? JSON.parse(answer) : planWithoutBinary(answer);
	if (process.argv.includes(`--${headlessChannel}`)) {
		serve(pi, binary);
		// The shell command is the host of the subagent alone. This Pi's own extensions need their settings too.
		const { settings } = plan.parts;
		if (settings) attachSettings(pi, new Host(pi, binary, toProcess(binary, ["settings"])), settings);
		attachHeadless(pi, binary, attachParts);
		return;
	}
	if (plan.oldBridgeServes) {
		standBy(pi, oldBridge(pi), answer);
		return;
	}
	serve(pi, binary);
	const { parts, notices = [], announcements = [] } = plan;
	const host = new Host(pi, binary, toProcess(binary, Object.keys(parts)));
	attachParts(pi, host, parts);

	pi.on("session_start", () => {
		for (const notice of [...notices, ...announcements]) host.tell(notice, "warning");
		if (announcements.length > 0) host.notify("announced", announcements);
	});
}

/** It serves the user's session, and each subagent's. */
function attachParts(pi: ExtensionAPI, host: Host, parts: Parts): void {
	if (parts.settings) attachSettings(pi, host, parts.settings);
	if (parts.permissions || parts.gateway || parts.subagents) watchChanges(pi, host);
	if (parts.permissions) attachPermissions(pi, host, parts.permissions);
	if (parts.gateway) attachGateway(pi, host, parts.gateway);
	if (parts.subagents) attachSubagents(pi, host, attachParts);
}

/** Nobody can say which parts are on, so the gate is, and it refuses until the binary is back. */
function planWithoutBinary(cause: Error): Plan {
	const next = "MCP calls are refused. Put the binary on your PATH, or install it again, and then /reload";
	return { parts: { permissions: {} }, notices: [`extension-settings cannot run: ${cause.message}. ${next}.`] };
}
