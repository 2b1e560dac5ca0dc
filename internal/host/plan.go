package host

import (
	"context"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/doctor"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Plan tells the bridge which parts to attach, and what each needs for that.
type Plan struct {
	Parts   map[bridge.Part]any `json:"parts"`
	Notices []string            `json:"notices,omitempty"`
	// Announcements are notices that are given once.
	Announcements []string `json:"announcements,omitempty"`
	// OldBridgeServes tells the npm package to stand by for an installed bridge from before version 0.3.0.
	OldBridgeServes bool `json:"oldBridgeServes,omitempty"`
}

// MakePlan brings the installed bridge up to date, and plans for a Pi that is
// loading with these arguments. That Pi has not yet said whether it trusts the project.
func MakePlan(ctx context.Context, dirs pi.Dirs, origin bridge.Origin, piArgs []string) (Plan, error) {
	args := pi.ParseArgs(piArgs)
	ws, err := workspace.New(workspace.Options{
		AgentDir: dirs.Agent, ProjectDir: dirs.Project, Approval: args.Approval, MCPConfig: args.MCPConfig,
	})
	if err != nil {
		return Plan{}, err
	}
	states, err := bridge.Survey(ws, args)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Parts: map[bridge.Part]any{}}
	switch origin {
	case bridge.FromInstall:
		plan.Notices, err = bridge.Refresh(dirs)
	case bridge.FromPackage, bridge.FromStandby:
		plan.OldBridgeServes = bridge.LoadsOldBridge(ws, args)
		plan.Notices, err = bridge.Adopt(ws)
	case bridge.FromShell:
	}
	if err != nil {
		plan.Notices = append(plan.Notices, printable.Line(err.Error()))
	}
	if plan.OldBridgeServes || origin == bridge.FromStandby {
		return plan, nil
	}

	isSubagent := runner.InsideSubagent(dirs) // A subagent's shell command started this Pi.
	var running []bridge.Part
	var announcements []string
	for _, state := range states {
		switch {
		case state.Part == bridge.Gateway && args.NoMCP, state.Part == bridge.Subagents && isSubagent:
		case state.Runs():
			running = append(running, state.Part)
		case state.Conflicts():
			announcements = append(announcements, printable.Line("extension-settings: "+state.Notice()))
		}
	}
	announcements = append(announcements, backUpSettings(dirs)...)
	plan.Announcements = bridge.Unannounced(dirs, announcements)
	h := newHost(ws, running)
	h.args = args
	if !h.runs(bridge.Permissions) && !h.runs(bridge.Gateway) {
		for _, p := range doctor.Ungated(ws) {
			plan.Notices = append(plan.Notices, printable.Line(p.Error()))
		}
	}
	for _, name := range running {
		plan.Parts[name] = h.part(name).plan(ctx)
	}
	return plan, nil
}
