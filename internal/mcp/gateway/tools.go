package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// permissionCaller is what the permission manager needs to know of a caller.
func (s *setup) permissionCaller(caller Caller) mcpperm.Caller {
	return mcpperm.Caller{Agent: caller.Agent, ClaimedAgents: caller.ClaimedAgents, Servers: s.names, WhyAsk: s.cfg.WhyAsk}
}

func (g *Gateway) policy(caller Caller) *mcpperm.Policy {
	return g.options.Permissions.Policy(g.setup.Load().permissionCaller(caller))
}

// reachable returns the servers that may have a tool for the caller.
func (g *Gateway) reachable(caller Caller) []*server {
	policy := g.policy(caller)
	return slices.DeleteFunc(slices.Clone(g.setup.Load().servers), func(s *server) bool {
		return s.definition.Load().AllHidden() || policy.DeniesServer(s.name)
	})
}

func (g *Gateway) currentCatalog() *catalog.Catalog {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.catalog == nil {
		var sources []catalog.Source
		for _, s := range g.setup.Load().servers {
			if listing := s.offers(); listing != nil {
				sources = append(sources, catalog.Source{Server: s.definition.Load(), Listing: listing})
			}
		}
		g.catalog = catalog.New(sources, g.reserved)
	}
	return g.catalog
}

// changeCatalog runs change so that nobody sees it and then the old catalog.
func (g *Gateway) changeCatalog(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.catalog = nil
}

func (g *Gateway) visibleTo(caller Caller) func(*catalog.Tool) bool {
	policy := g.policy(caller)
	return func(t *catalog.Tool) bool { return !policy.Denies(t.Server.Name, t.Own) }
}

// Tools returns the caller's tools as far as they are known. It starts nothing.
func (g *Gateway) Tools(caller Caller) []*catalog.Tool {
	visible := g.visibleTo(caller)
	return slices.DeleteFunc(slices.Clone(g.currentCatalog().Tools), func(t *catalog.Tool) bool { return !visible(t) })
}

// ToolsOf is [Gateway.Tools] for one server.
func (g *Gateway) ToolsOf(caller Caller, server string) []*catalog.Tool {
	var tools []*catalog.Tool
	visible := g.visibleTo(caller)
	for _, t := range g.currentCatalog().Tools {
		if t.Server.Name == server && visible(t) {
			tools = append(tools, t)
		}
	}
	return tools
}

// Found is the answer to a search.
type Found struct {
	catalog.Found
	Gaps []Gap
}

// Search finds the five best of the caller's tools for a query, or for
// "select:a,b" exactly those. Only a search that has come up short waits for a
// server that is slow to start.
func (g *Gateway) Search(ctx context.Context, caller Caller, query string) Found {
	pending := g.startListings(g.reachable(caller))
	pending.await(ctx, Patience)
	for {
		changed, done := g.Changed(), pending.firstTries().done()
		found := Found{Gaps: pending.gaps()}
		found.Found = g.currentCatalog().Search(query, g.visibleTo(caller))
		short := len(found.Tools) == 0 || len(found.Unknown) > 0
		if !short || done || await(ctx, changed) != nil {
			return found
		}
	}
}

// Text words the answer for a model, with each tool as describe gives it.
func (f Found) Text(describe func(*catalog.Tool) string) string {
	lines := []string{"No tool matches."}
	if len(f.Tools) > 0 {
		lines[0] = "These tools can be called now:"
	}
	for _, t := range f.Tools {
		lines = append(lines, describe(t))
	}
	if len(f.Unknown) > 0 {
		lines = append(lines, "Not found: "+strings.Join(f.Unknown, ", "))
	}
	for _, gap := range f.Gaps {
		lines = append(lines, printable.FirstLine(gap.String(), 300))
	}
	return strings.Join(lines, "\n")
}

// SearchSchema is the input schema of ToolSearch.
const SearchSchema = `{"type":"object","properties":{"query":{"type":"string",` +
	`"description":"Keywords for what the tool should do, or select:name1,name2 for tools by name"}},"required":["query"]}`

// SearchDescription is the description of ToolSearch. It names the caller's
// servers, so that a model knows what there is to search for.
func (g *Gateway) SearchDescription(caller Caller) string {
	var text strings.Builder
	text.WriteString("Find tools of MCP servers, and make them callable. Most are not offered until they are found. " +
		"Keywords give the five best matches; \"select:a,b\" gives exactly those.\nServers:")
	for _, s := range g.reachable(caller) {
		text.WriteString("\n- " + s.name)
		if summary := s.status().Summary(); summary != "" {
			text.WriteString(": " + summary)
		}
	}
	return text.String()
}
