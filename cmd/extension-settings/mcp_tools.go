package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

func (a *app) toolsCommand() *cobra.Command {
	var refresh bool
	cmd := a.gatewayCommand(&cobra.Command{
		Use:   "tools [SERVER]",
		Short: "List the tools that a model can reach",
		Long: `List the tools that a model can reach. Hidden and denied tools are left out.

Only servers that are not in the cache are started. One that takes more than 5 seconds
is left out, unless it is named or --refresh is given.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFromCache(func(g *gateway.Gateway) []string { return g.Config().Names() }),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, args []string) error {
		defer a.renewStale(ctx, g, caller, args)
		if len(args) > 0 {
			return a.listServerTools(ctx, g, caller, args[0], refresh)
		}
		return a.listAllTools(ctx, g, caller, refresh)
	})
	cmd.Flags().BoolVar(&refresh, "refresh", false, "ask the servers again, in place of the cache")
	return a.withJSON(cmd)
}

func (a *app) listServerTools(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, server string, refresh bool) error {
	list := g.List
	if refresh {
		list = g.Reconnect
	}
	busy := a.showBusy(g)
	err := list(ctx, caller, server)
	busy.stop()
	if errors.Is(err, gateway.ErrUnavailable) {
		a.warn(err)
	} else if err != nil {
		return err
	}
	return a.printTools(g.ToolsOf(caller, server))
}

func (a *app) listAllTools(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, refresh bool) error {
	var gaps []gateway.Gap
	busy := a.showBusy(g)
	if refresh {
		gaps = g.Relist(ctx, caller, func(gateway.Status) bool { return true })
	} else {
		gaps = g.Discover(ctx, caller)
	}
	busy.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.warnGaps(gaps)
	return a.printTools(g.Tools(caller))
}

func (a *app) searchCommand() *cobra.Command {
	return a.withJSON(a.gatewayCommand(&cobra.Command{
		Use:     "search QUERY...",
		Short:   "Show the tools that ToolSearch would find",
		Example: "  extension-settings mcp search create an issue\n  extension-settings mcp search select:github__create_issue",
		Args:    cobra.MinimumNArgs(1),

		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, args []string) error {
		busy := a.showBusy(g)
		found := g.Search(ctx, caller, strings.Join(args, " "))
		busy.stop()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		a.warnGaps(found.Gaps)
		if len(found.Unknown) > 0 {
			a.note("not found: %s", strings.Join(found.Unknown, ", "))
		}
		defer a.renewStale(ctx, g, caller, nil)
		return a.printTools(found.Tools)
	}))
}

// renewStale reads old listings again, of the servers named or else of all,
// once they have served. A slow server is left for its next call.
func (a *app) renewStale(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, servers []string) {
	ctx, cancel := context.WithTimeout(ctx, gateway.Patience)
	defer cancel()
	busy := a.showBusy(g)
	gaps := g.Relist(ctx, caller, func(s gateway.Status) bool {
		return s.Listing.Stale() && s.Err == nil && (len(servers) == 0 || slices.Contains(servers, s.Server.Name))
	})
	busy.stop()
	if ctx.Err() == nil {
		a.warnGaps(gaps)
	}
}

func (a *app) warnGaps(gaps []gateway.Gap) {
	for _, gap := range gaps {
		if gap.Err == nil {
			a.note("%v; name it in mcp tools to wait for it", gap)
		} else {
			a.warn(gap.Err)
		}
	}
}

type listedTool struct {
	Name        string          `json:"name"`
	Server      string          `json:"server"`
	Tool        string          `json:"tool"`
	Direct      bool            `json:"direct"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

func (a *app) printTools(tools []*catalog.Tool) error {
	if a.json {
		listed := make([]listedTool, len(tools))
		for i, t := range tools {
			listed[i] = listedTool{t.Name, t.Server.Name, t.Own, t.Direct, t.Description, t.Input}
		}
		return a.printJSON(listed)
	}
	if len(tools) == 0 {
		a.note("no tools")
		return nil
	}
	rows := [][]string{{"NAME", "SERVER", "OFFERED", "DESCRIPTION"}}
	for _, t := range tools {
		offered := "by search"
		if t.Direct {
			offered = "direct"
		}
		rows = append(rows, []string{t.Name, t.Server.Name, offered, printable.FirstLine(t.Description, 60)})
	}
	return a.printTable(rows)
}
