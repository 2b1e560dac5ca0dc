// The parent's connection to the runner in the host, and the latest status of its runs.

import type { Host } from "../host.ts";
import type { Status } from "./widget.ts";

const noRuns: Status = { heading: "", rows: [], total: 0, active: false, pending: false };

/** The runner in the host, which is opened at its first use. */
export class Runner {
	/** Called after any child has changed. */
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

	/** For work that is moot if the host is not running: its children ended with it. */
	async attempt<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result | undefined> {
		return this.request<Result>(method, params, signal).catch(() => undefined);
	}

	/** Gives the widget's lines to a screen that shows the same and more. */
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
