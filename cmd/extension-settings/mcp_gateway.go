package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/serve"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/proc"
)

func (a *app) gatewayCommands() []*cobra.Command {
	return []*cobra.Command{a.toolsCommand(), a.searchCommand(), a.callCommand(), a.serveCommand()}
}

// withGateway runs use on the gateway that the flags select, and then stops its servers.
func (a *app) withGateway(ctx context.Context, use func(context.Context, *gateway.Gateway) error) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	manager, err := gateway.NewPermissions(w)
	if err != nil {
		return err
	}
	cfg, err := a.loadServers()
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	g := gateway.New(gateway.Options{Dirs: w.Dirs, Config: cfg, Permissions: manager, Report: a.warn})
	defer func() {
		if err := g.Close(); err != nil {
			a.warn(err)
		}
	}()
	if err = use(ctx, g); err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if p, ok := errors.AsType[problem.Problem](err); ok && slices.Contains(cfg.Problems, p) { // shown already
		return errors.New("that server is skipped")
	}
	return err
}

// gatewayCommand gives a command that uses the gateway as some agent its flags.
func (a *app) gatewayCommand(cmd *cobra.Command, run func(context.Context, *gateway.Gateway, gateway.Caller, []string) error) *cobra.Command {
	agent := cmd.Flags().String("agent", "", "add the rules of the agent with this `name`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withGateway(cmd.Context(), func(ctx context.Context, g *gateway.Gateway) error {
			return run(ctx, g, gateway.Caller{Agent: *agent}, args)
		})
	}
	return a.withWorkspace(cmd)
}

func (a *app) serveCommand() *cobra.Command {
	return a.gatewayCommand(&cobra.Command{
		Use:   "serve",
		Short: "Be one MCP server on stdio, with the tools of all the others",
		Long: `Be one MCP server on stdio, with the tools of all the others.

It lists the direct tools, ToolSearch and CallTool. Where the policy says ask, it asks
through the client's elicitation, or else refuses and says on stderr how to allow the call.`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, _ []string) error {
		if isTerminal(a.stdin) {
			a.note("waiting for an MCP client on stdin; this command is for a client to start")
		}
		ctx, release := proc.WhileParentLives(ctx)
		defer release()
		defer a.tuneForRelay()()
		tell := func(text string) { a.note("%s", text) }
		return serve.Run(ctx, g, a.stdin, a.stdout, serve.Options{Agent: caller.Agent, Tell: tell})
	})
}

// completeFromCache completes the first argument from what is known without starting a server.
func (a *app) completeFromCache(candidates func(*gateway.Gateway) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			_ = a.withGateway(cmd.Context(), func(_ context.Context, g *gateway.Gateway) error {
				found = candidates(g)
				return nil
			})
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}
