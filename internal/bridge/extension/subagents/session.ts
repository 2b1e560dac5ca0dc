// Runs subagents as sessions in this Pi. The host decides everything about a run;
// this creates its session, forwards its events, and aborts it when told to.

import { AsyncLocalStorage } from "node:async_hooks";
import { stripVTControlCharacters } from "node:util";
import {
	type AgentSession,
	type AgentSessionEvent,
	createAgentSession,
	createCodemodeExtension,
	createEventBus,
	createMcpExtension,
	createToolSearchExtension,
	DefaultResourceLoader,
	type EventBus,
	type ExtensionAPI,
	type ExtensionContext,
	type ExtensionFactory,
	getAgentDir,
	type LoadExtensionsResult,
	parseArgs,
	SessionManager,
	SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { type Connect, Host } from "../host.ts";
import {
	checkIsFirst,
	extensionRunnerOf,
	isUnconnectedServer,
	leaveProvidersAlone,
	modelRuntimeOf,
} from "../pi-internals.ts";
import type { AttachParts, Parts } from "../plan.ts";
import { describe, type Handler, type Message, Peer } from "../rpc.ts";
import { Stores } from "../settings.ts";
import { attachChild, bridgeName, type Choice, childUI, type Spec } from "./child.ts";
import { fromCommandLine } from "./describe.ts";
import { dropUnused, passFlags } from "./extensions.ts";
import { worktreeExtensions } from "./worktree.ts";

/** The sessions that are running, by the keys that the host gave them. */
export class Sessions {
	private readonly running = new Map<string, Child>();

	constructor(
		readonly pi: ExtensionAPI,
		readonly host: Host,
		readonly attachParts: AttachParts,
	) {
		host.onLoss(() => {
			for (const key of this.running.keys()) this.dispose(key);
		});
	}

	receive(key: string, message: Message): void {
		if (message.method === "run") {
			const send = (message: Message) => this.host.notify("subagents/message", { session: key, message });
			this.running.set(key, new Child(this, send));
		}
		this.running.get(key)?.peer.receive(message);
	}

	/** The host has finished with the session, whether or not that has ended. */
	dispose(key: string): void {
		this.running.get(key)?.abandon();
		this.running.delete(key);
	}
}

/** How long a session gets to abort, and its extensions to shut down. */
const graceMs = 2000;
const outputIntervalMs = 200;
const longestOutput = 2000;

class Child {
	readonly peer: Peer;
	private readonly handlers = new Map<string, Handler>();
	/** Aborts when the run is to end early. */
	private readonly stopping = new AbortController();
	private failure: Error | undefined;
	private session: AgentSession | undefined;
	/** The latest output of the running tool, which is sent at intervals. */
	private output: ToolOutput | undefined;
	private outputTimer: NodeJS.Timeout | undefined;
	/** It is cleared at the end, so that a timer that an extension leaves behind holds nothing else. */
	private readonly scope: Scope = { fail: (error) => this.fail(`an extension failed: ${describe(error)}`) };

	constructor(
		private readonly parent: Sessions,
		send: (message: Message) => void,
	) {
		this.peer = new Peer(send, this.handlers);
		this.handlers.set("run", ({ spec, parts }: { spec: Spec; parts: Parts }) => this.run(spec, parts));
	}

	abandon(): void {
		this.peer.fail(new Error("the subagent's run has ended"));
		this.stop();
	}

	private stop(): void {
		this.stopping.abort();
		void this.session?.abort();
	}

	private fail(why: string): void {
		this.failure ??= new Error(why);
		this.stop();
	}

	private async run(spec: Spec, parts: Parts): Promise<void> {
		const ctx = this.parent.host.context;
		if (!ctx) throw new Error("the parent's session closed");
		const stop = () => this.stop();
		this.peer.request("stopped", null).then(stop, stop);
		const identity = { agentName: spec.agent, parentSessionId: ctx.sessionManager.getSessionId() };
		this.emit("spawning", identity);
		try {
			const session = await this.guard(() => this.create(ctx, spec, parts));
			if (session) await this.converse(session, ctx, spec, identity);
		} finally {
			await this.shutDown();
		}
		if (this.failure) throw this.failure;
	}

	/** Runs code that calls extensions. It gives up on work that goes on long after the run was stopped. */
	private guard<T>(work: () => Promise<T>): Promise<T | undefined> {
		const { signal } = this.stopping;
		if (signal.aborted) return Promise.resolve(undefined);
		return new Promise((resolve, reject) => {
			const giveUp = () => setTimeout(() => resolve(undefined), graceMs).unref();
			signal.addEventListener("abort", giveUp);
			scopes
				.run(this.scope, work)
				.then(resolve, reject)
				.finally(() => signal.removeEventListener("abort", giveUp));
		});
	}

	private async create(ctx: ExtensionContext, spec: Spec, parts: Parts): Promise<AgentSession | undefined> {
		const settingsManager = SettingsManager.create(ctx.cwd, getAgentDir(), { projectTrusted: spec.trusted });
		// Pi runs our factory after the extensions', and those ask for their stores as they load.
		const events = createEventBus();
		const stores = parts.settings && new Stores(events, this.parent.host.binary, parts.settings);
		// This answers inSubagent, of the helper that extensions copy.
		events.on("extension-settings:session", (session) => Object.assign(session as object, { isSubagent: true }));
		const bridge: ExtensionFactory = (pi) => this.attach(pi, spec, parts, stores);
		const guards = worktreeExtensions(this.peer, spec, ctx);
		const resourceLoader = await loadResources(ctx.cwd, settingsManager, spec, events, bridge, guards);
		const loaded = resourceLoader.getExtensions();
		for (const { path, error } of loaded.errors) this.fail(extensionFailed(path, error));
		if (this.stopping.signal.aborted) return undefined;
		checkIsFirst(bridgeName, loaded);
		await dropUnused(loaded, ctx, this.peer);
		passFlags(loaded, ctx);
		if (this.stopping.signal.aborted) return undefined;
		const { session } = await createAgentSession({
			cwd: spec.folder,
			agentDir: getAgentDir(),
			modelRuntime: modelRuntimeOf(ctx),
			model: findModel(ctx, spec),
			thinkingLevel: spec.thinking,
			settingsManager,
			resourceLoader,
			sessionManager: SessionManager.open(spec.conversation, undefined, spec.folder),
			tools: spec.tools ?? undefined,
			excludeTools: spec.excludeTools,
		});
		leaveProvidersAlone(loaded.runtime); // Creating the session has put the real functions back.
		this.session = session;
		return session;
	}

	/** The bridge as this session's extension. */
	private attach(pi: ExtensionAPI, spec: Spec, parts: Parts, stores: Stores | undefined): void {
		const connect: Connect = (handlers) => {
			for (const [method, handler] of handlers) this.handlers.set(method, handler);
			return { peer: this.peer, ended: new Promise(() => {}), close: async () => {} };
		};
		const host = new Host(pi, this.parent.host.binary, connect);
		host.tell = (text, level) => this.parent.host.tell(text, level);
		const usesPiMCP = spec.mcp && !parts.gateway;
		if (spec.activateAll && usesPiMCP) pi.on("before_agent_start", () => awaitServers(pi));
		stores?.attach(pi, host);
		this.parent.attachParts(pi, host, { ...parts, settings: undefined });
		attachChild(pi, this.peer, spec, async (ctx, choice) => {
			await this.session?.setModel(findModel(ctx, choice));
			this.session?.setThinkingLevel(choice.thinking);
		});
	}

	private async converse(session: AgentSession, ctx: ExtensionContext, spec: Spec, identity: object): Promise<void> {
		const ids = { ...identity, sessionId: session.sessionId };
		session.subscribe((event) => this.forward(event));
		// pi-permission-system must hear this before the child's copy of it starts.
		this.emit("session-created", ids);
		await this.guard(() =>
			session.bindExtensions({
				mode: "rpc",
				uiContext: childUI(extensionRunnerOf(session).getUIContext(), ctx, this.peer),
				onError: ({ extensionPath, event, error }) => {
					// The parent connects the servers that extensions register.
					if (isUnconnectedServer(event)) return;
					const hasEnded = !this.scope.fail;
					if (!hasEnded) this.fail(extensionFailed(extensionPath, error));
				},
			}),
		);
		if (this.stopping.signal.aborted) return;
		this.emit("bound", ids);
		await this.guard(async () => {
			await session.prompt(spec.prompt, {
				expandPromptTemplates: false,
				preflightResult: (result) => {
					if (result === "handled") this.fail("an extension took the prompt, and no run started");
				},
			});
			await session.waitForIdle();
		});
		const sessionDir = session.sessionManager.getSessionDir();
		this.emit("completed", { ...ids, sessionDir, aborted: this.stopping.signal.aborted, steered: false });
	}

	private async shutDown(): Promise<void> {
		const { session } = this;
		this.session = undefined;
		this.scope.fail = undefined; // What goes wrong from here on does not spoil the result.
		if (!session) return;
		const runner = extensionRunnerOf(session);
		const shutdown = scopes.run(this.scope, () => runner.emit({ type: "session_shutdown", reason: "quit" }));
		let timer: NodeJS.Timeout | undefined;
		const overdue = new Promise((resolve) => {
			timer = setTimeout(resolve, graceMs);
		});
		await Promise.race([shutdown, overdue]);
		clearTimeout(timer);
		session.dispose();
		this.emit("disposed", { sessionId: session.sessionId });
	}

	private emit(name: string, data: object): void {
		if (this.parent.host.context) this.parent.pi.events.emit(`subagents:child:${name}`, data);
	}

	/** Sends the host what it reads of an event. A tool's result can be large, and is in the session's file. */
	private forward(event: AgentSessionEvent): void {
		const send = (params: object) => this.peer.send({ method: "event", params });
		switch (event.type) {
			case "agent_start": // An abort that came while the prompt was being prepared has had no effect.
				if (this.stopping.signal.aborted) this.stop();
				break;
			case "message_end":
				if (event.message.role === "assistant") send(event);
				else if ("usage" in event.message) send({ type: event.type, message: { usage: event.message.usage } });
				break;
			case "tool_execution_update":
				this.output = event.partialResult;
				this.outputTimer ??= setTimeout(() => {
					this.outputTimer = undefined;
					send({ type: event.type, output: endOfOutput(this.output) });
				}, outputIntervalMs);
				break;
			case "tool_execution_end":
				this.output = undefined;
				send({ type: event.type, toolCallId: event.toolCallId, isError: event.isError });
				break;
			case "entry_appended":
				if (event.entry.type === "usage") send(event);
				break;
			case "turn_start":
			case "tool_execution_start":
			case "compaction_end":
			case "auto_retry_start":
				send(event);
		}
	}
}

interface ToolOutput {
	content?: { text?: string }[];
}

function endOfOutput(result: ToolOutput | undefined): string {
	const text = result?.content?.map((block) => block.text ?? "").join("") ?? "";
	return stripVTControlCharacters(text.slice(-longestOutput));
}

/** Pi's own MCP connects in the background, and a child that has no tool to search with must start with its tools. */
async function awaitServers(pi: ExtensionAPI): Promise<void> {
	await Promise.allSettled(pi.getPendingNamespaces().map(({ ready }) => ready));
}

function extensionFailed(path: string, error: string): string {
	return `the extension ${path} failed: ${error}. excludedExtensionPackages keeps an extension out of subagents`;
}

function findModel(ctx: ExtensionContext, { provider, model: id }: Choice) {
	const isCurrent = ctx.model?.provider === provider && ctx.model.id === id;
	const model = isCurrent ? ctx.model : ctx.modelRegistry.find(provider, id);
	if (!model) throw new Error(`the model ${provider}/${id} is no longer available`);
	return model;
}

/** Loads what the parent has in its project, with the bridge as the first extension. */
async function loadResources(
	project: string,
	settingsManager: SettingsManager,
	spec: Spec,
	eventBus: EventBus,
	bridge: ExtensionFactory,
	guards: { name: string; factory: ExtensionFactory }[],
) {
	const flags = parseArgs(process.argv.slice(2));
	const builtIn = { builtin: true, replaceable: true } as const;
	// A child has no screen, and nobody types slash commands to it.
	const common = { agentDir: getAgentDir(), noExtensions: true, noThemes: true, noPromptTemplates: true };
	const extensions = {
		eventBus,
		additionalExtensionPaths: spec.extensions,
		disabledBuiltinExtensions: spec.mcp ? [] : ["mcp"],
		extensionFactories: [
			{ name: "codemode", factory: createCodemodeExtension(), ...builtIn },
			{ name: "tool-search", factory: createToolSearchExtension(), ...builtIn },
			{ name: "mcp", factory: createMcpExtension(), ...builtIn },
			...guards,
			{ name: bridgeName, factory: bridge },
		],
		extensionsOverride: (loaded: LoadExtensionsResult) => {
			leaveProvidersAlone(loaded.runtime);
			// Pi loads the factories last, so the bridge is at the end.
			const others = loaded.extensions.slice(0, -1);
			return { ...loaded, extensions: [...loaded.extensions.slice(-1), ...others] };
		},
	};
	// A loader's folder is where its extensions run commands, so those of a worktree need their own.
	const worktreeLoader = spec.inWorktree
		? new DefaultResourceLoader({
				...common,
				...extensions,
				cwd: spec.folder,
				settingsManager: SettingsManager.inMemory(),
				noSkills: true,
				noContextFiles: true,
			})
		: undefined;
	await worktreeLoader?.reload();
	const loader = new DefaultResourceLoader({
		...common,
		...(worktreeLoader ? { extensionsOverride: () => worktreeLoader.getExtensions() } : extensions),
		cwd: project,
		settingsManager,
		additionalSkillPaths: flags.skills?.map(fromCommandLine),
		noSkills: flags.noSkills,
		noContextFiles: flags.noContextFiles,
		systemPrompt: flags.systemPrompt,
		appendSystemPrompt: flags.appendSystemPrompt,
	});
	await loader.reload();
	return loader;
}

/** Follows a child's code through its timers and promises. */
interface Scope {
	fail: ((error: unknown) => void) | undefined;
}

/** One for the process: this file is loaded again by /reload, and a child's timers can outlive that. */
const shared = globalThis as Record<symbol, AsyncLocalStorage<Scope> | undefined>;
const scopesKey = Symbol.for("extension-settings:subagent-scopes");
shared[scopesKey] ??= catchUncaught();
const scopes = shared[scopesKey];

/** Pi exits on an uncaught exception. One that is thrown in a child's scope fails only that run. */
function catchUncaught(): AsyncLocalStorage<Scope> {
	const storage = new AsyncLocalStorage<Scope>();
	process.on("uncaughtExceptionMonitor", () => {
		const scope = storage.getStore();
		if (!scope || process.hasUncaughtExceptionCaptureCallback()) return;
		// Node calls this next, in place of Pi's listener.
		process.setUncaughtExceptionCaptureCallback((error) => {
			process.setUncaughtExceptionCaptureCallback(null);
			scope.fail?.(error);
		});
	});
	return storage;
}
