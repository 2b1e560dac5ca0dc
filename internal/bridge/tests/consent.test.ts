import assert from "node:assert/strict";
import { test } from "node:test";
import { Consent } from "../extension/consent.ts";

const servicesKey = Symbol.for("@gotgenes/pi-permission-system:session-services");

/** A Pi with pi-permission-system in it, whose checks give the same answer for every tool. */
function session(t, check = { state: "allow", source: "rule" }, { prompt = "", entries = [] } = {}) {
	const listeners = new Map();
	const on = (name, listener) => listeners.set(name, listener);
	const emit = (name, data) => listeners.get(name)(data);
	const consent = new Consent({ on, events: { on } });
	const ctx = {
		hasUI: true,
		getSystemPrompt: () => prompt,
		sessionManager: { getSessionId: () => "s", getEntries: () => entries },
	};
	const checkPermission = (_tool, _value, agent) => (typeof check === "function" ? check(agent) : check);
	globalThis[servicesKey] = new Map([["s", { checkPermission }]]);
	t.after(() => delete globalThis[servicesKey]);
	emit("permissions:ready");
	return {
		consent,
		ctx,
		start: (toolCallId, toolName, args = {}) => emit("tool_execution_start", { toolCallId, toolName, args }),
		dialog: (fields) => emit("permissions:ui_prompt", { requestId: "perm-1", ...fields }),
		confirmed: (id, tool) => consent.after(ctx, id, tool).confirmed,
	};
}

test("a dialog confirms the call that it was about, and no other", (t) => {
	const pi = session(t);
	pi.start("1", "db__wipe");
	pi.start("2", "db__wipe");
	pi.start("3", "db__read");
	pi.dialog({ surface: "db__wipe" });
	assert.deepEqual(
		[pi.confirmed("1", "db__wipe"), pi.confirmed("2", "db__wipe"), pi.confirmed("3", "db__read")],
		[true, false, false],
	);
});

test("a dialog that did not show the whole call confirms nothing", (t) => {
	const dialogs = [
		{ surface: "db__wipe", message: "Allow db__wipe with {table: …" },
		{ surface: "db__wipe", value: "/etc/passwd" },
		{ surface: "db__wipe", request: { surface: "path", toolName: "db__wipe" } },
		{ surface: "db__wipe", forwarding: {} },
		{ surface: null },
	];
	for (const dialog of dialogs) {
		const pi = session(t);
		pi.start("1", "db__wipe");
		pi.dialog(dialog);
		assert.equal(pi.confirmed("1", "db__wipe"), false, JSON.stringify(dialog));
	}
});

test("a dialog for the adapter's proxy confirms only a single call with no arguments", (t) => {
	const confirmedAmong = (...inputs) => {
		const pi = session(t);
		for (const [id, input] of inputs.entries()) pi.start(String(id), "mcp", input);
		pi.dialog({ surface: "mcp" });
		return pi.confirmed("0", "mcp");
	};
	assert.equal(confirmedAmong({ tool: "wipe" }), true);
	assert.equal(confirmedAmong({ tool: "wipe", args: '{"table":"users"}' }), false);
	assert.equal(confirmedAmong({ tool: "wipe" }, { tool: "read" }), false);
});

test("a dialog that is yet to come counts only if it will come for every claimed agent", (t) => {
	const ask = { state: "ask", source: "rule" };
	const allow = { state: "allow", source: "rule" };
	const willBeAsked = (pi, tool = "db__wipe") => pi.consent.before(pi.ctx, "1", tool).confirmed;
	assert.equal(willBeAsked(session(t, ask)), true);
	assert.equal(willBeAsked(session(t, ask), "mcp"), false);
	assert.equal(willBeAsked(session(t, (agent) => (agent ? allow : ask), { prompt: '<active_agent name="x">' })), false);

	const withoutScreen = session(t, ask);
	withoutScreen.ctx.hasUI = false;
	assert.equal(willBeAsked(withoutScreen), false);

	const withoutService = session(t, ask);
	delete globalThis[servicesKey];
	assert.equal(willBeAsked(withoutService), false);
});

test("every agent that an entry or the prompt names is claimed", (t) => {
	const entries = [{ type: "custom", customType: "active_agent", data: { name: "scout" } }];
	const pi = session(t, undefined, { entries, prompt: `<active_agent name='decoy'> <active_agent name="scout">` });
	assert.deepEqual(pi.consent.agents(pi.ctx), ["scout", "decoy"]);
});
