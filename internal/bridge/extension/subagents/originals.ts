// Holds a worktree's copy of a file to pi-permission-system's rules for the original, whoever names the copy.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent";
import { serviceOf } from "../consent.ts";
import { placesOf } from "../pi-internals.ts";
import { describe } from "../rpc.ts";

export const fileTools = ["read", "write", "edit", "grep", "find", "ls"];

/** Whose rules count, and how to find the originals. */
export interface PathRules {
	/** The user's session, in whose folder relative rules start. */
	parent: ExtensionContext;
	agent?: string;
	/** Resolves to the original of each path, or to "" for a path that is no copy. */
	findOriginals(paths: string[]): Promise<unknown>;
}

/** Guards a session that has no worktree of its own, but can name the files in any. */
export function guardCopies(pi: ExtensionAPI, rules: PathRules): void {
	pi.on("tool_call", async (event, ctx) => {
		try {
			if (!serviceOf(rules.parent)) return undefined;
			const { places, named } = await pathsOf(event, ctx.cwd);
			// Most calls name no worktree, and need not wait for the host.
			const copies = [...places, ...named].filter((path) => /worktrees/i.test(path));
			await checkOriginals(rules, event, copies, ctx);
			return undefined;
		} catch (error) {
			return { block: true, reason: describe(error) };
		}
	});
}

/** Throws unless the call may use the originals of the paths. */
export async function checkOriginals(
	{ parent, agent, findOriginals }: PathRules,
	{ toolName }: ToolCallEvent,
	paths: string[],
	ctx: ExtensionContext,
): Promise<void> {
	const service = serviceOf(parent);
	if (!service?.checkPermission || paths.length === 0) return;
	const surfaces = fileTools.includes(toolName) ? ["path", toolName] : ["path"];
	const hasState = (path: string, state: string) =>
		surfaces.some((surface) => service.checkPermission?.(surface, path, agent).state === state);
	const originals = (await findOriginals(paths)) as string[];
	const toConfirm = new Set<string>();
	for (const [i, original] of originals.entries()) {
		if (!original) continue;
		const isCopy = original !== paths[i];
		if (hasState(original, "deny")) {
			throw new Error(`pi-permission-system denies ${original}${isCopy ? ", and so its copy too" : ""}`);
		}
		// Where the copy is asked about too, pi-permission-system has put the question itself.
		const wasAsked = isCopy && hasState(paths[i] ?? "", "ask");
		if (hasState(original, "ask") && !wasAsked) toConfirm.add(original);
	}
	if (toConfirm.size === 0) return;
	const question = `Allow ${toolName} on these paths, or on their copies in a worktree?`;
	const allowed = await ctx.ui.confirm(question, [...toConfirm].join("\n"));
	if (!allowed) throw new Error("the user did not allow this path");
}

/** Returns the `places` to which a call's path may lead, and the paths in its command. */
export async function pathsOf({ toolName, input }: ToolCallEvent, folder: string) {
	const given = input as { path?: unknown; command?: unknown };
	const path = given.path || (fileTools.includes(toolName) ? "." : undefined);
	const places = typeof path === "string" ? await placesOf(path, folder) : [];
	const command = typeof given.command === "string" ? given.command : "";
	return { places, command, ...pathsIn(command, folder) };
}

/**
 * Guesses at a command's paths: `named` has each word that may be one, and `targets` the folders
 * that it enters and the files that it redirects to. It catches a model's slips, and is no sandbox.
 */
function pathsIn(command: string, folder: string): { named: string[]; targets: string[] } {
	// A word is `>`, or a run of quoted text, escapes and ordinary characters.
	const words = command.match(/>|(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|<>()=`])+/g) ?? [];
	const named = new Set<string>();
	const targets: string[] = [];
	let current = folder;
	for (const [i, word] of words.entries()) {
		const unquoted = word.replace(/\\(.)|["']/g, "$1");
		const name = unquoted.replace(/^(~|\$HOME)(?=\/)/, homedir);
		const path = resolve(current, name);
		const program = words.slice(Math.max(i - 3, 0), i).findLast((earlier) => !earlier.startsWith("-"));
		const enters = (program === "cd" || program === "pushd") && !word.startsWith("-");
		if (enters || words[i - 1] === ">") targets.push(path);
		if (enters) current = path;
		// A `cd` may have failed, or have been in a subshell.
		for (const candidate of [path, resolve(folder, name)]) {
			// Under a rule such as "*": "deny", a word like "echo" must not count as a file.
			if (/[./]/.test(name) || existsSync(candidate)) named.add(candidate);
		}
	}
	return { named: [...named], targets };
}
