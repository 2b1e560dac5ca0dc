package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/serve"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (a *app) gatewayCommands() []*cobra.Command {
	return []*cobra.Command{
		a.statusCommand(), a.toolsCommand(), a.promptsCommand(), a.resourcesCommand(),
		a.searchCommand(), a.describeCommand(), a.callCommand(), a.serveCommand(),
	}
}

// withGateway runs use on the gateway that the flags select, and then stops its servers.
func (a *app) withGateway(ctx context.Context, use func(context.Context, *gateway.Gateway) error) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	authorizer := authz.New(ws, a.warn)
	defer authorizer.Close()
	skipped := slices.DeleteFunc(slices.Clone(authorizer.Config().Problems), authorizer.Config().IsAboutTrust)
	a.warnAll(skipped)

	ctx, stop := interruptible(ctx)
	defer stop()
	g := gateway.New(authorizer, gateway.Options{Report: a.warn})
	defer func() {
		if err := g.Close(); err != nil {
			a.warn(err)
		}
	}()
	err = use(ctx, g)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if p, ok := errors.AsType[problem.Problem](err); ok && slices.Contains(skipped, p) { // shown already
		return errors.New("the server cannot be used until its entry is corrected")
	}
	return err
}

// gatewayCommand gives a command that uses the gateway as some agent its flags.
func (a *app) gatewayCommand(cmd *cobra.Command, run func(context.Context, *gateway.Gateway, gateway.Caller, []string) error) *cobra.Command {
	agent := cmd.Flags().String("agent", "", "act as the agent with this `name`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withGateway(cmd.Context(), func(ctx context.Context, g *gateway.Gateway) error {
			// A command about one server or tool mentions trust only if that is the server which was skipped.
			if cmd.Name() == "search" || len(args) == 0 && cmd.Name() != "rules" {
				a.warnAll(g.Config().Untrusted())
			}
			var caller gateway.Caller
			caller.Agent = *agent
			if cmd.Flags().Changed("agent") {
				restrictions, err := agentRestrictions(g.Authorizer().Workspace(), g.Config().Spellings, *agent)
				if err != nil && cmd.Name() != "check" && cmd.Name() != "rules" { // Those two only report.
					return err
				} else if err != nil {
					a.warn(err)
				}
				caller.Restrictions = restrictions
			}
			return run(ctx, g, caller, args)
		})
	}
	return a.withWorkspace(cmd)
}

// agentRestrictions returns what an agent's lists of tools forbid. It refuses a
// mistyped name, under which the agent's rules would not count.
func agentRestrictions(ws *workspace.Workspace, servers *names.Servers, name string) ([]*policy.Restriction, error) {
	prefixes := map[string]string{}
	for _, server := range servers.Names() {
		prefixes[server] = servers.Prefix(server)
	}
	var restrictions []*policy.Restriction
	var ids []string
	// The lists of a project's agent count even if it is not trusted, but then beside the user's own.
	for _, withProject := range slices.Compact([]bool{ws.Trusted(), true}) {
		roster, err := subagents.NewRoster(subagents.RosterOptions{AgentDir: ws.Agent, ProjectDir: ws.Project, Approved: withProject})
		if err != nil {
			return nil, err
		}
		agents, _ := roster.List()
		for _, agent := range agents {
			ids = names.AppendNew(ids, agent.ID)
			if agent.ID == agentfile.ID(name) {
				restrictions = append(restrictions, toolset.Restrictions(agent, prefixes)...)
			}
		}
	}
	if !slices.Contains(ids, agentfile.ID(name)) {
		return nil, fmt.Errorf("there is no agent %q; %s", name, strings.TrimSpace(spelling.Suggest(name, ids)+" the agents are "+strings.Join(ids, ", ")))
	}
	return restrictions, nil
}

func (a *app) serveCommand() *cobra.Command {
	return a.gatewayCommand(&cobra.Command{
		Use:   "serve",
		Short: "Serve all your MCP servers' tools to another client, on stdio",
		Long: `Serve all your MCP servers' tools to another client, on stdio.

It lists the direct tools, ToolSearch and CallTool. Where the policy says ask, it asks
through the client's elicitation, or else refuses and says on stderr how to allow the call.`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, _ []string) error {
		if isTerminal(a.stdin) {
			a.note("waiting for an MCP client on stdin; this command is for a client to start")
		}
		authorizer := g.Authorizer()
		inModelShell := authorizer.Workspace().Env.InModelShell()
		authorizer.Watch(authz.WatchOptions{AgentRules: caller.Agent != "" || inModelShell})
		if inModelShell {
			authorizer.IgnoreAnswers() // The client is a program of the model's.
		}
		ctx, release := proc.WhileParentLives(ctx)
		defer release()
		in, restore := proc.TuneForRelay(a.stdin, a.stdout)
		defer restore()
		in, err := client.RefuseNesting(g.Authorizer().Workspace().Env, in)
		if err != nil {
			return err
		}
		tell := func(text string) { a.note("%s", text) }
		return serve.Run(ctx, g, in, a.stdout, serve.Options{Caller: caller.Caller.Caller, Tell: tell})
	})
}

// completeFromCache completes the first argument from what is known without starting a server.
func (a *app) completeFromCache(candidates func(*gateway.Gateway) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		offered := completions{typed: typed}
		if len(args) == 0 {
			_ = a.withGateway(cmd.Context(), func(_ context.Context, g *gateway.Gateway) error {
				for _, word := range candidates(g) {
					offered.add(word, "")
				}
				return nil
			})
		}
		return offered.words, cobra.ShellCompDirectiveNoFileComp
	}
}
