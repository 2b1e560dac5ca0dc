// The plan, in which the binary says which parts are on and what each needs to start.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { GatewayPlan } from "./gateway/gateway.ts";
import type { Host } from "./host.ts";
import type { PermissionsPlan } from "./permissions.ts";
import type { SettingsPlan } from "./settings.ts";

export interface Parts {
	settings?: SettingsPlan;
	permissions?: PermissionsPlan;
	gateway?: GatewayPlan;
	subagents?: object;
}

export interface Plan {
	parts: Parts;
	/** Shown at this start. */
	notices?: string[];
	/** Shown at this start, and not again once the host knows that they were. */
	announcements?: string[];
	oldBridgeServes?: boolean;
}

/** Attaches the parts to a session. Subagents are handed this function, since their sessions have parts too. */
export type AttachParts = (pi: ExtensionAPI, host: Host, parts: Parts) => void;
