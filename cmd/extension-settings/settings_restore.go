package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
)

// A restoredValue is one item of restore --json.
type restoredValue struct {
	backup.Key
	Value string `json:"value"`
}

func (a *app) restoreCommand() *cobra.Command {
	var flags scopeFlags
	var dryRun bool
	cmd := a.withTrust(a.withJSON(flags.add(&cobra.Command{
		Use:   "restore [EXTENSION...]",
		Short: "Put back the settings that another program erased",
		Long: `Put back the settings that another program erased in the last 30 days, from the copy that is kept
each time Pi starts, and print them. With names, only those extensions' settings are put back.

A value that the file has now stays as it is. What you removed with unset or the menu never comes back.`,
		Example: `  extension-settings restore --dry-run
  extension-settings restore --project`,
		ValidArgsFunction: a.completeExtension,
		RunE: func(_ *cobra.Command, extensions []string) error {
			return a.restoreSettings(flags, extensions, dryRun)
		},
	}, "restore the global file (the default)", "restore the project's file")))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print what is missing, and change nothing")
	return cmd
}

func (a *app) restoreSettings(flags scopeFlags, extensions []string, dryRun bool) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	file := ws.Global(settingsfile.Name)
	if flags.project {
		file = ws.ForWriting(ws.Local(settingsfile.Name))
	}
	private := backup.Of(ws.Dirs, file)
	if !private.Exists() {
		return no("there is no copy of %s; one is kept from the first time that Pi starts with it", file.Path)
	}
	wanted := func(m backup.Missing) bool { return len(extensions) == 0 || slices.Contains(extensions, m.Extension) }
	var missing []backup.Missing
	if dryRun {
		missing, err = private.Missing()
		missing = slices.DeleteFunc(missing, func(m backup.Missing) bool { return !wanted(m) })
	} else {
		missing, err = private.Restore(wanted)
	}
	if err == nil {
		err = a.printRestored(missing)
	}
	switch {
	case err != nil:
		return err
	case len(missing) == 0 && len(extensions) > 0:
		a.note("nothing of %s is missing from %s", strings.Join(extensions, ", "), file.RealPath())
	case len(missing) == 0:
		a.note("nothing is missing from %s", file.RealPath())
	case dryRun:
		a.note("these are missing from %s; nothing was changed", file.RealPath())
	default:
		a.note("restored to %s", file.RealPath())
		if !flags.project && slices.ContainsFunc(missing, switchesGateOff) {
			a.note("this switched MCP permissions off; to switch them on: %s unset %s %s", programName, bridge.Name, bridge.Permissions)
		}
	}
	return nil
}

// switchesGateOff finds the one value whose return lifts a restriction. The
// user may have deleted it in an editor on purpose.
func switchesGateOff(m backup.Missing) bool {
	text := strings.TrimSpace(gjson.Parse(m.JSON).String())
	return m.Key == backup.Key{Extension: bridge.Name, ID: string(bridge.Permissions)} && strings.EqualFold(text, "false")
}

func (a *app) printRestored(missing []backup.Missing) error {
	values := []restoredValue{}
	rows := [][]string{{"EXTENSION", "ID", "VALUE"}}
	for _, m := range missing {
		text := m.JSON
		if value := gjson.Parse(m.JSON); value.Type == gjson.String {
			text = value.Str
		}
		values = append(values, restoredValue{m.Key, text})
		rows = append(rows, []string{printable.Value(m.Extension), printable.Value(m.ID), printable.Value(text)})
	}
	switch {
	case a.json:
		return a.printJSON(values)
	case len(values) == 0:
		return nil
	}
	return a.printTable(rows)
}
