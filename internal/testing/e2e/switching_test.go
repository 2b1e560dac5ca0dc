//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// The first words of pi-permission-system's dialog, and of ours.
const theirDialog, ourDialog = "Permission Required", "Allow the call"

func TestReplacingTheAdapterAddsNoDialogAndLosesNoServer(t *testing.T) {
	h := &gatedHome{Home: testbed.NewHome(t), t: t}
	files := []string{
		h.Write(".pi/agent/settings.json", object{"packages": []string{testbed.Module(t, permissionSystem), testbed.Module(t, "pi-mcp-adapter")}}),
		h.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": fake(object{})}}),
		h.Write(policyFile, `{"permission": {"*": "ask", "path": {"*.env": "deny"}, "mcp": {"docs": "allow", "wiki": "allow"}}}`),
	}
	h.Write(".config/mcp/mcp.json", object{"mcpServers": object{"docs": fake(object{})}})
	h.Write("project/.mcp.json", object{"mcpServers": object{"wiki": fake(object{})}})
	h.Write(".pi/agent/trust.json", object{h.Project: true})
	h.Write(".pi/agent/extensions/other.ts", `export default (pi) => pi.registerTool({
		name: "other__run", label: "", description: "", parameters: {type: "object", properties: {}},
		execute: async () => ({content: [{type: "text", text: "it ran"}]})});`)
	var before []string
	for _, file := range files {
		before = append(before, h.Read(file))
	}

	h.Run("install", "--replace")
	call := func(name string, arguments object) testbed.Reply {
		return testbed.Call("CallTool", object{"name": name, "arguments": arguments})
	}
	results := h.converse([]testbed.Reply{
		testbed.Call("ToolSearch", object{"query": "select:docs__args,wiki__args,db__args"}),
		call("docs__args", object{"n": "first"}),
		call("wiki__args", object{"n": "second"}),
		call("db__args", object{"n": "third"}),
		call("docs__args", object{"path": "secret.env"}),
		testbed.Call("other__run", nil),
	}, "Allow once", "No")
	expectEach(t, results, "wiki__args", "first", "second", "third", "secret.env", "denied")
	expectEach(t, h.dialogs, ourDialog, theirDialog)
	if got := h.reached(); strings.Count(got, "tools/call") != 3 {
		t.Errorf("the servers got %s", got)
	}

	h.Run("uninstall")
	for i, file := range files {
		if got := h.Read(file); got != before[i] {
			t.Errorf("%s is %s, want %s", file, got, before[i])
		}
	}
}

// permissionSystem42 has the service and the events of that version, which npm
// does not serve. It asks about each tool of the server db, after asking about a
// "path" argument, and about no other tool.
const permissionSystem42 = `
export default (pi) => {
	const stateOf = (tool) => (/db__/.test(tool) ? "ask" : "allow");
	pi.on("session_start", (_event, ctx) => {
		const sessionId = ctx.sessionManager.getSessionId();
		const services = (globalThis[Symbol.for("@gotgenes/pi-permission-system:session-services")] ??= new Map());
		services.set(sessionId, { checkPermission: (tool) => ({ state: stateOf(tool), source: "mcp" }) });
		pi.events.emit("permissions:ready", { sessionId });
	});
	pi.on("tool_call", async ({ toolName, input }, ctx) => {
		const ask = async (surface, value) => {
			pi.events.emit("permissions:ui_prompt", {
				requestId: "perm-" + crypto.randomUUID(), source: "tool_call", surface: toolName, value, agentName: null,
				request: { surface, toolName, value }, forwarding: null,
			});
			return (await ctx.ui.select("Permission Required", ["Yes", "No"])) === "Yes";
		};
		if (input.path && !(await ask("path_read", input.path))) return { block: true, reason: "denied" };
		if (stateOf(toolName) === "ask" && !(await ask(toolName.startsWith("mcp__") ? "mcp" : toolName, toolName))) {
			return { block: true, reason: "denied" };
		}
	});
};`

func TestOneDialogBesidePermissionSystem42(t *testing.T) {
	for part, prefix := range map[string]string{"permissions": "mcp__", "gateway": ""} {
		t.Run(part, func(t *testing.T) {
			h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"}), "docs": fake(object{"exposure": "direct"})}, `{"*":"ask"}`)
			h.Write(".pi/agent/extensions/pi-permission-system/index.ts", permissionSystem42)
			h.Run("install", "--only", part)
			h.Run("mcp", "tools") // This fills the cache, from which the gateway's direct tools come.
			results := h.converse([]testbed.Reply{
				testbed.Call(prefix+"db__args", object{"n": "first"}),
				testbed.Call(prefix+"db__args", object{"n": "second"}),
				testbed.Call(prefix+"docs__args", object{"n": "third"}),
			}, "Yes", "No", "Allow once")
			expectEach(t, results, "first", "denied", "third")
			expectEach(t, h.dialogs, theirDialog, theirDialog, ourDialog)
		})
	}
}

func TestADialogThatLeavesArgumentsOutDoesNotStandInForOurs(t *testing.T) {
	sql := strings.Repeat("select 1; ", 20) + "drop table users"
	for name, tt := range map[string]struct {
		part, permission string
		packages         []string
		reply            testbed.Reply
		answers, dialogs []string
	}{
		"clipped, on Pi's own MCP": {
			"permissions", `{"*":"ask"}`, nil, testbed.Call("mcp__db__args", object{"sql": sql}),
			[]string{"No"},
			[]string{"drop table users"},
		},
		"the adapter's proxy, of which it shows no argument": {
			"permissions", `{"*":"ask"}`,
			[]string{"pi-mcp-adapter"},
			testbed.Call("mcp", object{"tool": "db_args", "args": object{"sql": "drop table users"}}),
			[]string{"Yes", "No"},
			[]string{theirDialog, "drop table users"},
		},
		"a question about the path alone": {
			"gateway", `{"*":"allow","path":{"*.sql":"ask"},"mcp":"ask"}`, nil,
			testbed.Call("db__args", object{"path": "a.sql", "sql": "drop table users"}),
			[]string{"Yes", "No"},
			[]string{theirDialog, "drop table users"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, tt.permission, append(tt.packages, permissionSystem)...)
			h.Run("install", "--only", tt.part)
			h.Run("mcp", "tools")
			expectEach(t, h.converse([]testbed.Reply{tt.reply}, tt.answers...), "said no")
			expectEach(t, h.dialogs, tt.dialogs...)
			if got := h.reached(); got != "" {
				t.Errorf("the server got %q", got)
			}
		})
	}
}
