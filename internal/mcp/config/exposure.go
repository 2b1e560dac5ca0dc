package config

import (
	"slices"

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
	written   string              // toolExposure as JSON
	hidden    names.List          // the keys that hide, and include the server

	// In the adapter's. A pattern matches any spelling.
	allDirect bool
	direct    names.List
	include   names.List // one that is not written includes everything
	exclude   names.List
	// approveDestructive is "approveTools": "destructive".
	approveDestructive bool
	// inherited are the restrictions that other files put on the server.
	inherited []ruleSet
	approve   names.List
}

type override struct {
	pattern  string
	exposure Exposure
}

// Exposure returns the exposure of the tool that the server calls by that name.
func (s *Server) Exposure(tool string) Exposure {
	r, t := &s.tools, names.Tool{Server: s.Name, Name: tool}
	override := r.override(t)
	switch {
	case override == Hidden, r.restricts(t):
		return Hidden
	case override == Direct, r.direct.Has(t):
		return Direct
	case override != "":
		return Deferred
	}
	return r.fallback()
}

// restricts reports whether a list, or another program's rule, hides the tool.
func (r *toolRules) restricts(t names.Tool) bool {
	return r.excludes(t) || r.include.Written() != nil && !r.include.Has(t)
}

func (r *toolRules) excludes(t names.Tool) bool {
	return r.exclude.Has(t) || slices.ContainsFunc(r.inherited, func(set ruleSet) bool { return set.effectOn(t) == denied })
}

// Hides reports whether the tool is hidden, under any of its names.
func (s *Server) Hides(tool names.Tool) bool {
	return s.Exposure(tool.Name) == Hidden || s.Excludes(tool)
}

// Excludes reports whether excludeTools, or the like in another program's file, names the tool.
func (s *Server) Excludes(tool names.Tool) bool { return s.tools.excludes(tool) }

// whyAsk returns why a person must approve each call of the tool, or "". A tool
// whose hints are not known counts as destructive.
func (s *Server) whyAsk(t names.Tool) string {
	if s.tools.approve.Has(t) || s.tools.approveDestructive && names.Destructive(t.Hints) {
		return "approveTools turns allow into ask"
	}
	for _, set := range s.tools.inherited {
		switch effect := set.effectOn(t); {
		case effect == asked, effect == askedIfDestructive && names.Destructive(t.Hints), effect == askedIfWrites && !names.ReadOnly(t.Hints):
			return set.file + " turns allow into ask"
		}
	}
	return ""
}

// UsesHints reports whether a tool's hints can decide if it is asked about.
func (s *Server) UsesHints() bool {
	return s.tools.approveDestructive || slices.ContainsFunc(s.tools.inherited, func(set ruleSet) bool {
		return slices.ContainsFunc(set.rules, func(r inheritedRule) bool { return r.effect == askedIfDestructive || r.effect == askedIfWrites })
	})
}

// HasDirectTools reports whether any tool could be direct.
func (s *Server) HasDirectTools() bool {
	r := &s.tools
	return !s.AllHidden() && (r.fallback() == Direct || len(r.direct.Written()) > 0 || r.uses(Direct))
}

// AllHidden reports whether no tool can be reached, whatever the server offers.
func (s *Server) AllHidden() bool {
	r := &s.tools
	if r.include.Written() != nil && len(r.include.Written()) == 0 || r.exclude.HasAllOf(s.Name) {
		return true
	}
	if slices.ContainsFunc(r.inherited, func(set ruleSet) bool { return set.deniesAllOf(s.Name) }) {
		return true
	}
	return r.fallback() == Hidden && len(r.direct.Written()) == 0 && !r.uses(Direct) && !r.uses(Deferred) && !r.uses(codemode)
}

// WantsCodemode reports whether the entry asks for Pi's codemode tool.
func (s *Server) WantsCodemode() bool { return s.tools.uses(codemode) }

// WantsToolSearch reports whether the entry asks for Pi's tool_search tool.
func (s *Server) WantsToolSearch() bool { return s.tools.uses(Deferred) }

// uses reports whether exposure or toolExposure uses a word.
func (r *toolRules) uses(word Exposure) bool {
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
// first pattern that matches. "hidden" also holds in a spelling with the server.
func (r *toolRules) override(t names.Tool) Exposure {
	if exposure, ok := r.byName[t.Name]; ok {
		return exposure
	}
	if r.hidden.HasQualified(t) {
		return Hidden
	}
	for _, o := range r.overrides {
		if names.Match(o.pattern, t.Name) {
			return o.exposure
		}
	}
	return ""
}
