package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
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
		ValidArgsFunction: a.completeFromCache(serverNames),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, args []string) error {
		defer a.renewStale(ctx, g, caller, args)
		if len(args) > 0 {
			return a.listServerTools(ctx, g, caller, args[0], refresh)
		}
		return a.listAllTools(ctx, g, caller, refresh)
	})
	cmd.Flags().BoolVar(&refresh, "refresh", false, "ask the servers again, and do not use the cache")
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
	if errors.Is(err, authz.ErrUnavailable) {
		a.warn(err)
	} else if err != nil {
		return err
	}
	return a.printTools(g, caller, g.ToolsOf(caller, server))
}

func (a *app) listAllTools(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, refresh bool) error {
	var missing []gateway.Unavailable
	busy := a.showBusy(g)
	if refresh {
		missing = g.Relist(ctx, caller, func(pool.Status) bool { return true })
	} else {
		missing = g.Discover(ctx, caller)
	}
	busy.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.warnUnavailable(missing)
	return a.printTools(g, caller, g.Tools(caller))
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
		a.warnUnavailable(found.Unavailable)
		if len(found.Unknown) > 0 {
			a.note("not found: %s", strings.Join(found.Unknown, ", "))
		}
		defer a.renewStale(ctx, g, caller, nil)
		return a.printTools(g, caller, found.Tools)
	}))
}

// renewStale reads old listings again, of the servers named or else of all,
// once they have served. A slow server is left for its next call.
func (a *app) renewStale(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, servers []string) {
	ctx, cancel := context.WithTimeout(ctx, gateway.StartupWait)
	defer cancel()
	busy := a.showBusy(g)
	missing := g.Relist(ctx, caller, func(s pool.Status) bool {
		return s.Listing.Stale() && s.Err == nil && (len(servers) == 0 || slices.Contains(servers, s.Server.Name))
	})
	busy.stop()
	if ctx.Err() == nil {
		a.warnUnavailable(missing)
	}
}

func (a *app) warnUnavailable(missing []gateway.Unavailable) {
	for _, server := range missing {
		if server.Err == nil {
			a.note("%v; run mcp tools SERVER to wait for it", server)
		} else {
			a.warn(server.Err)
		}
	}
}

type listedTool struct {
	Name        string          `json:"name"`
	Server      string          `json:"server"`
	Tool        string          `json:"tool"`
	Direct      bool            `json:"direct"`
	Decision    policy.Action   `json:"decision"`
	ReadOnly    bool            `json:"readOnly"`
	Destructive bool            `json:"destructive"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

func listTool(view authz.View, t *catalog.Tool) listedTool {
	return listedTool{
		Name: t.Name, Server: t.Server.Name, Tool: t.OriginalName, Direct: t.Direct, Decision: view.Usual(t.Identity()),
		ReadOnly: names.ReadOnly(t.Hints), Destructive: names.Destructive(t.Hints), Description: t.Description, InputSchema: t.Input,
	}
}

func (a *app) printTools(g *gateway.Gateway, caller gateway.Caller, tools []*catalog.Tool) error {
	view := g.Authorizer().View(caller.Caller)
	if a.json {
		listed := make([]listedTool, len(tools))
		for i, t := range tools {
			listed[i] = listTool(view, t)
		}
		return a.printJSON(listed)
	}
	if len(tools) == 0 {
		a.note("no tools")
		return nil
	}
	rows := [][]string{{"NAME", "SERVER", "EXPOSURE", "DECISION", "HINT", "DESCRIPTION"}}
	for _, t := range tools {
		exposure := config.Deferred
		if t.Direct {
			exposure = config.Direct
		}
		rows = append(rows, []string{t.Name, t.Server.Name, string(exposure), view.Summary(t.Identity()), names.DescribeHints(t.Hints), printable.FirstLine(t.Description, 60)})
	}
	return a.printTable(rows)
}

func (a *app) describeCommand() *cobra.Command {
	return a.withJSON(a.gatewayCommand(&cobra.Command{
		Use:               "describe REF",
		Short:             "Show a tool's description and parameters",
		Example:           "  extension-settings mcp describe files:read_text_file",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFromCache(toolReferences),
	}, func(ctx context.Context, g *gateway.Gateway, caller gateway.Caller, args []string) error {
		busy := a.showBusy(g)
		t, err := g.Describe(ctx, caller, args[0])
		busy.stop()
		if err != nil {
			return explainFailedCall(err)
		}
		view := g.Authorizer().View(caller.Caller)
		if a.json {
			return a.printJSON(listTool(view, t))
		}
		a.say("%s (%s): %s, %s", gateway.TargetOf(t), t.Name, view.Summary(t.Identity()), names.DescribeHints(t.Hints))
		fmt.Fprintf(a.stdout, "\n%s\n\n", printable.Block(t.Description))
		return a.printParameters(gjson.ParseBytes(t.Input))
	}))
}

func (a *app) printParameters(schema gjson.Result) error {
	rows := [][]string{{"PARAMETER", "TYPE", "", "DESCRIPTION"}}
	for name, property := range schema.Get("properties").ForEach {
		kind := cmp.Or(property.Get("enum").Raw, property.Get("type").String(), "see --json")
		need := "optional"
		if slices.ContainsFunc(schema.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str }) {
			need = "required"
		}
		rows = append(rows, []string{name.Str, kind, need, strings.Join(strings.Fields(property.Get("description").Str), " ")})
	}
	if len(rows) == 1 {
		a.say("It has no parameters.")
		return nil
	}
	return a.printTable(rows)
}
