package mcpperm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/mcpperm"
)

// firstQuoted returns what each problem quotes first, which is a rule's pattern.
func firstQuoted(problems []mcpperm.Problem) string {
	var quoted []string
	for _, p := range problems {
		quoted = append(quoted, strings.Split(p.Message, `"`)[1])
	}
	return strings.Join(quoted, " ")
}

func TestRulesThatCanNeverDecide(t *testing.T) {
	for mcp, want := range map[string]string{
		`{"db:read":"allow","db:*":"ask"}`:            "db:read",
		`{"db:*":"ask","db:read":"allow"}`:            "",
		`{"db":"deny","*":"allow"}`:                   "",
		`{"db":"allow","*:read_*":"allow","*":"ask"}`: "db *:read_*",
		`{"db:wipe":"deny","db_wipe":"allow"}`:        "db:wipe",
		`{"db:read":"allow","db":"allow"}`:            "",
		`{"read":"allow","db":"deny"}`:                "",
		`{"db:r*":"allow","db:read":"deny"}`:          "",
		`{"mcp_status":"allow","mcp_*":"deny"}`:       "mcp_status",
		`{"gone:x":"allow","gone":"deny"}`:            "gone:x",
	} {
		if got := firstQuoted(withGlobal(t, `{"mcp":`+mcp+`}`).Review(mcpperm.Caller{}).Problems); got != want {
			t.Errorf("%s: got %q, want %q", mcp, got, want)
		}
	}
}

func TestReviewCoversEachScopeOnce(t *testing.T) {
	h := newHome(t).permit(globalFile, `{"mcp":{},"mcp":{"db":"allow","typo":"alow"}}`).permit(projectFile, `{"mcp":{"db":"deny"}}`).
		permit(agentFile, `{"mcp":{"docs:x":"allow","docs":"ask"}}`).permit("agent/agents/other.md", `"deny"`)
	if got, want := firstQuoted(h.manager().Review(mcpperm.Caller{}).Problems), "mcp typo permission docs:x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRulesThatAreNotReadAllowNothing(t *testing.T) {
	for _, tt := range []struct {
		file, content, reported string
		want                    mcpperm.Action
	}{
		{projectFile, `{"permission":{"mcp":"deny"},"permission":{}}`, "permission", mcpperm.Ask},
		{projectFile, `{"permission":{"mcp":{"db":"deny"},"mcp":{}}}`, "mcp", mcpperm.Ask},
		{projectFile, `{"permissions":{"mcp":{"db":{"action":"Deny"}}}}`, "permissions", mcpperm.Ask},
		{projectFile, `{"mcp":{"db":"ask"}}`, "mcp", mcpperm.Ask},
		{agentFile, "---\npermissions:\n  mcp: deny\n---\n", "permissions", mcpperm.Ask},

		// These hold no MCP call back, read or not.
		{projectFile, `{"permission":{"mcp":{"db":"allow"},"mcp":{}}}`, "mcp", mcpperm.Allow},
		{projectFile, `{"permissions":{"bash":{"*":"deny"}}}`, "permissions", mcpperm.Allow},
		{projectFile, `{"mcp":{"timeout":5}}`, "mcp", mcpperm.Allow},
		{agentFile, "---\npermissions:\n  bash: deny\n---\n", "", mcpperm.Allow},
	} {
		manager := newHome(t).permit(globalFile, `{"mcp":"allow"}`).write(tt.file, tt.content).manager()
		if d, reported := manager.Policy(scout).Decide(wipe), firstQuoted(manager.Review(scout).Problems); d.Action != tt.want || reported != tt.reported {
			t.Errorf("%s: got %s with %q reported, want %s with %q", tt.content, d.Action, reported, tt.want, tt.reported)
		}
	}
}

func TestAToolsMapOnlyHoldsBack(t *testing.T) {
	policy := withGlobal(t, `{"*":"ask","db_wipe":{"*":"deny"},"mcp__db__read":{"*":"allow"},
		"bash":{"*":"deny"},"external_directory":{"*":"ask"},"path_write":{"*":"deny"}}`).Policy(mcpperm.Caller{})
	if d := policy.Decide(wipe); d.Action != mcpperm.Deny {
		t.Errorf("got %s, because %s", d.Action, d.Reason)
	}
	if rules := policy.Rules(); len(rules) != 1 {
		t.Errorf("got the rules %v, want only db_wipe", rules)
	}
	for mcp, want := range map[string]mcpperm.Action{"allow": mcpperm.Ask, "deny": mcpperm.Deny} {
		if d := withGlobal(t, `{"mcp":{"db":"`+mcp+`"},"db_wipe":{"*":"ask"}}`).Decide(wipe); d.Action != want {
			t.Errorf("after %s: got %s, because %s", mcp, d.Action, d.Reason)
		}
	}
}

func TestAMistypedActionInAToolsMapDenies(t *testing.T) {
	manager := withGlobal(t, `{"*":"allow","mcp__db__*":{"*":"denyy"}}`)
	if d, reported := manager.Decide(wipe), firstQuoted(manager.Review(scout).Problems); d.Action != mcpperm.Deny || reported != "mcp__db__*" {
		t.Errorf("got %s with %q reported", d.Action, reported)
	}
}

func TestRulesThatNameNoServer(t *testing.T) {
	known := strings.Fields("* mcp db db:x db_* d*:x *:x mcp__* mcp__my_db__x my-db mcp_server_db mcp_status read_file read*")
	unknown := strings.Fields("dbb dbc:x db_x:y x*:y mcp__gone__* mcp_connect_lost")
	h := newHome(t).permit(globalFile, `{"read":"ask","mcp":{"`+strings.Join(slices.Concat(known, unknown), `":"ask","`)+`":"ask"}}`)
	review := h.open(mcpperm.Options{Servers: []string{"db", "my-db"}}).Review(mcpperm.Caller{})
	if got, want := firstQuoted(review.UnknownServers), strings.Join(unknown, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUnknownServerIsReportedOnce(t *testing.T) {
	got := withGlobal(t, `{"mcp":{"gone":"ask","gone:get_*":"allow"},"mcp__gone__x":"deny"}`).Review(mcpperm.Caller{}).UnknownServers
	if len(got) != 1 || got[0].Message != `the rule "gone" and 2 more name the server "gone", which is not configured` {
		t.Errorf("got %q", got)
	}
}
