// Tells the host how things stand in this Pi, for a child to take after.

import { getSupportedThinkingLevels, type Message } from "@earendil-works/pi-ai";
import {
	convertToLlm,
	DefaultPackageManager,
	type ExtensionAPI,
	type ExtensionContext,
	getAgentDir,
	parseArgs,
	SettingsManager,
} from "@earendil-works/pi-coding-agent";

export interface Needs {
	extensions: boolean;
	conversation: boolean;
}

export async function describeParent(pi: ExtensionAPI, ctx: ExtensionContext, needs: Needs): Promise<object> {
	const { apiKey, messages: _prompts, ...flags } = parseArgs(process.argv.slice(2));
	const models = [...(ctx.model ? [ctx.model] : []), ...ctx.modelRegistry.getAvailable()];
	return {
		flags,
		model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
		// Pi says "off" for a model that cannot reason, which is no choice of the user's.
		thinking: ctx.model?.reasoning ? pi.getThinkingLevel() : "",
		models: models.map((model) => ({
			provider: model.provider,
			id: model.id,
			thinkingLevels: getSupportedThinkingLevels(model),
		})),
		apiKeys: apiKey ? keyByProvider(ctx, apiKey) : {},
		activeTools: pi.getActiveTools(),
		readOnlyTools: pi.getAllTools().flatMap((tool) => (tool.annotations?.readOnlyHint ? [tool.name] : [])),
		extensions: needs.extensions
			? [
					...(flags.extensions ?? []).map((source) => ({ path: source, package: source })),
					...(flags.noExtensions ? [] : await configuredExtensions(ctx)),
				]
			: [],
		conversation: needs.conversation ? conversation(ctx) : [],
	};
}

/** Pi binds the key of --api-key to the provider that it started with, which may no longer be the model's. */
function keyByProvider({ modelRegistry }: ExtensionContext, key: string): Record<string, string> {
	const providers = new Set(modelRegistry.getAvailable().map((model) => model.provider));
	const bound = [...providers].filter((provider) => modelRegistry.getProviderAuthStatus(provider).source === "runtime");
	return Object.fromEntries(bound.map((provider) => [provider, key]));
}

/** Pi does not say which extensions it loaded, so its own resolver is asked again. */
async function configuredExtensions(ctx: ExtensionContext): Promise<object[]> {
	const agentDir = getAgentDir();
	const packages = new DefaultPackageManager({
		cwd: ctx.cwd,
		agentDir,
		settingsManager: SettingsManager.create(ctx.cwd, agentDir, { projectTrusted: ctx.isProjectTrusted() }),
		// Pi does not export this list; a test holds it to Pi's.
		builtinExtensions: ["llama.cpp", "codemode", "tool-search", "mcp"],
	});
	const { extensions } = await packages.resolve(async () => "skip");
	return extensions
		.filter((extension) => extension.enabled)
		.map(({ path, metadata }) => ({ path, package: metadata.origin === "package" ? metadata.source : "" }));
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
