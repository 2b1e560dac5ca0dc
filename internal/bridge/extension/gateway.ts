import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";

export type GatewayPlan = object;

export function attachGateway(_pi: ExtensionAPI, _host: Host, _plan: GatewayPlan): void {}
