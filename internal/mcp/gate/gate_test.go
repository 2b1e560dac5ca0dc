package gate

import (
	"context"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	policyFile   = "extensions/pi-permission-system/config.json"
	adapterCache = `{"servers":{"db":{"tools":[{"name":"wipe"}],
		"resources":[{"name":"salaries","uri":"docs://salaries"},{"name":"guide","uri":"docs://guide"}]}}}`
)

// newGate returns the gate of a user with these rules, and these keys in the entry of the server db.
func newGate(t *testing.T, rules, entry string, trusted bool) (*Gate, *testbed.Home) {
	home := testbed.NewHome(t)
	home.Write(".pi/agent/mcp.json", `{"mcpServers":{"db":{"command":"db",`+entry+`}}}`)
	home.Write(".pi/agent/mcp-cache.json", adapterCache)
	home.Write(".pi/agent/"+policyFile, `{"permission":{"mcp":`+rules+`}}`)
	options := workspace.Options{AgentDir: home.Path(".pi/agent"), ProjectDir: home.Path("project")}
	options.Approval = pi.FlagApproval(trusted, !trusted)
	ws, err := workspace.New(options)
	assert.NoError(t, err)
	authorizer := authz.New(ws, nil)
	t.Cleanup(authorizer.Close)
	return New(authorizer), home
}

func answering(choice string, asked *int) authz.Caller {
	return authz.Caller{Prompter: prompt.Func(func(context.Context, prompt.Question) (prompt.Answer, error) {
		*asked++
		return prompt.Answer{Value: choice}, nil
	})}
}

func decide(t *testing.T, g *Gate, call Call) policy.Action {
	asked := 0
	_, err := g.Authorize(t.Context(), answering(policy.No, &asked), call)
	switch {
	case asked > 0:
		return policy.Ask
	case err != nil:
		return policy.Deny
	}
	return policy.Allow
}

func inPi(tool string) Call {
	return Call{Route: routePiTool, Server: "db", Tool: "mcp__db__" + tool, Arguments: []byte("{}")}
}

func inAdapter(server, tool string) Call {
	return Call{Route: routeAdapter, Server: server, Tool: tool, Arguments: []byte("{}")}
}

func byURI(uri string) Call {
	return Call{Route: routePiResource, Tool: policy.ReadResource, Arguments: []byte(`{"server":"db","uri":"` + uri + `"}`)}
}

func TestRestrictionsHoldOnOtherExtensionsRoutes(t *testing.T) {
	const allowAll, noSalaries = `"allow"`, `{"*":"allow","db:get_salaries":"deny"}`
	for name, tt := range map[string]struct {
		rules, entry string
		call         Call
		want         policy.Action
	}{
		"a denied resource in the adapter":  {noSalaries, "", inAdapter("db", "read_salaries"), policy.Deny},
		"another resource in the adapter":   {noSalaries, "", inAdapter("db", "read_guide"), policy.Allow},
		"an allow under the adapter's name": {`{"*":"deny","db:read_*":"allow"}`, "", inAdapter("db", "read_guide"), policy.Allow},
		"a URI that may be a denied one":    {noSalaries, "", byURI("docs://salaries"), policy.Ask},
		"a URI that may be an excluded one": {allowAll, `"excludeTools":["*salar*"]`, byURI("docs://salaries"), policy.Ask},
		"a URI beside a rule for a tool":    {`{"*":"allow","db:wipe":"deny","x:get_a":"deny"}`, "", byURI("docs://guide"), policy.Allow},
		"a disabled server in Pi's own MCP": {allowAll, `"disabled":true`, inPi("wipe"), policy.Deny},
		"a server left to the adapter":      {allowAll, `"enabled":false`, inAdapter("db", "wipe"), policy.Allow},
		"an excluded tool in Pi's own MCP":  {allowAll, `"excludeTools":["wipe"]`, inPi("wipe"), policy.Deny},
		"a tool that is known only by name": {`{"*":"allow","db:wipe":"deny"}`, "", Call{Route: routeName, Tool: "db_wipe"}, policy.Deny},
		"a route that this release lacks":   {allowAll, "", Call{Route: "new"}, policy.Deny},
	} {
		g, _ := newGate(t, tt.rules, tt.entry, false)
		assert.Equal(t, decide(t, g, tt.call), tt.want, name)
	}
}

func TestAnUntrustedProjectCannotLiftItsOwnAsk(t *testing.T) {
	g, home := newGate(t, `"allow"`, "", false)
	home.Write("project/.pi/"+policyFile, `{"yoloMode":true,"permission":{"mcp":{"db:wipe":"ask"}}}`)
	assert.Equal(t, decide(t, g, inPi("wipe")), policy.Ask)
}

func TestAlwaysForAServerThatOnlyTheAdapterKnowsStaysInTheProject(t *testing.T) {
	g, home := newGate(t, `{}`, "", true)
	_, err := g.Authorize(t.Context(), answering(policy.Always, new(int)), inAdapter("local", "query"))
	assert.NoError(t, err)
	assert.Equal(t, strings.Contains(home.Read("project/.pi/"+policyFile), `"local:query": "allow"`), true)
}
