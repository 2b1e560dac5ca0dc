package mcpperm_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func expect(t *testing.T, d mcpperm.Decision, action mcpperm.Action, reason string) {
	t.Helper()
	if d.Action != action || !strings.Contains(d.Reason, reason) {
		t.Errorf("got %s because %s\nwant %s because ...%s...", d.Action, d.Reason, action, reason)
	}
}

// hashed returns a tool of db as Pi names it when the plain name is too long or taken.
func hashed(tool string) mcpperm.PiTool {
	const server = "db"
	name := names.Sanitize("mcp__" + server + "__" + tool)
	sum := sha256.Sum256([]byte(server + "\x00" + tool))
	return mcpperm.PiTool{Server: server, Name: fmt.Sprintf("%.55s_%x", name, sum[:4])}
}

func TestDecisions(t *testing.T) {
	type tool = mcpperm.Tool
	const long = "export_all_the_rows_of_every_table_to_the_archive_and_then_delete"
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
		"patterns have case":                    {`{"mcp":{"DB":"allow"}}`, wipe, mcpperm.Ask},
		"the strictest of two suffixes":         {`{"*":"allow","mcp":{"my_db":"ask","db":"deny"}}`, mcpperm.Call{Tool: "x_my_db"}, mcpperm.Deny},
		"a denied server is not searched":       {`{"mcp":{"docs":"allow","db":"deny"}}`, mcpperm.Call{Search: "x", Server: "db"}, mcpperm.Deny},

		"Pi's tool on its true server":     {`{"*":"allow","mcp":{"db":"deny"}}`, mcpperm.PiTool{Server: "db", Name: "mcp__db__x__y"}, mcpperm.Deny},
		"a hash gives the true name":       {`{"*":"allow","mcp":{"db:a-b":"deny"}}`, hashed("a-b"), mcpperm.Deny},
		"and spares the look-alike":        {`{"*":"allow","mcp":{"db:a-b":"deny"}}`, hashed("a_b"), mcpperm.Allow},
		"an allow spares it too":           {`{"mcp":{"db:a-*":"allow"}}`, hashed("a.b"), mcpperm.Ask},
		"a rule on the hashed name":        {`{"*":"allow","` + hashed("a-b").Name + `":"deny"}`, hashed("a-b"), mcpperm.Deny},
		"an unusual name behind a hash":    {`{"*":"allow","mcp":{"db:a?b":"deny"}}`, hashed("a+b"), mcpperm.Deny},
		"a cut name that a rule spells":    {`{"*":"allow","mcp":{"db:` + long + `":"deny"}}`, hashed(long), mcpperm.Deny},
		"a cut name whose start is denied": {`{"*":"allow","mcp":{"db:export_*":"deny"}}`, hashed(long), mcpperm.Deny},
		"a cut name that may be denied":    {`{"*":"allow","mcp":{"*:*_delete":"deny"}}`, hashed(long), mcpperm.Ask},
		"a cut name that cannot be":        {`{"*":"allow","mcp":{"db:drop_*":"deny","docs:*x":"deny"}}`, hashed(long), mcpperm.Allow},
		"a cut name that is let out":       {`{"mcp":{"db":"deny","db:` + long + `":"allow"}}`, hashed(long), mcpperm.Allow},
		"a name that only looks hashed":    {`{"mcp":{"db":"deny","db:get_deadbeef":"allow"}}`, mcpperm.PiTool{Server: "db", Name: "mcp__db__get_deadbeef"}, mcpperm.Allow},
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
	expect(t, d, mcpperm.Deny, `the rule "db": deny (`+h.path(globalFile)+":3) decides: production data")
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
	manager := withGlobal(t, `{"mcp":{"db:wipe":"deny"}}`)
	manager.ApproveForSession("db", "")
	expect(t, manager.Decide(read), mcpperm.Allow, "this session")
	expect(t, manager.Decide(wipe), mcpperm.Deny, "")
	expect(t, manager.Decide(mcpperm.Tool{Server: "docs", Name: "read"}), mcpperm.Ask, "")
}

func TestAReasonToAskYieldsOnlyToAPerson(t *testing.T) {
	manager := newHome(t).write(globalFile, `{"yoloMode":true,"permission":{"mcp":{"db:wipe":"deny"}}}`).manager()
	policy := manager.Policy(mcpperm.Caller{WhyAsk: func(server, _ string, _ map[string]bool) string {
		return map[string]string{"db": "it is listed"}[server]
	}})
	expect(t, policy.Decide(mcpperm.Call{Tool: "db_read"}), mcpperm.Ask, "but it is listed")
	expect(t, policy.Decide(wipe), mcpperm.Deny, "")
	manager.ApproveForSession("db", "read")
	expect(t, policy.Decide(read), mcpperm.Allow, "this session")
}

func TestAReasonToAskSurvivesPiSanitizing(t *testing.T) {
	policy := withGlobal(t, `{"*":"allow"}`).Policy(mcpperm.Caller{WhyAsk: func(_, tool string, _ map[string]bool) string {
		return map[string]string{"rows.get-sum": "it is listed"}[tool]
	}})
	expect(t, policy.Decide(mcpperm.PiTool{Server: "db", Name: "mcp__db__rows_get_sum"}), mcpperm.Ask, "but it is listed")
	expect(t, policy.Decide(mcpperm.PiTool{Server: "db", Name: "mcp__db__rows_get_max"}), mcpperm.Allow, "")
}

func TestClaimedAgentOnlyTightens(t *testing.T) {
	manager := newHome(t).permit(globalFile, `{"mcp":{"db:wipe":"allow"}}`).
		permit(agentFile, `{"mcp":{"db:read":"allow","db:wipe":"deny"}}`).manager()
	policy := manager.Policy(mcpperm.Caller{ClaimedAgents: []string{"decoy", "scout"}})
	expect(t, policy.Decide(read), mcpperm.Ask, "")
	expect(t, policy.Decide(wipe), mcpperm.Deny, "Scout.md")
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
