// Package catalog holds what the configured servers offer, under the names
// that a model sees.
//
// No tool is dropped for its name, and names depend on the set of tools, not on
// their order. A tool that the configuration hides is not in the catalog.
package catalog

import (
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/search"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// A Source is a server with its listing.
type Source struct {
	Server  *config.Server
	Listing *pool.Listing
}

// A Tool is a server's tool under the name that a model calls it by.
type Tool struct {
	*pool.ToolDefinition
	*Source
	Name   string
	Direct bool // active from the start, without a search
}

// Identity returns the tool as rules see it.
func (t *Tool) Identity() names.Tool {
	identity := t.Listing.Identify(t.Server.Name, t.OriginalName)
	identity.Alias = t.Name
	return identity
}

// A Catalog is not modified once made, and is safe for concurrent use.
type Catalog struct {
	Tools []*Tool // by server, then as each server lists them

	servers      *names.Servers
	byName       map[string]*Tool
	byLetters    func() map[string][]*Tool
	byDefinition map[*pool.ToolDefinition]*Tool // hidden ones too
	index        func() *search.Index
}

// New returns the catalog of sources. No tool gets one of the reserved names.
func New(servers *names.Servers, sources []Source, reserved []string) *Catalog {
	c := &Catalog{servers: servers, byName: map[string]*Tool{}, byDefinition: map[*pool.ToolDefinition]*Tool{}}
	var all []*Tool
	var identities []names.Tool
	for i, source := range sources {
		for j, definition := range source.Listing.Tools {
			all = append(all, &Tool{ToolDefinition: &source.Listing.Tools[j], Source: &sources[i]})
			identities = append(identities, names.Tool{Server: source.Server.Name, Name: definition.OriginalName})
		}
	}
	// Hidden tools keep their names, so that hiding one gives its name to no other.
	for i, alias := range servers.Aliases(identities, reserved) {
		t := all[i]
		t.Name = alias
		t.Direct = t.Server.Exposure(t.OriginalName) == config.Direct
		c.byDefinition[t.ToolDefinition] = t
		c.byName[alias] = t
		if !t.Server.Hides(t.Identity()) && (t.URI == "" || t.Server.ExposeResources) {
			c.Tools = append(c.Tools, t)
		}
	}
	c.index = sync.OnceValue(c.newIndex)
	c.byLetters = sync.OnceValue(c.indexByLetters)
	return c
}

// Named returns the tool of that name, even a hidden one, or nil.
func (c *Catalog) Named(name string) *Tool { return c.byName[name] }

// Of returns the tool for a definition, even a hidden one, or nil.
func (c *Catalog) Of(definition *pool.ToolDefinition) *Tool { return c.byDefinition[definition] }
