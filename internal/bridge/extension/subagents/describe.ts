// Describes this Pi to the host, for a child to inherit from.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { getSupportedThinkingLevels, type Message } from "@earendil-works/pi-ai";
import {
	convertToLlm,
	DefaultPackageManager,
	type ExtensionAPI,
	type ExtensionContext,
	getAgentDir,
	parseArgs,
	SettingsManager,
	type ToolInfo,
} from "@earendil-works/pi-coding-agent";
import { isBridge } from "../copies.ts";
import { builtinExtensions, extensionFlags, piServerOf } from "../pi-internals.ts";

export interface Needs {
	trusted: boolean;
	conversation: boolean;
}

interface Extension {
	path: string;
	package: string;
}

/** By session, since Pi loads extensions once for each. */
const loaded = new WeakMap<ExtensionAPI, Promise<Extension[]>>();

export async function describeParent(pi: ExtensionAPI, ctx: ExtensionContext, needs: Needs): Promise<object> {
	const models = [...(ctx.model ? [ctx.model] : []), ...ctx.modelRegistry.getAvailable()];
	const active = new Set(pi.getActiveTools());
	if (!loaded.has(pi)) loaded.set(pi, loadedExtensions(ctx.cwd, needs.trusted));
	return {
		model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
		// Pi says "off" for a model that cannot reason, which is no choice of the user's.
		thinking: ctx.model?.reasoning ? pi.getThinkingLevel() : "",
		models: models.map((model) => ({
			provider: model.provider,
			id: model.id,
			thinkingLevels: getSupportedThinkingLevels(model),
			cost: model.cost?.output,
		})),
		enabled: ctx.scopedModels.map(({ model }) => `${model.provider}/${model.id}`),
		tools: {
			registered: pi.getAllTools().map((tool) => ({ ...describeTool(tool), active: active.has(tool.name) })),
			defaults: SettingsManager.inMemory(pi.getSettings()).getDefaultTools(),
			flags: [...extensionFlags().keys()],
		},
		spent: spentBySubagents(ctx),
		conversation: needs.conversation ? conversation(ctx) : [],
		extensions: await loaded.get(pi),
	};
}

function spentBySubagents(ctx: ExtensionContext): number {
	let dollars = 0;
	for (const entry of ctx.sessionManager.getEntries()) {
		if (entry.type === "usage" && entry.kind === "subagent") dollars += entry.usage.cost?.total ?? 0;
	}
	return dollars;
}

/** Returns package toolset's Tool. */
export function describeTool(tool: ToolInfo): object {
	const { name, exposure, annotations } = tool;
	const { source, path } = tool.sourceInfo;
	return {
		name,
		direct: exposure === "direct" || exposure === "model-only",
		readOnly: annotations?.readOnlyHint === true,
		source: `${source} ${path}`,
		server: piServerOf(tool),
	};
}

/** Pi does not say which extensions it loaded, so its own resolver is asked again. */
async function loadedExtensions(cwd: string, projectTrusted: boolean): Promise<Extension[]> {
	const { extensions: sources = [], noExtensions } = parseArgs(process.argv.slice(2));
	const agentDir = getAgentDir();
	const packages = new DefaultPackageManager({
		cwd,
		agentDir,
		settingsManager: SettingsManager.create(cwd, agentDir, { projectTrusted }),
		builtinExtensions,
	});
	const found: Extension[] = [];
	for (const source of sources) {
		const given = await packages.resolveExtensionSources([fromCommandLine(source)], { temporary: true });
		found.push(...given.extensions.filter(({ enabled }) => enabled).map(({ path }) => ({ path, package: source })));
	}
	const configured = noExtensions ? [] : (await packages.resolve(async () => "skip")).extensions;
	for (const { path, enabled, metadata } of configured) {
		if (enabled) found.push({ path, package: metadata.origin === "package" ? metadata.source : "" });
	}
	// A child gets the bridge in another way, and llama.cpp's models from its parent.
	return found.filter(({ path }) => path !== "builtin:llama.cpp" && !isBridge(path));
}

/** A path on the command line is from where Pi started, which need not be the session's folder. */
export function fromCommandLine(source: string): string {
	return existsSync(source) ? resolve(source) : source;
}

/** What the parent's model sees, less its system prompt and the calls that are still under way. */
function conversation(ctx: ExtensionContext): Message[] {
	const messages = convertToLlm(ctx.sessionManager.buildSessionProjection().messages);
	const answered = new Set(messages.map((message) => message.role === "toolResult" && message.toolCallId));
	return messages.flatMap((message): Message[] => {
		if (message.role !== "assistant") return message.role === "system" ? [] : [message];
		const content = message.content.filter((block) => block.type !== "toolCall" || answered.has(block.id));
		return content.some((block) => block.type !== "thinking") ? [{ ...message, content }] : [];
	});
}
