// A two-way JSON-RPC peer.

import type { Readable } from "node:stream";

export type Handler = (params: never, signal: AbortSignal) => unknown;

export interface Message {
	jsonrpc?: "2.0";
	id?: number;
	method?: string;
	params?: unknown;
	result?: unknown;
	error?: { code: number; message: string };
}

interface Pending {
	resolve(result: unknown): void;
	reject(error: Error): void;
}

const cancelled = "notifications/cancelled";
const newline = 0x0a;

/** Calls back with each message of a stream that has one a line. */
export function readMessages(input: Readable, receive: (message: Message) => void): void {
	let partial: Buffer[] = [];
	input.on("data", (chunk: Buffer) => {
		let start = 0;
		for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
			const rest = chunk.subarray(start, end);
			const line = partial.length > 0 ? Buffer.concat([...partial, rest]) : rest;
			partial = [];
			start = end + 1;
			receive(JSON.parse(line.toString()));
		}
		if (start < chunk.length) partial.push(chunk.subarray(start));
	});
}

export class Peer {
	private readonly pending = new Map<number, Pending>();
	private readonly serving = new Map<number, AbortController>();
	private lastId = 0;
	private failure: Error | undefined;

	constructor(
		private readonly write: (message: Message) => void,
		private readonly handlers: Map<string, Handler>,
	) {}

	request(method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
		return new Promise((resolve, reject) => {
			signal?.throwIfAborted();
			if (this.failure) throw this.failure;
			const id = ++this.lastId;
			const abort = () => {
				this.pending.delete(id);
				this.send({ method: cancelled, params: { requestId: id } });
				reject(signal?.reason);
			};
			// A tool's signal also fires after the tool has returned.
			const settling =
				<T>(resolve: (outcome: T) => void) =>
				(outcome: T) => {
					signal?.removeEventListener("abort", abort);
					resolve(outcome);
				};
			this.send({ id, method, params });
			this.pending.set(id, { resolve: settling(resolve), reject: settling(reject) });
			signal?.addEventListener("abort", abort, { once: true });
		});
	}

	send(message: Message): void {
		if (!this.failure) this.write({ jsonrpc: "2.0", ...message });
	}

	/** Fails every request that is still open, in both directions, and any later one. */
	fail(cause: Error): void {
		this.failure ??= cause;
		for (const { reject } of this.pending.values()) reject(cause);
		for (const controller of this.serving.values()) controller.abort(cause);
		this.pending.clear();
	}

	receive(message: Message): void {
		if (message.method === cancelled) {
			this.serving.get((message.params as { requestId: number }).requestId)?.abort();
		} else if (message.method !== undefined) {
			void this.serve(message.method, message);
		} else if (message.id !== undefined) {
			const pending = this.pending.get(message.id);
			this.pending.delete(message.id);
			if (message.error) pending?.reject(new Error(message.error.message));
			else pending?.resolve(message.result);
		}
	}

	private async serve(method: string, { id, params }: Message): Promise<void> {
		const controller = new AbortController();
		if (id !== undefined) this.serving.set(id, controller);
		let answer: Message;
		try {
			const handler = this.handlers.get(method);
			if (!handler) throw new Error(`the bridge has no method ${method}`);
			answer = { result: (await handler(params as never, controller.signal)) ?? null };
		} catch (error) {
			answer = { error: { code: -32603, message: describe(error) } };
		}
		if (id === undefined) return; // A notification gets no answer.
		const wasOpen = this.serving.delete(id);
		if (wasOpen && !controller.signal.aborted) this.send({ id, ...answer });
	}
}

export function describe(error: unknown): string {
	return error instanceof Error ? error.message : String(error);
}
