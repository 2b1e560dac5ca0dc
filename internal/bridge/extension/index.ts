// Pi's entry into extension-settings.
//
// Asking the binary for its plan also brings the other files here up to date
// with it. So this file, which may be of an older release, never looks into
// that plan, and waits for one before it imports what another binary wrote.

import { execFile } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join } from "node:path";
import { type ExtensionAPI, getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";
import type { Query } from "./copies.ts";

// The binary fills these in. The installed copy and the package get nothing that differs between machines.
const origin: string = "{{origin}}";
const shellBinary = "{{binary}}";
const revision = "{{revision}}";
const oldestPi = "{{oldestPi}}";
const packageName = "{{package}}";

const binaryName = process.platform === "win32" ? "extension-settings.exe" : "extension-settings";

export default async function (pi: ExtensionAPI): Promise<void> {
	const { binary, matchesFiles } = locate();
	const query: Query = { from: import.meta.url };
	pi.events.emit("extension-settings:who-serves", query);
	if (query.server) {
		if (origin !== "package") return;
		const { standBy } = await import("./copies.ts");
		const answer = query.server.binary === binary ? "{}" : await askForPlan(binary, "standby");
		standBy(pi, query.server, answer);
		return;
	}
	const plan = askForPlan(binary, origin);
	if (!matchesFiles) await plan;
	const { attach } = await import("./parts.ts");
	const isTooOld = VERSION.localeCompare(oldestPi, "en", { numeric: true }) < 0;
	attach(pi, binary, isTooOld ? planForOldPi() : await plan);
}

/** The gate stays, so that going back to an older Pi lifts no restriction. */
function planForOldPi(): string {
	const notice = `extension-settings needs Pi ${oldestPi} or newer, and this is ${VERSION}. Only its MCP permissions are on. Run pi update.`;
	return JSON.stringify({ parts: { permissions: {} }, notices: [notice] });
}

interface Location {
	/** It is never a bare name, which Windows would look for in the project first. */
	binary: string;
	/** The files beside this one are known to be the binary's own. */
	matchesFiles: boolean;
}

function locate(): Location {
	if (origin === "shell") return { binary: shellBinary, matchesFiles: true };
	if (origin === "package") return { binary: packagedBinary(), matchesFiles: true };

	const { packages = [], paths = [], stamps = [] } = readBinaryList();
	const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, binaryName));
	for (const binary of [...packages, ...paths, ...onPath]) {
		const stamp = stampOf(binary);
		if (stamp) return { binary, matchesFiles: stamps.includes(stamp) };
	}
	return { binary: paths[0] ?? join(getAgentDir(), "bin", binaryName), matchesFiles: false };
}

function packagedBinary(): string {
	const file = `${packageName}-${process.platform}-${process.arch}/${binaryName}`;
	try {
		return createRequire(import.meta.url).resolve(file);
	} catch {
		// npm left the optional dependency out. The failure to run this path names it.
		return join(getAgentDir(), "npm", "node_modules", file);
	}
}

/** See binaryList in binary.go. A list that cannot be read counts as empty. */
function readBinaryList(): Record<string, string[] | undefined> {
	try {
		const saved = JSON.parse(readFileSync(join(getAgentDir(), "extension-settings", "binaries.json"), "utf8"));
		return Object.fromEntries(Object.entries<string[]>(saved).filter(([, list]) => Array.isArray(list)));
	} catch {
		return {};
	}
}

function stampOf(path: string): string | undefined {
	try {
		const file = isAbsolute(path) ? statSync(path) : undefined;
		return file?.isFile() ? `${path} ${file.size} ${Math.floor(file.mtimeMs / 1000)} ${revision}` : undefined;
	} catch {
		return undefined;
	}
}

/** Resolves to the plan as JSON, or to why there is none. */
function askForPlan(binary: string, asker: string): Promise<string | Error> {
	// The installed copy may run a binary of any release, and older ones have no --origin.
	const args = ["host", "--plan", "--agent-dir", getAgentDir(), ...(asker === "install" ? [] : ["--origin", asker])];
	return new Promise<string>((resolve, reject) => {
		const options = { maxBuffer: Number.POSITIVE_INFINITY, timeout: 10_000, windowsHide: true };
		const child = execFile(binary, args, options, (error, stdout, stderr) =>
			error ? reject(new Error(stderr.trim() || error.message)) : resolve(stdout),
		);
		// Pi's arguments can hold a key, which other users could read on a command line.
		child.stdin?.on("error", () => {}).end(JSON.stringify(process.argv.slice(2)));
	}).catch((error: Error) => error); // execFile also throws, as for a binary of another system.
}
