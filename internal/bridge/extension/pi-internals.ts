// All that the bridge needs of Pi and that Pi's manual does not promise. Read this
// file first when a `pi update` breaks something.
//
// Each comment names the test in internal/testing/e2e that holds it to the real Pi.
// When something is missing, the function throws and its caller refuses the MCP call
// or fails the subagent's run, unless the comment says why it is safe to go on.

import {
	type AgentSession,
	createEditTool,
	type Extension,
	type ExtensionContext,
	ExtensionRunner,
	type ExtensionUIContext,
	hasTrustRequiringProjectResources,
	type LoadExtensionsResult,
	type ModelRuntime,
	parseArgs,
	type ToolInfo,
	VERSION,
} from "@earendil-works/pi-coding-agent";

type ExtensionRuntime = LoadExtensionsResult["runtime"];

/** Says what this Pi lacks, and what the user can do about it. */
export function piLacks(what: string): string {
	return `extension-settings cannot find ${what} in Pi ${VERSION}. Update extension-settings, or go back to an earlier Pi`;
}

function isFunction(value: unknown): boolean {
	return typeof value === "function";
}

// Where tools and extensions come from

const mcpPath = "builtin:mcp";

/**
 * Whether a tool comes from Pi's own MCP extension.
 * Test: TestGateSeesThroughPiNames.
 */
export function isFromPiMCP(tool: ToolInfo): boolean {
	return tool.sourceInfo.path === mcpPath;
}

/**
 * The true name of the server behind one of Pi's MCP tools, which the tool's name does not keep.
 * Without it the gate goes by the tool's name.
 * Test: TestGateSeesThroughPiNames.
 */
export function piServerOf(tool: ToolInfo): string | undefined {
	return isFromPiMCP(tool) ? tool.namespace?.aliases?.[0] : undefined;
}

/**
 * Checks a tool that is named like those of Pi's MCP. If it comes from neither that extension,
 * a file nor a program that embeds Pi, then Pi has renamed the extension.
 * Test: TestTheGateStaysClosedWhenPiRenamesItsMCP.
 */
export function checkMCPSource(tool: ToolInfo): void {
	const { path } = tool.sourceInfo;
	const isFile = /[/\\]|\.[cm]?[jt]s$/.test(path);
	const isEmbedded = isInline(path) || path.startsWith("<sdk:");
	if (!isFromPiMCP(tool) && !isFile && !isEmbedded) throw new Error(piLacks(mcpPath));
}

/**
 * The path that Pi gives an extension which was passed as a named factory.
 * Test: TestSubagentsShareOneServerUnderTheirOwnRules.
 */
export function inlinePath(name: string): string {
	return `<inline:${name}>`;
}

function isInline(path: string): boolean {
	return path.startsWith("<inline:");
}

/**
 * Whether an extension was loaded from a file, and so is neither Pi's nor the bridge's.
 * Test: TestSubagentDropsAnExtensionThatItDoesNotUse.
 */
export function isUsersExtension({ path }: Extension): boolean {
	return !path.startsWith("builtin:") && !isInline(path);
}

/**
 * Pi does not export the names of its own extensions. A child does without any that is not listed.
 * Test: TestTheBridgeKnowsPisBuiltInExtensions.
 */
export const builtinExtensions = ["llama.cpp", "codemode", "tool-search", "mcp"];

// The user's session

/**
 * Whether the project has anything that made Pi decide on trusting it.
 * Test: TestGatewayReadsTheFileOfTheFlagAndAnApprovedProject.
 */
export function piHadToDecideTrust(project: string): boolean {
	if (!isFunction(hasTrustRequiringProjectResources)) throw new Error(piLacks("hasTrustRequiringProjectResources"));
	return hasTrustRequiringProjectResources(project);
}

/**
 * Whether the text of a failed call says that its arguments did not match the schema.
 * A new wording cannot be told from any other failure. The call fails all the same,
 * and the model only goes without the schema.
 * Test: TestCallToolGivesTheSchemaForWrongArguments.
 */
export function isValidationFailure(text: string): boolean {
	return text.startsWith("Validation failed for tool");
}

/**
 * Pi's editor reads the slash commands again only when a provider is added, so this adds
 * a provider that changes nothing. Without it, a new command still runs when it is typed in full.
 * Test: TestAPromptThatIsListedLateIsCompletedOnTheTerminal.
 */
export function refreshCommandCompletion(ui: ExtensionUIContext): void {
	ui.addAutocompleteProvider((current) => current);
}

/**
 * The flags on Pi's command line that belong to extensions, such as --plan and --ssh.
 * Test: TestAWorktreeIsRefusedUnderSSH.
 */
export function extensionFlags(): Map<string, boolean | string> {
	const flags = parseArgs(process.argv.slice(2)).unknownFlags;
	if (!(flags instanceof Map)) throw new Error(piLacks("the flags of extensions"));
	return flags;
}

/**
 * The extensions of a running session, or undefined if Pi no longer shows them.
 *
 * They are a private field of the session's runner. Each getter of a context calls that
 * runner's private assertActive, so a stand-in for the method gets the runner as `this`.
 * Test: TestSubagentDropsAnExtensionThatItDoesNotUse.
 */
export function extensionsOf(ctx: ExtensionContext): Extension[] | undefined {
	const prototype = ExtensionRunner?.prototype as unknown as { assertActive?: () => void } | undefined;
	const assertActive = prototype?.assertActive;
	if (!prototype || !assertActive) return undefined;
	let extensions: Extension[] | undefined;
	prototype.assertActive = function (this: { extensions?: Extension[] }) {
		extensions = this.extensions;
	};
	try {
		void ctx.cwd;
	} finally {
		prototype.assertActive = assertActive;
	}
	return extensions;
}

// A subagent's session

/**
 * The parent's model runtime, which alone has the key of --api-key and the providers of extensions.
 * Test: TestSubagentGetsTheParentsKeyForThatProviderAlone.
 */
export function modelRuntimeOf(ctx: ExtensionContext): ModelRuntime {
	const { runtime } = ctx.modelRegistry as unknown as { runtime?: ModelRuntime };
	if (!runtime) throw new Error(piLacks("modelRegistry.runtime"));
	return runtime;
}

/**
 * Stops a child's extensions from registering providers. The child shares them with
 * its parent, whose own copy of an extension must go on serving them.
 * Test: TestSubagentsExtensionsWorkInItsFolderAndLeaveTheParentsProvider.
 */
export function leaveProvidersAlone(runtime: ExtensionRuntime): void {
	const ignore = () => {};
	const replacements = {
		pendingProviderRegistrations: [],
		pendingNativeProviderRegistrations: [],
		pendingVirtualModelRegistrations: [],
		registerProvider: ignore,
		registerNativeProvider: ignore,
		registerVirtualModel: ignore,
		unregisterProvider: ignore,
		unregisterVirtualModel: ignore,
	} satisfies Partial<ExtensionRuntime>;
	const missing = Object.keys(replacements).find((name) => !(name in runtime));
	if (missing) throw new Error(piLacks(missing));
	Object.assign(runtime, replacements);
}

/**
 * Sets an extension's flag, as Pi's command line does for its own session.
 * Test: TestNoSubagentWritesInPlanMode.
 */
export function setFlag(runtime: ExtensionRuntime, name: string, value: boolean | string): void {
	if (!(runtime.flagValues instanceof Map)) throw new Error(piLacks("flagValues"));
	runtime.flagValues.set(name, value);
}

/**
 * What a loaded extension has registered, by name. These are Pi's own maps, so a deletion takes effect.
 * Test: TestSubagentKeepsAGuardThatIsRegisteredLate.
 */
export function registrationsOf(extension: Extension): Pick<Extension, "handlers" | "tools" | "flags"> {
	const { handlers, tools, flags } = extension;
	if (![handlers, tools, flags].every((value) => value instanceof Map)) {
		throw new Error(piLacks("what an extension has registered"));
	}
	return { handlers, tools, flags };
}

/**
 * Checks that the named factory is the first extension, and so sees each event first.
 * That holds only while Pi obeys a loader's extensionsOverride and keeps its `<inline:…>` paths.
 * Test: TestSubagentsShareOneServerUnderTheirOwnRules.
 */
export function checkIsFirst(name: string, { extensions }: LoadExtensionsResult): void {
	if (extensions[0]?.path !== inlinePath(name)) throw new Error(piLacks(`${inlinePath(name)} as the first extension`));
}

/**
 * The runner of a session's extensions, which has its blank UI and can send it session_shutdown.
 * Test: TestSubagentsMCPDialogAppearsInTheParent.
 */
export function extensionRunnerOf(session: AgentSession): Pick<ExtensionRunner, "getUIContext" | "emit"> {
	const runner = session.extensionRunner;
	if (!isFunction(runner?.getUIContext) || !isFunction(runner.emit)) throw new Error(piLacks("extensionRunner"));
	return runner;
}

/**
 * Whether an extension's error only says that nobody connects the MCP server that it registered.
 * Under a new name the error fails the run, with Pi's own message.
 * Test: TestSubagentLeavesAnExtensionsServerToItsParent.
 */
export function isUnconnectedServer(event: string): boolean {
	return event === "register_mcp_server";
}

/**
 * The places to which a tool's path may lead, beginning with the path as it is written.
 *
 * Pi expands `~` and `@` and tries other spellings of a name, but exports no function for that.
 * Its edit tool asks operations.access about each place, so this runs an edit that finds no file.
 * Test: TestAWorktreeChildStaysInItsWorktreeUnderTheSpawnHookExample.
 */
export async function placesOf(path: string, folder: string): Promise<string[]> {
	const places: string[] = [];
	const missing = async (place: string): Promise<never> => {
		places.push(place);
		throw Object.assign(new Error("no such file"), { code: "ENOENT" });
	};
	const edit = createEditTool(folder, { operations: { access: missing, readFile: missing, writeFile: missing } });
	// No file has this text, so a Pi that ignores the operations still changes nothing.
	const edits = [{ oldText: crypto.randomUUID(), newText: "" }];
	const failure = await edit.execute("", { path, edits }).catch((error: Error) => error.message);
	if (places.length === 0) throw new Error(`cannot tell where ${path} leads: ${failure}`);
	return places;
}
