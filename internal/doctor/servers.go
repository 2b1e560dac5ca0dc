package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcpconfig"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

func (e *examination) checkServers() {
	config := mcpconfig.Load(mcpconfig.OptionsFor(e.Workspace))
	for _, p := range config.Problems {
		if p == config.Unapproved {
			e.report(Note, p)
		} else {
			e.report(Problem, p)
		}
	}
	e.report(Problem, config.Ineffective()...)
	for _, server := range config.Servers {
		if server.Enabled {
			problems, doubts := server.Examine()
			e.report(Problem, problems...)
			e.report(Note, doubts...)
		}
	}
	if capture := config.Settings.Stats; capture != nil {
		if _, err := stats.Read(capture.File); err != nil {
			e.report(Problem, problem.From(err))
		}
	}
	e.report(Note, config.Unimported()...)
}
