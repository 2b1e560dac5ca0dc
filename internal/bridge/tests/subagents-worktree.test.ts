import assert from "node:assert/strict";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { worktreeExtensions } from "../extension/subagents/worktree.ts";

const folder = join(tmpdir(), "it's a worktree");
const checkout = join(tmpdir(), "checkout");
const serviceKey = Symbol.for("@gotgenes/pi-permission-system:service");

/** A child whose host allows writes in its worktree alone. */
function child({ source = "builtin", agrees = false } = {}) {
	const questions = [];
	const host = {
		async request(method, params) {
			if (method === "originals") return params.map((path) => path.replace(folder, checkout));
			if (!params.startsWith(folder)) throw new Error(`outside: ${params}`);
		},
	};
	const confirm = async (_title, paths) => {
		questions.push(paths);
		return agrees;
	};
	const handlers = new Map();
	const pi = {
		on: (event, handler) => handlers.set(event, handler),
		getAllTools: () => ["bash", "read", "write", "ls"].map((name) => ({ name, sourceInfo: { source } })),
	};
	worktreeExtensions(host, { inWorktree: true, folder, policyName: "worker" }, {})[0].factory(pi);
	const refusal = async (toolName, input) => {
		const result = await handlers.get("tool_call")({ toolName, input }, { ui: { confirm } });
		return result?.block ? result.reason : "";
	};
	return { refusal, questions };
}

function withPathRules(t, states) {
	globalThis[serviceKey] = { checkPermission: (_surface, path) => ({ state: states[path] ?? "allow" }) };
	t.after(() => delete globalThis[serviceKey]);
}

test("a run with no worktree gets no guard", () => {
	assert.deepEqual(worktreeExtensions({}, { inWorktree: false }, {}), []);
});

test("git commands that expose the user's drafts are refused, and no others", async () => {
	const { refusal } = child();
	const refused = ["git stash", "git stash push", "git reset", "git reset HEAD~", "ls; git reset; git diff -- file"];
	for (const command of refused) assert.match(await refusal("bash", { command }), /drafts/, command);
	const allowed = ["git stash list", "git stash show", "git reset --soft HEAD~", "git reset -- file", "git status"];
	for (const command of allowed) assert.equal(await refusal("bash", { command }), "", command);
});

test("a file outside the worktree may be read, but not written", async () => {
	const { refusal } = child();
	assert.equal(await refusal("write", { path: "notes.txt" }), "");
	assert.equal(await refusal("read", { path: "../notes.txt" }), "");
	assert.equal(await refusal("write", { path: "../notes.txt" }), `outside: ${join(tmpdir(), "notes.txt")}`);
	assert.equal(await refusal("edit", { path: "~/notes.txt" }), `outside: ${join(homedir(), "notes.txt")}`);
});

test("a command may neither enter nor redirect to a place outside the worktree", async () => {
	const { refusal } = child();
	assert.equal(await refusal("bash", { command: "cd src && echo hi > ../out.txt; cat ../../in.txt" }), "");
	for (const command of ["cd .. && make", "echo hi >../out.txt", 'echo hi >> "$HOME/out.txt"']) {
		assert.match(await refusal("bash", { command }), /^outside/, command);
	}
});

test("only an extension's own version of a tool is pointed at the worktree", async () => {
	const builtIn = { command: "make" };
	await child().refusal("bash", builtIn);
	assert.equal(builtIn.command, "make");

	const { refusal } = child({ source: "local" });
	const shell = { command: "make" };
	await refusal("bash", shell);
	assert.equal(shell.command, `cd '${join(tmpdir(), "it")}'\\''s a worktree' || exit\nmake`);
	const listing = {};
	await refusal("ls", listing);
	assert.equal(listing.path, folder);
});

test("a path that is denied in the checkout is denied in the worktree", async (t) => {
	withPathRules(t, { [join(checkout, ".env")]: "deny" });
	const { refusal } = child();
	assert.match(await refusal("read", { path: ".env" }), /denies/);
	assert.match(await refusal("bash", { command: "cat .env" }), /denies/);
	assert.equal(await refusal("read", { path: "main.go" }), "");
});

test("a path in the checkout itself is held to the parent's rules, which may be relative", async (t) => {
	withPathRules(t, { [join(checkout, "key")]: "deny", [join(checkout, "notes")]: "ask" });
	const { refusal } = child();
	assert.match(await refusal("bash", { command: `rm ${join(checkout, "key")}` }), /denies/);
	assert.match(await refusal("read", { path: join(checkout, "notes") }), /did not allow/);
});

test("the user is asked about the original, unless the copy is asked about anyway", async (t) => {
	withPathRules(t, { [join(checkout, "a")]: "ask", [join(checkout, "b")]: "ask", [join(folder, "b")]: "ask" });
	const { refusal, questions } = child();
	assert.match(await refusal("read", { path: "a" }), /did not allow/);
	assert.equal(await refusal("read", { path: "b" }), "");
	assert.deepEqual(questions, [join(checkout, "a")]);
	assert.equal(await child({ agrees: true }).refusal("read", { path: "a" }), "");
});
