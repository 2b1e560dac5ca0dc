package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
)

func (e *examination) checkSettings() {
	settings, err := builtin.Registry(e.Workspace)
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	e.report(Problem, settingscheck.All(settings.Read())...)
	e.report(Note, Unheard(e.Workspace, pi.Args{})...)
	for _, file := range settingsfile.Both(e.Dirs) {
		private := backup.Of(e.Dirs, file)
		missing, _ := private.Missing() // A file that cannot be read has been reported.
		e.report(Note, private.Erasures(missing)...)
	}
}

// whereStored returns the position of a key in each settings file that has it, as
// problems with no message yet.
func (e *examination) whereStored(extension, id string) []problem.Problem {
	var places []problem.Problem
	for _, file := range settingsfile.Both(e.Dirs) {
		if member, ok := settingsfile.New(jsonfile.Read(file)).Section(extension)[id]; ok {
			places = append(places, member.Problem("", ""))
		}
	}
	return places
}
