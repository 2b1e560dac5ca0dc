// Pi's entry into extension-settings.
//
// Asking the binary for its plan also brings the other files here up to date
// with it. So this file, which may be of an older release, never looks into
// that plan, and waits for one before it imports what another binary wrote.

import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { type ExtensionAPI, getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";

const installed = { binary: "{{binary}}", stamp: "{{stamp}}" };
const oldestPi = "{{oldestPi}}";

export default async function (pi: ExtensionAPI): Promise<void> {
	const stamp = stampOf(installed.binary);
	const binary = stamp ? installed.binary : "extension-settings";
	const plan = askForPlan(binary);
	if (stamp !== installed.stamp) await plan;
	const { attach } = await import("./parts.ts");
	const isTooOld = VERSION.localeCompare(oldestPi, "en", { numeric: true }) < 0;
	attach(pi, binary, isTooOld ? planForOldPi() : await plan);
}

/** The gate stays, so that going back to an older Pi lifts no restriction. */
function planForOldPi(): string {
	const notice = `extension-settings needs Pi ${oldestPi} or newer, and this is ${VERSION}. Only its MCP permissions are on. Run pi update.`;
	return JSON.stringify({ parts: { permissions: {} }, notices: [notice] });
}

function stampOf(path: string): string | undefined {
	try {
		const { size, mtimeMs } = statSync(path);
		return `${size} ${Math.floor(mtimeMs / 1000)}`;
	} catch {
		return undefined;
	}
}

/** Resolves to the plan as JSON, or to why there is none. */
function askForPlan(binary: string): Promise<string | Error> {
	return new Promise((resolve) => {
		const options = { maxBuffer: Number.POSITIVE_INFINITY, timeout: 10_000, windowsHide: true };
		const child = execFile(binary, ["host", "--plan", "--agent-dir", getAgentDir()], options, (error, stdout, stderr) =>
			resolve(error ? new Error(stderr.trim() || error.message) : stdout),
		);
		// Pi's arguments can hold a key, which other users could read on a command line.
		child.stdin?.on("error", () => {}).end(JSON.stringify(process.argv.slice(2)));
	});
}
