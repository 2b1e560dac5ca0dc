// The bridge's one connection to the binary, for the length of a Pi session.

import { spawn } from "node:child_process";
import { connect } from "node:net";
import type { Readable, Writable } from "node:stream";
import {
	type ExtensionAPI,
	type ExtensionContext,
	getAgentDir,
	hasTrustRequiringProjectResources,
} from "@earendil-works/pi-coding-agent";
import type { Question } from "./prompt.ts";
import { describe, type Handler, Peer } from "./rpc.ts";

const revision = "{{revision}}";

/** In a subagent, names the socket of the parent's host. */
const parentVariable = "EXTENSION_SETTINGS_PARENT";

/** How long Pi's exit waits for the host to stop its servers and save its counts. */
const closeTimeoutMs = 5000;

export type Level = "info" | "warning" | "error";

interface Channel {
	input: Readable;
	output: Writable;
	/** Resolves, with the cause, when the other end is gone. */
	ended: Promise<string>;
}

/** The host starts at its first use, and again at the first use after it has died. */
export class Host {
	private readonly handlers = new Map<string, Handler>();
	private readonly lossListeners: ((cause: Error) => void)[] = [];
	private readonly beforeStopHooks: (() => Promise<unknown>)[] = [];
	private link: (Channel & { peer: Peer }) | undefined;
	private session: ExtensionContext | undefined;

	constructor(
		pi: ExtensionAPI,
		readonly binary: string,
		private readonly parts: string[],
	) {
		pi.on("session_start", (_event, ctx) => {
			this.session = ctx;
		});
		pi.on("session_shutdown", () => this.stop());
		this.on("notice", ({ text, level }: { text: string; level: Level }) => this.tell(text, level));
		this.on("prompt/ask", async (question: Question, signal) => {
			const { ask } = await import("./prompt.ts"); // Most sessions never ask, so Pi's start does not load it.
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
		const parent = process.env[parentVariable];
		const channel = parent ? joinParent(parent) : startProcess(this.binary, ctx.cwd);
		const link = { ...channel, peer: new Peer(channel.input, channel.output, this.handlers) };
		link.output.on("error", () => {}); // The end of the channel gives the cause.
		link.output.write(`${JSON.stringify(this.hello(ctx))}\n`);
		void link.ended.then((cause) => {
			const error = new Error(`the extension-settings host is not running: ${cause}`);
			link.peer.fail(error);
			if (this.link !== link) return;
			this.link = undefined;
			for (const listener of this.lossListeners) listener(error);
		});
		this.link = link;
		return link.peer;
	}

	private hello(ctx: ExtensionContext): object {
		return {
			revision,
			parts: this.parts,
			command: [process.execPath, ...process.argv.slice(1, 2)],
			args: process.argv.slice(2),
			project: ctx.cwd,
			trusted: ctx.isProjectTrusted(),
			piHadToDecide: hasTrustRequiringProjectResources(ctx.cwd),
			mode: ctx.mode,
			hasUI: ctx.hasUI,
		};
	}

	private async stop(): Promise<void> {
		await briefly(Promise.allSettled(this.beforeStopHooks.map((finish) => finish())));
		const link = this.link;
		this.link = this.session = undefined;
		if (!link) return;
		link.output.end();
		await briefly(link.ended);
	}
}

function briefly(work: Promise<unknown>): Promise<unknown> {
	return Promise.race([work, new Promise((resolve) => setTimeout(resolve, closeTimeoutMs).unref())]);
}

function startProcess(binary: string, cwd: string): Channel {
	// Its own process group keeps the terminal's Ctrl+C from it. It ends with its input.
	const options = { cwd, detached: process.platform !== "win32", windowsHide: true };
	const child = spawn(binary, ["host", "--agent-dir", getAgentDir()], options);
	let stderr = "";
	child.stderr.on("data", (chunk: Buffer) => {
		stderr = (stderr + chunk.toString()).slice(0, 2000);
	});
	const ended = new Promise<string>((resolve) => {
		child.on("error", (error) => resolve(describe(error)));
		child.on("close", (status, signal) => resolve(stderr.trim() || `it ended with ${signal ?? `status ${status}`}`));
	});
	return { input: child.stdout, output: child.stdin, ended };
}

function joinParent(path: string): Channel {
	const socket = connect(path);
	const ended = new Promise<string>((resolve) => {
		socket.on("error", (error) => resolve(describe(error)));
		socket.on("close", () => resolve("the parent closed the connection"));
	});
	return { input: socket, output: socket, ended };
}
