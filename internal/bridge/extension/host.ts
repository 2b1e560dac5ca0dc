// The bridge's one connection to the binary, for the length of a Pi session.

import { spawn } from "node:child_process";
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Question } from "./dialog/question.ts";
import { piHadToDecideTrust } from "./pi-internals.ts";
import { describe, type Handler, Peer, readMessages } from "./rpc.ts";

const revision = "{{revision}}";

/** How long Pi's exit waits for the host to stop its servers and save its counts. */
const closeTimeoutMs = 5000;

export type Level = "info" | "warning" | "error";

/** Sends the host a request, as `Host.request` does. */
export type Request = <Result>(method: string, params: object, signal?: AbortSignal) => Promise<Result>;

/** One connection to the host. */
export interface Link {
	peer: Peer;
	/** Resolves, with the cause, when the other end is gone. */
	ended: Promise<Error>;
	/** Resolves once the other end has finished with this session. */
	close(): Promise<unknown>;
}

/** Opens a link whose peer serves these handlers. */
export type Connect = (handlers: Map<string, Handler>, ctx: ExtensionContext) => Link;

/** The host starts at its first use, and again at the first use after it has died. */
export class Host {
	private readonly handlers = new Map<string, Handler>();
	private readonly lossListeners: ((cause: Error) => void)[] = [];
	private readonly beforeStopHooks: (() => Promise<unknown>)[] = [];
	private link: Link | undefined;
	private session: ExtensionContext | undefined;

	constructor(
		pi: ExtensionAPI,
		readonly binary: string,
		private readonly connect: Connect,
	) {
		pi.on("session_start", (_event, ctx) => {
			this.session = ctx;
		});
		pi.on("session_shutdown", () => this.stop());
		this.on("notice", ({ text, level }: { text: string; level: Level }) => this.tell(text, level));
		this.on("prompt/ask", async (question: Question, signal) => {
			const { ask } = await import("./dialog/ask.ts"); // Most sessions never ask, so Pi's start does not load it.
			return this.session ? ask(this.session, question, signal) : null;
		});
	}

	/** Pi's context, from the session's start until its end. */
	get context(): ExtensionContext | undefined {
		return this.session;
	}

	/** Rejects with the reason if the host cannot start, dies or answers with an error. */
	async request<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result> {
		return (await this.peer().request(method, params, signal)) as Result;
	}

	notify(method: string, params?: unknown): void {
		if (this.session) this.peer().send({ method, params });
	}

	/** Handles the host's requests, or its notifications, of one method. */
	on<Params>(method: string, handler: (params: Params, signal: AbortSignal) => unknown): void {
		this.handlers.set(method, handler);
	}

	/** Calls back when the host dies in mid-session, and with it all that it knew. */
	onLoss(listener: (cause: Error) => void): void {
		this.lossListeners.push(listener);
	}

	/** Makes the session's end wait for work that still needs the host. */
	beforeStop(finish: () => Promise<unknown>): void {
		this.beforeStopHooks.push(finish);
	}

	/** Shows text to the person, and not to the model. */
	tell(text: string, level: Level = "info"): void {
		if (this.session?.hasUI) this.session.ui.notify(text, level);
		else console.error(text);
	}

	private peer(): Peer {
		if (this.link) return this.link.peer;
		const ctx = this.session;
		if (!ctx) throw new Error("extension-settings has no Pi session");
		const link = this.connect(this.handlers, ctx);
		void link.ended.then((error) => {
			link.peer.fail(error);
			if (this.link !== link) return;
			this.link = undefined;
			for (const listener of this.lossListeners) listener(error);
		});
		this.link = link;
		return link.peer;
	}

	private async stop(): Promise<void> {
		const hooks = this.beforeStopHooks.map((finish) => finish());
		await waitAtMost(closeTimeoutMs, Promise.allSettled(hooks));
		const link = this.link;
		this.link = undefined;
		this.session = undefined;
		if (link) await waitAtMost(closeTimeoutMs, link.close());
	}
}

/** Waits for the work, and gives up on it in silence once the time is over. */
async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
	let timer: NodeJS.Timeout | undefined;
	const overdue = new Promise((resolve) => {
		timer = setTimeout(resolve, ms).unref();
	});
	await Promise.race([work, overdue]);
	clearTimeout(timer);
}

/** Connects by starting the binary, as the user's session does. */
export function toProcess(binary: string, parts: string[]): Connect {
	return (handlers, ctx) => {
		const greeting = hello(ctx, parts); // If this throws, no process is left behind.
		// Its own process group keeps the terminal's Ctrl+C from it. It ends with its input.
		const options = { cwd: ctx.cwd, detached: process.platform !== "win32", windowsHide: true };
		const child = spawn(binary, ["host", "--agent-dir", getAgentDir()], options);
		let stderr = "";
		child.stderr.on("data", (chunk: Buffer) => {
			stderr = (stderr + chunk.toString()).slice(0, 2000);
		});
		const ended = new Promise<string>((resolve) => {
			child.on("error", (error) => resolve(describe(error)));
			child.on("close", (status, signal) => resolve(stderr.trim() || `it ended with ${signal ?? `status ${status}`}`));
		}).then((cause) => new Error(`extension-settings is not running: ${cause}`));

		const write = (message: object) => void child.stdin.write(`${JSON.stringify(message)}\n`);
		const peer = new Peer(write, handlers);
		readMessages(child.stdout, (message) => peer.receive(message));
		child.stdin.on("error", () => {}); // The end of the process gives the cause.
		write(greeting);
		const close = () => {
			child.stdin.end();
			return ended;
		};
		return { peer, ended, close };
	};
}

function hello(ctx: ExtensionContext, parts: string[]): object {
	return {
		revision,
		parts,
		args: process.argv.slice(2),
		project: ctx.cwd,
		trusted: ctx.isProjectTrusted(),
		piHadToDecide: piHadToDecideTrust(ctx.cwd),
		mode: ctx.mode,
		hasUI: ctx.hasUI,
	};
}
