package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/host"
	"github.com/extensionsettings/extension-settings/subagents"
)

// parentFlags stand for the parent that the shell does not have.
type parentFlags struct{ model, thinking string }

func (f *parentFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.model, "parent", "", "the parent's model, as `provider/id` (default the one that Pi starts with)")
	cmd.Flags().StringVar(&f.thinking, "thinking", "", "the parent's thinking `level`")
}

func (f *parentFlags) shellParent() (host.ShellParent, error) {
	level, err := subagents.ParseLevel(f.thinking)
	return host.ShellParent{Model: f.model, Thinking: level}, err
}

func (a *app) subagentsRouteCommand() *cobra.Command {
	var parent parentFlags
	var modelsFile string
	cmd := &cobra.Command{
		Use:               "route AGENT",
		Short:             "Show the model that an agent would get, and why",
		Example:           "  extension-settings subagents route explore --parent anthropic/claude-opus-5-5 --thinking high",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgent,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			route, err := a.routeAgent(ctx, args[0], parent, modelsFile)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"model": route.Model.String(), "thinking": route.Thinking, "reason": route.Reason})
			}
			return a.printTable([][]string{{"model", route.Model.String()}, {"thinking", string(route.Thinking)}, {"reason", route.Reason}})
		},
	}
	parent.addTo(cmd)
	cmd.Flags().StringVar(&modelsFile, "models", "", "read the models from this JSON `file` in place of asking Pi")
	return a.withJSON(a.withWorkspace(cmd))
}

func (a *app) routeAgent(ctx context.Context, name string, flags parentFlags, modelsFile string) (route subagents.Route, err error) {
	shellParent, err := flags.shellParent()
	if err != nil {
		return route, err
	}
	ws, roster, err := a.roster()
	if err != nil {
		return route, err
	}
	agent, err := roster.Find(name)
	if err != nil {
		return route, err
	}
	if agent.Ignored != nil {
		a.warn(agent.Ignored)
	}
	store, err := a.subagentSettings()
	if err != nil {
		return route, err
	}
	a.warnAll(store.Load().Problems)
	shellParent.ModelsFile = modelsFile
	parent, err := shellParent.Describe(ctx, ws)
	if err != nil {
		return route, err
	}
	return parent.Router(store.Load().Values).Route(agent, subagents.Override{})
}
