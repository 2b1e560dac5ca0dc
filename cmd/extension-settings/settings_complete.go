package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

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
	snapshot := settings.Read()
	offered := completions{typed: typed}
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

func (c *completions) addID(setting registry.Setting) {
	if setting.Definition == nil {
		c.add(setting.ID, "")
	} else {
		c.add(setting.ID, setting.Definition.Label)
	}
}

func (c *completions) addValues(setting registry.Setting) {
	var definition registry.Definition
	if setting.Definition != nil {
		definition = *setting.Definition
	}
	for _, value := range definition.Values {
		c.add(value, "")
	}
	chosen := c.typed[:strings.LastIndexByte(c.typed, ',')+1]
	for _, option := range definition.Options {
		if !slices.Contains(registry.SplitSelection(chosen), option.ID) {
			c.add(chosen+option.ID, option.Label)
		}
	}
	if len(definition.Values) == 0 && len(definition.Options) == 0 && !definition.Secret {
		for _, value := range setting.Values {
			c.add(value.Text, string(value.Origin))
		}
	}
}
