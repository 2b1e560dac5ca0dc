// The subagents part. It attaches when the session starts, because two tools of
// one name make Pi exit only while it loads, and "subagent" is a common name.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";
import type { Needs } from "./subagents-describe.ts";

export interface SubagentsPlan {
	isChild: boolean;
}

export function attachSubagents(pi: ExtensionAPI, host: Host, plan: SubagentsPlan): void {
	host.on("subagents/describe", async (needs: Needs) => {
		const { describeParent } = await import("./subagents-describe.ts");
		return host.context && describeParent(pi, host.context, needs);
	});
	const unsubscribe = pi.on("session_start", async (_event, ctx) => {
		unsubscribe();
		if (plan.isChild) await (await import("./subagents-child.ts")).attachChild(pi, host, ctx);
		else (await import("./subagents-parent.ts")).attachParent(pi, host, ctx);
	});
}
