// Makes a Pi the parent of subagents: their tools, costs, dialogs and end.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import type { Host } from "../host.ts";
import { attachNotifications } from "./notifications.ts";
import { guardCopies } from "./originals.ts";
import type { Runner } from "./runner.ts";
import { registerTools, toolNames } from "./tools.ts";
import type { Status } from "./widget.ts";

const noRuns: Status = { heading: "", rows: [], total: 0, active: false, pending: false };

/** Talks to the runner, and keeps the widget in step with the status of its runs. */
class RunnerClient implements Runner {
	readonly watchers = new Set<(status: Status) => void>();
	/** What the session's end has stopped and left behind. */
	farewell: string | undefined;
	private opening: Promise<unknown> | undefined;
	private closed = false;
	private status = noRuns;
	private widget: Promise<typeof import("./widget.ts")> | undefined;
	private widgetHidden = false;

	constructor(
		readonly host: Host,
		private readonly sessionId: string,
	) {
		host.on("subagents/status", (status: Status) => this.publish(status));
		host.onLoss(() => {
			this.opening = undefined;
			if (this.status.active && !this.closed) {
				host.tell(
					"extension-settings: the subagents were stopped, because the extension-settings process ended",
					"warning",
				);
				void this.attempt("list"); // The next host reports their failures.
			}
			this.publish(noRuns);
		});
		// Children that are stopped now still have costs to report.
		host.beforeStop(async () => {
			this.closed = true;
			if (this.opening) this.farewell = await this.attempt<string>("close");
			this.status = noRuns;
			await this.showWidget(); // Pi would keep it through /reload.
		});
	}

	get isOpen(): boolean {
		return this.opening !== undefined && !this.closed;
	}

	get hasActiveRuns(): boolean {
		return this.status.active;
	}

	/** The status comes at intervals, and the host may die before the next. */
	noteStart(): void {
		this.status = { ...this.status, active: true };
	}

	async request<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result> {
		this.opening ??= this.host.request("subagents/open", this.sessionId);
		await this.opening;
		return this.host.request<Result>(`subagents/${method}`, params, signal);
	}

	async attempt<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result | undefined> {
		return this.request<Result>(method, params, signal).catch(() => undefined);
	}

	async withoutWidget(screen: () => Promise<unknown>): Promise<void> {
		this.widgetHidden = true;
		try {
			await this.showWidget();
			await screen();
		} finally {
			this.widgetHidden = false;
			await this.showWidget();
		}
	}

	private publish(status: Status): void {
		this.status = status;
		void this.showWidget();
		for (const watcher of this.watchers) watcher(status);
	}

	private async showWidget(): Promise<void> {
		if (this.status.rows.length > 0) this.widget ??= import("./widget.ts");
		(await this.widget)?.showWidget(this.host.context, this.widgetHidden ? noRuns : this.status);
	}
}

/** Outlives this module, which /new and /reload load again. */
const farewells = globalThis as Record<symbol, string | undefined>;
const farewellKey = Symbol.for("extension-settings:subagents-farewell");

/** Asks before a command stops the runs, and says afterwards what they left behind. */
function guardSessionEnd(pi: ExtensionAPI, runner: RunnerClient): void {
	const confirm = (ctx: ExtensionContext) =>
		ctx.ui.confirm("Subagents are still running", "Stop them? Their work so far is kept.");
	// A program that drives Pi over RPC expects no question, and would wait for ever.
	const beforeLeaving = async (_event: unknown, ctx: ExtensionContext) => {
		if (!runner.hasActiveRuns || ctx.mode !== "tui") return { cancel: false };
		const agreed = await confirm(ctx);
		return { cancel: !agreed };
	};
	pi.on("session_before_switch", beforeLeaving);
	pi.on("session_before_fork", beforeLeaving);

	// Pi has no event that can cancel /reload, so the key that would submit it is held back once.
	let warned = false;
	const ctx = runner.host.context;
	const stopListening = ctx?.ui.onTerminalInput((key) => {
		if (!runner.hasActiveRuns || !matchesKey(key, "enter")) return undefined;
		const typed = ctx.ui.getEditorText().trim();
		const isReload = typed.length >= "/rel".length && "/reload".startsWith(typed);
		warned = isReload && !warned;
		if (!warned) return undefined;
		ctx.ui.notify("Subagents are still running, and /reload stops them. Press Enter again to go on.", "warning");
		return { consume: true };
	});

	// The screen is cleared for the next session, so it is the next session that tells.
	pi.on("session_shutdown", ({ reason }, ctx) => {
		stopListening?.();
		if (reason !== "quit") farewells[farewellKey] = runner.farewell;
		else if (runner.farewell && ctx.mode === "tui") console.error(runner.farewell);
	});
	if (farewells[farewellKey]) runner.host.tell(farewells[farewellKey], "warning");
	farewells[farewellKey] = undefined;
}

export function attachParent(pi: ExtensionAPI, host: Host, ctx: ExtensionContext): void {
	const other = pi.getAllTools().find((tool) => toolNames.includes(tool.name));
	if (other) {
		const next = "remove one, or run: extension-settings set extension-settings subagents false";
		host.tell(
			`extension-settings: the subagents part is disabled: conflicts with ${other.sourceInfo.path}; ${next}`,
			"warning",
		);
		return;
	}
	const { sessionManager } = ctx;
	const runner = new RunnerClient(host, sessionManager.getSessionFile() ? sessionManager.getSessionId() : "");
	registerTools(pi, runner);
	guardCopies(pi, { parent: ctx, findOriginals: (paths) => host.request("subagents/originals", paths) });
	pi.registerCommand("subagents", {
		description: "Show, steer and start subagents",
		handler: async (line, ctx) => (await import("./viewer.ts")).runCommand(runner, ctx, line),
	});

	// The list is read once, since a change to the system prompt loses the provider's cache of the conversation.
	let roster: string | undefined;
	pi.on("before_agent_start", async ({ systemPromptOptions: options }) => {
		if (!options.selectedTools.includes("subagent")) return;
		roster ??= await runner.attempt<string>("roster");
		options.sections.subagent_types = roster ?? "";
	});
	pi.on("agent_settled", async ({ aborted }) => {
		if (aborted && runner.isOpen) await runner.attempt("interrupt");
	});
	attachNotifications(pi, runner);
	guardSessionEnd(pi, runner);
	host.on("subagents/event", ({ name, data }: { name: string; data: object }) => {
		if (name === "subagents:started" || name === "subagents:resuming") runner.noteStart();
		pi.events.emit(name, data);
	});
	host.on("subagents/charge", (charge: Omit<Parameters<ExtensionAPI["appendUsage"]>[0], "kind">) =>
		pi.appendUsage({ kind: "subagent", ...charge }),
	);
	// A session that is resumed may have results waiting.
	if (sessionManager.getEntries().some((entry) => entry.type === "message")) void runner.attempt("list");
}
