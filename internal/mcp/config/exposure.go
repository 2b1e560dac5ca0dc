package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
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
	// exposureAt and overridesAt say where exposure and each key of toolExposure are written.
	exposureAt  policy.Rule
	overridesAt map[string]policy.Rule

	// In the adapter's. A pattern matches any spelling.
	allDirect bool
	direct    policy.List
	// resourcesAt says where exposeResources is written.
	resourcesAt policy.Rule

	// restrictions are what the lists, and other files, forbid or want asked about.
	restrictions []*policy.Restriction
	// hidden is what exposure and toolExposure hide, an entry at a time.
	hidden []*policy.Restriction
	// offAt says where the server was switched off.
	offAt policy.Rule
}

type override struct {
	pattern  string
	exposure Exposure
}

// Exposure returns the exposure of the tool that the server calls by that name.
func (s *Server) Exposure(tool string) Exposure {
	r := &s.tools
	t := names.Tool{Server: s.Name, Name: tool}
	override := r.override(tool)
	switch {
	case s.Hides(t):
		return Hidden
	case override == Direct, r.direct.Has(t):
		return Direct
	case override != "":
		return Deferred
	}
	return r.fallback()
}

// Restrictions returns all that mcp.json and other programs' files forbid or want asked about.
func (s *Server) Restrictions() []*policy.Restriction {
	if s.tools.hidden == nil {
		return s.tools.restrictions
	}
	return append(slices.Clip(s.tools.restrictions), s.tools.hidden...)
}

// Hides reports whether a restriction denies every call of the tool.
func (s *Server) Hides(tool names.Tool) bool { return anyDenies(s.Restrictions(), tool) }

func anyDenies(restrictions []*policy.Restriction, tool names.Tool) bool {
	return slices.ContainsFunc(restrictions, func(r *policy.Restriction) bool { return r.Action(tool) == policy.Deny })
}

// restrict adds a restriction, unless it has no rules.
func (r *toolRules) restrict(rules []policy.Rule) {
	if len(rules) > 0 {
		r.restrictions = append(r.restrictions, policy.NewRestriction(rules...))
	}
}

// hiddenByExposure turns Pi's order into one where the last match decides. In Pi
// the exact name comes first, then the first pattern, and then exposure.
func (r *toolRules) hiddenByExposure(server string) *policy.Restriction {
	if !r.uses(Hidden) {
		return nil
	}
	var rules []policy.Rule
	if r.exposure == Hidden {
		rules = slices.Concat(r.exposureAt.Each(policy.Deny, "*"), r.exposureAt.Each(policy.Allow, r.direct.Written...))
	}
	add := func(key, pattern string) {
		action := policy.Allow
		if r.byName[key] == Hidden {
			action = policy.Deny
		}
		rules = append(rules, r.overridesAt[key].Each(action, pattern)...)
	}
	for _, o := range slices.Backward(r.overrides) {
		add(o.pattern, server+":"+o.pattern)
	}
	for i, o := range r.overrides {
		// In Pi, "write_*": "hidden" after "*" would never count. It was written to count.
		shadows := func(earlier override) bool { return names.Covers(earlier.pattern, o.pattern) }
		if o.exposure == Hidden && slices.ContainsFunc(r.overrides[:i], shadows) {
			add(o.pattern, server+":"+o.pattern)
		}
	}
	keys := slices.Sorted(maps.Keys(r.byName))
	for _, key := range keys { // "hidden" also holds in a spelling with the server.
		if r.byName[key] == Hidden && (strings.Contains(key, ":") || strings.Contains(key, "__")) {
			add(key, key)
		}
	}
	for _, key := range keys {
		if !names.HasWildcard(key) {
			add(key, server+":"+key)
		}
	}
	return policy.NewRestriction(rules...)
}

// HasDirectTools reports whether any tool could be direct.
func (s *Server) HasDirectTools() bool {
	r := &s.tools
	return !s.AllHidden() && (r.fallback() == Direct || len(r.direct.Written) > 0 || r.uses(Direct))
}

// AllHidden reports whether no tool can be reached, whatever the server offers.
func (s *Server) AllHidden() bool {
	return slices.ContainsFunc(s.Restrictions(), func(r *policy.Restriction) bool { return r.DeniesAll(s.Name) })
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
	if r.exposure == Direct || r.allDirect && r.exposure != Hidden {
		return Direct
	}
	return Deferred
}

// override returns what toolExposure says for the exact name, or else for the first pattern that matches.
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
