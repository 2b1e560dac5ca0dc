package doctor

import (
	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func (e *examination) checkSettings() {
	settings, err := builtin.Registry(e.Workspace)
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	e.report(Problem, settingscheck.All(settings.Read())...)
	for _, file := range e.settingsFiles() {
		private := backup.Of(e.Dirs, file)
		missing, _ := private.Missing() // A file that cannot be read has been reported.
		e.report(Note, private.Erasures(missing)...)
	}
}

func (e *examination) settingsFiles() []textfile.File {
	return []textfile.File{e.Global(settingsfile.Name), e.Local(settingsfile.Name)}
}

// whereStored returns a problem, still to be worded, at each place where a
// settings file has the key.
func (e *examination) whereStored(extension, id string) []problem.Problem {
	var places []problem.Problem
	for _, file := range e.settingsFiles() {
		if member, ok := settingsfile.New(jsonfile.Read(file)).Section(extension)[id]; ok {
			places = append(places, member.Problem("", ""))
		}
	}
	return places
}
