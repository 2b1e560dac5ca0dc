import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";

export type SubagentsPlan = object;

export function attachSubagents(_pi: ExtensionAPI, _host: Host, _plan: SubagentsPlan): void {}
