import assert from "node:assert/strict";
import { test } from "node:test";
import { attachChild, childUI } from "../extension/subagents/child.ts";

const tool = (name, path, more = {}) => ({ name, sourceInfo: { path }, ...more });
const tools = [
	tool("bash", "builtin:bash"),
	tool("late", "/late.ts"),
	tool("db__wipe", "<inline:extension-settings>", { namespace: {} }),
	tool("db__read", "<inline:extension-settings>", { namespace: {}, annotations: { readOnlyHint: true } }),
];

/** A host that gives these answers by method. An Error is a refusal. */
function mockHost(answers) {
	const heard = [];
	const request = async (method, params) => {
		heard.push({ method, params });
		if (answers[method] instanceof Error) throw answers[method];
		return answers[method];
	};
	return { heard, request, send: (message) => heard.push(message) };
}

function child(spec = {}, answers = {}) {
	const handlers = new Set();
	const seen = { registered: [], models: [], active: undefined, aborted: false };
	const pi = {
		on(event, handler) {
			const entry = { event, handler };
			handlers.add(entry);
			return () => handlers.delete(entry);
		},
		registerTool: ({ name }) => seen.registered.push(name),
		getAllTools: () => tools,
		getThinkingLevel: () => "off",
		setActiveTools: (names) => Object.assign(seen, { active: names }),
	};
	const ctx = {
		model: { provider: "p", id: "m" },
		abort: () => Object.assign(seen, { aborted: true }),
		sessionManager: { getBranch: () => [{ id: "failed", type: "message", message: { role: "assistant" } }] },
	};
	const host = mockHost(answers);
	const defaults = { provider: "p", model: "m", thinking: "off", instructions: "Be brief.", activeTools: ["bash"] };
	attachChild(pi, host, { ...defaults, ...spec }, async (_ctx, { model }) => seen.models.push(model));
	const emit = async (name, data) => {
		let result: unknown;
		for (const { event, handler } of [...handlers]) {
			if (event === name) result = await handler(data, ctx);
		}
		return result;
	};
	return { emit, seen, host, asked: () => host.heard.map(({ method }) => method) };
}

const prompt = () => ({ systemPromptOptions: { sections: {}, skills: [], contextFiles: [{ content: "Use tabs." }] } });
const turn = { outcome: "completed", toolResults: [], entries: [] };

test("a tool that was not chosen at the launch runs only if the host allows it", async () => {
	const { emit, asked } = child({}, { checkTool: new Error("not this agent's") });
	assert.equal(await emit("tool_call", { toolName: "bash" }), undefined);
	assert.equal(await emit("tool_call", { toolName: "db__wipe" }), undefined);
	assert.deepEqual(asked(), []);
	assert.deepEqual(await emit("tool_call", { toolName: "late" }), { block: true, reason: "not this agent's" });
});

test("in a worktree, an MCP tool that may write needs the lock", async () => {
	const { emit } = child({ inWorktree: true, activeTools: ["bash", "db__wipe"] }, { takeLock: new Error("busy") });
	assert.equal(await emit("tool_call", { toolName: "bash" }), undefined);
	assert.equal(await emit("tool_call", { toolName: "db__read" }), undefined);
	assert.deepEqual(await emit("tool_call", { toolName: "db__wipe" }), { block: true, reason: "busy" });
});

test("only a child that may notify its parent has the tool", () => {
	assert.deepEqual(child().seen.registered, ["ask_parent"]);
	assert.deepEqual(child({ canNotify: true }).seen.registered, ["ask_parent", "notify_parent"]);
});

test("a child gets its tools and instructions, and its model once", async () => {
	const { emit, seen } = child({ model: "other" });
	const event = prompt();
	await emit("before_agent_start", event);
	await emit("before_agent_start", prompt());
	assert.deepEqual(seen.active, ["bash"]);
	assert.deepEqual(seen.models, ["other"]);
	assert.equal(event.systemPromptOptions.sections.subagent, "Be brief.");
});

test("a portable agent's prompt replaces Pi's, and a missing skill is reported", async () => {
	const { emit, host } = child({ portable: true, agent: "scout", skills: ["pdf"] });
	assert.deepEqual(await emit("before_agent_start", prompt()), { systemPrompt: "Use tabs.\n\nBe brief." });
	assert.match(host.heard[0].params, /scout names the skill pdf/);
});

test("the parent's messages start another turn", async () => {
	const { emit, seen } = child({}, { endTurn: { stop: false, messages: ["Look in src."] } });
	const result = await emit("turn_end", turn);
	assert.equal(result.continue, true);
	assert.equal(result.entries[0].content, "Look in src.");
	assert.equal(seen.aborted, false);
});

test("a child stops when the host says so, or cannot be reached", async () => {
	for (const endTurn of [{ stop: true }, new Error("gone")]) {
		const { emit, seen } = child({}, { endTurn });
		await emit("turn_end", turn);
		assert.equal(seen.aborted, true);
	}
});

test("a failed answer is tried again only on a model that the host names", async () => {
	const failure = { outcome: "error", entries: [] };
	assert.equal(await child({}, { fallback: null }).emit("agent_before_settle", failure), undefined);
	const { emit, seen } = child({}, { fallback: { model: "spare" } });
	const { entries } = await emit("agent_before_settle", failure);
	assert.deepEqual(entries, [{ type: "context_edit", targetId: "failed", replacement: null }]);
	assert.deepEqual(seen.models, ["spare"]);
});

test("a child's question is confirmed by Yes alone", async () => {
	const confirm = (dialog) => childUI({}, { ui: {} }, mockHost({ dialog })).confirm("Delete?", "notes.txt");
	assert.equal(await confirm("Yes"), true);
	for (const answer of ["No", null, new Error("gone")]) assert.equal(await confirm(answer), false);
});
