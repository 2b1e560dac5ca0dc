import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";

export type PermissionsPlan = object;

export function attachPermissions(_pi: ExtensionAPI, _host: Host, _plan: PermissionsPlan): void {}
