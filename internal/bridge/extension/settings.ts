// The settings part: load-time registration, and the menu.

import { spawn } from "node:child_process";
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";
import { describe } from "./rpc.ts";

type Scope = "global" | "project";

export function attachSettings(pi: ExtensionAPI, host: Host): void {
	// Extensions register while Pi loads, when nothing may be started yet.
	const waiting: unknown[] = [];
	let registered: Promise<unknown> = Promise.resolve();
	const register = () => {
		if (!host.context || waiting.length === 0) return;
		const sent = host.request("settings/register", waiting.splice(0));
		registered = sent.catch((error) => host.tell(`Settings were not registered: ${describe(error)}`, "warning"));
	};
	pi.events.on("pi-extension-settings:register", (payload) => {
		waiting.push(payload);
		register();
	});
	pi.on("session_start", register);
	// A run in print mode can be over before the host has even started.
	host.beforeStop(() => registered);

	const command = (scope: Scope) => async (_args: string, ctx: ExtensionContext) => {
		await registered;
		try {
			if (ctx.mode === "tui") await openMenu(host.binary, scope, ctx);
			else host.tell(await host.request<string>("settings/list", { scope }));
		} catch (error) {
			host.tell(describe(error), "error");
		}
	};
	pi.registerCommand("extension-settings", {
		description: "Edit the settings of your extensions",
		handler: command("global"),
	});
	pi.registerCommand("extension-settings-local", {
		description: "Edit this project's settings of your extensions",
		handler: command("project"),
	});
}

/** Hands the terminal to the binary's menu, and takes it back. */
async function openMenu(binary: string, scope: Scope, ctx: ExtensionContext): Promise<void> {
	const args = ["menu", "--agent-dir", getAgentDir(), "-C", ctx.cwd, ...(scope === "project" ? ["--project"] : [])];
	const failure = await ctx.ui.custom<string>((tui, _theme, _keys, done) => {
		// Until the menu has the terminal, Ctrl+C there would end Pi.
		const ignore = () => {};
		process.on("SIGINT", ignore);
		tui.stop();
		const menu = spawn(binary, args, { stdio: ["inherit", "inherit", "pipe"] });
		let errorText = "";
		menu.stderr.on("data", (chunk: Buffer) => {
			errorText += chunk.toString();
		});
		menu.on("error", (error) => {
			errorText += `The menu cannot start: ${error.message}`;
		});
		menu.on("close", () => {
			process.off("SIGINT", ignore);
			tui.start();
			tui.requestRender(true);
			done(errorText.trim());
		});
		return { render: () => [], invalidate: () => {} };
	});
	if (failure) throw new Error(failure);
}
