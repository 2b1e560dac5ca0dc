package main

import (
	"context"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// This file has the commands for what servers offer beside tools.

type listedPrompt struct {
	Server  string `json:"server"`
	Command string `json:"command"`
	*pool.Prompt
}

func (a *app) promptsCommand() *cobra.Command {
	return a.withJSON(a.gatewayCommand(&cobra.Command{
		Use:   "prompts [SERVER]",
		Short: "List the servers' prompts, which are slash commands in Pi",
		Long: `List the servers' prompts, which are slash commands in Pi. Hidden and denied prompts are left out.
In the shell, mcp call SERVER:prompt/NAME gets one.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFromCache(serverNames),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, servers []string) error {
		if err := a.listEverything(ctx, g, caller, servers); err != nil {
			return err
		}
		listed := []listedPrompt{}
		rows := [][]string{{"COMMAND", "ARGUMENTS AND DESCRIPTION"}}
		for _, p := range g.Prompts(caller) {
			if len(servers) == 0 || slices.Contains(servers, p.Server) {
				listed = append(listed, listedPrompt{Server: p.Server, Command: p.Command, Prompt: p.Prompt})
				rows = append(rows, []string{"/" + p.Command, p.Summary})
			}
		}
		return a.printListing("prompts", listed, rows)
	}))
}

func (a *app) resourcesCommand() *cobra.Command {
	return a.withJSON(a.gatewayCommand(&cobra.Command{
		Use:   "resources [SERVER]",
		Short: "List the servers' resources and resource templates",
		Long: `List the servers' resources and resource templates. Hidden and denied resources are left out.
mcp call SERVER:read_mcp_resource '{"uri":"URI"}' reads one. A server whose read_mcp_resource is denied
is left out; mcp tools lists the get_ tools that still reach its resources.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFromCache(serverNames),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, servers []string) error {
		if err := a.listEverything(ctx, g, caller, servers); err != nil {
			return err
		}
		listed := []gateway.ServerResource{}
		rows := [][]string{{"SERVER", "URI", "NAME"}}
		for _, r := range g.ResourcesByServer(caller) {
			if len(servers) == 0 || slices.Contains(servers, r.Server) {
				listed = append(listed, r)
				rows = append(rows, []string{r.Server, r.URI + r.URITemplate, printable.FirstLine(r.Name, 60)})
			}
		}
		return a.printListing("resources", listed, rows)
	}))
}

// listEverything asks the named server, or all servers, for their lists. A failure is an error only for a named server.
func (a *app) listEverything(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, servers []string) error {
	busy := a.showBusy(g)
	defer busy.stop()
	if len(servers) > 0 {
		return g.ListAll(ctx, caller, servers[0])
	}
	statuses := g.Statuses(caller)
	failures := make([]error, len(statuses))
	var all sync.WaitGroup
	for i, status := range statuses {
		if gateway.Reachable(status.State) {
			all.Go(func() { failures[i] = g.ListAll(ctx, caller, status.Server.Name) })
		}
	}
	all.Wait()
	busy.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, err := range failures {
		if err != nil {
			a.warn(err)
		}
	}
	return nil
}

// printListing prints the items as JSON, or else the rows, of which the first is the heading.
func (a *app) printListing(noun string, items any, rows [][]string) error {
	switch {
	case a.json:
		return a.printJSON(items)
	case len(rows) == 1:
		a.note("no %s", noun)
		return nil
	}
	return a.printTable(rows)
}
