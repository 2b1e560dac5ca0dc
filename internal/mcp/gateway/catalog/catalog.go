// Package catalog holds what the configured servers offer, under the names
// that a model sees.
//
// Every tool has a name of its own that fits [A-Za-z0-9_-]{1,64}, and no tool
// is dropped for its name. Names depend on the set of tools, not on their
// order. A tool that the configuration hides is not in the catalog.
package catalog

import (
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/search"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Source is a server with its listing.
type Source struct {
	Server  *config.Server
	Listing *Listing
}

// A Tool is an offer under the name that a model calls it by.
type Tool struct {
	*Offer
	*Source
	Name   string
	Direct bool // active from the start, without a search
}

// A Catalog is not modified once made, and is safe for concurrent use.
type Catalog struct {
	Tools []*Tool // by server, then as each server lists them

	byName map[string]*Tool
	index  func() *search.Index
}

// New returns the catalog of sources. No tool gets one of the reserved names.
func New(sources []Source, reserved []string) *Catalog {
	c := &Catalog{}
	for i := range sources {
		source := &sources[i]
		for j := range source.Listing.Offers {
			offer := &source.Listing.Offers[j]
			if exposure := Exposure(source.Server, offer); exposure != config.Hidden {
				c.Tools = append(c.Tools, &Tool{Offer: offer, Source: source, Direct: exposure == config.Direct})
			}
		}
	}
	c.byName = name(c.Tools, reserved)
	c.index = sync.OnceValue(c.newIndex)
	return c
}

// Exposure says how the configuration of server lets a model reach offer.
func Exposure(server *config.Server, offer *Offer) config.Exposure {
	if offer.URI != "" && !server.ExposeResources {
		return config.Hidden
	}
	return server.Exposure(offer.Own)
}

// Named returns the tool of that name, or nil.
func (c *Catalog) Named(name string) *Tool { return c.byName[name] }

// Summary is one line on what the server offers, or "".
func (s Source) Summary() string {
	const longest = 200
	text := s.Server.Description
	if text == "" && s.Listing != nil {
		text = s.Listing.Instructions
	}
	return printable.FirstLine(strings.TrimLeft(text, "# \r\n"), longest)
}
