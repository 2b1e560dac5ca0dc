// Fits the extensions that a child has loaded to its run: their flags, and which of them stay.

import {
	type Extension,
	type ExtensionContext,
	ExtensionRunner,
	type LoadExtensionsResult,
	parseArgs,
} from "@earendil-works/pi-coding-agent";
import type { Peer } from "../rpc.ts";

/** Takes out the extensions that do nothing for the run, before any of them has had an event. */
export async function dropUnused(loaded: LoadExtensionsResult, parent: ExtensionContext, host: Peer): Promise<void> {
	const inParent = extensionsOf(parent);
	const usersOwn = loaded.extensions.filter(({ path }) => !path.startsWith("builtin:") && !path.startsWith("<inline:"));
	if (usersOwn.length === 0) return;
	const instances = usersOwn.flatMap((extension) => {
		// A guard may be registered only once a session starts, which the parent's instance shows.
		const started = inParent?.find(({ resolvedPath }) => resolvedPath === extension.resolvedPath);
		if (!started && extension.handlers.has("session_start")) return [];
		const events = [...extension.handlers.keys(), ...(started?.handlers.keys() ?? [])];
		return [{ path: extension.path, tools: [...extension.tools.keys()], events }];
	});
	const unused = (await host.request("unusedExtensions", instances)) as string[];
	loaded.extensions = loaded.extensions.filter(({ path }) => !unused.includes(path));
	// What follows an answer is for the person's own conversation. Pi's plan mode would offer to execute a child's plan.
	for (const { handlers } of usersOwn) handlers.delete("agent_end");
}

/** Pi has no public way to a session's extensions. Each getter of a context calls this method of its runner. */
function extensionsOf(ctx: ExtensionContext): Extension[] | undefined {
	const prototype = ExtensionRunner.prototype as unknown as { assertActive: (() => void) | undefined };
	const { assertActive } = prototype;
	let extensions: Extension[] | undefined;
	prototype.assertActive = function (this: { extensions?: Extension[] }) {
		extensions = this.extensions;
	};
	try {
		void ctx.cwd;
	} finally {
		prototype.assertActive = assertActive;
	}
	return extensions;
}

/** Gives the extensions the flags of the parent's command line, as Pi does for its own session. */
export function passFlags({ extensions, runtime }: LoadExtensionsResult, parent: ExtensionContext): void {
	const given = parseArgs(process.argv.slice(2)).unknownFlags;
	for (const { name, type } of extensions.flatMap(({ flags }) => [...flags.values()])) {
		const value = given.get(name);
		if (type === "boolean") {
			const isOn = savedMode(parent, name) ?? (value === undefined ? undefined : true);
			if (isOn !== undefined) runtime.flagValues.set(name, isOn);
		} else if (typeof value === "string") {
			runtime.flagValues.set(name, value);
		}
	}
}

/**
 * Tells whether the mode that a flag starts is on now, if its extension has saved that as Pi's plan mode does.
 * The person may have switched the mode since the start, and a child must have it as it is.
 */
function savedMode(parent: ExtensionContext, flag: string): boolean | undefined {
	const saved = parent.sessionManager
		.getEntries()
		.findLast((entry) => entry.type === "custom" && [flag, `${flag}-mode`].includes(entry.customType));
	const enabled = saved?.type === "custom" ? (saved.data as { enabled?: unknown } | undefined)?.enabled : undefined;
	return typeof enabled === "boolean" ? enabled : undefined;
}
