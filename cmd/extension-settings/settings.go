package main

import (
	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/menu"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// settingsCommands also makes root open the menu.
func (a *app) settingsCommands(root *cobra.Command) []*cobra.Command {
	return []*cobra.Command{
		a.menuCommand(root), a.getCommand(), a.setCommand(), a.unsetCommand(), a.listCommand(),
		a.watchCommand(), a.registerCommand(), a.unregisterCommand(),
	}
}

func (a *app) openSettings() (*registry.Registry, error) {
	ws, err := a.workspace()
	if err != nil {
		return nil, err
	}
	return builtin.Registry(ws)
}

// withSettings returns a RunE that has the settings which the flags select.
func (a *app) withSettings(run func(settings *registry.Registry, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		settings, err := a.openSettings()
		if err != nil {
			return err
		}
		return run(settings, args)
	}
}

// scopeFlags are --global and --project.
type scopeFlags struct{ global, project bool }

func (f *scopeFlags) add(cmd *cobra.Command, global, project string) *cobra.Command {
	cmd.Flags().BoolVar(&f.global, "global", false, global)
	cmd.Flags().BoolVar(&f.project, "project", false, project)
	cmd.MarkFlagsMutuallyExclusive("global", "project")
	return cmd
}

func (f *scopeFlags) addForReading(cmd *cobra.Command) *cobra.Command {
	return f.add(cmd, "read the global file alone", "read the project's file alone")
}

func (f *scopeFlags) addForWriting(cmd *cobra.Command) *cobra.Command {
	return f.add(cmd, "edit the global file (the default)", "edit the project's file")
}

func (f *scopeFlags) given() bool { return f.global || f.project }

func (f *scopeFlags) scope() settingsstore.Scope {
	if f.project {
		return settingsstore.Project
	}
	return settingsstore.Global
}

func (a *app) menuCommand(root *cobra.Command) *cobra.Command {
	var flags scopeFlags
	cmd := &cobra.Command{
		Use:   "menu",
		Short: "Browse and edit the settings",
		Long: `Browse and edit the settings. Away from a terminal, list them.

Type to search. Enter changes a setting, Tab switches between the global file and the
project's, Ctrl+R resets a setting, Ctrl+Z undoes a change, and Esc closes the menu.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withSettings(func(settings *registry.Registry, _ []string) error {
			if a.json || !isTerminal(a.stdin) || !isTerminal(a.stdout) {
				return a.listSettings(settings.Read(), scopeFlags{}, nil)
			}
			ctx, stop := interruptible(root.Context())
			defer stop()
			return menu.Run(ctx, settings, flags.scope(), a.stdin, a.stdout)
		}),
	}
	root.RunE = cmd.RunE
	for _, c := range []*cobra.Command{root, cmd} {
		a.withJSON(flags.add(c, "start the menu on the global file (the default)", "start the menu on the project's file"))
	}
	return cmd
}
