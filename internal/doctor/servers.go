package doctor

import (
	"os/exec"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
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
}
