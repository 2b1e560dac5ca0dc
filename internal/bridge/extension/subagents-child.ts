// Makes a Pi a subagent: its instructions, its two tools, and the end of each turn.

import type {
	BeforeAgentStartEvent,
	ExtensionAPI,
	ExtensionContext,
	ModelRuntime,
} from "@earendil-works/pi-coding-agent";
import type { Host } from "./host.ts";

interface Brief {
	policyName: string;
	instructions: string;
	portable: boolean;
	activeTools: string[] | null;
	activateAll: boolean;
	canNotify: boolean;
	apiKey?: string;
}

interface Directive {
	stop: boolean;
	messages: string[] | null;
}

export async function attachChild(pi: ExtensionAPI, host: Host, ctx: ExtensionContext): Promise<void> {
	// A Pi that a subagent starts from its shell has no brief. The runner ends a subagent that got none.
	const brief = await host.request<Brief | null>("subagents/brief").catch(() => null);
	if (!brief) return;

	// pi-permission-system believes this entry before any tag, which a project's AGENTS.md could forge.
	pi.appendEntry("active_agent", { name: brief.policyName });
	registerTools(pi, host, brief);

	pi.on("before_agent_start", (event) => {
		if (brief.activeTools) pi.setActiveTools(brief.activeTools);
		if (brief.activateAll) pi.setActiveTools(pi.getAllTools().map(({ name }) => name));
		if (brief.portable) return { systemPrompt: portablePrompt(event, brief) };
		event.systemPromptOptions.sections.subagent = brief.instructions;
		return undefined;
	});

	pi.on("turn_end", async (event, ctx) => {
		if (event.outcome !== "completed") return undefined;
		const next = await host
			.request<Directive>("subagents/endTurn", event.toolResults.length > 0)
			.catch((): Directive => ({ stop: true, messages: null }));
		if (next.stop) ctx.abort();
		if (!next.messages) return undefined;
		const told = next.messages.map(
			(content) => ({ type: "custom_message", customType: "parent", content, display: true }) as const,
		);
		return { entries: [...event.entries, ...told], continue: true };
	});

	if (brief.apiKey) await useKey(ctx, brief.apiKey);
}

/** Does what --api-key does. Pi gives extensions no way to: a registered key would lose to a stored login. */
async function useKey({ model, modelRegistry }: ExtensionContext, key: string): Promise<void> {
	const { runtime } = modelRegistry as unknown as { runtime: ModelRuntime };
	if (model) await runtime.setRuntimeApiKey(model.provider, key);
}

function portablePrompt({ systemPromptOptions: options }: BeforeAgentStartEvent, brief: Brief): string {
	const context = options.contextFiles.map((file) => file.content);
	return [options.customPrompt, options.appendSystemPrompt, ...context, brief.instructions]
		.filter(Boolean)
		.join("\n\n");
}

function registerTools(pi: ExtensionAPI, host: Host, brief: Brief): void {
	const relay = async (method: string, text: string) => ({
		content: [{ type: "text" as const, text: await host.request<string>(method, text) }],
		details: undefined,
	});
	pi.registerTool({
		name: "ask_parent",
		label: "Ask the parent",
		description:
			"Ask the agent that started you something that only it can resolve. This ends your run; " +
			"its answer resumes you with your conversation intact. Say what you found and which options you see.",
		exposure: "model-only",
		parameters: { type: "object", required: ["question"], properties: { question: { type: "string" } } } as const,
		execute: async (_id, { question }) => ({ ...(await relay("subagents/ask", question)), terminate: true }),
	});
	if (!brief.canNotify) return;
	pi.registerTool({
		name: "notify_parent",
		label: "Notify the parent",
		description:
			"Tell the agent that started you something that it should know before you finish, and go on. " +
			"There is no reply. Not for routine progress.",
		parameters: { type: "object", required: ["message"], properties: { message: { type: "string" } } } as const,
		execute: (_id, { message }) => relay("subagents/notify", message),
	});
}
