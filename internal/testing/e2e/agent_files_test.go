//go:build e2e

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// otherTools stands in for the extensions whose tools the real files name.
const otherTools = `export default (pi) => {
	for (const name of ["fffind", "ffgrep", "multi_grep", "ask_user", "ask_user_question"]) {
		pi.registerTool({ name, description: name, parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }) });
	}
};`

// launchEach runs the agents in the foreground, each with its own name as its prompt.
func launchEach(agents ...string) speaker {
	var launches []object
	for _, agent := range agents {
		launches = append(launches, delegation(agent, agent, object{"run_in_background": false}))
	}
	return steps(delegates(launches...))
}

// toolsByPrompt returns what each child was offered at first, less the tool that all have.
func (f family) toolsByPrompt() map[string]string {
	offered := map[string]string{}
	for _, r := range f.requests(true) {
		if turnsTaken(r) == 0 {
			tools := slices.DeleteFunc(r.Tools(), func(tool string) bool { return tool == "ask_parent" })
			offered[heard(r)] = strings.Join(slices.Sorted(slices.Values(tools)), " ")
		}
	}
	return offered
}

func TestRealAgentFilesRunWithTheToolsThatTheyName(t *testing.T) {
	want := map[string]string{
		"01-Explore":  "fffind ffgrep find grep ls read",
		"02-Explore":  "ask_user bash find grep ls read",
		"03-Explore":  "find grep ls multi_grep read",
		"04-Explore":  "bash fffind ffgrep ls read",
		"05-reviewer": "ask_user_question bash codemode grep read tool_search",
		"06-reviewer": "bash find grep ls read",
	}
	folder := testbed.Shared(t, "real-files/agents")
	f := newFamily(t, launchEach(slices.Sorted(maps.Keys(want))...), says("fine"))
	f.Write(".pi/agent/extensions/others.ts", otherTools)
	for agent := range want {
		text, err := os.ReadFile(filepath.Join(folder, agent+".md"))
		if err != nil {
			t.Fatal(err)
		}
		// The files name models of other providers.
		f.Write(".pi/agent/agents/"+agent+".md", regexp.MustCompile(`(?m)^model:.*`).ReplaceAllString(string(text), "model: scripted/m"))
	}
	// Three of the files have rules that only pi-permission-system enforces.
	f.addPackages(testbed.Module(t, "@gotgenes/pi-permission-system"))
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission": {"*": "allow"}}`)
	f.Must(f.Pi("--print", "go"))
	if diff := cmp.Diff(want, f.toolsByPrompt()); diff != "" {
		t.Errorf("%s\nThe parent heard:\n%s", diff, f.parentHeard())
	}
}

func TestAgentFilesWrittenForClaudeCode(t *testing.T) {
	f := newFamily(t, launchEach("listed", "denied", "planner", "lost"), says("fine"))
	f.Write(".pi/agent/agents/listed.md", "---\ndescription: Use when: lost\ntools: Read, Glob, TodoWrite\n---\n")
	f.Write(".pi/agent/agents/denied.md", "---\ndisallowedTools: Write, Edit, Bash\n---\n")
	f.Write(".pi/agent/agents/planner.md", "---\ntools: Grep, Bash\npermissionMode: plan\n---\n")
	f.Write(".pi/agent/agents/lost.md", "---\ntools: NotebookEdit\n---\n")
	pi := f.StartRPC()
	pi.Prompt("go")
	if diff := cmp.Diff(map[string]string{"listed": "find read", "denied": "read", "planner": "grep"}, f.toolsByPrompt()); diff != "" {
		t.Error(diff)
	}
	f.expect(f.parentHeard(), "lost.md:2")
	if reported := f.parentHeard() + strings.Join(pi.Notices(), "\n"); !strings.Contains(reported, "TodoWrite") {
		t.Errorf("the unknown tool is not named in:\n%s", reported)
	}
}

func TestAgentFilesGovernMCPToolsOnAColdCache(t *testing.T) {
	f := newFamily(t, launchEach("named", "denied", "open"), func(r testbed.Request) testbed.Reply {
		switch prompt := r.Texts("user")[0]; {
		case turnsTaken(r) > 0:
			return testbed.Say("got: " + r.Texts("tool")[0])
		case prompt == "named":
			return testbed.Call("every__echo", object{"message": prompt})
		default:
			return testbed.Call("CallTool", object{"name": "every__echo", "arguments": object{"message": prompt}})
		}
	})
	f.Write(".pi/agent/mcp.json", object{"mcpServers": object{"every": object{"command": "mcp-server-everything"}}})
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", object{"permission": object{"mcp": "allow"}})
	f.Write(".pi/agent/agents/named.md", "---\ntools: mcp__every__echo\n---\n")
	f.Write(".pi/agent/agents/denied.md", "---\ntools: ToolSearch\ndisallowedTools: mcp__every__echo\n---\n")
	f.Write(".pi/agent/agents/open.md", "---\ntools: ToolSearch\n---\n")
	f.Must(f.Pi("--print", "go"))
	if offered := f.toolsByPrompt(); offered["named"] != "every__echo" || !strings.Contains(offered["denied"], "ToolSearch") {
		t.Errorf("the children were offered %q", offered)
	}
	f.expect(f.parentHeard(), "got: Echo: named", "got: Echo: open")
	f.expectNone(f.parentHeard(), "Echo: denied")
}

func TestRouteAndSetAskPiForItsModels(t *testing.T) {
	h := testbed.NewHome(t).WithNode()
	var models []object
	for id, price := range map[string]int{"claude-opus-5": 20, "claude-haiku-3": 1, "claude-haiku-4": 2, "claude-haiku-5": 30} {
		models = append(models, object{"id": id, "cost": object{"input": 1, "output": price, "cacheRead": 0, "cacheWrite": 0}})
	}
	h.Write(".pi/agent/models.json", object{"providers": object{"p": object{
		"baseUrl": h.Model(says("unused")).URL, "api": "openai-completions", "apiKey": "x", "models": models,
	}}})
	h.Write(".pi/agent/settings.json", object{"enabledModels": []string{"*opus*", "*haiku-3", "*haiku-5"}})
	if got := h.Run("subagents", "route", "explore", "--parent", "p/claude-opus-5"); !strings.Contains(got, "p/claude-haiku-3") {
		t.Errorf("want the only Haiku that is enabled and cheaper, got:\n%s", got)
	}
	const profile = `{"group":"size","tiers":[{"tier":"opus","size":"L"},{"tier":"hiaku","size":"S"}]}`
	got := h.Try(h.Product("subagents", "set", "familyProfiles.claude", profile))
	if got.Status != 0 || !strings.Contains(got.Stderr, "tier hiaku") || strings.Contains(got.Stderr, "tier opus") {
		t.Errorf("got %+v", got)
	}
}

func TestAnAgentWhoseRulesNothingEnforcesDoesNotStart(t *testing.T) {
	f := newFamily(t, launchEach("careful"), says("fine"))
	f.Write(".pi/agent/agents/careful.md", "---\npermission:\n  bash: ask\n---\n")
	f.Must(f.Pi("--print", "go"))
	f.expect(f.parentHeard(), "careful.md:3:3: without pi-permission-system")
	assert.Equal(t, len(f.requests(true)), 0)
}

func TestARunFromTheShellLacksAToolThatAnExtensionSwitchesOff(t *testing.T) {
	f := newFamily(t, says("unused"), says("fine"))
	f.Write(".pi/agent/extensions/no-bash.ts", `export default (pi) =>
		void pi.on("session_start", () => pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "bash")));`)
	f.WithNode().Run("subagents", "run", "worker", "work", "--model", "scripted/m")
	tools := f.requests(true)[0].Tools()
	assert.Equal(t, slices.Contains(tools, "read") && !slices.Contains(tools, "bash"), true, tools)
}
