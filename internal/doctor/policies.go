package doctor

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func (e *examination) checkPolicies() {
	authorizer := authz.New(e.Workspace, nil)
	review := authorizer.Rules().Review(authorizer.Config().Policy)
	e.report(Problem, review.Problems...)
	severity := Note
	if permsys.Among(e.Extensions(pi.Args{})) {
		severity = Problem
	}
	for _, file := range policies(e.Workspace) {
		e.report(severity, permsys.Rejections(file)...)
	}
	e.checkUnmatchedRules(authorizer, review.Rules)
	e.report(Problem, Ungated(e.Workspace)...)
	e.report(Note, review.UnknownServers...)
}

// policies returns the global and the project's policy. A malformed one is
// empty here, and the review reports it.
func policies(ws *workspace.Workspace) []*jsonfile.Document {
	global, _ := jsonfile.Read(ws.Global(permsys.PolicyFile))
	project, _ := jsonfile.Read(ws.Local(permsys.PolicyFile))
	return []*jsonfile.Document{global, project}
}

// checkUnmatchedRules reports each restriction that holds back no tool of a
// server whose tools are known, since it is most likely mistyped.
func (e *examination) checkUnmatchedRules(authorizer *authz.Authorizer, rules []policy.Rule) {
	g := gateway.New(authorizer, gateway.Options{})
	defer g.Close()
	rules = slices.DeleteFunc(rules, func(rule policy.Rule) bool { return rule.Action == policy.Allow })
	check := g.CheckRules(rules)
	e.report(Problem, check.Mistakes...)
	e.report(Note, check.Unused...)
}

// Ungated returns the entries by which pi-permission-system leaves MCP tools
// to a gate that does not run.
func Ungated(ws *workspace.Workspace) (found []problem.Problem) {
	if !permsys.Among(ws.Extensions(pi.Args{})) || bridge.Gates(ws) {
		return nil
	}
	for _, file := range policies(ws) {
		if p, ok := permsys.BlanketExemption(file); ok {
			found = append(found, p)
		}
	}
	return found
}
