package host

import (
	"context"
	"os"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/doctor"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// parentVariable is set in a subagent's Pi, to the socket of the parent's host.
const parentVariable = "EXTENSION_SETTINGS_PARENT"

// A Plan tells the bridge which parts to attach, and what each needs for that.
type Plan struct {
	Parts   map[bridge.Part]any `json:"parts"`
	Notices []string            `json:"notices,omitempty"`
	// Announcements are notices that are given once.
	Announcements []string `json:"announcements,omitempty"`
}

// MakePlan refreshes the installed bridge, and plans for a Pi that is loading
// with these arguments. That Pi has not yet said whether it trusts the project.
func MakePlan(ctx context.Context, dirs pi.Dirs, piArgs []string) (Plan, error) {
	args := pi.ParseArgs(piArgs)
	ws, err := workspace.New(workspace.Options{AgentDir: dirs.Agent, ProjectDir: dirs.Project, Approval: args.Approval, MCPConfig: args.MCPConfig})
	if err != nil {
		return Plan{}, err
	}
	states, err := bridge.Survey(ws, args)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Parts: map[bridge.Part]any{}}
	if plan.Notices, err = bridge.Refresh(dirs); err != nil {
		plan.Notices = append(plan.Notices, printable.Line(err.Error()))
	}

	isSubagent := os.Getenv(parentVariable) != ""
	var running []bridge.Part
	var conflicting []string
	for _, state := range states {
		switch {
		case state.Part == bridge.Gateway && args.NoMCP:
		case state.Runs(), state.Part == bridge.Subagents && isSubagent: // It brings a subagent its instructions.
			running = append(running, state.Part)
		case state.Conflicts() && !isSubagent:
			conflicting = append(conflicting, printable.Line("extension-settings: "+state.Notice()))
		}
	}
	plan.Announcements = bridge.Unannounced(dirs, conflicting)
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
