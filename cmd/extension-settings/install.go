package main

import (
	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/doctor"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

func (a *app) installCommand() *cobra.Command {
	var only []string
	var options bridge.InstallOptions
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Add the bridge to Pi",
		Long: `Add the bridge to Pi, and print what each of its parts takes over.

The parts are settings, permissions, gateway and subagents. One is disabled while
another extension does its job. Running this twice changes nothing.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			for _, name := range only {
				part, err := bridge.ParsePart(name)
				if err != nil {
					return err
				}
				options.Only = append(options.Only, part)
			}
			return a.install(options)
		},
	}
	cmd.Flags().StringSliceVar(&only, "only", nil, "switch on these `parts` and switch off the others")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "switch off the extensions that do a part's job, until uninstall")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("only", completeParts))
	return cmd
}

func completeParts(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, part := range bridge.Parts() {
		names = append(names, string(part))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) install(options bridge.InstallOptions) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	done, err := bridge.Install(ws.Dirs, options)
	if err != nil {
		return err
	}
	a.say("Installed %s", done.Entry)
	for _, source := range done.Replaced {
		a.say("Switched off %s", source)
	}
	for _, state := range done.Parts {
		a.say("  %-11s  %s", state.Part, state.Describe())
	}
	a.warnAll(config.Load(ws).Unimported())
	a.warnAll(doctor.Ungated(ws))
	a.say("Start Pi, or run /reload in it.")
	return nil
}

func (a *app) uninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Take the bridge out of Pi, and keep your data",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			ws, err := a.workspace()
			if err != nil {
				return err
			}
			found, err := bridge.Uninstall(ws.Dirs)
			switch {
			case err != nil:
				return err
			case found:
				a.say("Uninstalled. Your settings, policies, servers and sign-ins are as they were.")
				a.warnAll(doctor.Ungated(ws))
			default:
				a.say("The bridge is not installed in %s.", ws.Agent)
			}
			return nil
		},
	}
}
