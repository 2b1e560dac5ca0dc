// Models like to send an array or an object as a string of JSON. Pi checks arguments
// before the host sees them: it would reject such a string, or make it an array's one item.

type Schema = Record<string, unknown>;

/** Returns args with each string of JSON parsed, where the schema wants what it holds and takes no string. */
export function parseQuotedJSON(schema: object, args: unknown): unknown {
	if (!isObject(args) || !isObject(schema) || !Object.values(args).some(mayBeJSON)) return args;
	const properties = isObject(schema.properties) ? schema.properties : {};
	const entries = Object.entries(args).map(([name, value]) => {
		if (!mayBeJSON(value)) return [name, value];
		const types = typesOf(schema, properties[name], new Set());
		try {
			const parsed: unknown = types.includes("string") ? value : JSON.parse(value);
			return [name, types.includes(Array.isArray(parsed) ? "array" : "object") ? parsed : value];
		} catch {
			return [name, value];
		}
	});
	return Object.fromEntries(entries);
}

function mayBeJSON(value: unknown): value is string {
	return typeof value === "string" && /^\s*[[{]/.test(value);
}

function typesOf(root: Schema, schema: unknown, seen: Set<unknown>): unknown[] {
	if (!isObject(schema) || seen.has(schema)) return [];
	seen.add(schema);
	const steps = typeof schema.$ref === "string" ? schema.$ref.split("/").slice(1) : undefined;
	const target = steps?.reduce<unknown>((at, step) => (isObject(at) ? at[step] : undefined), root);
	const parts = [target, schema.anyOf, schema.oneOf, schema.allOf].flat();
	return [schema.type, ...parts.map((part) => typesOf(root, part, seen))].flat();
}

function isObject(value: unknown): value is Schema {
	return typeof value === "object" && value !== null && !Array.isArray(value);
}
