package main

import (
	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (a *app) subagentSettings() (subagents.Store, error) {
	ws, err := a.workspace()
	if err != nil {
		return subagents.Store{}, err
	}
	return subagents.OpenSettings(subagents.SettingsOptions{AgentDir: ws.Agent, ProjectDir: ws.Project})
}

func (a *app) subagentsShowCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "show",
		Short: "Print the subagent settings in force as JSON, with their origins",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := a.subagentSettings()
			if err != nil {
				return err
			}
			return a.printJSON(store.Load())
		},
	})
}

func (a *app) subagentsSetCommand() *cobra.Command {
	return a.savingSubagentSetting(func(args []string) adapter.Change { return adapter.SetText(args[0], args[1]) }, &cobra.Command{
		Use:   "set ID VALUE",
		Short: "Save a subagent setting in the project",
		Long:  "Save a subagent setting in the project. The id familyProfiles.NAME means one family.",
		Example: `  extension-settings subagents set maxConcurrent 2
  extension-settings subagents set --global excludedExtensionPackages '["npm:pi-powerbar"]'`,
		Args: cobra.ExactArgs(2),
	})
}

func (a *app) subagentsClearCommand() *cobra.Command {
	return a.savingSubagentSetting(func(args []string) adapter.Change { return adapter.Clear(args[0]) }, &cobra.Command{
		Use:   "clear ID",
		Short: "Save a subagent setting's empty value in the project",
		Long: "Save a subagent setting's empty value in the project. A number or a boolean then falls back to the\n" +
			"global value; an empty list hides it. The id familyProfiles.NAME means one family.",
		Args: cobra.ExactArgs(1),
	})
}

// savingSubagentSetting has cmd save one change to the setting that its first argument names.
func (a *app) savingSubagentSetting(change func(args []string) adapter.Change, cmd *cobra.Command) *cobra.Command {
	var flags scopeFlags
	flags.add(cmd, "edit the global file", "edit the project's file (the default)")
	cmd.ValidArgsFunction = completeSubagentSetting
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		store, err := a.subagentSettings()
		if err != nil {
			return err
		}
		if !flags.global {
			return store.Save(adapter.Project, change(args))
		}
		if err = store.Save(adapter.Global, change(args)); err == nil && store.Load().Origin(args[0]) == adapter.Project {
			a.note("saved, but %s declares %s too, and counts first here", store.Path(adapter.Project), args[0])
		}
		return err
	}
	return cmd
}

func completeSubagentSetting(_ *cobra.Command, args []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, definition := range subagents.Menu().Settings {
		if len(args) == 0 {
			choices = append(choices, definition.ID)
		} else if len(args) == 1 && args[0] == definition.ID {
			choices = definition.Values
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
