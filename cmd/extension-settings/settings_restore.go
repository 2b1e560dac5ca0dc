package main

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A restoredValue is one item of restore --json.
type restoredValue struct {
	backup.Key
	Value string `json:"value"`
}

type restoreOptions struct {
	scopeFlags
	extensions       []string
	dryRun, all, yes bool
}

func (a *app) restoreCommand() *cobra.Command {
	var options restoreOptions
	cmd := a.withTrust(a.withJSON(options.add(&cobra.Command{
		Use:   "restore [EXTENSION...]",
		Short: "Put back the settings that another program erased",
		Long: `Put back the settings that another program erased in the last 30 days, from the copy that is kept
while Pi runs. It prints them first, and on a terminal it asks. With names, only those extensions'
settings are put back.

A value that the file has now stays as it is. A value that you deleted in an editor comes back only
with --all, and what you removed with unset or the menu never does.`,
		Example: `  extension-settings restore --dry-run
  extension-settings restore --project`,
		ValidArgsFunction: a.completeExtension,
		RunE: func(_ *cobra.Command, extensions []string) error {
			options.extensions = extensions
			return a.restoreSettings(options)
		},
	}, "restore the global file (the default)", "restore the project's file")))
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "print what would be put back, and change nothing")
	cmd.Flags().BoolVar(&options.all, "all", false, "also put back the values that seem to have been deleted on purpose")
	cmd.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) restoreSettings(options restoreOptions) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	settings, err := builtin.Registry(ws)
	if err != nil {
		return err
	}
	file := ws.Global(settingsfile.Name)
	if options.project {
		file = ws.ForWriting(ws.Local(settingsfile.Name))
	}
	private := backup.Of(ws.Dirs, file)
	if !private.Exists() {
		return no("there is no copy of %s; one is kept from the first time that Pi starts with it", file.Path)
	}
	missing, err := private.Missing()
	if err != nil {
		return err
	}
	snapshot := settings.Read()
	chosen := a.chooseToRestore(snapshot, missing, options)
	if err := a.printRestored(snapshot, chosen); err != nil {
		return err
	}
	lost, hasLostEdit := private.LostEdit()
	if slices.ContainsFunc(chosen, func(m backup.Missing) bool { return m.MayBeStale }) {
		a.note("warning: the file was probably edited after this copy was made, so check these values; that edit is not in the copy")
	}
	if hasLostEdit {
		a.note("your last edit was not valid JSON when it was overwritten, so what it changed cannot be put back")
	}

	switch {
	case len(chosen) == 0 && len(options.extensions) > 0:
		a.note("nothing of %s was erased from %s", strings.Join(options.extensions, ", "), file.RealPath())
	case len(chosen) == 0:
		a.note("nothing is missing from %s that another program erased", file.RealPath())
	case options.dryRun:
		a.note("these are missing from %s; nothing was changed", file.RealPath())
	case !options.yes && !a.confirmRestore():
		return no("nothing was changed")
	default:
		file.Private = slices.ContainsFunc(chosen, func(m backup.Missing) bool { return settingOf(snapshot, m).IsSecret() })
		if err := a.putBack(backup.Of(ws.Dirs, file), chosen); err != nil {
			return err
		}
		a.note("restored to %s", file.RealPath())
	}
	if !hasLostEdit || options.dryRun {
		return nil
	}
	path, err := private.Export(lost)
	if err != nil {
		return err
	}
	return no("the text of that edit is in %s; copy from it what you still need", path)
}

func settingOf(snapshot registry.Snapshot, m backup.Missing) registry.Setting {
	return snapshot.Setting(settingsstore.Key(m.Key))
}

// chooseToRestore returns the values to put back, and says why it leaves out any others.
func (a *app) chooseToRestore(snapshot registry.Snapshot, missing []backup.Missing, options restoreOptions) []backup.Missing {
	var chosen []backup.Missing
	var deleted []string
	for _, m := range missing {
		setting := settingOf(snapshot, m)
		switch {
		case len(options.extensions) > 0 && !slices.Contains(options.extensions, m.Extension):
		case options.project && setting.IsSecret():
			a.note("%s is left out, because a secret is never saved in the project's file", setting.Key)
		case options.all:
			chosen = append(chosen, m)
		case m.Deleted:
			deleted = append(deleted, setting.String())
		case switchesGateOff(m):
			a.note("%s is left out, because it would switch MCP permissions off; --all puts it back too", setting.Key)
		default:
			chosen = append(chosen, m)
		}
	}
	if len(deleted) > 0 {
		a.note("left out, as deleted on purpose: %s; --all puts them back too", strings.Join(deleted, ", "))
	}
	return chosen
}

// confirmRestore asks only where a person has seen the table and can answer.
func (a *app) confirmRestore() bool {
	if a.json || !isTerminal(a.stdin) || !isTerminal(a.stdout) {
		return true
	}
	fmt.Fprint(a.stdout, "Put these back? [y/N] ")
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // The end of the input is a no.
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// putBack restores exactly the values that were shown.
func (a *app) putBack(private backup.Copy, chosen []backup.Missing) error {
	shown := make(map[backup.Key]string, len(chosen))
	for _, m := range chosen {
		shown[m.Key] = m.JSON
	}
	restored, err := private.Restore(func(m backup.Missing) bool { return shown[m.Key] == m.JSON })
	if slices.ContainsFunc(restored, switchesGateOff) {
		a.note("this switched MCP permissions off; to switch them on: %s unset %s %s", programName, bridge.Name, bridge.Permissions)
	}
	return err
}

// switchesGateOff finds the one value whose return lifts a restriction.
func switchesGateOff(m backup.Missing) bool {
	text := strings.TrimSpace(gjson.Parse(m.JSON).String())
	return m.Key == backup.Key{Extension: bridge.Name, ID: string(bridge.Permissions)} && strings.EqualFold(text, "false")
}

func (a *app) printRestored(snapshot registry.Snapshot, missing []backup.Missing) error {
	values := []restoredValue{}
	rows := [][]string{{"EXTENSION", "ID", "VALUE"}}
	for _, m := range missing {
		text := m.JSON
		if value := gjson.Parse(m.JSON); value.Type == gjson.String {
			text = value.Str
		}
		text = settingscheck.Shown(settingOf(snapshot, m), text)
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
