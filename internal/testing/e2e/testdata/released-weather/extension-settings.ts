// The types of extension-settings' store for Pi extensions. Copy this file next
// to your extension and use `import type`: there is no package to install.

/** The payload of `pi.events.emit("pi-extension-settings:register", …)`. */
export interface Registration {
	/** The section of settings-extensions.json that holds your values. */
	name: string;
	settings: Definition[];
	/** Called before `emit` returns. Without extension-settings it is never called. */
	onReady?(store: Store): void;
}

/** With none of `values`, `options`, `min`, `max` and `readAs`, a setting is free text. */
export interface Definition {
	id: string;
	label?: string;
	description?: string;
	defaultValue?: string;
	/** A choice of one of these. */
	values?: string[];
	/** An ordered selection, stored as the chosen ids with commas between them. */
	options?: { id: string; label?: string }[];
	/** A whole number, unless `readAs` is "number" (0.5) or "duration" ("90s"). */
	min?: number | string;
	max?: number | string;
	/** Makes the store ignore stored text that the definition excludes, so the next value applies. */
	readAs?: "string" | "integer" | "number" | "duration" | "boolean" | "choice" | "selection" | "json";
	/** Ignores a project's value, so that a cloned repository cannot change the setting. */
	globalOnly?: boolean;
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
