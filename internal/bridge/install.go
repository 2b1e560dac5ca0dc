package bridge

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// InstallOptions say which parts to install, and at whose expense.
type InstallOptions struct {
	// Only, if not empty, switches these parts on and the others off.
	Only []Part
	// Replace switches off the user's extensions that do a part's job.
	Replace bool
}

// Installed says what [Install] did.
type Installed struct {
	Entry string
	Parts []State
	// Replaced are the sources of the extensions that it switched off.
	Replaced []string
}

// Install writes the bridge into the agent directory and lists it in Pi's settings.
func Install(dirs pi.Dirs, options InstallOptions) (Installed, error) {
	if err := checkListable(dirs); err != nil {
		return Installed{}, err
	}
	if err := switchOnOnly(dirs, options.Only); err != nil {
		return Installed{}, err
	}
	var done Installed
	var err error
	if done.Entry, err = Write(dirs.Global(folder).Path); err != nil {
		return Installed{}, err
	}
	if err := editPiSettings(dirs, piSettings.listFirst); err != nil {
		return Installed{}, err
	}
	if options.Replace {
		if done.Replaced, err = switchOffRivals(dirs); err != nil {
			return Installed{}, err
		}
	}
	if _, err := followGateway(dirs); err != nil {
		return Installed{}, err
	}
	done.Parts, err = Survey(workspace.In(dirs, pi.AsSaved), pi.Args{})
	return done, err
}

// checkListable tries the edit of Pi's settings in memory. Pi loads whatever
// is in its extensions folder, so an install that fails must leave nothing there.
func checkListable(dirs pi.Dirs) error {
	settings, err := jsonfile.Read(dirs.Global(pi.SettingsFile))
	if err != nil {
		return err
	}
	return piSettings{settings, dirs, new(record)}.listFirst()
}

// surveyEverywhere is [Survey] for what holds in any project.
func surveyEverywhere(dirs pi.Dirs) ([]State, error) {
	return Survey(workspace.In(dirs, pi.NotApproved), pi.Args{})
}

func switchOffRivals(dirs pi.Dirs) (sources []string, err error) {
	states, err := surveyEverywhere(dirs)
	if err != nil {
		return nil, err
	}
	var rivals []pi.Extension
	for _, state := range states {
		if state.Conflicts() {
			rivals = append(rivals, state.ConflictsWith...)
		}
	}
	for _, other := range rivals {
		if err := editPiSettings(dirs, func(s piSettings) error { return s.switchOff(other) }); err != nil {
			return nil, err
		}
		sources = append(sources, other.Source)
	}
	return sources, nil
}

// followGateway keeps Pi's own MCP off exactly while the gateway runs, and
// reports whether it has just given it back.
func followGateway(dirs pi.Dirs) (gaveBack bool, err error) {
	states, err := surveyEverywhere(dirs)
	if err != nil {
		return false, err
	}
	running := runs(states, Gateway)
	r, err := readRecord(dirs)
	if err != nil || running == slices.Contains(r.Entries, withoutPiMCP) {
		return false, err
	}
	return !running, editPiSettings(dirs, func(s piSettings) error { return s.switchPiMCP(!running) })
}

// Refresh brings an installed bridge up to date with this binary and with the
// gateway's switch. It returns anything that the user should hear of that.
func Refresh(dirs pi.Dirs) (notices []string, err error) {
	if _, err := os.Stat(Entry(dirs)); err != nil {
		return nil, nil //nolint:nilerr // A bridge given with -e has nothing to refresh.
	}
	if _, err := Write(filepath.Dir(Entry(dirs))); err != nil {
		return nil, err
	}
	gaveBack, err := followGateway(dirs)
	if gaveBack && err == nil {
		notices = append(notices, "The MCP gateway is not running, so Pi's own MCP is back on from the next start or /reload.")
	}
	return notices, err
}
