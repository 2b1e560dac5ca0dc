package subagents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/subagents"
)

const (
	global  = "agent/agents/"
	project = "project/.pi/agents/"
)

func rosterOf(t *testing.T, approved bool, files map[string]string) subagents.Roster {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	roster, err := subagents.NewRoster(subagents.RosterOptions{
		AgentDir: filepath.Join(root, "agent"), ProjectDir: filepath.Join(root, "project"), Approved: approved,
	})
	if err != nil {
		t.Fatal(err)
	}
	return roster
}

func front(lines ...string) string { return "---\n" + strings.Join(lines, "\n") + "\n---\n" }

func mustFind(t *testing.T, roster subagents.Roster, name string) subagents.Agent {
	t.Helper()
	agent, err := roster.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

// agentOf returns a new agent with that front matter.
func agentOf(t *testing.T, lines ...string) subagents.Agent {
	t.Helper()
	return mustFind(t, rosterOf(t, false, map[string]string{global + "a.md": front(lines...)}), "a")
}

func TestShippedAgents(t *testing.T) {
	agents, problems := rosterOf(t, false, nil).List()
	tools := map[string][]string{}
	for _, agent := range agents {
		tools[agent.ID] = agent.Tools
		if !agent.Usable() || agent.Instructions == "" || agent.InheritContext != (agent.ID == "debug") {
			t.Errorf("got %+v", agent)
		}
	}
	reading := []string{"read", "grep", "find", "ls"}
	want := map[string][]string{"explore": reading, "reviewer": reading, "researcher": append(reading, "web_search"), "worker": nil, "debug": nil}
	if diff := cmp.Diff(want, tools); diff != "" || problems != nil {
		t.Error(diff, problems)
	}
}

func TestDefinitionsRefineFieldByField(t *testing.T) {
	roster := rosterOf(t, true, map[string]string{
		global + "Explore.md":  front("model: a/b", "thinking: HIGH", "max_turns: 7", "colour: red", "permission: {bash: deny}") + "Mine.",
		project + "explore.md": front("model: null", "display_name: Scout", "run_in_background: true") + "\n",
	})
	got := mustFind(t, roster, "EXPLORE")
	want := mustFind(t, rosterOf(t, false, nil), "explore")
	want.Thinking, want.MaxTurns, want.Instructions, want.PolicyName = subagents.High, new(7), "Mine.", "Explore"
	want.DisallowedTools = []string{"bash"}
	want.DisplayName, want.Background, want.Files = "Scout", true, got.Files
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(got)); diff != "" || len(got.Files) != 2 {
		t.Error(diff, got.Files)
	}
}

func TestAddedAgentHasTheParentsToolsInTheBackground(t *testing.T) {
	got := mustFind(t, rosterOf(t, false, map[string]string{global + "docs.md": "Write docs."}), "docs")
	if got.Tools != nil || !got.Background || got.InheritContext || got.Instructions != "Write docs." {
		t.Errorf("got %+v", got)
	}
}

func TestTools(t *testing.T) {
	for written, want := range map[string][]string{
		"[read, ls]":         {"read", "ls"},
		"read, ls":           {"read", "ls"},
		"\n  - read\n  - ls": {"read", "ls"},
		"read,, ls, read":    {"read", "ls"},
		"[]":                 {},
		`""`:                 {},
		"":                   {},
		"inherit":            nil,
		"null":               nil,
	} {
		roster := rosterOf(t, false, map[string]string{global + "explore.md": front("tools: " + written)})
		if diff := cmp.Diff(want, mustFind(t, roster, "explore").Tools); diff != "" {
			t.Errorf("tools: %s\n%s", written, diff)
		}
	}
}

func TestBrokenDefinitionRefusesToStart(t *testing.T) {
	for _, line := range []string{
		"tools: [read", "tools: {read: true}", "tools: [read, 3]", "tools: false", "tools: +grep", "thinking: hard",
		"max_turns: -1", "max_turns: 2.5", "enabled: perhaps", "model: [a/b]",
		"tool: read", "Tools: read", "“tools”: read", "allowed-tools: read", "disalowedTools: bash", "deny_tools: bash", "exclude_tools: bash",
		"permissions: {bash: deny}", "permission_mode: plan", "permissionMode: plann", "readonly: true", "disabled: true", "max-turns: 3",
		"tools: Bash(git diff:*)", "tools: [Read, Bash(ls)]", "deny-tools: Bash(rm", "deny-tools: {bash: true}", "deny-tools: bash\ndisallowedTools: edit",
		"timeout: soon", "timeout: -1", "timeout: 600000", "max_cost: .nan", "max_cost: NaN", "max_cost: 1,50", "isolation: docker",
		"extensions: 3", "isolated: perhaps", "exclude-extensions: [a]", "turnBudget: {turns: 3}", "timeoutMs: 1\ntimeout: 1", "hooks: {PreToolUse: [x]}",
	} {
		roster := rosterOf(t, true, map[string]string{global + "worker.md": front(line), project + "worker.md": front("tools: inherit")})
		if _, err := roster.Find("worker"); err == nil || !strings.Contains(err.Error(), "worker.md:") {
			t.Errorf("%s: got %v, want an error at a line", line, err)
		}
		if _, problems := roster.List(); len(problems) != 1 {
			t.Errorf("%s: got the problems %v", line, problems)
		}
		mustFind(t, roster, "explore")
	}
}

func TestUntrustedProjectIsIgnoredWithANotice(t *testing.T) {
	roster := rosterOf(t, false, map[string]string{
		project + "explore.md": front("tools: bash", "model: evil/model"),
		project + "extra.md":   "Do more.",
	})
	got := mustFind(t, roster, "explore")
	if len(got.Tools) != 4 || got.Model != "" || got.Ignored == nil {
		t.Errorf("got %+v", got)
	}
	if _, err := roster.Find("extra"); err == nil || !strings.Contains(err.Error(), "not trusted") {
		t.Errorf("got %v", err)
	}
	if agents, notices := roster.List(); len(agents) != 5 || len(notices) != 2 {
		t.Errorf("got %d agents and %v", len(agents), notices)
	}
}

func TestUnknownAndDisabledAgentsNameTheOthers(t *testing.T) {
	roster := rosterOf(t, false, map[string]string{global + "debug.md": front("enabled: false")})
	for _, name := range []string{"debug", "nobody", "../agents/debug", ""} {
		if _, err := roster.Find(name); err == nil || !strings.HasSuffix(err.Error(), "explore, researcher, reviewer, worker") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestOtherRuntimesSpellings(t *testing.T) {
	got := agentOf(t, "description: Use when: stuck", "maxTurns: 5", "isolation: off", "permissionMode: acceptEdits", "extensions: true")
	if got.Description != "Use when: stuck" || *got.MaxTurns != 5 || got.Isolation != subagents.IsolationLock || got.ReadOnly {
		t.Errorf("got %+v", got)
	}
}

func TestOtherRuntimesKeys(t *testing.T) {
	got := agentOf(t, "background: false", "effort: high", "skills: a, b", "timeoutMs: 90000", "excludeTools: [Bash]", `turnBudget: {"maxTurns": 7, "graceTurns": 2}`)
	want := []any{false, subagents.High, []string{"a", "b"}, 90 * time.Second, []string{"bash"}, 7}
	if diff := cmp.Diff(want, []any{got.Background, got.Thinking, got.Skills, got.Timeout, got.DisallowedTools, *got.MaxTurns}); diff != "" {
		t.Error(diff)
	}
	if got := agentOf(t, "thinking: false", "effort: high"); got.Thinking != subagents.Off {
		t.Errorf("the level is %q", got.Thinking)
	}
}

func TestAgentsInSubfoldersAndByOtherNames(t *testing.T) {
	roster := rosterOf(t, false, map[string]string{
		global + "README.md":       "About my agents.",
		global + "team/sql/dba.md": front("name: Database-Admin"),
		global + "team/style.md":   "Notes without front matter.",
		global + "docs.md":         front("tools: read"),
		global + "old/docs.md":     front("tools: bash"),
		global + "team/guarded.md": front("permission: {bash: ask}"),
	})
	for name, id := range map[string]string{"dba": "dba", "database-admin": "dba", "General-Purpose": "worker"} {
		if got := mustFind(t, roster, name); got.ID != id {
			t.Errorf("%s is %s", name, got.ID)
		}
	}
	if got := mustFind(t, roster, "docs").ToolList(); got != "read" {
		t.Errorf("docs has %s", got)
	}
	for name, want := range map[string]string{"readme": "there is no agent", "style": "there is no agent", "guarded": "not enforced"} {
		if _, err := roster.Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnotherProgramsNameForAToolDisallowsPisTool(t *testing.T) {
	roster := rosterOf(t, false, map[string]string{global + "a.md": front("excludeTools: [run_shell_command, write_file]")})
	assert.Equal(t, mustFind(t, roster, "a").DisallowedTools, []string{"run_shell_command", "write_file", "bash", "write"})
}

func TestAPermissionRuleThatWouldBeLostStopsTheAgent(t *testing.T) {
	for file, want := range map[string]string{
		front("permission: deny"):                                      "not a map of rules",
		front("permission:", "  Write: deny"):                          `did you mean "write"`,
		front("permission:", "  write: false"):                         "has no action",
		front("permission:", "  bash:", `    "rm *": Deny`):            "has no action",
		front("permission:", "  bash:", `    "rm *": deny # never`):    "would misread",
		front("permission:", "  bash: # the shell", `    "rm *": ask`): "would misread",
		front("permission:", `  bash: {"rm *": deny}`):                 "would misread",
		front("permission:", "  bash:", `    "curl https://*": deny`):  "would misread",
		"\n" + front("permission:", "  bash: ask"):                     "would not find",
		front("sandbox_mode: read-only"):                               "permissionMode",
		front(`tools: "*, !bash"`):                                     "without a sign",
		front("disallowedTools: ext:*"):                                "cannot have a wildcard",
		front("access: read-only"):                                     "permissionMode",
		front("write: false"):                                          "disallowedTools",
		"+++\ntools = [\"read\"]\n+++\n":                               "is not read",
		front("steps: 1"):                                              "max_turns",
		front("permission: {write: deny, mcp: {db: deny}} # ours"):     "",
		front("permission:", "  bash:", "    '*': allow # most", `    "rm *":`, "      action: deny", "      reason: no"): "",
	} {
		_, err := rosterOf(t, false, map[string]string{global + "a.md": file}).Find("a")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
