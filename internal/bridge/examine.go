package bridge

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Examine returns what keeps an installed bridge from working, and a note for
// each part that is disabled. It has nothing to say where none is installed.
func Examine(ws *workspace.Workspace) (problems, notes []problem.Problem) {
	const reinstall = "run extension-settings install"
	settings, err := jsonfile.Read(ws.Global(pi.SettingsFile))
	if err != nil {
		return []problem.Problem{problem.From(err)}, nil
	}
	r, err := readRecord(ws.Dirs)
	if err != nil {
		problems = append(problems, problem.From(err))
	}
	if r.Unfinished != nil {
		return []problem.Problem{{Message: "an install was interrupted", Next: reinstall + " to finish it, or uninstall to undo it"}}, nil
	}
	list := settings.Get("extensions")
	place := slices.IndexFunc(list.Items(), func(item jsonfile.Value) bool { return item.Str == entry })
	switch installed := isInstalled(ws.Dirs); {
	case !installed && place < 0 && PackageSource(ws) == "":
		return nil, nil
	case !installed && place < 0: // The package needs no entry in "extensions".
	case !installed:
		return []problem.Problem{list.Items()[place].Problem("the bridge is listed, but its files are gone", reinstall)}, nil
	case place != 0:
		problems = append(problems, list.Problem("the bridge is not first in \"extensions\", so it misses what earlier ones register", reinstall))
	}
	notes = OtherVersions(ws)
	states, err := Survey(ws, pi.Args{})
	if err != nil {
		problems = append(problems, problem.From(err))
	}
	for _, state := range states {
		if state.Conflicts() {
			notes = append(notes, problem.Problem{Message: state.Notice()})
		}
	}
	if runs(states, Gateway) && permsys.Among(ws.Extensions(pi.Args{})) {
		policy, _ := jsonfile.Read(ws.Global(permsys.PolicyFile)) // A malformed one is reported with the policies.
		notes = append(notes, permsys.NotExempt(policy, enabledServers(config.Load(ws)))...)
	}
	return problems, notes
}

// Gates reports whether the policy holds in Pi. The gateway is enough for
// that, since it gates its own calls and takes the place of the other routes.
func Gates(ws *workspace.Workspace) bool {
	states, _ := Survey(ws, pi.Args{}) // Examine reports what keeps the parts from being known.
	isLoaded := isInstalled(ws.Dirs) || PackageSource(ws) != ""
	return isLoaded && (runs(states, Permissions) || runs(states, Gateway))
}

func isInstalled(dirs pi.Dirs) bool {
	files, _ := installedFiles(dirs.Global(folder).Path) // Another extension's files are not the bridge.
	return files[entryName] != ""
}
