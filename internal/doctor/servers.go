package doctor

import (
	"os/exec"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

func (e *examination) checkServers() {
	cfg := config.Load(e.Workspace)
	problems, warnings := cfg.Examine(exec.LookPath)
	e.report(Problem, problems...)
	if capture := cfg.Settings.Stats; capture != nil {
		if _, err := stats.Read(capture.File); err != nil {
			e.report(Problem, problem.From(err))
		}
	}
	e.report(Note, warnings...)

	g := gateway.New(authz.New(e.Workspace, nil), gateway.Options{})
	defer g.Close()
	for _, status := range g.Statuses(gateway.Caller{}) {
		e.report(Problem, status.Server.UnmatchedRestrictions(identities(status))...)
	}
}

// identities returns a server's tools, as far as they are in the cache.
func identities(status pool.Status) []names.Tool {
	var tools []names.Tool
	for _, name := range status.Listing.Names() {
		tools = append(tools, status.Listing.Identify(status.Server.Name, name))
	}
	return tools
}
