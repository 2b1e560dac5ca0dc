package subagents_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/subagents"
)

var (
	query = subagents.Tool{Name: "my_db__query", Server: "my-db", OriginalName: "query", ReadOnly: true}
	wipe  = subagents.Tool{Name: "my_db__wipe_all", Server: "my-db", OriginalName: "wipe.all"}
)

// parentWith has Pi's default tools and the gateway's active, and the others inactive.
func parentWith(others ...subagents.Tool) subagents.ParentTools {
	var parent subagents.ParentTools
	for name := range strings.FieldsSeq("read bash edit write ToolSearch CallTool") {
		parent.Tools = append(parent.Tools, subagents.Tool{Name: name, Active: true})
	}
	parent.Tools = append(parent.Tools, others...)
	return parent
}

func resolve(t *testing.T, parent subagents.ParentTools, lines ...string) subagents.Toolset {
	t.Helper()
	set, err := agentOf(t, lines...).ResolveTools(parent)
	if err != nil {
		t.Fatalf("%q: %v", lines, err)
	}
	return set
}

func sorted(list []string) string { return strings.Join(slices.Sorted(slices.Values(list)), " ") }

func TestResolveTools(t *testing.T) {
	parent := parentWith(query, wipe, subagents.Tool{Name: "web_search"}, subagents.Tool{Name: "tool_search"},
		subagents.Tool{Name: "ffgrep", Source: "npm:@me/pi-fff@2 /x/index.ts"}, subagents.Tool{Name: "powershell"})
	const all = "CallTool ToolSearch bash edit read write"
	for _, c := range []struct {
		written, active, unknown string
		writes                   bool
	}{
		{"", all, "", true},
		{"tools: all", all, "", true},
		{"tools: *", all, "", true},
		{"tools: none", "", "", false},
		{"tools: *, ext:pi-fff/ffgrep\ndeny-tools: write", "CallTool ToolSearch bash edit ffgrep read", "", true},
		{"tools: ext:pi-fff", "ffgrep", "", true},
		{"tools: Read, Grep, Glob, LS, Bash, Edit, MultiEdit, Write", "bash edit find grep ls read write", "", true},
		{"tools: READ Grep; WebSearch", "grep read web_search", "", false},
		{"tools: Read, TodoWrite", "read", "TodoWrite", false},
		{"tools: read, my_db__query", "my_db__query read", "", false},
		{"tools: my_db__*", "my_db__query my_db__wipe_all", "", true},
		{"tools: CallTool, read", "CallTool read", "", false},
		{"tools: ToolSearch", "CallTool ToolSearch", "", true},
		{"tools: ToolSearch\ndeny-tools: my-db:wipe.all", "CallTool ToolSearch", "", false},
		{"disallowedTools: Write, Edit, Bash", "CallTool ToolSearch read", "", true},
		{"disallowed_tools: [Write, MultiEdit, Bash(rm *), mcp__my-db, NotebookEdit]", "CallTool ToolSearch read", "NotebookEdit", false},
		{"tools: read, bash, powershell\ndeny-tools: Bash", "read", "", false},
		{"deny-tools: *", "", "", false},
		{"permissionMode: plan", "CallTool ToolSearch read", "", false},
		{"permissionMode: plan\ntools: Grep, Bash, mcp__my-db", "grep my_db__query", "", false},
	} {
		set := resolve(t, parent, c.written)
		if sorted(set.Active) != c.active || sorted(set.Unknown) != c.unknown || set.Writes != c.writes {
			t.Errorf("%q: got %q, unknown %q, writes %t", c.written, set.Active, set.Unknown, set.Writes)
		}
		for _, tool := range parent.Tools {
			if set.Allows(tool) == slices.Contains(set.Excluded, tool.Name) || !set.Allows(tool) && slices.Contains(set.Active, tool.Name) {
				t.Errorf("%q: Allows, Active and Excluded disagree about %s", c.written, tool.Name)
			}
		}
	}
}

func TestMCPToolInAnySpellingOnAnyCache(t *testing.T) {
	cold := parentWith()
	cold.Unlisted = map[string]string{"my-db": "my_db", "other": "other"}
	for _, name := range []string{
		"my_db__wipe_all", "my-db:wipe.all", "my-db_wipe.all", "mcp__my-db__wipe.all", "mcp__my_db__wipe_all", "mcp:my-db/wipe.all", "my_db__w*", "mcp__my*wipe*",
	} {
		for _, parent := range []subagents.ParentTools{cold, parentWith(query, wipe)} {
			set := resolve(t, parent, "tools: "+name)
			isCold := parent.Unlisted != nil
			if !set.Allows(wipe) || set.Allows(query) || set.Unknown != nil || !set.Writes || isCold != (sorted(set.Unlisted) == "my-db") {
				t.Errorf("tools: %s, cold %t: got %+v", name, isCold, set)
			}
			set = resolve(t, parent, "disallowedTools: "+name)
			if set.Allows(wipe) || !set.Allows(query) || set.Unknown != nil {
				t.Errorf("disallowedTools: %s, cold %t: got %+v", name, isCold, set)
			}
		}
	}
	for _, line := range []string{"permissionMode: plan", "deny-tools: wipe.all", "deny-tools: MCP__My-DB__Wipe.All", "deny-tools: mcp:my-db", "deny-tools: my-db", "deny-tools: mcp__*"} {
		if resolve(t, cold, "tools: ToolSearch", line).Allows(wipe) {
			t.Errorf("%s does not hold for a tool that is listed later", line)
		}
	}
}

func TestToolsThatCannotBeMeantRefuseAtTheirLine(t *testing.T) {
	for _, line := range []string{"tools: Raed, Gerp", "tools: gone__query", "disallowedTools: Wirte"} {
		if _, err := agentOf(t, "description: x", line).ResolveTools(parentWith()); err == nil || !strings.Contains(err.Error(), "a.md:3:") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestResearcherDoesWithoutWebSearch(t *testing.T) {
	set, err := mustFind(t, rosterOf(t, false, nil), "researcher").ResolveTools(subagents.ParentTools{Unlisted: map[string]string{"web": "web"}})
	if err != nil || sorted(set.Active) != "find grep ls read" || set.Unknown != nil || set.Writes {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestRealDefinitionsResolveToTheToolsThatTheyName(t *testing.T) {
	var extensions []subagents.Tool
	for name := range strings.FieldsSeq("fffind ffgrep multi_grep ask_user ask_user_question codemode tool_search") {
		extensions = append(extensions, subagents.Tool{Name: name, Active: true})
	}
	for file, want := range map[string]string{
		"01-Explore.md":  "fffind ffgrep find grep ls read",
		"02-Explore.md":  "ask_user bash find grep ls read",
		"03-Explore.md":  "find grep ls multi_grep read",
		"04-Explore.md":  "bash fffind ffgrep ls read",
		"05-reviewer.md": "ask_user_question bash codemode grep read tool_search",
		"06-reviewer.md": "bash find grep ls read",
	} {
		text, err := os.ReadFile(filepath.Join(testbed.Shared(t, "real-files/agents"), file))
		if err != nil {
			t.Fatal(err)
		}
		_, name, _ := strings.Cut(file, "-")
		agent := mustFind(t, rosterOf(t, false, map[string]string{global + name: string(text)}), strings.TrimSuffix(name, ".md"))
		if set, err := agent.ResolveTools(parentWith(extensions...)); err != nil || sorted(set.Active) != want || set.Unknown != nil {
			t.Errorf("%s: got %+v, %v; want %s", file, set, err, want)
		}
	}
}

func TestRulesForPisOwnToolsHoldOrAreReported(t *testing.T) {
	agent := mustFind(t, rosterOf(t, true, map[string]string{
		global + "a.md":  front("permission:", "  write: deny", "  edit: deny", "  mcp: deny", "  read: allow", "  bash:", `    "rm *": deny`),
		project + "a.md": front("permission: {edit: allow}"),
	}), "a")
	if set, err := agent.ResolveTools(parentWith()); err != nil || sorted(set.Excluded) != "write" {
		t.Errorf("got %+v, %v", set, err)
	}
	if p := agent.UnenforcedRules(nil); p == nil || p.Line != 7 || !strings.Contains(p.Message, `rules for "bash" do`) {
		t.Errorf("without the extension, got %v", p)
	}
	if p := agent.UnenforcedRules([]subagents.Extension{{Package: "npm:@gotgenes/pi-permission-system"}}); p != nil {
		t.Errorf("with the extension, got %v", p)
	}
}
