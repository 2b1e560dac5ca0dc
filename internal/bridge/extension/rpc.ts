// A two-way JSON-RPC peer with one message a line.

import type { Readable, Writable } from "node:stream";

export type Handler = (params: never, signal: AbortSignal) => unknown;

interface Message {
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

export class Peer {
	private readonly pending = new Map<number, Pending>();
	private readonly serving = new Map<number, AbortController>();
	private partial: Buffer[] = [];
	private lastId = 0;

	constructor(
		input: Readable,
		private readonly output: Writable,
		private readonly handlers: Map<string, Handler>,
	) {
		input.on("data", (chunk: Buffer) => this.split(chunk));
	}

	request(method: string, params: unknown, signal?: AbortSignal): Promise<unknown> {
		return new Promise((resolve, reject) => {
			signal?.throwIfAborted();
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
		this.output.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
	}

	/** Fails every request that is still open, in both directions. */
	fail(cause: Error): void {
		for (const { reject } of this.pending.values()) reject(cause);
		for (const controller of this.serving.values()) controller.abort(cause);
		this.pending.clear();
	}

	private split(chunk: Buffer): void {
		let start = 0;
		for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
			const rest = chunk.subarray(start, end);
			const line = this.partial.length > 0 ? Buffer.concat([...this.partial, rest]) : rest;
			this.partial = [];
			start = end + 1;
			this.receive(JSON.parse(line.toString()));
		}
		if (start < chunk.length) this.partial.push(chunk.subarray(start));
	}

	private receive(message: Message): void {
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
		if (id !== undefined && this.serving.delete(id) && !controller.signal.aborted) this.send({ id, ...answer });
	}
}

export function describe(error: unknown): string {
	return error instanceof Error ? error.message : String(error);
}
