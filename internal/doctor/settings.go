package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

func (e *examination) checkSettings() {
	settings, err := builtin.Registry(e.Dirs)
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	e.report(Problem, settings.Read().Problems()...)
}
