package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

func (a *app) completeExtension(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeUpTo(1, args, typed)
}

func (a *app) completeSetting(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeUpTo(2, args, typed)
}

func (a *app) completeSettingAndValue(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeUpTo(3, args, typed)
}

// completeUpTo completes the first so many of EXTENSION ID VALUE.
func (a *app) completeUpTo(count int, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	settings, err := a.openSettings()
	if err != nil || len(args) >= count {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	snapshot, offered := settings.Read(), offers{typed: typed}
	switch len(args) {
	case 0:
		for _, extension := range snapshot.Extensions() {
			offered.add(extension, "")
		}
	case 1:
		for _, setting := range snapshot.Settings(args[0]) {
			offered.addID(setting)
		}
	default:
		offered.addValues(snapshot.Setting(keyOf(args)))
	}
	return offered.words, cobra.ShellCompDirectiveNoFileComp
}

// offers are the words that complete what was typed.
type offers struct {
	typed string
	words []string
}

// add leaves out what a shell would trim or run, or the terminal act on: the
// project's file, where some of these words come from, may be a stranger's.
func (o *offers) add(word, description string) {
	if !strings.HasPrefix(word, o.typed) || printable.Value(word) != word || strings.ContainsAny(word, "$`") {
		return
	}
	if description != "" {
		word = cobra.CompletionWithDesc(word, printable.Line(description))
	}
	o.words = append(o.words, word)
}

func (o *offers) addID(setting registry.Setting) {
	if setting.Definition == nil {
		o.add(setting.ID, "")
	} else {
		o.add(setting.ID, setting.Definition.Label)
	}
}

func (o *offers) addValues(setting registry.Setting) {
	var definition registry.Definition
	if setting.Definition != nil {
		definition = *setting.Definition
	}
	for _, value := range definition.Values {
		o.add(value, "")
	}
	chosen := o.typed[:strings.LastIndexByte(o.typed, ',')+1]
	for _, option := range definition.Options {
		if !slices.Contains(registry.SplitSelection(chosen), option.ID) {
			o.add(chosen+option.ID, option.Label)
		}
	}
	if len(definition.Values) == 0 && len(definition.Options) == 0 {
		for _, value := range setting.Values {
			o.add(value.Text, string(value.Origin))
		}
	}
}
