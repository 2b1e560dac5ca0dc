// Makes a Pi the parent of subagents: their tools, costs, dialogs and end.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";
import { attachMail } from "./subagents-mail.ts";
import { registerTools, toolNames } from "./subagents-tools.ts";
import type { Status } from "./subagents-widget.ts";

/** The runner in the host, which is opened at its first use. */
export class Runner {
	/** Called after any child has changed. */
	readonly watchers = new Set<(status: Status) => void>();
	private opening: Promise<unknown> | undefined;
	private closed = false;
	private hasActiveChildren = false;

	constructor(
		readonly host: Host,
		private readonly sessionId: string,
	) {
		host.on("subagents/status", (status: Status) => this.publish(status));
		host.onLoss(() => {
			this.opening = undefined;
			if (this.hasActiveChildren && !this.closed) {
				host.tell("extension-settings: the subagents ended with the host, which died", "warning");
				void this.attempt("list"); // The next host mails their failures.
			}
			this.publish({ rows: [], running: 0, queued: 0, mail: false });
		});
		// Children that are stopped now still have costs to report.
		host.beforeStop(async () => {
			this.closed = true;
			if (this.opening) await this.attempt("close");
		});
	}

	get isOpen(): boolean {
		return this.opening !== undefined && !this.closed;
	}

	async request<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result> {
		this.opening ??= this.host.request("subagents/open", this.sessionId);
		await this.opening;
		return this.host.request<Result>(`subagents/${method}`, params, signal);
	}

	/** For work that is moot if the host is not running: its children ended with it. */
	async attempt<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result | undefined> {
		return this.request<Result>(method, params, signal).catch(() => undefined);
	}

	private publish(status: Status): void {
		this.hasActiveChildren = status.rows.length > 0;
		for (const watcher of this.watchers) watcher(status);
	}
}

export function attachParent(pi: ExtensionAPI, host: Host, ctx: ExtensionContext): void {
	const other = pi.getAllTools().find((tool) => toolNames.includes(tool.name));
	if (other) {
		const next = "remove one, or run: extension-settings set extension-settings subagents false";
		host.tell(`extension-settings: the subagents part is disabled for ${other.sourceInfo.path}; ${next}`, "warning");
		return;
	}
	const { sessionManager } = ctx;
	const runner = new Runner(host, sessionManager.getSessionFile() ? sessionManager.getSessionId() : "");
	registerTools(pi, runner);
	pi.registerCommand("subagents", {
		description: "Show the subagents and their transcripts",
		handler: async (id, ctx) => (await import("./subagents-viewer.ts")).showSubagents(runner, ctx, id.trim()),
	});

	pi.on("before_agent_start", async ({ systemPromptOptions: options }) => {
		if (!options.selectedTools.includes("subagent")) return;
		options.sections.subagents = (await runner.attempt<string>("roster")) ?? "";
	});
	pi.on("agent_settled", async ({ aborted }) => {
		if (aborted && runner.isOpen) await runner.attempt("interrupt");
	});
	attachMail(pi, runner);
	attachWidget(runner);
	host.on("subagents/charge", (charge: Omit<Parameters<ExtensionAPI["appendUsage"]>[0], "kind">) =>
		pi.appendUsage({ kind: "subagent", ...charge }),
	);
	// A session that is resumed may have results waiting.
	if (sessionManager.getEntries().some((entry) => entry.type === "message")) void runner.attempt("list");
}

function attachWidget(runner: Runner): void {
	let widget: Promise<typeof import("./subagents-widget.ts")> | undefined;
	runner.watchers.add(async (status) => {
		if (status.rows.length > 0) widget ??= import("./subagents-widget.ts");
		(await widget)?.showWidget(runner.host.context, status);
	});
}
