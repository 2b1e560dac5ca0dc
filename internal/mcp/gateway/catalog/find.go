package catalog

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/search"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// bestMatches is how many tools a query in words finds.
const bestMatches = 5

// Found is the answer to a query.
type Found struct {
	Tools   []*Tool
	Unknown []string // the selected names that no visible tool has
}

// Search finds, among the visible tools, the five best matches for a query, or
// for "select:a,b" exactly those named.
func (c *Catalog) Search(query string, visible func(*Tool) bool) Found {
	query = strings.TrimSpace(query)
	if names, ok := Selection(query); ok {
		return c.selected(names, visible)
	}
	found := Found{Tools: c.called(query, visible)}
	for _, position := range c.index().Rank(query) {
		if len(found.Tools) >= bestMatches {
			break
		}
		if t := c.Tools[position]; !slices.Contains(found.Tools, t) && visible(t) {
			found.Tools = append(found.Tools, t)
		}
	}
	found.Tools = found.Tools[:min(len(found.Tools), bestMatches)]
	return found
}

// Selection returns the names in a query of the form "select:a,b".
func Selection(query string) (names []string, ok bool) {
	list, ok := strings.CutPrefix(strings.TrimSpace(query), "select:")
	if !ok {
		return nil, false
	}
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names, true
}

func (c *Catalog) selected(names []string, visible func(*Tool) bool) Found {
	var found Found
	seen := map[*Tool]bool{}
	for _, name := range names {
		tools := c.called(name, visible)
		if len(tools) == 0 {
			found.Unknown = append(found.Unknown, name)
		}
		for _, t := range tools {
			if !seen[t] {
				seen[t] = true
				found.Tools = append(found.Tools, t)
			}
		}
	}
	return found
}

// called returns the visible tool of that name or, failing that, those that go
// by it in another spelling or as their original name.
func (c *Catalog) called(name string, visible func(*Tool) bool) []*Tool {
	if t := c.byName[name]; t != nil && visible(t) {
		return []*Tool{t}
	}
	list := names.NewList([]string{name})
	var tools []*Tool
	for _, t := range c.Tools {
		if (t.OriginalName == name || mayBeSpelling(name, t) && list.HasQualified(t.Identity())) && visible(t) {
			tools = append(tools, t)
		}
	}
	return tools
}

func (c *Catalog) newIndex() *search.Index {
	documents := make([]search.Document, len(c.Tools))
	var source *Source
	var server string
	for i, t := range c.Tools {
		if t.Source != source {
			source, server = t.Source, t.Server.Name+" "+pool.Status{Server: t.Server, Listing: t.Listing}.Summary()
		}
		documents[i] = search.Document{Name: t.OriginalName, Description: t.Description, Server: server}
	}
	return search.NewIndex(documents)
}

// mayBeSpelling spares most tools the work of spelling them in every way.
func mayBeSpelling(name string, t *Tool) bool {
	return !names.HasWildcard(name) && (names.EndsInHash(name) || len(name) > len(t.OriginalName) && name[len(name)-1] == t.OriginalName[len(t.OriginalName)-1])
}
