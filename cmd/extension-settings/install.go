package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/doctor"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func (a *app) installCommand() *cobra.Command {
	var only []string
	var options bridge.InstallOptions
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Add extension-settings to Pi",
		Long: `Add extension-settings to Pi. It first says what each part takes over, which MCP servers
and sign-ins carry over, and what will not work. Then it makes all of its changes
or none, and uninstall takes them back. Running this twice changes nothing.

The parts are settings, permissions, gateway and subagents. One is disabled while
another extension does its job. --replace switches that extension off, imports
pi-mcp-adapter's servers, and makes pi-permission-system leave the gateway's tools
to your mcp rules.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range only {
				part, err := bridge.ParsePart(name)
				if err != nil {
					return err
				}
				options.Only = append(options.Only, part)
			}
			return a.install(cmd.Context(), options, dryRun)
		},
	}
	cmd.Flags().StringSliceVar(&only, "only", nil, "switch on these `parts` and switch off the others")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "take the place of the extensions that do a part's job, until uninstall")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would change, and change nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("only", completeParts))
	return cmd
}

func completeParts(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, part := range bridge.Parts() {
		names = append(names, string(part))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) install(ctx context.Context, options bridge.InstallOptions, dryRun bool) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	if err := bridge.CheckPi(ctx); err != nil {
		return err
	}
	plan, err := bridge.PlanInstall(ws, options)
	if readOnly, ok := errors.AsType[*bridge.ReadOnlyError](err); ok {
		for _, step := range readOnly.Steps {
			a.say("%s", step)
		}
	}
	if err != nil {
		return err
	}
	for _, state := range plan.Parts {
		a.say("%-11s  %s", state.Part, state.Describe())
	}
	if err := a.describeServers(ws, plan); err != nil {
		return err
	}
	a.say("")
	if dryRun {
		for _, change := range plan.Changes {
			a.say("Would %s %s", change.Verb, change.Object)
		}
		a.say("Nothing was changed.")
		return nil
	}

	plan, err = bridge.Install(ws, options)
	if err != nil {
		return err
	}
	for _, change := range plan.Changes {
		a.say("%s %s", change.Past, change.Object)
	}
	a.warnAll(doctor.Ungated(ws))
	a.warnAll(doctor.UnreadAgents(ws.Dirs))
	if len(plan.Changes) == 0 {
		a.say("extension-settings is installed already, so nothing was changed.")
	} else {
		a.say("Start Pi, or run /reload in it.")
	}
	return nil
}

// describeServers says what becomes of the user's MCP servers.
func (a *app) describeServers(ws *workspace.Workspace, plan bridge.Plan) error {
	if !plan.Runs(bridge.Gateway) && !plan.Runs(bridge.Permissions) {
		return nil
	}
	cfg := plan.Servers
	rules := policy.NewManager(ws).Policy(&policy.Configuration{Spellings: cfg.Spellings}, policy.Caller{})
	var enabled, asked, remote []string
	for _, server := range cfg.Servers {
		if !server.Enabled {
			continue
		}
		enabled = append(enabled, server.Name)
		// No rule is likely to name this tool, so it stands for the tools that have no rule of their own.
		if rules.Decide(policy.Call{Tool: names.Tool{Server: server.Name, Name: "any"}}).Action == policy.Ask {
			asked = append(asked, server.Name)
		}
		if server.Transport != config.Stdio {
			remote = append(remote, server.Name)
		}
	}

	var lines []string
	add := func(format string, servers []string) {
		if len(servers) > 0 {
			lines = append(lines, fmt.Sprintf(format, strings.Join(servers, ", ")))
		}
	}
	if plan.Runs(bridge.Gateway) {
		add("These MCP servers carry over: %s.", enabled)
	}
	add("You will be asked before each call to %s that no rule decides. To allow them all: extension-settings mcp allow SERVER", asked)
	if plan.Runs(bridge.Gateway) {
		lasting, expiring := client.PiSignIns(ws.Dirs, cfg.Servers)
		add("Your sign-ins made with Pi carry over for %s.", lasting)
		add("Your sign-ins made with Pi work for %s until they expire. Then run once: extension-settings mcp login SERVER", expiring)
		if plan.ReplacesAdapter {
			add("Sign-ins made with pi-mcp-adapter do not carry over. If you signed in to %s there, run once: extension-settings mcp login SERVER", remote)
		}
		problems, warnings := cfg.Examine(exec.LookPath)
		for _, p := range problems {
			lines = append(lines, "This will not work: "+p.Error())
		}
		for _, p := range slices.Concat(warnings, plan.NotExempt) {
			lines = append(lines, "Note: "+p.Error())
		}
		if len(problems) > 0 {
			lines = append(lines, "To do without the gateway instead: extension-settings install --only settings,permissions,subagents")
		}
	}
	if len(lines) > 0 {
		a.say("")
	}
	for _, line := range lines {
		a.say("%s", line)
	}
	return nil
}

func (a *app) uninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Remove extension-settings from Pi, and keep your data",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			ws, err := a.workspace()
			if err != nil {
				return err
			}
			found, err := bridge.Uninstall(ws.Dirs)
			if err != nil {
				return err
			}
			if found {
				a.say("Uninstalled. Your settings, policies, servers and sign-ins are as they were.")
			} else {
				a.say("extension-settings is not installed in %s.", ws.Agent)
			}
			if source := bridge.PackageSource(ws); source != "" {
				a.say("Pi still loads the npm package. To remove it: pi remove %s", printable.ShellArgument(source))
			} else if found {
				a.warnOfLiftedRules(ws)
				a.warnAll(doctor.Ungated(ws))
			}
			return nil
		},
	}
}

// warnOfLiftedRules names the denies and asks that Pi no longer applies.
func (a *app) warnOfLiftedRules(ws *workspace.Workspace) {
	var lifted []problem.Problem
	cfg := config.Load(ws).Policy
	for _, rule := range slices.Concat(policy.NewManager(ws).Policy(cfg, policy.Caller{}).Rules(), cfg.Restrictions()) {
		if rule.Action != policy.Allow && rule.File != "" {
			message := strings.TrimSuffix(rule.Action.String()+" "+rule.Pattern+" ("+rule.Key+")", " ()")
			lifted = append(lifted, problem.Problem{File: rule.File, Line: rule.Line, Message: message})
		}
	}
	if len(lifted) == 0 {
		return
	}
	if permsys.Among(ws.Extensions(pi.Args{})) {
		a.note("warning: these rules may no longer hold in Pi, since %s reads them differently and knows no conditions:", permsys.Name)
	} else {
		a.note("warning: these rules no longer hold in Pi, whose model can now make the calls that they restrict:")
	}
	a.warnAll(lifted)
}

// warnOfOtherVersion speaks only for the npm package's shell command, so that a
// plain binary pays nothing for it. doctor reports the same for every binary.
func (a *app) warnOfOtherVersion(cmd *cobra.Command) {
	if !strings.Contains(os.Args[0], "node_modules") || cmd.Hidden || cmd.Name() == "doctor" {
		return
	}
	if ws, err := a.workspace(); err == nil {
		a.warnAll(bridge.OtherVersions(ws))
	}
}
