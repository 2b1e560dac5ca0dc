package main

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/host"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (a *app) subagentSettings() (subagents.Store, error) {
	ws, err := a.workspace()
	if err != nil {
		return subagents.Store{}, err
	}
	return subagents.OpenSettings(subagents.SettingsOptions{AgentDir: ws.Agent, ProjectDir: ws.Project, Approval: ws.Approval})
}

func (a *app) subagentsShowCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "show",
		Short: "Print the subagent settings in force as JSON, with their origins and the shipped profiles",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := a.subagentSettings()
			if err != nil {
				return err
			}
			loaded, err := rawjson.Marshal(store.Load())
			if err != nil {
				return err
			}
			shipped, err := rawjson.Marshal(subagents.Profiles(nil))
			if err != nil {
				return err
			}
			shown := rawjson.ParseObject(loaded).With("shippedProfiles", shipped)
			return a.printJSON(json.RawMessage(shown.String()))
		},
	})
}

func (a *app) subagentsSetCommand() *cobra.Command {
	var flags scopeFlags
	var modelsFile string
	cmd := &cobra.Command{
		Use:   "set ID VALUE",
		Short: "Save a subagent setting in the project",
		Long: "Save a subagent setting in the project. The id familyProfiles.NAME means one family.\n" +
			"A profile's tiers are checked against the models that Pi can run.",
		Example: `  extension-settings subagents set maxConcurrent 2
  extension-settings subagents set --global excludedExtensionPackages '["npm:pi-powerbar"]'`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeSubagentSetting,
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.saveSubagentSetting(flags, args[0], adapter.SetText(args[0], args[1]))
			if id, family, _ := strings.Cut(args[0], "."); err == nil && id == "familyProfiles" {
				saved := store.Load()
				if flags.global {
					saved = store.LoadGlobal()
				}
				profiles := maps.Clone(saved.Values.FamilyProfiles)
				maps.DeleteFunc(profiles, func(name string, _ subagents.Profile) bool {
					return family != "" && name != family || !flags.global && saved.Origin(id+"."+name) != adapter.Project
				})
				a.noteUnmatchedTiers(cmd.Context(), profiles, modelsFile)
			}
			return err
		},
	}
	flags.add(cmd, "edit the global file", "edit the project's file (the default)")
	cmd.Flags().StringVar(&modelsFile, "models", "", "check a profile against the models in this JSON `file` in place of asking Pi")
	return cmd
}

// noteUnmatchedTiers names each tier that routing could never choose, which is most likely mistyped.
func (a *app) noteUnmatchedTiers(ctx context.Context, profiles map[string]subagents.Profile, modelsFile string) {
	if len(profiles) == 0 {
		return
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	var parent runner.Parent
	ws, err := a.workspace()
	if err == nil {
		parent, err = host.ShellParent{ModelsFile: modelsFile}.Describe(ctx, ws)
	}
	if err != nil {
		a.note("saved, but the tiers were not checked against the models: %v", err)
		return
	}
	router := subagents.Router{Models: parent.Models, Profiles: profiles}
	for _, family := range slices.Sorted(maps.Keys(profiles)) {
		for _, tier := range router.UnmatchedTiers(family) {
			a.note("saved, but no known model is of the %s tier %s; compare it with `pi --list-models %[1]s`", family, cmp.Or(tier.Name, `""`))
		}
	}
}

func (a *app) subagentsClearCommand() *cobra.Command {
	var flags scopeFlags
	cmd := &cobra.Command{
		Use:   "clear ID",
		Short: "Clear a subagent setting in the project",
		Long: "Clear a subagent setting in the project. A number or a boolean then falls back to the\n" +
			"global value; an empty list hides it. The id familyProfiles.NAME means one family.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeSubagentSetting,
		RunE: func(_ *cobra.Command, args []string) error {
			store, err := a.saveSubagentSetting(flags, args[0], adapter.Clear(args[0]))
			if err == nil && !flags.global && store.Load().Origin(args[0]) == adapter.Global {
				a.note("cleared, but the global value of %s in %s still applies; add --global to clear that", args[0], store.Path(adapter.Global))
			}
			return err
		},
	}
	flags.add(cmd, "edit the global file", "edit the project's file (the default)")
	return cmd
}

func (a *app) saveSubagentSetting(flags scopeFlags, id string, change adapter.Change) (subagents.Store, error) {
	store, err := a.subagentSettings()
	if err != nil {
		return store, err
	}
	if !flags.global {
		return store, store.Save(adapter.Project, change)
	}
	err = store.Save(adapter.Global, change)
	if err == nil && store.Load().Origin(id) == adapter.Project {
		a.note("saved, but %s sets %s too, and that value applies here", store.Path(adapter.Project), id)
	}
	return store, err
}

func (a *app) completeSubagentSetting(_ *cobra.Command, args []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	store, err := a.subagentSettings()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	for _, definition := range store.Describe().Settings {
		if len(args) == 0 {
			choices = append(choices, definition.ID)
		} else if len(args) == 1 && args[0] == definition.ID {
			choices = definition.Values
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
