package host

import (
	"context"
	"errors"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gate"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// permissionsPart routes to the gate on other extensions' MCP tools.
type permissionsPart struct{ host *Host }

func (p *permissionsPart) plan(context.Context) any { return struct{}{} }

func (p *permissionsPart) attach(s *session) {
	type params struct {
		callContext
		gate.Call
	}
	s.calls["permissions/authorize"] = jsonrpc.Handle(func(ctx context.Context, params params) (gate.Verdict, error) {
		verdict, err := gate.Authorize(ctx, p.host.authorizer, s.caller(params.callContext), params.Call)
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

// callerFor returns the caller that a Pi with these arguments is.
func callerFor(args pi.Args) authz.Caller {
	return authz.Caller{ExcludedTools: names.NewList(args.ExcludeTools), NoSession: args.NoSession}
}

// caller returns who makes this session's call.
func (s *session) caller(c callContext) authz.Caller {
	caller := s.base
	caller.Agent, caller.Prompter, caller.Confirmed = s.agent, s.prompter(), c.Confirmed
	if s.agent == "" {
		caller.ClaimedAgents = c.Agents
	}
	return caller
}

// explainRefusal tells the person what the model is not told, if err is a refusal.
func (s *session) explainRefusal(err error) {
	if refusal, ok := errors.AsType[*mcpperm.Refusal](err); ok && refusal.Hint != "" {
		s.tell(levelWarning, refusal.Hint)
	}
}
