package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/config/addflags"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

const noCheckUsage = "do not start the server to see that it works"

func (a *app) mcpAddCommand() *cobra.Command {
	var flags addflags.Flags
	var noCheck bool
	cmd := &cobra.Command{
		Use:   "add NAME [flags] (-- COMMAND [ARG...] | --url ADDRESS)",
		Short: "Add a server, and show its tools",
		Long: `Add a server to mcp.json, and show its tools or why it fails. The flags are those of pi mcp add.
Comments and layout stay. If the name is taken, the server is reached in the new way and keeps its restrictions,
and its variables too if the program is the same.
The exit status is 1 if the server was saved but does not work.`,
		Example: `  extension-settings mcp add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  extension-settings mcp add docs --url https://docs.example.com/mcp --bearer-token-env-var DOCS_TOKEN`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 0 {
				return usageError(cmd, errors.New("the server needs a name before --"))
			}
			entry, err := flags.Entry(args[1:])
			if err != nil {
				return err
			}
			return a.addServers(cmd.Context(), []config.NamedEntry{{Name: args[0], JSON: entry}}, flags.Project, !noCheck)
		},
	}
	flags.Define(cmd.Flags())
	cmd.Flags().BoolVar(&noCheck, "no-check", false, noCheckUsage)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usageError(cmd, fmt.Errorf("%w; if that is the server's, put -- before its command", err))
	})
	return a.withWorkspace(cmd)
}

func (a *app) mcpAddJSONCommand() *cobra.Command {
	var inProject, noCheck bool
	cmd := &cobra.Command{
		Use:   "add-json [NAME] JSON",
		Short: "Add the servers in a snippet from a README",
		Long: `Add the servers in a snippet as READMEs print it, with or without "mcpServers" around it.
JSON may be - to read it from stdin. NAME picks one of several servers, or names the only one.`,
		Example: `  extension-settings mcp add-json '{"mcpServers": {"docs": {"url": "https://docs.example.com/mcp"}}}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			snippet, err := a.readText(args[len(args)-1])
			if err != nil {
				return err
			}
			entries, err := config.ParseSnippet(strings.Join(args[:len(args)-1], ""), snippet)
			if err != nil {
				return err
			}
			return a.addServers(cmd.Context(), entries, inProject, !noCheck)
		},
	}
	addProjectFlag(cmd, &inProject)
	cmd.Flags().BoolVar(&noCheck, "no-check", false, noCheckUsage)
	return a.withWorkspace(cmd)
}

func addProjectFlag(cmd *cobra.Command, inProject *bool) {
	cmd.Flags().BoolVar(inProject, "project", false, "write the project's mcp.json")
	cmd.Flags().BoolVarP(inProject, "local", "l", false, "the same as --project")
}

func (a *app) addServers(ctx context.Context, entries []config.NamedEntry, inProject, check bool) error {
	return a.withGateway(ctx, func(ctx context.Context, g *gateway.Gateway) (err error) {
		before := g.Config()
		file, err := before.AddServers(entries, inProject)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if old := before.Find(e.Name); old != nil && old.Origin.File == file {
				a.say("Replaced %s in %s.", e.Name, file)
				a.sayWhatStays(old, g.Config().Find(e.Name))
			} else {
				a.say("Added %s to %s.", e.Name, file)
			}
			if s := g.Config().Find(e.Name); s != nil && s.Origin.Project && !inProject {
				a.note("in this project, %s takes its place", s.Origin)
			} else if check && !a.checkServer(ctx, g, e.Name) {
				err = errNo
			}
		}
		return err
	})
}

// sayWhatStays tells what became of the variables and headers of an entry that was replaced.
func (a *app) sayWhatStays(old, replacement *config.Server) {
	var kept, dropped []string
	for _, name := range old.Credentials() {
		if replacement != nil && slices.Contains(replacement.Credentials(), name) {
			kept = append(kept, name)
		} else {
			dropped = append(dropped, name)
		}
	}
	if len(kept) > 0 {
		a.say("It still has %s.", strings.Join(kept, ", "))
	}
	if len(dropped) > 0 {
		a.say("Removed with the old entry, so that no secret goes to another server: %s.", strings.Join(dropped, ", "))
	}
}

// checkServer shows a new server's tools or why it fails, and reports whether it is usable.
func (a *app) checkServer(ctx context.Context, g *gateway.Gateway, name string) bool {
	err := a.listServerTools(ctx, g, gateway.Caller{}, name, true)
	switch quoted := printable.ShellArgument(name); {
	case errors.Is(err, client.ErrSignIn):
		a.say("It needs a sign-in: %s mcp login %s", programName, quoted)
	case err != nil:
		a.warn(err)
		a.note("it stays in mcp.json; add it again to change it, or run %s mcp remove %s", programName, quoted)
		return false
	case slices.ContainsFunc(g.ToolsOf(gateway.Caller{}, name), func(t *catalog.Tool) bool {
		return names.ReadOnly(t.Hints) && g.Authorizer().View(authz.Caller{}).Usual(t.Identity()) == policy.Ask
	}):
		a.say("To let its read-only tools run without asking: %s mcp allow %s", programName, printable.ShellArgument(name+"(read-only)"))
	}
	return true
}

// editCommand returns a command that makes one edit of mcp.json, and then gets the configuration that results.
func (a *app) editCommand(cmd *cobra.Command, edit func(cfg *config.Config, name string, inProject bool) (string, error), report func(cfg *config.Config, name, file string) error) *cobra.Command {
	var inProject bool
	cmd.Args = cobra.ExactArgs(1)
	if cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = a.completeFromCache(serverNames)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ws, err := a.workspace()
		if err != nil {
			return err
		}
		file, err := edit(config.Load(ws), args[0], inProject)
		if err != nil {
			return err
		}
		return report(config.Load(ws), args[0], file)
	}
	addProjectFlag(cmd, &inProject)
	return a.withWorkspace(cmd)
}

func (a *app) mcpRemoveCommand() *cobra.Command {
	return a.editCommand(&cobra.Command{
		Use:   "remove NAME",
		Short: "Take a server out of mcp.json",
		Long:  "Take a server out of mcp.json. Its sign-in and the rules for it stay.",
	}, (*config.Config).RemoveServer, func(cfg *config.Config, name, file string) error {
		a.say("Removed %s from %s.", name, file)
		if s := cfg.Find(name); s != nil {
			a.say("The definition in %s now counts.", s.Origin)
			if len(s.AdjustedBy) > 0 {
				a.say("The restrictions that you wrote for it are kept. To stop the server, run: %s mcp disable %s", programName, printable.ShellArgument(name))
			}
		}
		return nil
	})
}

func (a *app) mcpSwitchCommand(verb string, on bool) *cobra.Command {
	state := "off"
	if on {
		state = "on"
	}
	return a.editCommand(&cobra.Command{
		Use:   verb + " NAME",
		Short: "Switch a server " + state,
		Long:  "Switch a server " + state + ", in the mcp.json that decides whether it is on. Running sessions follow at their next call.",
	}, func(cfg *config.Config, name string, inProject bool) (string, error) {
		if inProject {
			return cfg.SetEnabledInProject(name, on)
		}
		return cfg.SetEnabled(name, on)
	}, func(cfg *config.Config, name, file string) error {
		if s := cfg.Find(name); s != nil && s.Enabled != on {
			return no("%s was changed, but %s stays off because of %s", file, name, cmp.Or(s.OffBecause, "a mistake that doctor names"))
		}
		a.say("Switched %s %s in %s.", name, state, file)
		return nil
	})
}
