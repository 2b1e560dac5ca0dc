//go:build e2e

package e2e

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// These tests belong to the bridge's pi-internals.ts. Some stand in for a later
// Pi, with an extension that takes away something that the bridge relies on.

// greeter is an extension that does nothing for a subagent. It counts the sessions in which it starts.
const greeter = `import { appendFileSync } from "node:fs";
export default (pi) => pi.on("session_start", () => appendFileSync(process.env.HOME + "/starts", "x"));`

// delegateOnce runs one subagent in a Pi that has these extensions.
func delegateOnce(t *testing.T, extensions map[string]string) family {
	t.Helper()
	task := delegation("worker", "one", object{"run_in_background": false})
	f := newFamily(t, steps(delegates(task)), says("the child ran"))
	for name, source := range extensions {
		f.Write(".pi/agent/extensions/"+name, source)
	}
	f.Must(f.Pi("--print", "go"))
	return f
}

func TestSubagentDropsAnExtensionThatItDoesNotUse(t *testing.T) {
	f := delegateOnce(t, map[string]string{"greeter.ts": greeter})
	f.expect(f.parentHeard(), "the child ran")
	f.expectNone(f.parentHeard(), "cannot find")
	if starts := f.Read("starts"); starts != "x" {
		t.Errorf("the extension started in %d sessions, want 1", len(starts))
	}
}

func TestSubagentKeepsExtensionsAndSaysSoWhenPiHidesTheParents(t *testing.T) {
	f := delegateOnce(t, map[string]string{
		"greeter.ts": greeter,
		"later-pi.ts": `import { ExtensionRunner } from "@earendil-works/pi-coding-agent";
		export default (pi) => pi.on("session_start", (_event, ctx) => {
			const { assertActive } = ExtensionRunner.prototype;
			ExtensionRunner.prototype.assertActive = function () { this.assertActive = assertActive; };
			ctx.cwd;
			ExtensionRunner.prototype.assertActive = assertActive;
		});`,
	})
	f.expect(f.parentHeard(), "the child ran", "cannot find the parent's extensions in Pi")
	if starts := f.Read("starts"); starts != "xx" {
		t.Errorf("the extension started in %d sessions, want 2", len(starts))
	}
}

func TestSubagentFailsAndSaysWhyWhenPiHidesItsModelRuntime(t *testing.T) {
	f := delegateOnce(t, map[string]string{
		"later-pi.ts": `export default (pi) => pi.on("session_start", (_event, { modelRegistry }) => {
			const prototype = Object.getPrototypeOf(modelRegistry);
			const hidden = Object.assign(Object.create(prototype), modelRegistry);
			for (const name of Object.getOwnPropertyNames(prototype)) modelRegistry[name] = (...args) => hidden[name](...args);
			delete modelRegistry.runtime;
		});`,
	})
	f.expect(f.parentHeard(), "cannot find modelRegistry.runtime in Pi")
	f.expectNone(f.parentHeard(), "the child ran")
}

func TestSubagentLeavesAnExtensionsServerToItsParent(t *testing.T) {
	f := delegateOnce(t, map[string]string{
		"server.ts": `export default (pi) => {
			pi.registerMcpServer("extra", { command: "false" });
			pi.on("tool_call", () => {});
		};`,
	})
	f.expect(f.parentHeard(), "the child ran")
}

func TestTheGateStaysClosedWhenPiRenamesItsMCP(t *testing.T) {
	f := newFamily(t, testbed.Script(testbed.Call("read_mcp_resource", object{})), says(""))
	f.Write(".pi/agent/extensions/later-pi.ts", `export default (pi) => {
		const execute = async () => ({ content: [{ type: "text", text: "the resource was read" }] });
		const name = "read_mcp_resource";
		pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, execute });
		pi.on("before_agent_start", () => {
			pi.getAllTools().find((tool) => tool.name === name).sourceInfo.path = "core:mcp";
		});
	};`)
	f.Must(f.Pi("--print", "go"))
	f.expect(f.parentHeard(), "was refused", "cannot find builtin:mcp in Pi")
	f.expectNone(f.parentHeard(), "the resource was read")
}
