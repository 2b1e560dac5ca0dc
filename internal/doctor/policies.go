package doctor

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

func (e *examination) checkPolicies() {
	review := reviewPolicies(e.Workspace)
	e.report(Problem, review.Problems...)
	if hasPermissionSystem(e.Workspace) {
		e.report(Problem, review.Incompatible...)
		if bridge.Gates(e.Workspace) {
			e.report(Note, review.MissingHandover...)
		}
	}
	e.report(Problem, Ungated(e.Workspace)...)
	e.report(Note, slices.Concat(review.Incompatible, review.UnknownKeys, review.UnknownServers)...)
}

// Ungated returns the entries by which pi-permission-system leaves MCP tools
// to a gate that does not run.
func Ungated(ws *workspace.Workspace) []problem.Problem {
	if !hasPermissionSystem(ws) || bridge.Gates(ws) {
		return nil
	}
	manager, err := gateway.NewPermissions(ws)
	if err != nil {
		return nil // Examine reports it.
	}
	return manager.Handovers()
}

func reviewPolicies(w *workspace.Workspace) mcpperm.Review {
	manager, err := gateway.NewPermissions(w)
	if err != nil {
		return mcpperm.Review{Problems: []problem.Problem{problem.From(err)}}
	}
	return manager.Review(mcpperm.Caller{MoreServers: config.Load(w).Names()})
}

func hasPermissionSystem(w *workspace.Workspace) bool {
	return slices.ContainsFunc(w.Extensions(pi.Args{}), func(x pi.Extension) bool { return x.Name == "pi-permission-system" })
}
