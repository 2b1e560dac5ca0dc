// What the parent's tools, notifications and viewer may ask of the runner.

import type { Host } from "../host.ts";
import type { Status } from "./widget.ts";

/** The runner in the host, which is opened at its first use. */
export interface Runner {
	readonly host: Host;
	/** Called after any child has changed. */
	readonly watchers: Set<(status: Status) => void>;
	readonly isOpen: boolean;
	request<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result>;
	/** Like request, but a failure gives undefined. If the host is not running, its children ended with it. */
	attempt<Result>(method: string, params?: unknown, signal?: AbortSignal): Promise<Result | undefined>;
	/** Gives the widget's lines to a screen that shows the same and more. */
	withoutWidget(screen: () => Promise<unknown>): Promise<void>;
}
