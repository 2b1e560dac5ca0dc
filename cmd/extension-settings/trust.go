package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func (a *app) trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [FOLDER]",
		Short: "Trust a project, here and in Pi",
		Long: `Trust a project and the folders in it, as /trust does in Pi. The decision is saved in Pi's trust.json.
A trusted project's servers, extensions and agents run, and its rules can allow calls.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				info, err := os.Stat(args[0])
				if err != nil || !info.IsDir() {
					return fmt.Errorf("%s: there is no such directory", args[0])
				}
				a.projectDir = args[0]
			}
			return a.saveTrust(!revoke)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "save that the project is not trusted, even if a folder above it is")
	return cmd
}

func (a *app) saveTrust(trusted bool) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	file, err := ws.SaveTrust(trusted)
	if err != nil {
		return err
	}
	if !trusted {
		a.say("Saved in %s that %s is not trusted.", file, ws.Project)
		for _, folder := range ws.TrustedInside() {
			a.say("  %s stays trusted, by an entry of its own: run %s trust --revoke %s", folder, programName, printable.ShellArgument(folder))
		}
		return nil
	}
	a.say("Saved in %s that %s is trusted.", file, ws.Project)
	for _, s := range config.Load(ws).Servers {
		if s.Origin.Project && s.Enabled {
			a.say("  it adds the server %s (%s)", s.Name, s.Origin)
		}
	}
	return nil
}

// describeDistrust says what was assumed, since a shell cannot see all that Pi knows.
func describeDistrust(trust workspace.Trust) string {
	return "not trusted, so its rules can only tighten: " + trust.Reason + "; " + workspace.HowToTrust
}

// loosensInProject reports whether trust could make a difference to the rule.
func loosensInProject(rule policy.Rule) bool {
	inProject := rule.Scope == policy.Project || rule.Scope == policy.ProjectAgent
	return inProject && rule.Action != policy.Deny
}
