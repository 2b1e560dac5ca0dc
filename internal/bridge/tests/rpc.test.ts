import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { Peer, readMessages } from "../extension/rpc.ts";

/** Returns a peer whose requests go to these handlers. */
function connected(handlers) {
	const client = new Peer((message) => queueMicrotask(() => server.receive(message)), new Map());
	const server = new Peer(
		(message) => queueMicrotask(() => client.receive(message)),
		new Map(Object.entries(handlers)),
	);
	return client;
}

test("a request gets its handler's result or error", async () => {
	const client = connected({ double: (n) => 2 * n, fail: () => Promise.reject(new Error("no")) });
	assert.equal(await client.request("double", 21), 42);
	await assert.rejects(client.request("fail", null), /no/);
	await assert.rejects(client.request("missing", null), /has no method missing/);
});

test("aborting a request aborts its handler", async () => {
	const aborted = Promise.withResolvers();
	const client = connected({
		wait: (_, signal) => new Promise(() => signal.addEventListener("abort", aborted.resolve)),
	});
	const controller = new AbortController();
	const request = client.request("wait", null, controller.signal);
	controller.abort(new Error("enough"));
	await assert.rejects(request, /enough/);
	await aborted.promise;
});

test("a lost connection fails open requests and later ones", async () => {
	const client = connected({ wait: () => new Promise(() => {}) });
	const request = client.request("wait", null);
	client.fail(new Error("gone"));
	await assert.rejects(request, /gone/);
	await assert.rejects(client.request("wait", null), /gone/);
});

test("messages are read whole, wherever the stream is cut", () => {
	const bytes = Buffer.from('{"method":"笔记"}\n{"id":1}\n');
	for (let cut = 0; cut <= bytes.length; cut++) {
		const stream = new PassThrough();
		const messages = [];
		readMessages(stream, (message) => messages.push(message));
		stream.emit("data", bytes.subarray(0, cut));
		stream.emit("data", bytes.subarray(cut));
		assert.deepEqual(messages, [{ method: "笔记" }, { id: 1 }]);
	}
});
