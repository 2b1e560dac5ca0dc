// The subagents part. It attaches when the session starts, because two tools of
// one name make Pi exit only while it loads, and "subagent" is a common name.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type Connect, Host } from "../host.ts";
import type { AttachParts } from "../plan.ts";
import { type Message, Peer } from "../rpc.ts";
import type { Needs } from "./describe.ts";
import type { Sessions } from "./session.ts";

export function attachSubagents(pi: ExtensionAPI, host: Host, attachParts: AttachParts): void {
	serveSessions(pi, host, attachParts);
	const unsubscribe = pi.on("session_start", async (_event, ctx) => {
		unsubscribe();
		(await import("./parent.ts")).attachParent(pi, host, ctx);
	});
}

/** Lets the host create subagents' sessions in this Pi. Their code loads at the first launch. */
function serveSessions(pi: ExtensionAPI, host: Host, attachParts: AttachParts): void {
	let loading: Promise<Sessions> | undefined;
	const sessions = () => {
		loading ??= import("./session.ts").then(({ Sessions }) => new Sessions(pi, host, attachParts));
		return loading;
	};
	host.on("subagents/describe", async (needs: Needs) => {
		const { describeParent } = await import("./describe.ts");
		await sessions(); // If it cannot load, the launch fails.
		return host.context && describeParent(pi, host.context, needs);
	});
	host.on("subagents/message", async ({ session, message }: { session: string; message: Message }) =>
		(await sessions()).receive(session, message),
	);
	host.on("subagents/dispose", async (session: string) => (await sessions()).dispose(session));
}

/** Names the flag, the slash command and the status of package headless. */
export const headlessChannel = "extension-settings-host";

/** Attaches to a Pi that a shell command has started in RPC mode. That command is the host. */
export function attachHeadless(pi: ExtensionAPI, binary: string, attachParts: AttachParts): void {
	let peer: Peer | undefined;
	const connect: Connect = (handlers, { ui }) => {
		peer = new Peer((message) => ui.setStatus(headlessChannel, JSON.stringify(message)), handlers);
		return { peer, ended: new Promise(() => {}), close: async () => {} };
	};
	const host = new Host(pi, binary, connect);
	pi.registerFlag(headlessChannel, { type: "boolean", description: "For extension-settings' own use" });
	pi.registerCommand(headlessChannel, { handler: async (text) => peer?.receive(JSON.parse(text)) });
	serveSessions(pi, host, attachParts);
	pi.on("session_start", () => host.notify("ready"));
}
