package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

// A listedSetting is one item of list --json, and all of get --json.
type listedSetting struct {
	settingsstore.Key
	settingsstore.Value
	Hides   []settingsstore.Value `json:"hides,omitempty"`
	Ignores []settingsstore.Value `json:"ignores,omitempty"`
	Secret  bool                  `json:"secret,omitempty"`
}

// describeSetting gives the value in force, or that of the scope in the flags.
// It masks secrets.
func describeSetting(setting registry.Setting, flags scopeFlags) (listed listedSetting, found bool) {
	masked := func(value settingsstore.Value) settingsstore.Value {
		value.Text = settingscheck.Shown(setting, value.Text)
		return value
	}
	value, found := chooseValue(setting, flags)
	listed = listedSetting{Key: setting.Key, Value: masked(value), Secret: setting.IsSecret()}
	if flags.given() || !found {
		return listed, found
	}
	for _, hidden := range setting.Values[1:] {
		listed.Hides = append(listed.Hides, masked(hidden))
	}
	for _, ignored := range setting.Ignored {
		listed.Ignores = append(listed.Ignores, masked(ignored.Value))
	}
	return listed, true
}

func chooseValue(setting registry.Setting, flags scopeFlags) (settingsstore.Value, bool) {
	if !flags.given() {
		return setting.InForce()
	}
	text, found := setting.In(flags.scope())
	return settingsstore.Value{Text: text, Origin: flags.scope()}, found
}

// suggestion returns `; did you mean "x"?` if a key that nobody registered
// resembles one that is known, or else "".
func suggestion(snapshot registry.Snapshot, key settingsstore.Key) string {
	var ids []string
	for _, definition := range snapshot.Definitions(key.Extension) {
		ids = append(ids, definition.ID)
	}
	if slices.Contains(ids, key.ID) {
		return ""
	}
	question := spelling.Suggest(key.ID, ids)
	if len(ids) == 0 {
		// Once a name has values, only a registered name is a better guess.
		hasValues := len(snapshot.Settings(key.Extension)) > 0
		others := slices.DeleteFunc(snapshot.Extensions(), func(name string) bool {
			isBetter := !hasValues || len(snapshot.Definitions(name)) > 0
			return name == key.Extension || !isBetter || !spelling.Resembles(key.Extension, name)
		})
		question = spelling.Suggest(key.Extension, others)
	}
	if question == "" {
		return ""
	}
	return "; " + question
}

// inScope keeps the problems of the scope in the flags, or all without one.
func inScope(snapshot registry.Snapshot, flags scopeFlags, problems []problem.Problem) []problem.Problem {
	return slices.DeleteFunc(problems, func(p problem.Problem) bool {
		return flags.given() && p.File != snapshot.Layer(flags.scope()).Path()
	})
}

func (a *app) getCommand() *cobra.Command {
	var flags scopeFlags
	return withDashedArguments(a.withJSON(flags.addForReading(&cobra.Command{
		Use:   "get EXTENSION ID",
		Short: "Print the value of a setting",
		Long: `Print the value in force: the project's, else the global one, else the registered default.

A secret is printed too. The exit status is 1 if there is no value.`,
		Example:           "  extension-settings get powerbar separator",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeSetting,
		RunE: a.withSettings(func(settings *registry.Registry, args []string) error {
			return a.getSetting(settings.Read(), flags, keyOf(args))
		}),
	})))
}

func keyOf(args []string) settingsstore.Key {
	return settingsstore.Key{Extension: args[0], ID: args[1]}
}

func (a *app) getSetting(snapshot registry.Snapshot, flags scopeFlags, key settingsstore.Key) error {
	setting := snapshot.Setting(key)
	if setting.Definition != nil && setting.IsSecret() && flags.project {
		return no("%s is a secret, which is never read from the project's file", key)
	}
	listed, found := describeSetting(setting, flags)
	listed.Value, _ = chooseValue(setting, flags) // Whoever asks for a secret by name gets it.
	problems := append(settingscheck.Malformed(snapshot), settingscheck.NotText(snapshot.Scopes, key)...)
	if len(listed.Ignores) > 0 {
		problems = append(problems, settingscheck.Rejected(snapshot.Scopes, setting)...)
	}
	problems = inScope(snapshot, flags, problems)
	a.warnAll(problems)
	switch {
	case found && a.json:
		return a.printJSON(listed)
	case found:
		return a.printText(listed.Text)
	case len(problems) > 0:
		return errNo
	case flags.given():
		return no("%s is not set in the %s file", key, flags.scope())
	}
	return no("%s is not set%s", key, suggestion(snapshot, key))
}

func (a *app) listCommand() *cobra.Command {
	var flags scopeFlags
	return a.withJSON(flags.addForReading(&cobra.Command{
		Use:               "list [EXTENSION]",
		Short:             "List the settings, with their values and where each comes from",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeExtension,
		RunE: a.withSettings(func(settings *registry.Registry, args []string) error {
			return a.listSettings(settings.Read(), flags, args)
		}),
	}))
}

func (a *app) listSettings(snapshot registry.Snapshot, flags scopeFlags, extensions []string) error {
	a.warnAll(inScope(snapshot, flags, settingscheck.Malformed(snapshot)))
	if len(extensions) == 0 {
		extensions = snapshot.Extensions()
	}
	list := []listedSetting{}
	for _, setting := range snapshot.Settings(extensions...) {
		listed, found := describeSetting(setting, flags)
		// Structured data that is kept out of the menu is listed once it is stored.
		if found && (listed.Origin != settingsstore.Default || listed.Ignores != nil || !setting.Definition.Hidden) {
			list = append(list, listed)
		}
	}
	switch {
	case a.json:
		return a.printJSON(list)
	case len(list) == 0 && len(extensions) == 1 && !flags.given():
		a.note("no settings%s", suggestion(snapshot, settingsstore.Key{Extension: extensions[0]}))
		return nil
	case len(list) == 0:
		a.note("no settings")
		return nil
	}
	rows := [][]string{{"EXTENSION", "ID", "VALUE", "ORIGIN", "HIDES"}}
	for _, s := range list {
		rows = append(rows, []string{printable.Value(s.Extension), printable.Value(s.ID), printable.Value(s.Text), string(s.Origin), s.hidden()})
	}
	return a.printTable(rows)
}

func (s listedSetting) hidden() string {
	var parts []string
	for _, value := range s.Hides {
		parts = append(parts, fmt.Sprintf("%s %s", value.Origin, printable.Value(value.Text)))
	}
	for _, value := range s.Ignores {
		parts = append(parts, fmt.Sprintf("%s %s (ignored)", value.Origin, printable.Value(value.Text)))
	}
	return strings.Join(parts, "; ")
}

func (a *app) watchCommand() *cobra.Command {
	cmd := a.withJSON(&cobra.Command{
		Use:   "watch [EXTENSION]",
		Short: "Print a line of JSON whenever a setting changes",
		Long: `Print a line of JSON whenever a setting changes, whoever makes it, until interrupted:

  {"extension":"powerbar","id":"bar-width","value":"12","origin":"global","previous":"6"}

"value" is null when a setting no longer has one. With a name, only that extension's changes are printed.
A line on stderr says that watching has begun.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeExtension,
	})
	cmd.RunE = a.withSettings(func(settings *registry.Registry, extensions []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		var before registry.Snapshot
		for after, err := range watch.Snapshots(ctx, settings) {
			if err == nil {
				err = a.printChanges(before, after, extensions)
			}
			if err != nil {
				return err
			}
			before = after
		}
		return nil
	})
	return cmd
}

func (a *app) printChanges(before, after registry.Snapshot, extensions []string) error {
	if before == (registry.Snapshot{}) {
		a.warnAll(settingscheck.Malformed(after))
		a.note("watching %s and %s", after.Global.Path(), after.Project.Path())
		if len(extensions) > 0 && !slices.Contains(after.Extensions(), extensions[0]) {
			a.note("%s has no settings yet", extensions[0])
		}
		return nil
	}
	a.warnAll(slices.DeleteFunc(settingscheck.Malformed(after), func(p problem.Problem) bool { return slices.Contains(settingscheck.Malformed(before), p) }))
	for _, change := range watch.Changes(before, after, extensions...) {
		if before.Setting(change.Key).IsSecret() || after.Setting(change.Key).IsSecret() {
			change.Value = maskIfSet(change.Value)
			change.Previous = maskIfSet(change.Previous)
		}
		line, err := rawjson.Marshal(change)
		if err == nil {
			err = a.printRawJSON(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func maskIfSet(secret *string) *string {
	if secret == nil || *secret == "" {
		return secret
	}
	return new(settingscheck.Mask)
}
