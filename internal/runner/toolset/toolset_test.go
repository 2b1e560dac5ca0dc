package toolset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/subagents"
)

var (
	query = toolset.Tool{Name: "my_db__query", Server: "my-db", OriginalName: "query", ReadOnly: true}
	wipe  = toolset.Tool{Name: "my_db__wipe_all", Server: "my-db", OriginalName: "wipe.all"}
)

// parentWith has Pi's default tools and the gateway's active, and the others inactive.
func parentWith(others ...toolset.Tool) toolset.Parent {
	var parent toolset.Parent
	for name := range strings.FieldsSeq("read bash edit write ToolSearch CallTool") {
		parent.Tools = append(parent.Tools, toolset.Tool{Name: name, Active: true})
	}
	parent.Tools = append(parent.Tools, others...)
	return parent
}

const (
	global  = "agent/agents/"
	project = "project/.pi/agents/"
)

func front(lines ...string) string { return "---\n" + strings.Join(lines, "\n") + "\n---\n" }

func rosterOf(t *testing.T, approved bool, files map[string]string) subagents.Roster {
	t.Helper()
	home := testbed.NewHome(t)
	for name, text := range files {
		home.Write(name, text)
	}
	roster, err := subagents.NewRoster(subagents.RosterOptions{AgentDir: home.Path("agent"), ProjectDir: home.Project, Approved: approved})
	assert.NoError(t, err)
	return roster
}

func mustFind(t *testing.T, roster subagents.Roster, name string) subagents.Agent {
	t.Helper()
	agent, err := roster.Find(name)
	assert.NoError(t, err)
	return agent
}

func agentOf(t *testing.T, lines ...string) subagents.Agent {
	t.Helper()
	return mustFind(t, rosterOf(t, false, map[string]string{global + "a.md": front(lines...)}), "a")
}

func resolve(t *testing.T, parent toolset.Parent, lines ...string) toolset.Set {
	t.Helper()
	set, err := toolset.Resolve(agentOf(t, lines...), parent)
	if err != nil {
		t.Fatalf("%q: %v", lines, err)
	}
	return set
}

func sorted(list []string) string { return strings.Join(slices.Sorted(slices.Values(list)), " ") }

func TestResolveTools(t *testing.T) {
	parent := parentWith(query, wipe, toolset.Tool{Name: "web_search"}, toolset.Tool{Name: "tool_search"},
		toolset.Tool{Name: "ffgrep", Source: "npm:@me/pi-fff@2 /x/index.ts"}, toolset.Tool{Name: "powershell"})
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
		for _, parent := range []toolset.Parent{cold, parentWith(query, wipe)} {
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
		if _, err := toolset.Resolve(agentOf(t, "description: x", line), parentWith()); err == nil || !strings.Contains(err.Error(), "a.md:3:") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestResearcherDoesWithoutWebSearch(t *testing.T) {
	set, err := toolset.Resolve(mustFind(t, rosterOf(t, false, nil), "researcher"), toolset.Parent{Unlisted: map[string]string{"web": "web"}})
	if err != nil || sorted(set.Active) != "find grep ls read" || set.Unknown != nil || set.Writes {
		t.Errorf("got %+v, %v", set, err)
	}
}

func TestRealDefinitionsResolveToTheToolsThatTheyName(t *testing.T) {
	var extensions []toolset.Tool
	for name := range strings.FieldsSeq("fffind ffgrep multi_grep ask_user ask_user_question codemode tool_search") {
		extensions = append(extensions, toolset.Tool{Name: name, Active: true})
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
		if set, err := toolset.Resolve(agent, parentWith(extensions...)); err != nil || sorted(set.Active) != want || set.Unknown != nil {
			t.Errorf("%s: got %+v, %v; want %s", file, set, err, want)
		}
	}
}

func TestRulesForPisOwnToolsHoldOrAreReported(t *testing.T) {
	agent := mustFind(t, rosterOf(t, true, map[string]string{
		global + "a.md":  front("permission:", "  write: deny", "  edit: deny", "  mcp: deny", "  read: allow", "  bash:", `    "rm *": deny`),
		project + "a.md": front("permission: {edit: allow}"),
	}), "a")
	if set, err := toolset.Resolve(agent, parentWith()); err != nil || sorted(set.Excluded) != "write" {
		t.Errorf("got %+v, %v", set, err)
	}
	if p := toolset.UnenforcedRules(agent, nil); p == nil || p.Line != 7 || !strings.Contains(p.Message, `rules for "bash" do`) {
		t.Errorf("without the extension, got %v", p)
	}
	if p := toolset.UnenforcedRules(agent, []toolset.Extension{{Package: "npm:@gotgenes/pi-permission-system"}}); p != nil {
		t.Errorf("with the extension, got %v", p)
	}
}

func TestAListThatNamesMCPToolsLimitsWhatItsFindersReach(t *testing.T) {
	cold := parentWith(toolset.Tool{Name: "codemode"})
	cold.Unlisted = map[string]string{"my-db": "my_db"}
	for _, parent := range []toolset.Parent{cold, parentWith(query, wipe, toolset.Tool{Name: "codemode"})} {
		for _, finder := range []string{"ToolSearch", "codemode"} {
			for _, name := range []string{"mcp__my-db__query", "my_db__query", "mcp:my-db/query", "my-db_query", "mcp__gone", "my-db"} {
				line := "tools: Read, " + finder + ", " + name
				set := resolve(t, parent, line)
				if set.Allows(wipe) || set.Allows(query) != strings.HasSuffix(name, "query") {
					t.Errorf("%s: allows wipe %t and query %t", line, set.Allows(wipe), set.Allows(query))
				}
				rules := toolset.Restrictions(agentOf(t, line), cold.Unlisted)
				if len(rules) != 1 || rules[0].Rules()[0].Line != 2 {
					t.Errorf("%s: outside a run, the rules are %v", line, rules)
				}
			}
			assert.Equal(t, resolve(t, parent, "tools: Read, TodoWrite, "+finder).Allows(wipe), true)
		}
	}
}

// parentOf returns a Pi with these flags, whose tools are active unless they start with "!".
func parentOf(flags, tools string) toolset.Parent {
	parent := toolset.Parent{Args: pi.ParseArgs(strings.Fields(flags)), Gateway: []toolset.Tool{query, wipe}}
	for written := range strings.FieldsSeq(tools) {
		name, isOff := strings.CutPrefix(written, "!")
		parent.Tools = append(parent.Tools, toolset.Tool{Name: name, Active: !isOff, Direct: true})
	}
	return parent
}

func TestAChildGetsNothingThatItsParentWasDenied(t *testing.T) {
	const list = "tools: read, grep, bash, write, deploy, my_db__*"
	const mcp = " my_db__query my_db__wipe_all "
	for _, c := range []struct{ name, flags, tools, want string }{
		{"defaults", "", "read bash edit write !grep deploy ToolSearch", "bash deploy grep" + mcp + "read write"},
		{"a list", "--tools read,subagent", "read", "read"},
		{"a list with a shell", "--tools read,bash", "read bash", "bash read"},
		{"a list with an MCP tool", "--tools read,ToolSearch,mcp__my_db__query", "read ToolSearch", "my_db__query read"},
		{"a removal", "--tools -write,-grep", "read bash edit !write !grep ToolSearch", "bash" + mcp + "read"},
		{"no built-in tools", "-nbt", "!read !bash !edit !write !grep deploy ToolSearch", "deploy" + strings.TrimRight(mcp, " ")},
		{"plan mode", "", "read bash !edit !write grep ToolSearch", "grep my_db__query read"},
		{"a mode without MCP", "", "read bash edit write !deploy !ToolSearch", "bash grep read write"},
		{"another editor", "", "read bash !edit !write apply_patch !ToolSearch", "bash grep read"},
	} {
		parent := parentOf(c.flags, c.tools)
		if got := sorted(resolve(t, parent, list).Active); got != c.want {
			t.Errorf("%s: the child has %q, want %q", c.name, got, c.want)
		}
		parent.MayExceed = true
		if set := resolve(t, parent, list); set.Withheld != nil || !set.Allows(wipe) {
			t.Errorf("%s: with the setting, %q are withheld", c.name, set.Withheld)
		}
		assert.Equal(t, resolve(t, parent, "tools: all").Allows(toolset.Tool{Name: "write"}), strings.Contains(c.want, "write"))
	}
}
