// Typed settings for a Pi extension, kept by extension-settings. Copy this file
// next to your extension: there is no package to install.

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";

type Common = Pick<Definition, "label" | "description" | "globalOnly" | "hidden" | "reload">;

/** One setting. A duration is written as "90s" or "1h30m", and is read in milliseconds. */
export type Setting = Common &
	(
		| { type: "string"; default: string; secret?: boolean }
		| { type: "choice"; default: string; values: readonly string[] }
		| { type: "boolean"; default: boolean }
		| { type: "integer" | "number"; default: number; min?: number; max?: number }
		| { type: "duration"; default: string; min?: string; max?: string }
	);

export type ValueOf<S extends Setting> = S extends { values: readonly (infer Choice)[] }
	? Choice
	: S extends { type: "string" }
		? string
		: S extends { type: "boolean" }
			? boolean
			: number;

/** The typed form of a {@link Store}. */
export interface Settings<Table extends Record<string, Setting>> {
	get<ID extends keyof Table & string>(id: ID, options?: Options): ValueOf<Table[ID]>;
	set<ID extends keyof Table & string>(id: ID, value: ValueOf<Table[ID]>, options?: Options): Promise<void>;
	unset(id: keyof Table & string, options?: Options): Promise<void>;
	onChange(listener: (id: keyof Table & string) => void): () => void;
}

/**
 * Declares an extension's settings, and returns their store. Call it in your extension's factory.
 * Without extension-settings, `get` returns the defaults, and `set` and `unset` reject.
 */
export function defineSettings<const Table extends Record<string, Setting>>(
	pi: ExtensionAPI,
	name: string,
	table: Table,
): Settings<Table> {
	for (const [id, setting] of Object.entries(table)) check(`${name} ${id}`, setting);
	const settings = Object.entries(table).map(([id, { type, default: value, ...rest }]) => ({
		...rest,
		id,
		readAs: type === "choice" ? "string" : type, // As a "choice", an empty value would count as none.
		defaultValue: String(value),
	}));
	const store = connect(pi, name, settings);
	const declared = (id: string): Setting => {
		const setting = Object.hasOwn(table, id) ? table[id] : undefined;
		if (!setting) throw new TypeError(`${name} has no setting ${JSON.stringify(id)}`);
		return setting;
	};
	return {
		get(id, options) {
			const setting = declared(id);
			return parse(setting, store.get(id, options) ?? String(setting.default)) as ValueOf<Table[typeof id]>;
		},
		async set(id, value, options) {
			const { type } = declared(id);
			const expected = typeof parse(declared(id), "0");
			if (typeof value !== expected) throw new TypeError(`${name} ${id} takes a ${expected}, not ${typeof value}`);
			await store.set(id, type === "duration" ? `${value}ms` : String(value), options);
		},
		unset: (id, options) => store.unset(id, options),
		onChange: (listener) => store.onChange((id) => Object.hasOwn(table, id) && listener(id)),
	};
}

/** Reports whether this instance of your extension belongs to a subagent. */
export function inSubagent(pi: ExtensionAPI): boolean {
	const session = { isSubagent: false };
	pi.events.emit("extension-settings:session", session);
	return session.isSubagent;
}

const duration = /^[+-]?(0|((\d+\.?\d*|\.\d+)(h|m|s|ms|[uµμ]s|ns))+)$/;
const milliseconds: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, ns: 1e-6 };

/** Refuses what the compiler cannot, since extension-settings would leave the setting out and check no value. */
function check(name: string, setting: Setting): void {
	if (setting.type !== "duration" && setting.type !== "integer" && setting.type !== "number") return;
	const { type, default: value, min = value, max = value } = setting;
	for (const given of [value, min, max]) {
		if (type === "duration" && !duration.test(String(given))) {
			throw new TypeError(`${name}: ${given} is no duration; use h, m, s and ms, as in "1h30m"`);
		}
		if (type === "integer" && !Number.isSafeInteger(given)) throw new TypeError(`${name}: ${given} is no integer`);
		if (type === "number" && !Number.isFinite(given)) throw new TypeError(`${name}: ${given} is not finite`);
	}
	const hasBounds = setting.min !== undefined && setting.max !== undefined;
	if (hasBounds && parse(setting, String(min)) > parse(setting, String(max))) {
		throw new TypeError(`${name}: min is above max`);
	}
}

/** extension-settings has checked the text, so it only needs converting. */
function parse({ type }: Setting, text: string): string | number | boolean {
	if (type === "boolean") return text === "true";
	if (type === "integer" || type === "number") return Number(text);
	if (type !== "duration") return text;
	let total = 0;
	for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)([^\d.]+)/g)) {
		total += Number(amount) * (milliseconds[unit] ?? 0.001); // Microseconds have three spellings.
	}
	return text.startsWith("-") ? -total : total;
}

/** Returns a store that works whether Pi loads extension-settings before this extension, after it, or never. */
function connect(pi: ExtensionAPI, name: string, settings: Definition[]): Store {
	const listeners = new Set<{ listener: Parameters<Store["onChange"]>[0]; stop?: () => void }>();
	const registration = JSON.stringify({ name, settings });
	let store: Store | undefined;
	let isLoading = true;
	/** The values as they were read before extension-settings had loaded. */
	let early: Values | undefined;
	/** The ids for which `get` had to fall back to the default. extension-settings warns if that was wrong. */
	const guessed: string[] = [];

	const onReady = (given: Store) => {
		store = given;
		for (const entry of listeners) entry.stop = given.onChange(entry.listener);
	};
	const register = () => {
		if (!store) pi.events.emit("extension-settings:register", { name, settings, onReady, guessed });
	};
	register();
	pi.events.on("extension-settings:ready", register);
	pi.on("session_start", () => {
		isLoading = false;
	});

	const write = async (id: string, value: string | null, options?: Options) => {
		const change = { id, value, scope: options?.scope ?? "global" };
		const values = isLoading ? askBinary({ registration, change }) : undefined;
		if (!values) throw new Error(`${name} ${id} was not saved, because extension-settings is not running`);
		early = values;
	};
	return {
		get(id, options) {
			if (store) return store.get(id, options);
			if (isLoading) early ??= askBinary({ registration }) ?? [];
			const text = early?.find((value) => value.id === id)?.[options?.scope ?? "inForce"];
			if (text === undefined && isLoading) guessed.push(id);
			return text;
		},
		set: (id, value, options) => store?.set(id, value, options) ?? write(id, value, options),
		unset: (id, options) => store?.unset(id, options) ?? write(id, null, options),
		onChange(listener) {
			const entry = { listener, stop: store?.onChange(listener) };
			if (!store) listeners.add(entry);
			return () => {
				listeners.delete(entry);
				entry.stop?.();
			};
		},
	};
}

type Values = { id: string; inForce: string; global?: string; project?: string }[];

/** Runs the binary of extension-settings once. It returns undefined if there is no binary. */
function askBinary(request: object): Values | undefined {
	try {
		// Each start of Pi records the binary in the first file, and install does in the second.
		const binary = readOwnFile("store-cache.json").binary || readOwnFile("binaries.json").paths?.[0];
		if (!binary) return undefined;
		const options = { input: JSON.stringify(request), stdio: "pipe", maxBuffer: Infinity, windowsHide: true } as const;
		return JSON.parse(execFileSync(binary, ["store", "--agent-dir", getAgentDir()], options).toString()).values;
	} catch (error) {
		const { status, stderr } = error as { status?: number; stderr?: Buffer };
		if (status) throw new Error(String(stderr).trim());
		return undefined;
	}
}

function readOwnFile(name: string): { binary?: string; paths?: string[] } {
	const path = join(getAgentDir(), "extension-settings", name);
	return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
}

// The rest describes the event and the store of text that lie beneath defineSettings.

/** The payload of `pi.events.emit("pi-extension-settings:register", …)`. */
export interface Registration {
	/** The section of settings-extensions.json that holds your values. */
	name: string;
	settings: Definition[];
	/** Called before `emit` returns, if extension-settings has loaded. */
	onReady?(store: Store): void;
}

/** With none of `values`, `options`, `min`, `max` and `readAs`, a setting is free text. */
export interface Definition {
	id: string;
	label?: string;
	description?: string;
	defaultValue?: string;
	/** A choice of one of these. */
	values?: readonly string[];
	/** An ordered selection, stored as the chosen ids with commas between them. */
	options?: { id: string; label?: string }[];
	/** A whole number, unless `readAs` is "number" (0.5) or "duration" ("90s"). */
	min?: number | string;
	max?: number | string;
	/** The type. The store ignores text that is not of this type, so the next value applies. */
	readAs?: "string" | "integer" | "number" | "duration" | "boolean" | "choice" | "selection" | "json";
	/** Ignores a project's value, so that a cloned repository cannot change the setting. */
	globalOnly?: boolean;
	/** Masks the value, keeps it out of a project's file, and makes the global file private. */
	secret?: boolean;
	/** Keeps the setting out of the menu. */
	hidden?: boolean;
	/** Makes the menu tell the user to run /reload after a change. */
	reload?: boolean;
}

export interface Options {
	scope?: "global" | "project";
}

/** One extension's settings. Every value is text. */
export interface Store {
	/**
	 * Returns the project's value, else the global one, else the default. With a scope, it returns that
	 * file's value, else the default. Only an id that is neither defined nor stored gives undefined.
	 */
	get(id: string, options?: Options): string | undefined;

	/**
	 * Saves a value, by default in the global file. Once the promise resolves, the value is on disk and
	 * `get` knows it. It rejects if the definition excludes the value or the file cannot be written.
	 */
	set(id: string, value: string, options?: Options): Promise<void>;

	/** Removes a value from one file, by default the global one, so that the next value applies. */
	unset(id: string, options?: Options): Promise<void>;

	/**
	 * Calls the listener whenever `get(id)` changes, whoever changed it, until the session ends.
	 * It returns a function that unsubscribes.
	 */
	onChange(listener: (id: string, value: string | undefined) => void): () => void;
}
