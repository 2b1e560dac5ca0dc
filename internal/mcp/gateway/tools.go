package gateway

import (
	"context"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// currentCatalog returns the catalog of every server whose tools are known.
func (g *Gateway) currentCatalog() *catalog.Catalog {
	g.mu.Lock()
	defer g.mu.Unlock()
	var sources []catalog.Source
	for _, s := range g.pool.Servers() {
		if listing := s.Listing(); listing != nil {
			sources = append(sources, catalog.Source{Server: s.Definition(), Listing: listing})
		}
	}
	if g.catalog == nil || !slices.Equal(sources, g.sources) {
		g.catalog = catalog.New(g.current.config.Spellings, sources, g.reserved)
		g.sources = sources
	}
	return g.catalog
}

// catalogFor returns a catalog that has the server's tools as they are listed
// now. For one call there is no need to read every other server's cache.
func (g *Gateway) catalogFor(s *pool.Server) *catalog.Catalog {
	source := catalog.Source{Server: s.Definition(), Listing: s.Listing()}
	g.mu.Lock()
	made := g.catalog
	cfg := g.current.config
	reserved := g.reserved
	current := made != nil && slices.Contains(g.sources, source)
	g.mu.Unlock()
	switch {
	case source.Server.Prefix == "", !current && g.pool.Started():
		return g.currentCatalog()
	case current:
		return made
	case source.Listing == nil:
		return catalog.New(cfg.Spellings, nil, nil)
	}
	return catalog.New(cfg.Spellings, []catalog.Source{source}, reserved)
}

func (now snapshot) shows(t *catalog.Tool) bool { return now.Offers(t.Identity()) }

// Tools returns the caller's tools as far as they are known. It starts nothing.
func (g *Gateway) Tools(caller Caller) []*catalog.Tool { return g.tools(g.begin(caller)) }

func (g *Gateway) tools(now snapshot) []*catalog.Tool {
	return slices.DeleteFunc(slices.Clone(g.currentCatalog().Tools), func(t *catalog.Tool) bool { return !now.shows(t) })
}

// ToolsOf is [Gateway.Tools] for one server.
func (g *Gateway) ToolsOf(caller Caller, server string) []*catalog.Tool {
	var tools []*catalog.Tool
	now := g.begin(caller)
	for _, t := range g.currentCatalog().Tools {
		if t.Server.Name == server && now.shows(t) {
			tools = append(tools, t)
		}
	}
	return tools
}

// Found is the answer to a search.
type Found struct {
	catalog.Found
	Unavailable []Unavailable
}

// Search is [catalog.Catalog.Search] over the caller's tools. It lists the
// servers that have no listing, but for "select:" only those that the names lead to.
func (g *Gateway) Search(ctx context.Context, caller Caller, query string) Found {
	now := g.begin(caller)
	servers := g.reachable(now)
	selection, ok := catalog.Selection(query)
	if !ok {
		return g.searchAfterListing(ctx, now, query, servers)
	}
	spellings := now.Config.Spellings
	named := slices.DeleteFunc(slices.Clone(servers), func(s *pool.Server) bool {
		return !slices.ContainsFunc(selection, func(name string) bool { return catalog.StartsWithServer(spellings, name, s.Name()) })
	})
	found := g.searchAfterListing(ctx, now, query, named)
	if slices.ContainsFunc(found.Unknown, func(name string) bool { return !catalog.IsQualified(spellings, name) }) {
		return g.searchAfterListing(ctx, now, query, servers)
	}
	return found
}

// searchAfterListing lists the servers and searches. It keeps waiting for a slow server
// only while the search finds nothing or a selected name is missing.
func (g *Gateway) searchAfterListing(ctx context.Context, now snapshot, query string, servers []*pool.Server) Found {
	pending := startListings(servers)
	pending.await(ctx, StartupWait)
	for {
		changed := g.Changed()
		done := pending.firstTries().done()
		found := Found{Unavailable: pending.unavailable()}
		found.Found = g.currentCatalog().Search(query, now.shows)
		short := len(found.Tools) == 0 || len(found.Unknown) > 0
		if !short || done {
			return found
		}
		if err := broadcast.Wait(ctx, changed); err != nil {
			return found
		}
	}
}
