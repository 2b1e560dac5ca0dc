package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func callOf(server, tool string) Call { return Call{Tool: names.Tool{Server: server, Name: tool}} }

func inPi(name string) Call { return Call{Tool: names.Tool{Server: "db"}, PiName: name} }

// hashed returns a tool of db as Pi names it when the plain name is too long or taken.
func hashed(tool string) Call {
	sum := sha256.Sum256([]byte("db\x00" + tool))
	return inPi(fmt.Sprintf("%.55s_%x", names.Sanitize("mcp__db__"+tool), sum[:4]))
}

var twoServers = &Configuration{Spellings: names.ServersNamed("db", "docs")}

// managerOf takes the permission objects of the user, of the project and of the agent scout.
func managerOf(t *testing.T, global, project, agent string) *Manager {
	home := testbed.NewHome(t)
	home.Write(".pi/agent/"+permsys.PolicyFile, `{"permission":`+cmp.Or(global, "{}")+"}")
	home.Write("project/.pi/"+permsys.PolicyFile, `{"permission":`+cmp.Or(project, "{}")+"}")
	home.Write(".pi/agent/agents/scout.md", "---\npermission: "+cmp.Or(agent, "{}")+"\n---\n")
	return NewManager(workspace.In(pi.Dirs{Agent: home.Agent, Project: home.Project}, pi.AsSaved))
}

func TestPisOwnNames(t *testing.T) {
	const long = "export_all_the_rows_of_every_table_to_the_archive_and_then_delete"
	for name, tt := range map[string]struct {
		permission string
		call       Call
		want       Action
	}{
		"Pi's tool on its true server":     {`{"*":"allow","mcp":{"db":"deny"}}`, inPi("mcp__db__x__y"), Deny},
		"a hash gives the true name":       {`{"*":"allow","mcp":{"db:a-b":"deny"}}`, hashed("a-b"), Deny},
		"and spares the look-alike":        {`{"*":"allow","mcp":{"db:a-b":"deny"}}`, hashed("a_b"), Allow},
		"an allow spares it too":           {`{"mcp":{"db:a-*":"allow"}}`, hashed("a.b"), Ask},
		"a rule on the hashed name":        {`{"*":"allow","` + hashed("a-b").PiName + `":"deny"}`, hashed("a-b"), Deny},
		"an unusual name behind a hash":    {`{"*":"allow","mcp":{"db:a?b":"deny"}}`, hashed("a+b"), Deny},
		"a cut name that a rule spells":    {`{"*":"allow","mcp":{"db:` + long + `":"deny"}}`, hashed(long), Deny},
		"a cut name whose start is denied": {`{"*":"allow","mcp":{"db:export_*":"deny"}}`, hashed(long), Deny},
		"a cut name that may be denied":    {`{"*":"allow","mcp":{"*:*_delete":"deny"}}`, hashed(long), Ask},
		"a cut name that cannot be":        {`{"*":"allow","mcp":{"db:drop_*":"deny","docs:*x":"deny"}}`, hashed(long), Allow},
		"a cut name that is let out":       {`{"mcp":{"db":"deny","db:` + long + `":"allow"}}`, hashed(long), Allow},
		"a name that only looks hashed":    {`{"mcp":{"db":"deny","db:get_deadbeef":"allow"}}`, inPi("mcp__db__get_deadbeef"), Allow},
	} {
		d := managerOf(t, tt.permission, "", "").Policy(twoServers, Caller{}).Decide(tt.call)
		assert.Equal(t, d.Action, tt.want, name, d.Reason)
	}
}

func TestARestrictionHoldsUnderPisNameWhateverWasSanitized(t *testing.T) {
	manager := managerOf(t, `{"*":"allow"}`, "", "")
	rapid.Check(t, func(t *rapid.T) {
		tool := rapid.StringMatching(`[a-c]([a-c:. /+é-]{0,8}[a-c])?`).Draw(t, "tool")
		action := rapid.SampledFrom([]Action{Deny, Ask}).Draw(t, "action")
		written := rapid.SampledFrom([]string{tool, "db:" + tool}).Draw(t, "written")
		caller := Caller{Restrictions: []*Restriction{NewRestriction(Rule{Key: "list"}.Each(action, written)...)}}
		for _, call := range []Call{callOf("db", tool), inPi(names.Sanitize("mcp__db__" + tool)), hashed(tool)} {
			assert.Equal(t, manager.Policy(twoServers, caller).Decide(call).Action, action, call)
		}
	})
}

func TestARestrictionThatAsksYieldsOnlyToAPerson(t *testing.T) {
	manager := managerOf(t, `{"*":"allow"}`, "", `{"mcp":"allow"}`)
	caller := Caller{Agent: "scout", Restrictions: []*Restriction{NewRestriction(Rule{Key: "approveTools"}.Each(Ask, "read")...)}}
	assert.Equal(t, manager.Policy(twoServers, caller).Decide(callOf("db", "read")).Reason, `"read" in approveTools says to ask`)
	manager.session.grant(Grant{Server: "db"})
	assert.Equal(t, manager.Policy(twoServers, caller).Decide(callOf("db", "read")).Action, Ask)
	manager.session.grant(Grant{Server: "db", Tool: "read", Mode: string(modeTool)})
	assert.Equal(t, manager.Policy(twoServers, caller).Decide(callOf("db", "read")).By, BySession)
}

func TestAClaimedAgentOnlyTightens(t *testing.T) {
	manager := managerOf(t, `{"mcp":{"db:wipe":"allow"}}`, "", `{"mcp":{"db:read":"allow","db:wipe":"deny"}}`)
	p := manager.Policy(twoServers, Caller{ClaimedAgents: []string{"decoy", "scout"}})
	assert.Equal(t, p.Decide(callOf("db", "read")).Action, Ask)
	assert.Equal(t, p.Decide(callOf("db", "wipe")).Action, Deny)
}

func TestARouteWithNoSchemaCannotSatisfyARule(t *testing.T) {
	for _, rules := range []string{`{"db":"deny","db(owner=acme)":"allow"}`, `{"db":"allow","db(owner!=acme)":"deny"}`, `{"db":"allow","db(sql=drop*)":"deny"}`} {
		call := callOf("db", "run")
		call.Arguments = []byte(`{"owner":"acme"}`)
		assert.Equal(t, managerOf(t, `{"mcp":`+rules+"}", "", "").Policy(twoServers, Caller{}).Decide(call).Doubt, noSchema, rules)
	}
}

func TestOverriding(t *testing.T) {
	for _, tt := range []struct {
		global, project, agent string
		action                 Action
		pattern, want          string
	}{
		{global: `{"mcp":{"*":"ask","db":"deny"}}`, action: Allow, pattern: "db:read"},
		{global: `{"mcp":{"db:wipe":"deny","docs":"deny"}}`, action: Allow, pattern: "db", want: "db:wipe"},
		{global: `{"mcp":{"db":"deny"}}`, action: Allow, pattern: "*:read", want: "db"},
		{global: `{"mcp":{"docs":"deny","db:wipe":"ask"}}`, action: Allow, pattern: "*", want: "docs db:wipe"},
		{global: `{"mcp__db__*":"allow"}`, action: Deny, pattern: "db", want: "mcp__db__*"},
		{project: `{"mcp":"ask"}`, action: Allow, pattern: "db:read", want: "*"},
		{project: `{"mcp":{"db":"allow"}}`, action: Deny, pattern: "db"},
		{agent: `{"mcp":{"docs":"deny"}}`, action: Allow, pattern: "*:read", want: "docs"},
		{agent: `{"mcp":{"db:read":"allow"}}`, action: Deny, pattern: "db", want: "db:read"},
	} {
		manager := managerOf(t, tt.global, tt.project, tt.agent)
		rule, err := manager.AddRule(Rule{Pattern: tt.pattern, Action: tt.action, Scope: Global})
		assert.NoError(t, err)
		var got []string
		for _, other := range manager.overriding(twoServers, rule) {
			got = append(got, other.Pattern)
		}
		assert.Equal(t, strings.Join(got, " "), tt.want, tt)
	}
}

func TestAListNamesAToolInEverySpelling(t *testing.T) {
	tool := names.Tool{Server: "my-db-mcp", Name: "drop.all-rows"}
	for _, entry := range []string{
		"drop.all-rows", "drop_all_rows", "my-db-mcp:drop.all-rows", "my-db-mcp: drop.all-rows", "my_db_mcp__drop_all-rows", "my_db__*",
		"mcp__my_db_mcp__drop_all_rows", "mcp__my-db-mcp", "mcp__*",
		names.NewServers(nil).Aliases([]names.Tool{tool}, []string{"my_db_mcp__drop_all-rows"})[0],
	} {
		assert.Equal(t, NewList(entry).Has(tool), true, entry)
		assert.Equal(t, Only(Rule{Key: "list"}, entry).Action(tool), Allow, entry)
	}
	for _, entry := range []string{"my-db-mcp", "drop", "other:drop.all-rows", "my_db_mcp__drop_all-rows_*", "*2*"} {
		assert.Equal(t, NewList(entry).Has(tool), false, entry)
		assert.Equal(t, Only(Rule{Key: "list"}, entry).Action(tool), Deny, entry)
	}
}

func TestTargetListOwnsOrderAndUniqueness(t *testing.T) {
	var list TargetList
	list.Add("b", "", "a")
	list.Add("b", "c")
	list.Slice()[0] = "changed"
	assert.Equal(t, list.Slice(), []string{"b", "a", "c"})
}
