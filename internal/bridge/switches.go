package bridge

import (
	"slices"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

// switches say which parts are on, in the order of [Parts].
type switches [4]bool

func (s switches) on(part Part) bool { return s[slices.Index(Parts(), part)] }

// declareSwitches reads the global scope alone, so that a cloned repository
// cannot switch the gate off.
func declareSwitches(s *switches) []adapter.Setting {
	var table []adapter.Setting
	for i, part := range Parts() {
		table = append(table, adapter.Bool{
			ID: string(part), Label: part.job().label, Into: &s[i], Default: true, GlobalOnly: true,
			Description: "Gives Pi " + part.job().gives + ". A change counts from the next start or /reload",
		})
	}
	return table
}

// Switches returns the definitions of the parts' switches, for the menu.
func Switches() adapter.Extension { return adapter.Describe(Name, declareSwitches) }

func storeOptions(dirs pi.Dirs) settingsstore.Options {
	return settingsstore.Options{AgentDir: dirs.Agent, ProjectDir: dirs.Project}
}

func readSwitches(dirs pi.Dirs) (switches, error) {
	stored, err := adapter.Open(Name, declareSwitches, storeOptions(dirs))
	if err != nil {
		return switches{}, err
	}
	return stored.Load().Values, nil
}
