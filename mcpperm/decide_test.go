package mcpperm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func expect(t *testing.T, d mcpperm.Decision, action mcpperm.Action, reason string) {
	t.Helper()
	if d.Action != action || !strings.Contains(d.Reason, reason) {
		t.Errorf("got %s because %s\nwant %s because ...%s...", d.Action, d.Reason, action, reason)
	}
}

func TestDecisions(t *testing.T) {
	type tool = mcpperm.Tool
	for name, tt := range map[string]struct {
		permission string
		subject    mcpperm.Subject
		want       mcpperm.Action
	}{
		"a true name is not split":              {`{"*":"allow","mcp":{"db:docs:x":"deny"}}`, tool{"db", "docs:x"}, mcpperm.Deny},
		"a tool cannot pose as another's":       {`{"mcp":{"docs:x":"allow"}}`, tool{"db", "docs:x"}, mcpperm.Ask},
		"nor as a listing":                      {`{"mcp":{"mcp_server_*":"allow"}}`, tool{"db", "mcp_server_x"}, mcpperm.Ask},
		"an unconfigured server can be named":   {`{"mcp":{"db_x:read":"allow"}}`, tool{"db_x", "read"}, mcpperm.Allow},
		"Pi's name holds on other routes":       {`{"*":"allow","mcp__db__get_sum":"deny"}`, tool{"db", "get-sum"}, mcpperm.Deny},
		"so does a name that has its prefix":    {`{"*":"allow","db_wipe":"deny"}`, tool{"db", "db_wipe"}, mcpperm.Deny},
		"a tool rule with a reason":             {`{"*":"allow","db_wipe":{"action":"deny","reason":"x"}}`, wipe, mcpperm.Deny},
		"a tool rule is not for describing":     {`{"*":"allow","db_wipe":"deny"}`, mcpperm.Call{Describe: "db:wipe"}, mcpperm.Allow},
		"a tool rule opens no discovery":        {`{"db_read":"allow"}`, mcpperm.Call{}, mcpperm.Ask},
		"a tool rule comes after mcp":           {`{"db_wipe":"allow","mcp":{"db:wipe":"deny"}}`, wipe, mcpperm.Allow},
		"all of mcp denied with a reason":       {`{"*":"allow","mcp":{"action":"deny","reason":"x"}}`, wipe, mcpperm.Deny},
		"an action of another type denies":      {`{"*":"allow","mcp":{"db":true}}`, wipe, mcpperm.Deny},
		"a mistyped fallback denies":            {`{"*":"alow"}`, wipe, mcpperm.Deny},
		"a repeated pattern counts where it is": {`{"mcp":{"db:wipe":"allow","db_wipe":"allow","db:wipe":"deny"}}`, wipe, mcpperm.Deny},
		"a glob with a digit is no catch-all":   {`{"mcp":{"*2*":"deny","db":"allow"}}`, tool{"db", "drop_v2"}, mcpperm.Deny},
		"nor is one that matches mcp":           {`{"mcp":{"*c*":"deny","db":"allow"}}`, tool{"db", "exec"}, mcpperm.Deny},
		"nor one that matches the server":       {`{"mcp":{"d*":"deny","db":"allow"}}`, tool{"db", "drop"}, mcpperm.Deny},
		"its other tools are let out":           {`{"mcp":{"*c*":"deny","db":"allow"}}`, read, mcpperm.Allow},
		"an allow is no catch-all by accident":  {`{"mcp":{"*c*":"allow"}}`, wipe, mcpperm.Ask},
		"patterns have case":                    {`{"mcp":{"DB":"allow"}}`, wipe, mcpperm.Ask},
		"the strictest of two suffixes":         {`{"*":"allow","mcp":{"my_db":"ask","db":"deny"}}`, mcpperm.Call{Tool: "x_my_db"}, mcpperm.Deny},
		"a denied server is not searched":       {`{"mcp":{"docs":"allow","db":"deny"}}`, mcpperm.Call{Search: "x", Server: "db"}, mcpperm.Deny},
	} {
		t.Run(name, func(t *testing.T) {
			manager := newHome(t).permit(globalFile, tt.permission).open(mcpperm.Options{Servers: []string{"db", "docs", "my_db"}})
			expect(t, manager.Decide(tt.subject), tt.want, "")
		})
	}
}

func TestDecisionExplainsItself(t *testing.T) {
	h := newHome(t).permit(globalFile, `{"mcp":{
		"*": "ask",
		"db": {"action": "deny", "reason": "production data"},
		"docs": "allow"}}`).write(agentFile, "---\npermission:\n  mcp:\n    *: allow\n---\n")
	d := h.manager().Policy(scout).Decide(wipe)
	expect(t, d, mcpperm.Deny, `the rule "db" says to deny (`+h.path(globalFile)+":3): production data")
	want := fmt.Sprintf(`["*": ask (%s:2) "*": allow (%s:4)]`, h.path(globalFile), h.path(agentFile))
	if got := fmt.Sprint(d.Beaten); got != want || d.Rule.Scope != mcpperm.Global {
		t.Errorf("%+v beat %s, want %s", d.Rule, got, want)
	}
}

func TestYoloMode(t *testing.T) {
	const on, off = `{"yoloMode":true,"permission":{"mcp":{"db:wipe":"deny"}}}`, `{"yoloMode":false}`
	manager := newHome(t).write(globalFile, on).manager()
	expect(t, manager.Decide(read), mcpperm.Allow, "yoloMode")
	expect(t, manager.Decide(wipe), mcpperm.Deny, "")
	expect(t, newHome(t).write(globalFile, on).write(projectFile, off).manager().Decide(read), mcpperm.Ask, "")

	h := newHome(t).write(globalFile, off).write(projectFile, on)
	expect(t, h.manager().Decide(read), mcpperm.Ask, "the project is not trusted")
	expect(t, h.open(mcpperm.Options{Approval: mcpperm.Approved}).Decide(read), mcpperm.Allow, "yoloMode")
}

func TestSessionApprovalLiftsNoDeny(t *testing.T) {
	h := newHome(t)
	manager := h.manager()
	assert.NoError(t, saying(mcpperm.ForSession).authorize(manager, read))
	assert.NoError(t, saying(mcpperm.ForSession).authorize(manager, wipe))
	h.permit(globalFile, `{"mcp":{"db:wipe":"deny"}}`)
	expect(t, manager.Decide(read), mcpperm.Allow, "this session")
	expect(t, manager.Decide(wipe), mcpperm.Deny, "")
	expect(t, manager.Decide(mcpperm.Tool{Server: "docs", Name: "read"}), mcpperm.Ask, "")
}

func TestDeniesServer(t *testing.T) {
	for permission, want := range map[string]bool{
		`{}`:                                             false,
		`{"*":"deny","read":"allow"}`:                    true,
		`{"*":"deny","db_read":"allow"}`:                 false,
		`{"mcp":{"db":"deny","*":"allow"}}`:              true,
		`{"mcp":{"db:wipe":"deny"}}`:                     false,
		`{"mcp":{"db":"deny","re*":"allow"}}`:            true,
		`{"mcp":{"*":"deny","re*":"allow"}}`:             false,
		`{"mcp":{"db:*":"deny","db:read":"ask"}}`:        false,
		`{"mcp":{"db":"deny","mcp__db__r?ad*":"allow"}}`: false,
		`{"mcp":{"db":"deny","d?:*_rows":"allow"}}`:      true,
		`{"mcp":{"db:read":"allow","db":"deny"}}`:        true,
		`{"mcp":{"*":"deny","docs":"ask","gone:read":"allow","mcp_status":"allow"}}`: true,
	} {
		if got := withGlobal(t, permission).Policy(mcpperm.Caller{}).DeniesServer("db"); got != want {
			t.Errorf("%s: got %v", permission, got)
		}
	}
}
