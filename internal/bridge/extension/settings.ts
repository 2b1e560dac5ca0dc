// The settings part: registration, the store that onReady gets, and the commands.
//
// The store is here because it must be ready before `emit` returns, which leaves
// no time for an import. It only looks up what the binary has merged.

import { execFile, spawnSync } from "node:child_process";
import { type Stats, unwatchFile, watch, watchFile } from "node:fs";
import { join } from "node:path";
import {
	CONFIG_DIR_NAME,
	type ExtensionAPI,
	type ExtensionContext,
	getAgentDir,
} from "@earendil-works/pi-coding-agent";
import type { Options, Registration, Store } from "../../../docs/examples/weather/extension-settings.ts";
import type { Host } from "./host.ts";
import { describe } from "./rpc.ts";

export interface SettingsPlan {
	/** Make another run of the binary act for this Pi. */
	flags: string[];
	/** The values of the extensions that asked for a store at an earlier start. */
	stores?: View[];
	/** Notices about extensions that registered before the bridge had loaded, and will not again. */
	unheard?: string[];
}

interface View {
	/** The registration, as JSON, under which the values were merged. */
	registration: string;
	values: Value[];
}

interface Value {
	id: string;
	inForce: string;
	global?: string;
	project?: string;
}

type Scope = NonNullable<Options["scope"]>;
type Listener = Parameters<Store["onChange"]>[0];

/** A value of null unsets. */
interface Change {
	id: string;
	value: string | null;
	scope: Scope;
}

/** One extension's store. */
interface Section {
	registration: string;
	values: Map<string, Value>;
	listeners: Set<Listener>;
}

type Events = ExtensionAPI["events"];

/** defineSettings adds the ids whose defaults it had to return before the bridge had loaded. */
type Payload = Registration & { guessed?: string[] };

const sharedEvent = "pi-extension-settings:register";
/** defineSettings has an event of its own, since pi-extension-settings would offer values that it never reads. */
const typedEvent = "extension-settings:register";

/** Asks the extensions that loaded before the bridge to register again. Pi replays no event. */
const readyEvent = "extension-settings:ready";

/** What defineSettings has declared in this session and its subagents, by the extension's name. */
const declared = new Map<string, Payload["settings"]>();

function onRegistration(events: Events, listener: (payload: Payload | undefined) => void): void {
	events.on(sharedEvent, (data) => listener(data as Payload | undefined));
	events.on(typedEvent, (data) => listener(withEarlierDeclarations(data as Payload)));
}

/** The store of an earlier call of defineSettings is still in use, and needs its settings to stay checked. */
function withEarlierDeclarations(payload: Payload): Payload {
	const all = [...(declared.get(payload.name) ?? []), ...payload.settings];
	const settings = [...new Map(all.map((setting) => [setting.id, setting])).values()];
	declared.set(payload.name, settings);
	return { ...payload, settings };
}

/** The registrations that the host has been given, as JSON. A subagent mostly repeats them. */
const forwarded = new Set<string>();

/** Passes registrations on to the host. Extensions register while Pi loads, when nothing may be started yet. */
class Registrar {
	private readonly waiting: unknown[] = [];
	private host: Host | undefined;
	/** Settles once the host has all that was sent. */
	registered: Promise<unknown> = Promise.resolve();

	constructor(events: Events, isSubagent: boolean) {
		onRegistration(events, (payload) => {
			const registration = JSON.stringify([payload?.name, payload?.settings]);
			if (isSubagent && forwarded.has(registration)) return;
			forwarded.add(registration);
			this.waiting.push(typeof payload?.onReady === "function" ? { ...payload, onReady: true } : payload);
			this.send();
		});
	}

	attach(pi: ExtensionAPI, host: Host): void {
		this.host = host;
		pi.on("session_start", () => this.send());
		// A run in print mode can be over before the host has even started.
		host.beforeStop(() => this.registered);
	}

	private send(): void {
		const { host } = this;
		if (!host?.context || this.waiting.length === 0) return;
		const sent = host.request("settings/register", this.waiting.splice(0));
		this.registered = sent.catch((error) => host.tell(`Settings were not registered: ${describe(error)}`, "warning"));
	}
}

/** How long to wait before subscribing again, so that a host that keeps dying costs little. */
const retryMs = 1000;

const settingsFile = "settings-extensions.json";
const pollMs = 2000;

export function attachSettings(pi: ExtensionAPI, host: Host, plan: SettingsPlan): void {
	declared.clear();
	const registrar = new Registrar(pi.events, false);
	registrar.attach(pi, host);
	const stores = new SessionStores(host.binary, plan);
	stores.attach(pi, host);
	parentStores = stores;
	onRegistration(pi.events, (payload) => {
		if (payload && (typeof payload.onReady === "function" || stores.has(payload.name))) {
			const store = stores.open(payload);
			payload.onReady?.(store);
		}
	});
	pi.events.emit(readyEvent, undefined);
	pi.on("session_start", () => {
		for (const notice of plan.unheard ?? []) host.tell(notice, "warning");
		if (plan.unheard) host.notify("announced", plan.unheard);
	});
	keepCopies(pi, host);

	const command = (scope: Scope) => async (_args: string, ctx: ExtensionContext) => {
		await registrar.registered;
		try {
			if (ctx.mode !== "tui") return host.tell(await host.request<string>("settings/list", { scope }));
			const { openMenu } = await import("./settings-menu.ts");
			await openMenu(host.binary, [...(await host.request<string[]>("settings/flags")), `--${scope}`], ctx);
		} catch (error) {
			host.tell(describe(error), "error");
		}
	};
	pi.registerCommand("extension-settings", {
		description: "Edit the settings of your extensions",
		handler: command("global"),
	});
	pi.registerCommand("extension-settings-local", {
		description: "Edit this project's settings of your extensions",
		handler: command("project"),
	});
}

/** The host keeps the copies of the settings files up to date, so a change to either file starts it. */
function keepCopies(pi: ExtensionAPI, host: Host): void {
	const stops: (() => void)[] = [];
	const stop = () => {
		for (const stopOne of stops.splice(0)) stopOne();
	};
	const startHost = () => host.notify("settings/changed", {});
	pi.on("session_start", (_event, ctx) => {
		for (const folder of [getAgentDir(), join(ctx.cwd, CONFIG_DIR_NAME)]) {
			// Events are immediate, and polling also sees a link's target and a folder that does not exist yet.
			const file = join(folder, settingsFile);
			watchFile(file, { persistent: false, interval: pollMs }, onPoll);
			stops.push(() => unwatchFile(file, onPoll));
			try {
				const watcher = watch(folder, { persistent: false }, (_type, name) => name === settingsFile && startHost());
				watcher.on("error", () => {});
				stops.push(() => watcher.close());
			} catch {
				// Polling is enough.
			}
		}
	});
	function onPoll(now: Stats): void {
		if (now.isFile()) startHost(); // Node also calls back once for a file that is missing.
	}
	pi.on("session_shutdown", stop);
}

/** The stores of the user's session. */
let parentStores: SessionStores | undefined;

/**
 * Serves a subagent's extensions. It needs only the event bus until `attach`, because Pi loads the bridge last.
 *
 * Pi runs an extension's factory again for a subagent, in the same module. A store that the extension keeps
 * in a module variable is then the subagent's, and has to outlive it. So a subagent gets the parent's
 * stores, and only its listeners end with it.
 */
export class Stores {
	private readonly own: SessionStores | undefined;
	private readonly unsubscribes: (() => void)[] = [];
	private readonly registrar: Registrar;

	constructor(events: Events, binary: string, plan: SettingsPlan) {
		this.registrar = new Registrar(events, true);
		const stores = parentStores ?? new SessionStores(binary, plan);
		this.own = stores === parentStores ? undefined : stores;
		onRegistration(events, (payload) => {
			if (typeof payload?.onReady === "function") payload.onReady(this.trackListeners(stores.open(payload)));
		});
	}

	attach(pi: ExtensionAPI, host: Host): void {
		this.registrar.attach(pi, host);
		this.own?.attach(pi, host);
		pi.on("session_shutdown", () => {
			for (const unsubscribe of this.unsubscribes.splice(0)) unsubscribe();
		});
	}

	private trackListeners(store: Store): Store {
		const onChange = (listener: Listener) => {
			// The wrapper keeps the parent subscribed if both pass the same function.
			const unsubscribe = store.onChange((id, value) => listener(id, value));
			this.unsubscribes.push(unsubscribe);
			return unsubscribe;
		};
		return { ...store, onChange };
	}
}

/**
 * The stores of one session and its subagents. During the session they talk to the host, which also sends
 * what others change. Before and after it there is no host, so a read or a write runs the binary once.
 */
class SessionStores {
	private host: Host | undefined;
	private readonly sections = new Map<string, Section>();
	private preloaded: View[];
	/** The plan's, until the host has said which project and trust the session has. */
	private flags: string[];
	private stopped = false;
	/** Requests go one at a time, so that the last write wins. */
	private queue: Promise<unknown> = Promise.resolve();
	private subscribed = false;
	/** These wait for the session, which has the screen. */
	private readonly warnings: string[] = [];

	constructor(
		private readonly binary: string,
		plan: SettingsPlan,
	) {
		this.preloaded = plan.stores ?? [];
		this.flags = plan.flags;
	}

	attach(pi: ExtensionAPI, host: Host): void {
		this.host = host;
		pi.on("session_start", (_event, ctx) => this.start(ctx.cwd));
		host.beforeStop(() => {
			this.stopped = true;
			return this.queue;
		});
		host.on("settings/values", (view: View) => this.show(view));
		host.onLoss(() => {
			if (this.subscribed) setTimeout(() => this.subscribeAll(), retryMs).unref();
			this.subscribed = false;
		});
	}

	has(name: string): boolean {
		return this.sections.has(name);
	}

	/** Registering a name again keeps its store, and gives it the new definitions. */
	open(payload: Payload): Store {
		const registration = JSON.stringify({ name: payload.name, settings: payload.settings });
		const known = this.sections.get(payload.name);
		if (known?.registration === registration) return this.storeOf(known);

		const view = this.preloaded.find((view) => view.registration === registration) ?? this.readNow(registration);
		const section = known ?? { registration, values: new Map(), listeners: new Set() };
		section.registration = registration;
		this.sections.set(payload.name, section);
		this.show(view);
		this.checkGuesses(payload, section);
		void this.subscribe(section);
		return this.storeOf(section);
	}

	private checkGuesses({ name, settings, guessed = [] }: Payload, section: Section): void {
		for (const id of new Set(guessed)) {
			const { defaultValue } = settings.find((setting) => setting.id === id) ?? {};
			const inForce = section.values.get(id)?.inForce ?? defaultValue;
			if (inForce === defaultValue) continue;
			this.warnings.push(
				`${name} read its setting ${id} before extension-settings had loaded, and got the default. Run /reload.`,
			);
		}
	}

	/** Makes the session's start wait only if the values were read for another project. */
	private async start(project: string): Promise<void> {
		const moved = !this.flags.includes(project);
		this.preloaded = [];
		for (const warning of this.warnings.splice(0)) this.host?.tell(warning, "warning");
		const subscribed = this.subscribeAll();
		if (moved) await subscribed;
	}

	private storeOf(section: Section): Store {
		return {
			get: (id, options) => {
				const scope = options?.scope;
				if (scope !== undefined && scope !== "global" && scope !== "project") {
					throw new TypeError(`the scope must be "global" or "project", not ${JSON.stringify(scope)}`);
				}
				return section.values.get(id)?.[scope ?? "inForce"];
			},
			set: async (id, value, options) =>
				this.send(section, { id: text("id", id), value: text("value", value), scope: options?.scope ?? "global" }),
			unset: async (id, options) =>
				this.send(section, { id: text("id", id), value: null, scope: options?.scope ?? "global" }),
			onChange: (listener) => {
				section.listeners.add(listener);
				return () => void section.listeners.delete(listener);
			},
		};
	}

	private subscribeAll(): Promise<unknown> {
		return Promise.all([...this.sections.values()].map((section) => this.subscribe(section)));
	}

	private async subscribe(section: Section): Promise<void> {
		if (!this.host?.context || this.stopped) return;
		try {
			await this.send(section);
			this.subscribed = true;
		} catch (error) {
			this.host.tell(`Extensions will not see changed settings until /reload: ${describe(error)}`, "warning");
		}
	}

	private send(section: Section, change?: Change): Promise<void> {
		const sent = this.queue.then(async () => {
			const request = { registration: section.registration, change };
			if (this.host?.context && !this.stopped) this.flags = await this.host.request("settings/store", request);
			else if (change) this.show(await this.runOnce(request));
		});
		this.queue = sent.catch(() => {});
		return sent;
	}

	private runOnce(request: object): Promise<View> {
		return new Promise<string>((resolve, reject) => {
			const args = ["store", ...this.flags];
			const child = execFile(this.binary, args, runOptions, (error, stdout, stderr) =>
				error ? reject(new Error(reason(stderr) || error.message)) : resolve(stdout),
			);
			child.stdin?.on("error", () => {}).end(JSON.stringify(request));
		}).then(JSON.parse);
	}

	private readNow(registration: string): View {
		const options = { ...runOptions, input: JSON.stringify({ registration }), timeout: 10_000 };
		const { status, stdout, stderr, error } = spawnSync(this.binary, ["store", ...this.flags], options);
		if (status !== 0) throw error ?? new Error(reason(stderr));
		return JSON.parse(stdout);
	}

	private show(view: View): void {
		const section = [...this.sections.values()].find(({ registration }) => registration === view.registration);
		if (!section) return;
		const before = section.values;
		section.values = new Map(view.values.map((value) => [value.id, value]));
		if (this.stopped) return; // A listener's ctx may be stale by now.
		for (const id of new Set([...before.keys(), ...section.values.keys()])) {
			const value = section.values.get(id)?.inForce;
			if (value === before.get(id)?.inForce) continue;
			for (const listener of [...section.listeners]) void this.callListener(listener, id, value);
		}
	}

	private async callListener(listener: Listener, id: string, value: string | undefined): Promise<void> {
		try {
			await listener(id, value);
		} catch (error) {
			const message = `An extension failed on a change of its setting ${JSON.stringify(id)}: ${describe(error)}`;
			if (this.host) this.host.tell(message, "error");
			else console.error(message);
		}
	}
}

const runOptions = { encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY, windowsHide: true } as const;

/** Gives the same words as the host would. */
function reason(stderr: string): string {
	return stderr.replace(/^extension-settings: /, "").trim();
}

/** JSON would drop an undefined, and a set would then unset. */
function text(name: string, value: unknown): string {
	if (typeof value !== "string") throw new TypeError(`a setting's ${name} must be a string, not ${typeof value}`);
	return value;
}
