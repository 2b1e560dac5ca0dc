package doctor

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (e *examination) checkPolicies() {
	authorizer := authz.New(e.Workspace, nil)
	review := authorizer.Rules().Review(authorizer.PolicyCaller())
	e.report(Problem, review.Problems...)
	if hasPermissionSystem(e.Workspace) {
		e.report(Problem, review.Incompatible...)
		if bridge.Gates(e.Workspace) {
			e.report(Note, review.MissingHandover...)
		}
	}
	e.checkUnmatchedRules(authorizer, review.Rules)
	e.report(Problem, Ungated(e.Workspace)...)
	e.report(Note, slices.Concat(review.Incompatible, review.UnknownKeys, review.UnknownServers)...)
}

// checkUnmatchedRules reports each restriction that holds back no tool of a
// server whose tools are known, since it is most likely mistyped.
func (e *examination) checkUnmatchedRules(authorizer *authz.Authorizer, rules []mcpperm.Rule) {
	g := gateway.New(authorizer, gateway.Options{})
	defer g.Close()
	rules = slices.DeleteFunc(rules, func(rule mcpperm.Rule) bool { return rule.Action == mcpperm.Allow })
	named, patterns := g.UnmatchedRules(rules)
	e.report(Problem, named...)
	e.report(Note, patterns...)
}

// Ungated returns the entries by which pi-permission-system leaves MCP tools
// to a gate that does not run.
func Ungated(ws *workspace.Workspace) []problem.Problem {
	if !hasPermissionSystem(ws) || bridge.Gates(ws) {
		return nil
	}
	return authz.New(ws, nil).Rules().Handovers()
}

func hasPermissionSystem(w *workspace.Workspace) bool {
	return slices.ContainsFunc(w.Extensions(pi.Args{}), func(x pi.Extension) bool { return x.Name == "pi-permission-system" })
}
