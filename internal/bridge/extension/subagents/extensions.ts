// Fits the extensions that a child has loaded to its run: their flags, and which of them stay.

import type { ExtensionContext, LoadExtensionsResult } from "@earendil-works/pi-coding-agent";
import { extensionFlags, extensionsOf, isUsersExtension, piLacks, registrationsOf, setFlag } from "../pi-internals.ts";
import type { Peer } from "../rpc.ts";

/** Takes out the extensions that do nothing for the run, before any of them has had an event. */
export async function dropUnused(loaded: LoadExtensionsResult, parent: ExtensionContext, host: Peer): Promise<void> {
	const usersOwn = loaded.extensions.filter(isUsersExtension);
	if (usersOwn.length === 0) return;
	const inParent = extensionsOf(parent);
	if (!inParent) {
		host.send({ method: "note", params: `unused extensions may run, as ${piLacks("the parent's extensions")}` });
	}
	const candidates = usersOwn.flatMap((extension) => {
		const { handlers, tools } = registrationsOf(extension);
		// An extension may register a guard only once its session starts. The parent's copy has
		// started, and so shows all the events. With no such copy to look at, the extension stays.
		const started = inParent?.find(({ resolvedPath }) => resolvedPath === extension.resolvedPath);
		if (!started && handlers.has("session_start")) return [];
		const eventsInParent = started ? registrationsOf(started).handlers.keys() : [];
		return [{ path: extension.path, tools: [...tools.keys()], events: [...handlers.keys(), ...eventsInParent] }];
	});
	const unused = (await host.request("unusedExtensions", candidates)) as string[];
	loaded.extensions = loaded.extensions.filter(({ path }) => !unused.includes(path));
	// What follows an answer is for the person's own conversation. Pi's plan mode would offer to execute a child's plan.
	for (const extension of usersOwn) registrationsOf(extension).handlers.delete("agent_end");
}

/** Gives the extensions the flags of the parent's command line, as Pi does for its own session. */
export function passFlags({ extensions, runtime }: LoadExtensionsResult, parent: ExtensionContext): void {
	const given = extensionFlags();
	const declared = extensions.flatMap((extension) => [...registrationsOf(extension).flags.values()]);
	for (const { name, type } of declared) {
		const value = given.get(name);
		if (type === "boolean") {
			const isOn = savedMode(parent, name) ?? (value === undefined ? undefined : true);
			if (isOn !== undefined) setFlag(runtime, name, isOn);
		} else if (typeof value === "string") {
			setFlag(runtime, name, value);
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
