package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/version"
)

const programName = "extension-settings"

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   programName,
		Short: "Settings, MCP servers, MCP permissions and subagents for the Pi coding agent",
		Long: `Settings, MCP servers, MCP permissions and subagents for the Pi coding agent.

With no command it opens the settings menu on a terminal, and lists the settings elsewhere.

Exit status: 0 done; 1 the answer is no; 2 it could not be done.`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	a.addDirFlags(root)
	root.AddCommand(a.settingsCommands(root)...)
	root.AddCommand(
		group("mcp", "Use MCP servers and decide what they may do",
			a.serverCommands(), a.gatewayCommands(), a.signInCommands(), a.policyCommands()),
		group("subagents", "Configure, inspect and run subagents", a.subagentCommands()),
		a.trustCommand(), a.doctorCommand(), a.installCommand(), a.uninstallCommand(), a.hostCommand(),
	)
	explainArguments(root)
	return root
}

// group returns a command that only holds others.
func group(name, short string, commands ...[]*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		// Without these two, cobra answers a mistyped command with help and status 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(slices.Concat(commands...)...)
	return cmd
}

// explainArguments makes every error about arguments show the usage.
func explainArguments(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				return usageError(cmd, check(cmd, args))
			}
		}
		explainArguments(cmd)
	}
}

func usageError(cmd *cobra.Command, err error) error {
	if notNumber, ok := errors.AsType[*strconv.NumError](err); ok {
		flagError := strings.TrimSuffix(err.Error(), notNumber.Error())
		return fmt.Errorf("%sgive a number with no unit; see %s --help", flagError, cmd.CommandPath())
	}
	switch {
	case err == nil:
		return nil
	case cmd.HasSubCommands():
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	}
	return fmt.Errorf("%w; usage: %s", err, cmd.UseLine())
}
