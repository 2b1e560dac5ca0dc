package host

import (
	"context"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gate"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// permissionsPart routes to the gate on other extensions' MCP tools.
type permissionsPart struct{ host *Host }

func (p *permissionsPart) plan(context.Context) any { return struct{}{} }

func (p *permissionsPart) attach(s *session) {
	type params struct {
		callContext
		gate.Call
	}
	g := gate.New(p.host.authorizer)
	s.calls["permissions/authorize"] = jsonrpc.Handle(func(ctx context.Context, params params) (gate.Verdict, error) {
		verdict, err := g.Authorize(ctx, s.caller(params.callContext), params.Call)
		s.explainRefusal(err)
		if verdict.Refusal != "" {
			return verdict, nil
		}
		return verdict, err
	})
}

func (p *permissionsPart) close() {}

// A callContext is what only the bridge knows about a call.
type callContext struct {
	// Agents are those that other extensions say this session runs.
	Agents []string `json:"agents"`
	// Confirmed says that pi-permission-system puts this very call to the person.
	Confirmed bool `json:"confirmed"`
}

// callerFor returns the caller for a Pi that was started with these arguments.
func callerFor(args pi.Args) authz.Caller {
	caller := authz.Caller{NoSession: args.NoSession}
	if len(args.ExcludeTools) == 0 {
		return caller
	}
	flag := policy.Rule{Key: "--exclude-tools", Scope: policy.CommandLine, ToolRule: true}
	return caller.Restricted(policy.NewRestriction(flag.Each(policy.Deny, args.ExcludeTools...)...))
}

// caller returns who makes this session's call.
func (s *session) caller(c callContext) authz.Caller {
	caller := s.base
	caller.Agent = s.agent
	caller.Prompter = s.prompter()
	caller.Confirmed = c.Confirmed
	if s.agent == "" {
		caller.ClaimedAgents = c.Agents
	}
	return caller
}

// explainRefusal shows the user the hint of a refusal, which the model does not get. It
// ignores other errors.
func (s *session) explainRefusal(err error) {
	if hint := policy.HintOf(err); hint != "" {
		s.tell(levelWarning, hint)
	}
}
