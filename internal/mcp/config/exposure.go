package config

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// An Exposure says how a tool reaches the model.
type Exposure string

// The exposures.
const (
	Direct   Exposure = "direct"   // active from the start
	Deferred Exposure = "deferred" // found by search
	Hidden   Exposure = "hidden"   // not listed, not found, not callable
)

// codemode is Pi's word for a deferred tool that is meant for scripts.
const codemode Exposure = "codemode"

// toolRules hold what both dialects say about a server's tools.
type toolRules struct {
	// In Pi's dialect. A pattern matches a tool's own name.
	exposure  Exposure
	overrides []override          // those with a wildcard, in order
	byName    map[string]Exposure // all of them

	// In the adapter's. A pattern also matches after any of prefixes.
	allDirect bool
	direct    nameList
	include   nameList // one that is not written includes everything
	exclude   nameList
	approve   nameList
	prefixes  []string
}

type override struct {
	pattern  string
	exposure Exposure
}

// Exposure returns the exposure of the tool that the server calls by that name.
func (s *Server) Exposure(tool string) Exposure {
	r := &s.tools
	override := r.override(tool)
	switch {
	case override == Hidden, r.lists(r.exclude, tool), r.include.written != nil && !r.lists(r.include, tool):
		return Hidden
	case override == Direct, r.lists(r.direct, tool):
		return Direct
	case override != "":
		return Deferred
	}
	return r.fallback()
}

// AlwaysAsk reports whether approveTools names the tool.
func (s *Server) AlwaysAsk(tool string) bool { return s.tools.lists(s.tools.approve, tool) }

// HasDirectTools reports whether any tool could be direct.
func (s *Server) HasDirectTools() bool {
	r := &s.tools
	return !s.AllHidden() && (r.fallback() == Direct || len(r.direct.written) > 0 || r.names(Direct))
}

// AllHidden reports whether no tool can be reached, whatever the server offers.
func (s *Server) AllHidden() bool {
	r := &s.tools
	if r.include.written != nil && len(r.include.written) == 0 || slices.Contains(r.exclude.globs, "*") {
		return true
	}
	return r.fallback() == Hidden && len(r.direct.written) == 0 && !r.names(Direct) && !r.names(Deferred) && !r.names(codemode)
}

// WantsCodemode reports whether the entry asks for Pi's codemode tool.
func (s *Server) WantsCodemode() bool { return s.tools.names(codemode) }

// WantsToolSearch reports whether the entry asks for Pi's tool_search tool.
func (s *Server) WantsToolSearch() bool { return s.tools.names(Deferred) }

// names reports whether exposure or toolExposure uses a word.
func (r *toolRules) names(word Exposure) bool {
	for _, exposure := range r.byName {
		if exposure == word {
			return true
		}
	}
	return r.exposure == word
}

func (r *toolRules) fallback() Exposure {
	switch {
	case r.exposure == Hidden:
		return Hidden
	case r.exposure == Direct, r.allDirect:
		return Direct
	}
	return Deferred
}

// override returns what toolExposure says for the exact name, or else for the
// first pattern that matches.
func (r *toolRules) override(tool string) Exposure {
	if exposure, ok := r.byName[tool]; ok {
		return exposure
	}
	for _, o := range r.overrides {
		if names.Match(o.pattern, tool) {
			return o.exposure
		}
	}
	return ""
}

// lists reports whether one of the adapter's lists names the tool.
func (r *toolRules) lists(list nameList, tool string) bool {
	if len(list.written) == 0 {
		return false
	}
	own := slices.Compact([]string{tool, strings.ReplaceAll(tool, ".", "_"), names.Sanitize(tool)})
	names := append(make([]string, 0, len(own)*(1+len(r.prefixes))), own...)
	for _, prefix := range r.prefixes {
		for _, name := range own {
			names = append(names, prefix+name)
		}
	}
	return slices.ContainsFunc(names, list.has)
}

// A prefixMode is a value of toolPrefix.
type prefixMode string

const (
	prefixServer prefixMode = "server"
	prefixShort  prefixMode = "short"
	prefixNone   prefixMode = "none"
	prefixMCP    prefixMode = "mcp" // as Pi names its own MCP tools
)

func (m prefixMode) of(server string) string {
	switch m {
	case prefixNone:
		return ""
	case prefixShort:
		return names.Sanitize(shortName(server))
	case prefixMCP:
		return "mcp__" + names.Sanitize(server)
	default:
		return names.Sanitize(server)
	}
}

func shortName(server string) string {
	if cut := len(server) - len("-mcp"); cut > 0 && strings.EqualFold(server[cut:], "-mcp") {
		return server[:cut]
	}
	return server
}

// everyPrefix returns what may stand before a tool's own name in a list. It
// does not depend on toolPrefix, so that changing that unhides nothing.
func everyPrefix(server string) []string {
	bases := []string{server, shortName(server), prefixServer.of(server), prefixShort.of(server), prefixMCP.of(server)}
	slices.Sort(bases)
	var prefixes []string
	for _, base := range slices.Compact(bases) {
		prefixes = append(prefixes, base+"_", base+"__")
	}
	return prefixes
}
