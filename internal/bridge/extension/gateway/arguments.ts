// Models like to send an array or an object as a string of JSON. Pi checks arguments
// before the host sees them: it would reject such a string, or make it an array's one item.

/** For each argument that takes no string, the characters with which its JSON may start. The host works this out. */
export type JSONArguments = Record<string, string>;

/** Returns args with each string of JSON parsed, where the tool wants what it holds. */
export function parseQuotedJSON(wanted: JSONArguments | undefined, args: unknown): unknown {
	if (!wanted || typeof args !== "object" || args === null || Array.isArray(args)) return args;
	const entries = Object.entries(args).map(([name, value]) => {
		const starts = Object.hasOwn(wanted, name) ? wanted[name] : "";
		if (typeof value !== "string" || !starts?.includes(value.trimStart()[0] ?? " ")) return [name, value];
		try {
			return [name, JSON.parse(value)];
		} catch {
			return [name, value];
		}
	});
	return Object.fromEntries(entries);
}
