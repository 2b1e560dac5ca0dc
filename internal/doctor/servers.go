package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcpconfig"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

func (e *examination) checkServers() {
	config := mcpconfig.Load(mcpconfig.OptionsFor(e.Workspace))
	problems, doubts := config.Examine()
	e.report(Problem, problems...)
	if capture := config.Settings.Stats; capture != nil {
		if _, err := stats.Read(capture.File); err != nil {
			e.report(Problem, problem.From(err))
		}
	}
	e.report(Note, doubts...)
}
