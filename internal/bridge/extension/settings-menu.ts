// /extension-settings: the binary's menu on Pi's terminal.

import { spawn } from "node:child_process";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

let lastMenu: Promise<unknown> = Promise.resolve();

/** Settles once no menu has the terminal. A dialog that opened sooner would never get the keyboard. */
export function menuClosed(): Promise<unknown> {
	return lastMenu;
}

/** Hands the terminal to the binary's menu, and takes it back. */
export async function openMenu(binary: string, flags: string[], ctx: ExtensionContext): Promise<void> {
	const closed = ctx.ui.custom<string>((tui, _theme, _keys, done) => {
		// Until the menu has the terminal, Ctrl+C there would end Pi.
		const ignore = () => {};
		process.on("SIGINT", ignore);
		tui.stop();
		const menu = spawn(binary, ["menu", ...flags], { stdio: ["inherit", "inherit", "pipe"] });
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
	lastMenu = closed.catch(() => {});
	const failure = await closed;
	if (failure) throw new Error(failure);
}
