// Keeps a child's calls in its worktree, and under the path rules of the user's checkout.
//
// It is the child's last extension. So it sees a call as the other extensions have left
// it, and their guards never see the folder that it adds to a command.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { serviceOf } from "../consent.ts";
import { extensionFlags } from "../pi-internals.ts";
import { describe, type Peer } from "../rpc.ts";
import type { Spec } from "./child.ts";
import { checkOriginals, fileTools, guardCopies, type PathRules, pathsOf } from "./originals.ts";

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

/** Returns the extensions that a run needs for its own worktree, or for those of other runs. */
export function worktreeExtensions(host: Peer, spec: Spec, parent: ExtensionContext) {
	if (!spec.inWorktree && !serviceOf(parent)) return [];
	if (spec.inWorktree && extensionFlags().has("ssh")) {
		throw new Error("a worktree is on this machine, and --ssh runs tools on another: set isolation to lock");
	}
	const rules: PathRules = {
		parent,
		agent: spec.policyName,
		findOriginals: (paths) => host.request("originals", paths),
	};
	const factory = (pi: ExtensionAPI) => (spec.inWorktree ? guardCalls(pi, host, spec, rules) : guardCopies(pi, rules));
	return [{ name: "extension-settings-worktree", factory }];
}

function guardCalls(pi: ExtensionAPI, host: Peer, spec: Spec, rules: PathRules): void {
	pi.on("tool_call", async (event, ctx) => {
		try {
			const { toolName } = event;
			const input = event.input as { path?: unknown; command?: unknown };
			const { places, command, named, targets } = await pathsOf(event, spec.folder);
			if (exposesDrafts(command)) throw new Error(draftsAdvice);
			const written = toolName === "edit" || toolName === "write" ? places : targets;
			for (const place of written) await host.request("checkWrite", place);
			await checkOriginals(rules, event, [...places, ...named], ctx);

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
}
