package mcpperm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func TestServerNames(t *testing.T) {
	h := newHome(t).write(serverFile, `{"mcpServers":{"mine":{}," ":{}}}`).
		write("project/.pi/mcp.json", `{"mcp-servers":{"theirs":{}}}`).write("other.json", `{"mcpServers":{"other":{}}}`)
	for _, tt := range []struct {
		options mcpperm.Options
		want    []string
	}{
		{want: []string{"mine"}},
		{options: mcpperm.Options{Approval: mcpperm.Approved}, want: []string{"mine", "theirs"}},
		{options: mcpperm.Options{MCPConfig: h.path("other.json")}, want: []string{"other"}},
		{options: mcpperm.Options{Approval: mcpperm.Approved, Servers: []string{}}},
	} {
		var got []string
		for _, server := range []string{"mine", "theirs", "other"} {
			got = names.AppendNew(got, h.open(tt.options).Decide(mcpperm.Call{Tool: server + "_read"}).Server)
		}
		assert.Equal(t, got, tt.want, tt.options)
	}
}

func TestPiSettingsNameNoServers(t *testing.T) {
	h := newHome(t).write(serverFile, `{"mcpServers":{"db":{}}}`).permit(globalFile, `{"mcp":{"legacy":"allow","db":"deny"}}`)
	decide := func() (decisions []mcpperm.Decision) {
		manager := h.open(mcpperm.Options{Approval: mcpperm.Approved})
		for _, tool := range []string{"run_legacy", "legacy_run", "run_db"} {
			decisions = append(decisions, manager.Decide(mcpperm.Call{Tool: tool}))
		}
		return decisions
	}
	without := decide()
	const settings = `{"mcpServers":{"legacy":{"command":"x"}}}`
	h.write("agent/settings.json", settings).write("project/.pi/settings.json", settings)
	if diff := cmp.Diff(without, decide()); diff != "" {
		t.Errorf("settings.json changed the results:\n%s", diff)
	}
	expect(t, without[0], mcpperm.Ask, "no rule matches")
}

func TestChangesCountFromTheNextDecision(t *testing.T) {
	h := newHome(t)
	manager := h.open(mcpperm.Options{})
	decide := func() mcpperm.Decision { return manager.Policy(scout).Decide(mcpperm.Call{Tool: "db_wipe"}) }
	h.permit(globalFile, `{"mcp":{"db":"allow"}}`)
	expect(t, decide(), mcpperm.Ask, "no rule matches")
	h.write(serverFile, `{"mcpServers":{"db":{}}}`)
	expect(t, decide(), mcpperm.Allow, "")
	h.permit(globalFile, `{"mcp":{"db": "deny"}}`) // of the same size
	expect(t, decide(), mcpperm.Deny, "")
	h.permit(projectAgentFile, `{"mcp":{"db":"allow"}}`)
	expect(t, decide(), mcpperm.Deny, "not trusted")
	h.write("agent/trust.json", fmt.Sprintf(`{%q:true}`, h.dir))
	expect(t, decide(), mcpperm.Allow, "scout.md")
	assert.NoError(t, os.Remove(h.path(projectAgentFile)))
	expect(t, decide(), mcpperm.Deny, "")
}

func TestPolicyThatCannotBeUnderstood(t *testing.T) {
	for _, tt := range []struct{ file, content string }{
		{projectFile, `{"permission":{"mcp":{"db":"de`},
		{projectFile, `[]`},
		{projectFile, `{"permission":"allow"}`},
		{projectFile, `{"permission":{"mcp":["db"]}}`},
		{projectFile, `{"permission":{"mcp":{"` + strings.Repeat("*a", 513) + `":"deny"}}}`},
		{projectFile + "/inside", "makes the file a folder"},
		{agentFile, "---\npermission: [\n---\n"},
		{agentFile, "---\npermission:\n  mcp: deny\n"},
		{projectAgentFile, "---\npermission:\n  mcp:\n  docs: deny\n---\n"},
	} {
		h := newHome(t).write(globalFile, `{"yoloMode":true,"permission":{"*":"allow","mcp":{"db:wipe":"deny"}}}`).write(tt.file, tt.content)
		manager := h.manager()
		d := manager.Policy(scout).Decide(read)
		if d.Broken == nil {
			t.Fatalf("%q was understood", tt.content)
		}
		if file := h.path(tt.file); d.Broken.File != file && d.Broken.File != filepath.Dir(file) {
			t.Errorf("%q: the problem is in %s", tt.content, d.Broken.File)
		}
		expect(t, d, mcpperm.Ask, d.Broken.File)
		expect(t, manager.Policy(scout).Decide(wipe), mcpperm.Deny, "")
	}
}

func TestUnreadableServerNamesHideNoDeny(t *testing.T) {
	manager := newHome(t).write(serverFile, `{"mcpServers":{"db"`).permit(globalFile, `{"*":"allow","mcp":{"db":"deny"}}`).open(mcpperm.Options{})
	expect(t, manager.Decide(mcpperm.Call{Tool: "db_wipe"}), mcpperm.Ask, "mcp.json")
	expect(t, manager.Decide(mcpperm.Call{Tool: "docs:read"}), mcpperm.Ask, "mcp.json")

	mistyped := newHome(t).permit(globalFile, `{"*":"allow","mcp":{"db":"deny"}}`).open(mcpperm.Options{MCPConfig: "missing.json"})
	expect(t, mistyped.Decide(mcpperm.Call{Tool: "db_wipe"}), mcpperm.Ask, "missing.json")
}

// eachRealFile runs check on a home that has one of other people's files as name.
func eachRealFile(t *testing.T, folder, name string, check func(t *testing.T, content []byte, policy *mcpperm.Policy)) {
	paths, err := filepath.Glob(filepath.Join(testbed.Shared(t, "real-files"), folder, "*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files in %s: %v", folder, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			assert.NoError(t, err)
			manager := newHome(t).write(name, string(content)).manager()
			if problems := manager.Review(mcpperm.Caller{}).Problems; len(problems) > 0 {
				t.Errorf("problems: %v", problems)
			}
			check(t, content, manager.Policy(scout))
		})
	}
}

func describeRules(policy *mcpperm.Policy) (rules []string) {
	for _, rule := range policy.Rules() {
		rules = append(rules, rule.Pattern+"="+rule.Action.String())
	}
	return rules
}

func TestRealPolicies(t *testing.T) {
	eachRealFile(t, "permission", globalFile, func(t *testing.T, content []byte, policy *mcpperm.Policy) {
		permission := gjson.GetBytes(jsonc.ToJSON(content), "permission")
		var want []string
		for pattern, action := range permission.Get("mcp").ForEach {
			want = append(want, pattern.Str+"="+action.Str)
		}
		for key, action := range permission.ForEach {
			if action.Str != "" && key.Str != "*" {
				want = append(want, key.Str+"="+action.Str)
			}
		}
		if diff := cmp.Diff(want, describeRules(policy)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRealAgents(t *testing.T) {
	oneAction := regexp.MustCompile(`(?m)^  "?([^\s"]+)"?: (allow|ask|deny)\r?$`)
	eachRealFile(t, "agents", agentFile, func(t *testing.T, content []byte, policy *mcpperm.Policy) {
		var want []string
		for _, line := range oneAction.FindAllStringSubmatch(string(content), -1) {
			if line[1] != "*" || line[2] == "deny" { // Any other "*" is the fallback, and no rule.
				want = append(want, line[1]+"="+line[2])
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Compact(slices.Sorted(slices.Values(describeRules(policy))))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestARestrictionIsNeverSilentlyVoid(t *testing.T) {
	for _, tt := range []struct {
		file, content string
		broken        bool
	}{
		{projectFile, `{"permission":{"mcp":{"mcp__db":"deny"}}}`, false},
		{projectFile, `{"permission":{"mcp__db":"deny"}}`, false},
		{projectFile, `{"permission":{"mcp":{"db: wipe":"deny"}}}`, false},
		{projectFile, `{"permission":{"mcp":{" db ":"deny"}}}`, false},
		{projectFile, `{"permission":{"mcp":{"db *":"deny"}}}`, false},
		{projectFile, `{"permission":{"db":"deny"}}`, false},
		{projectFile, `{"permission":{"db":{"wipe":"deny"}}}`, false},
		{projectFile, `{"permission":{"MCP":{"db":"deny"}}}`, false},
		{projectFile, `{"Permission":{"mcp":{"db":"deny"}}}`, false},
		{projectFile, `{"permision":{"mcp":{"db":"deny"}}}`, true},
		{projectFile, `{"permission":{"mcpServers":{"db":"deny"}}}`, true},
		{agentFile, "---\npermission:\n  \"*\": deny\n---\n", false},
		{agentFile, "---\nPermission:\n  mcp: deny\n---\n", false},
		{agentFile, "---\npermission:\n\u00a0\u00a0mcp:\n\u00a0\u00a0\u00a0\u00a0db:\u00a0deny\n---\n", false},
		{agentFile, "---\npermission:\n  mcp:\n    “*”: “deny”\n---\n", false},
		{agentFile, "---\npermission:\n  “mcp”:\n    ‘db:w*’: deny\n---\n", false},
		{agentFile, "<!-- a note -->\n---\npermission:\n  mcp: deny\n---\n", true},
		{agentFile, "—\npermission:\n  mcp: deny\n—\n", true},
		{agentFile, "---\npermission:\nmcp: deny\n---\n", true},
	} {
		d := newHome(t).permit(globalFile, `{"mcp":"allow"}`).write(tt.file, tt.content).manager().Policy(scout).Decide(wipe)
		if tt.broken && (d.Broken == nil || d.Broken.Line == 0) || !tt.broken && d.Action != mcpperm.Deny {
			t.Errorf("%q: %s, because %s", tt.content, d.Action, d.Reason)
		}
	}
}
