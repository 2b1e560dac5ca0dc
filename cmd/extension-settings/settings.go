package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/menu"
	"github.com/extensionsettings/extension-settings/internal/tsstore"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/subagents"
)

// settingsCommands also makes root open the menu.
func (a *app) settingsCommands(root *cobra.Command) []*cobra.Command {
	return []*cobra.Command{
		a.menuCommand(root), a.getCommand(), a.setCommand(), a.unsetCommand(), a.listCommand(),
		a.watchCommand(), a.restoreCommand(), a.registerCommand(), a.unregisterCommand(), a.storeCommand(),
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

// withTrust gives its flags to a command that may write the project's file.
func (a *app) withTrust(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.approve, "approve", false, "treat the project as trusted, so that its file may be a link to the outside")
	cmd.Flags().BoolVar(&a.noApprove, "no-approve", false, "treat the project as not trusted, whatever else says so")
	return cmd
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
			return menu.Run(ctx, settings, menu.Options{Scope: flags.scope(), Builtin: builtinSections()}, a.stdin, a.stdout)
		}),
	}
	root.RunE = cmd.RunE
	for _, c := range []*cobra.Command{root, cmd} {
		a.withJSON(flags.add(c, "start the menu on the global file (the default)", "start the menu on the project's file"))
	}
	return a.withTrust(cmd)
}

// builtinSections says how the menu presents the product's own settings. The
// switches come last, since few people need them.
func builtinSections() []menu.Section {
	return []menu.Section{
		{Extension: subagents.ExtensionName, Heading: "Subagents", SetCommand: programName + " subagents set"},
		{Extension: bridge.Name, Heading: "Features on or off", Reload: true, Warning: func(id, text string) string {
			if id != string(bridge.Permissions) || text != "false" {
				return ""
			}
			return "Switch MCP permissions off? Your rules will no longer be checked for calls that go through " +
				"Pi's own MCP or pi-mcp-adapter, in any project."
		}},
	}
}

// storeCommand serves an extension's store before and after a session, when
// there is no host. Extensions' copies of defineSettings run it too, so its
// request and its answer must stay compatible.
func (a *app) storeCommand() *cobra.Command {
	return a.withTrust(&cobra.Command{
		Use:    "store",
		Short:  "Answer one request of an extension's store",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: a.withSettings(func(settings *registry.Registry, _ []string) error {
			var request tsstore.Request
			if err := json.NewDecoder(a.stdin).Decode(&request); err != nil {
				return fmt.Errorf("reading the request: %w", err)
			}
			view, err := tsstore.Answer(settings, request)
			if err != nil {
				return err
			}
			return json.NewEncoder(a.stdout).Encode(view)
		}),
	})
}
