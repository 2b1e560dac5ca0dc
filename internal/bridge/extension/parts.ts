// Attaches the parts that the binary's plan names.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { attachGateway, type GatewayPlan } from "./gateway.ts";
import { Host } from "./host.ts";
import { attachPermissions, type PermissionsPlan } from "./permissions.ts";
import { attachSettings } from "./settings.ts";
import { attachSubagents, type SubagentsPlan } from "./subagents.ts";

interface Plan {
	parts: {
		settings?: object;
		permissions?: PermissionsPlan;
		gateway?: GatewayPlan;
		subagents?: SubagentsPlan;
	};
	/** Shown at this start. */
	notices?: string[];
	/** Shown at this start, and not again once the host knows that they were. */
	announcements?: string[];
}

export function attach(pi: ExtensionAPI, binary: string, answer: string | Error): void {
	const plan: Plan = typeof answer === "string" ? JSON.parse(answer) : planWithoutBinary(answer);
	const { parts, notices = [], announcements = [] } = plan;
	const host = new Host(pi, binary, Object.keys(parts));

	if (parts.settings) attachSettings(pi, host);
	if (parts.permissions) attachPermissions(pi, host, parts.permissions);
	if (parts.gateway) attachGateway(pi, host, parts.gateway);
	if (parts.subagents) attachSubagents(pi, host, parts.subagents);

	pi.on("session_start", () => {
		for (const notice of [...notices, ...announcements]) host.tell(notice, "warning");
		if (announcements.length > 0) host.notify("announced", announcements);
	});
}

/** Nobody can say which parts are on, so the gate is, and it refuses until the binary is back. */
function planWithoutBinary(cause: Error): Plan {
	const next = "MCP calls are refused. Put the binary back, or run its install command again, and then /reload";
	return { parts: { permissions: {} }, notices: [`extension-settings cannot run: ${cause.message}. ${next}.`] };
}
