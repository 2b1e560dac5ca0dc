// Keeps a child's calls in its worktree, and under the path rules of the user's checkout.
//
// It is the child's last extension. So it sees a call as the other extensions have left
// it, and their guards never see the folder that it adds to a command.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent";
import { serviceOf } from "../consent.ts";
import { extensionFlags, placesOf } from "../pi-internals.ts";
import { describe, type Peer } from "../rpc.ts";
import type { Spec } from "./child.ts";

const fileTools = ["read", "write", "edit", "grep", "find", "ls"];

interface Shell {
	/** The line that enters a folder or else ends the command. */
	enter(folder: string): string;
	setVariable(name: string, value: string): string;
}

const quoteForBash = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const quoteForPowerShell = (text: string) => `'${text.replace(/['‘’‚‛]/g, "$&$&")}'`;

/** By the name of the tool. */
const shells = new Map<string, Shell>([
	[
		"bash",
		{
			enter: (folder) => `cd ${quoteForBash(folder)} || exit`,
			setVariable: (name, value) => `export ${name}=${quoteForBash(value)}`,
		},
	],
	[
		"powershell",
		{
			enter: (folder) => `Set-Location -LiteralPath ${quoteForPowerShell(folder)} -ErrorAction Stop`,
			setVariable: (name, value) => `$env:${name} = ${quoteForPowerShell(value)}`,
		},
	],
]);

/** Any `git stash` but list and show. The stash is shared with the user's checkout. */
const changesStash = /\bgit\s+stash(?!\s+(list|show)\b)(\s|[;&|]|$)/;
/** A `git reset` with no `--` before paths and no mode that spares the index. It shows git the user's hidden drafts. */
const resetsWholeIndex = /\bgit\s+reset(?![^;&|\n]*\s--(soft|hard|keep|merge)?(\s|$))(\s|[;&|]|$)/;

function exposesDrafts(command: string): boolean {
	return changesStash.test(command) || resetsWholeIndex.test(command);
}

const draftsAdvice =
	"git stash and a plain git reset would mix the user's drafts into your work: use a commit, git reset --soft or git restore --staged FILE";

/** Returns the extensions that a run needs for its worktree, if it has one. */
export function worktreeExtensions(host: Peer, spec: Spec, parent: ExtensionContext) {
	if (!spec.inWorktree) return [];
	if (extensionFlags().has("ssh")) {
		throw new Error("a worktree is on this machine, and --ssh runs tools on another: set isolation to lock");
	}
	const factory = (pi: ExtensionAPI) => guardCalls(pi, host, spec, parent);
	return [{ name: "extension-settings-worktree", factory }];
}

function guardCalls(pi: ExtensionAPI, host: Peer, spec: Spec, parent: ExtensionContext): void {
	pi.on("tool_call", async (event, ctx) => {
		try {
			const { toolName } = event;
			const input = event.input as { path?: unknown; command?: unknown };
			const path = input.path || (fileTools.includes(toolName) ? "." : undefined);
			const places = typeof path === "string" ? await placesOf(path, spec.folder) : [];
			const command = typeof input.command === "string" ? input.command : "";
			if (exposesDrafts(command)) throw new Error(draftsAdvice);
			const { named, targets } = pathsIn(command, spec.folder);
			const written = toolName === "edit" || toolName === "write" ? places : targets;
			for (const place of written) await host.request("checkWrite", place);
			await checkOriginals(event, [...places, ...named], ctx);

			// An extension's own version of a tool may work in process.cwd(), which is the user's checkout.
			const source = pi.getAllTools().find(({ name }) => name === toolName)?.sourceInfo.source;
			const isReplaced = source !== "builtin";
			if (isReplaced && fileTools.includes(toolName)) input.path = places[0];
			const shell = shells.get(toolName);
			if (!shell) return undefined;
			const variables = Object.entries(spec.shellEnv ?? {}).map(([name, value]) => shell.setVariable(name, value));
			if (spec.shellPath && toolName === "bash") variables.push(`PATH=${quoteForBash(spec.shellPath)}:$PATH`);
			input.command = [...(isReplaced ? [shell.enter(spec.folder)] : []), ...variables, command].join("\n");
			return undefined;
		} catch (error) {
			return { block: true, reason: describe(error) };
		}
	});

	/** A rule of pi-permission-system's that names the checkout by its full path does not match the copy. */
	async function checkOriginals({ toolName }: ToolCallEvent, copies: string[], ctx: ExtensionContext): Promise<void> {
		const service = serviceOf(parent);
		if (!service?.checkPermission || copies.length === 0) return;
		const surfaces = fileTools.includes(toolName) ? ["path", toolName] : ["path"];
		const hasState = (path: string, state: string) =>
			surfaces.some((surface) => service.checkPermission?.(surface, path, spec.policyName).state === state);
		const originals = (await host.request("originals", copies)) as string[];
		const toConfirm = new Set<string>();
		for (const [i, original] of originals.entries()) {
			if (!original) continue;
			if (hasState(original, "deny")) throw new Error(`pi-permission-system denies ${original}, and so its copy too`);
			// Where the copy is asked about too, pi-permission-system has put the question itself.
			const onlyOriginalAsks = hasState(original, "ask") && !hasState(copies[i] ?? "", "ask");
			if (onlyOriginalAsks) toConfirm.add(original);
		}
		if (toConfirm.size === 0) return;
		const question = `Allow ${toolName} on the worktree's copy?`;
		const allowed = await ctx.ui.confirm(question, [...toConfirm].join("\n"));
		if (!allowed) throw new Error("the user did not allow this path");
	}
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
