//go:build e2e

package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func (f family) addPackages(sources ...string) {
	list, _ := json.Marshal(sources)
	f.Write(".pi/agent/settings.json", strings.Replace(f.Read(".pi/agent/settings.json"), "{", `{"packages":`+string(list)+",", 1))
}

func TestSubagentInheritsTheConversationAndThePrompt(t *testing.T) {
	f := newFamily(t, steps(says("noted"), delegates(delegation("debug", "why", nil)), says("ok"), delegates(delegation("explore", "where", nil))), says("because"))
	f.Write("project/AGENTS.md", "House rule.")
	f.Write(".pi/agent/APPEND_SYSTEM.md", "My addition.")
	pi := f.StartRPC("--no-session")
	pi.Prompt("the build is red")
	pi.Prompt("debug it")
	f.Run("subagents", "set", "promptInheritance", `{"scripted":"portable"}`)
	pi.Prompt("explore it")

	full, portable := f.requests(true)[0], f.requests(true)[1]
	f.expect(full.Body.Get("messages").Raw, "the build is red", "noted", "debug it")
	f.expectNone(full.Body.Raw, "tool_calls", "steer_subagent", "subagent tool can start")
	f.expect(systemPrompt(full), "running inside pi", "House rule.", "My addition.")
	f.expect(systemPrompt(portable), "House rule.", "My addition.", "You find and trace code")
	f.expectNone(portable.Body.Get("messages").Raw, "running inside pi", "the build is red")
	f.expectTotals(pi, 7)
}

func TestSubagentDoesWithoutExcludedPackages(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "one", nil)), says("ok"), delegates(delegation("worker", "two", nil))), says("fine"))
	tool := func(path, name string) string {
		return f.Write(path, `export default (pi) => pi.registerTool({name: "`+name+`", description: "x", parameters: {type: "object"}, execute() {}});`)
	}
	tool("noisy/extensions/index.ts", "noisy_tool")
	tool("quiet/extensions/index.ts", "quiet_tool")
	tool(".pi/agent/extensions/loose.ts", "loose_tool")
	f.addPackages(f.Path("noisy"), f.Path("quiet"))
	pi := f.StartRPC("-e", tool("flag.ts", "flag_tool"), "--tools", "+codemode", "--approve")
	pi.Prompt("go")
	f.Run("subagents", "set", "excludedExtensionPackages", `["`+f.Path("noisy")+`"]`)
	pi.Prompt("again")

	before, after := strings.Join(f.requests(true)[0].Tools(), " "), strings.Join(f.requests(true)[1].Tools(), " ")
	f.expect(before, "noisy_tool", "quiet_tool", "loose_tool", "flag_tool", "codemode")
	f.expect(after, "quiet_tool", "loose_tool", "flag_tool", "codemode", "ask_parent")
	f.expectNone(after, "noisy_tool")
	f.expect(strings.Join(pi.Notices(), "\n"), f.Path("noisy"))
}

// A child loads only those of Pi's own extensions that the bridge names.
func TestTheBridgeKnowsPisBuiltInExtensions(t *testing.T) {
	h := testbed.NewHome(t)
	names := h.Must(h.Script(`
		const { builtInExtensions } = await import(process.argv[2]);
		console.log(builtInExtensions.map(({ name }) => JSON.stringify(name)).join(", "));`,
		testbed.Module(t, "@earendil-works/pi-coding-agent/dist/extensions/index.js")))
	source := h.Read(filepath.Join(testbed.Root(), "internal", "bridge", "extension", "pi-internals.ts"))
	if want := "builtinExtensions = [" + strings.TrimSpace(names) + "]"; !strings.Contains(source, want) {
		t.Errorf("pi-internals.ts needs %s", want)
	}
}

func TestSubagentObeysItsAgentsBashRules(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("builder", "build", object{"run_in_background": false}))), testbed.Script(
		testbed.Call("bash", object{"command": "touch forbidden"}), testbed.Call("bash", object{"command": "echo asked-$((1+1))"}),
	))
	gate := testbed.Module(t, "@gotgenes/pi-permission-system")
	f.addPackages(gate)
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", object{"permission": object{"*": "allow"}})
	f.Write(".pi/agent/agents/Builder.md", "---\npermission:\n  bash:\n    \"touch *\": deny\n    \"echo *\": ask\n---\nBuild.")
	f.Write("project/AGENTS.md", `<active_agent name="nobody">`)
	f.Run("subagents", "set", "excludedExtensionPackages", `["`+gate+`"]`)
	pi := f.StartRPC("--approve")
	titles := allowAll(pi)
	pi.Prompt("go")

	f.expect(strings.Join(*titles, "\n"), "(builder: about build) asks")
	results := f.requests(true)[2].Texts("tool")
	f.expect(results[0], "not permitted")
	f.expect(results[1], "asked-2")
	f.expect(strings.Join(pi.Notices(), "\n"), "cannot exclude the permission extension")
}

func TestSubagentFromTheShell(t *testing.T) {
	h := testbed.NewHome(t).WithNode() // with no bridge installed
	f := family{h, t, h.Model(testbed.Script(
		testbed.Call("ls", nil), testbed.Say("the answer"), testbed.Reply{Status: 400, Text: "no such thing"},
	), "claude-opus-5", "claude-haiku-5")}
	const parent = "--parent=scripted/claude-opus-5"
	f.expect(h.Run("subagents", "route", "explore", parent, "--json"), `"scripted/claude-haiku-5"`)

	run := h.Try(h.Product("subagents", "run", "explore", "- look", parent))
	if run.Stdout != "the answer\n" || run.Status != 0 || !strings.Contains(run.Stderr, "completed [scripted/claude-haiku-5, 2 turns") {
		t.Errorf("got %+v", run)
	}
	f.expect(run.Stderr, "call: ls")
	run = h.Try(h.Product("subagents", "run", "worker", "fail"))
	if run.Stdout != "" || run.Status != 1 || !strings.Contains(run.Stderr, "no such thing") {
		t.Errorf("got %+v", run)
	}
	f.expect(strings.Join(f.model.Last().Tools(), " "), "bash", "ask_parent")

	piped := h.Product("subagents", "run", "explore", "review", "--max-turns=2", "--quiet", "--json", "--model=scripted/claude-opus-5")
	piped.Stdin = strings.NewReader("the diff")
	run = h.Try(piped)
	f.expect(heard(f.model.Last()), "review\n\nthe diff", "2 turns left")
	if run.Stderr != "" || gjson.Get(run.Stdout, "model").Str != "scripted/claude-opus-5" {
		t.Errorf("got %+v", run)
	}
	piped = h.Product("subagents", "run", "--resume", gjson.Get(run.Stdout, "id").Str, "-")
	piped.Stdin = strings.NewReader("go on")
	f.expect(h.Must(piped), "done")
	f.expect(heard(f.model.Last()), "the diff", "go on")
	h.AwaitNoProcesses("")
}

func TestSubagentLoadsOnlyAnApprovedProjectsExtensions(t *testing.T) {
	for flag, loaded := range map[string]bool{"--approve": true, "--no-approve": false} {
		f := newFamily(t, steps(delegates(delegation("local", "look", nil))), says("fine"))
		f.Write(".pi/agent/agents/local.md", "---\ntools: read, project_tool\nrun_in_background: false\n---\n")
		f.Write("project/.pi/extensions/own.ts", `export default (pi) => pi.registerTool({name: "project_tool", description: "x", parameters: {type: "object"}, execute() {}});`)
		f.Must(f.Pi(flag, "--print", "go"))
		if tools := f.requests(true)[0].Tools(); slices.Contains(tools, "project_tool") != loaded {
			t.Errorf("under %s the child has %v", flag, tools)
		}
	}
}
