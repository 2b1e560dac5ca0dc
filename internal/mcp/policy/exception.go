package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// This file says whether one rule makes an exception to another, where both match
// a call. area.go answers the same question for all calls at once.

// isException reports whether later makes an exception to earlier. If their scopes
// differ, earlier has the lower scope.
func (s *spelled) isException(later, earlier *pattern) bool {
	switch {
	case later.Action <= earlier.Action:
		return false
	case earlier.isLimit():
		return s.isExempted(later, earlier)
	case overridesPlainAsk(later, earlier):
		return true
	}
	return later.conditions.within(earlier.conditions) && s.within(later, earlier)
}

// overridesPlainAsk reports whether earlier is an ask without conditions in a lower
// scope, which any allow of a higher scope overrides.
func overridesPlainAsk(later, earlier *pattern) bool {
	return earlier.Action == Ask && earlier.Scope != later.Scope && earlier.conditions == nil
}

// isExempted reports whether later names just this tool, and the tool has no argument for the limit to check.
func (s *spelled) isExempted(later, limit *pattern) bool {
	schemaUnknown := s.tool.Schema == nil && !s.bestCase
	if later.wildcard || schemaUnknown {
		return false
	}
	server, tool := s.partsOf(later)
	namesTool := server != "" && tool != "" || later.written == s.tool.Alias
	hasSomethingToLimit := func(c condition) bool {
		// A tool that calls its paths something else would be a way out of the folder.
		takesOtherPaths := c.glob.isAnchored() && len(pathArguments([]names.Tool{s.tool})) > 0
		return c.negated && (c.isDeclaredBy(s.tool) || takesOtherPaths)
	}
	return namesTool && !slices.ContainsFunc(limit.conditions, hasSomethingToLimit)
}

// within reports whether earlier matches every call of this kind that later matches. If
// that cannot be determined, it returns false.
func (s *spelled) within(later, earlier *pattern) bool {
	if earlier.catchAll || later.catchAll {
		return earlier.catchAll
	}
	inner := s.formOf(later)
	outer := s.formOf(earlier)
	switch {
	case s.matchesToolsOwnName(earlier):
		// A pattern such as *c* or d* may also happen to match "mcp" or the server's
		// name. That does not make it a rule about the whole server.
		return s.allAreas(later, func(a area) bool {
			return !names.HasWildcard(a.tool) && s.covers(earlier, a) || names.Covers(outer, a.tool)
		})
	case names.Covers(outer, inner) && (later.ToolRule || !earlier.ToolRule),
		earlier.matchesTarget(outer, string(s.mode), everyCall):
		return true
	case later.matchesTarget(inner, string(s.mode)):
		return false
	}
	return s.allAreas(later, func(a area) bool { return s.covers(earlier, a) })
}

func (s *spelled) matchesToolsOwnName(p *pattern) bool {
	server, _ := s.partsOf(p)
	return p.wildcard && server == "" && !p.mentionsMCP() && s.mode == modeTool && p.matchesTarget(s.formOf(p), s.bareNames...)
}

// allAreas works out each area through which the rule matches the call: by the tool's
// own name, by its server, or by its alias. It reports whether there is at least one
// area and covered is true for all of them.
func (s *spelled) allAreas(p *pattern, covered func(area) bool) bool {
	var areas []area
	form := s.formOf(p)
	server := s.tool.Server
	bare := s.sanitizeAll([]string{s.tool.Name, s.tool.Unprefixed(), s.query})
	bare = slices.DeleteFunc(bare, func(name string) bool { return name == server })
	switch {
	case !p.matchesTarget(form, bare...):
	case s.query != "":
		areas = append(areas, area{mode: s.mode, query: form})
	default:
		areas = append(areas, area{mode: s.mode, server: "*", tool: form})
	}
	named, tools := s.partsOf(p)
	switch {
	case named != "" && (tools == "" || s.tool.Name != ""):
		areas = append(areas, area{mode: s.mode, server: named, tool: cmp.Or(tools, "*")})
	case p.matchesTarget(form, s.sanitizeAll([]string{server, connectPrefix + server, serverPrefix + server})...):
		serverPattern := strings.TrimPrefix(strings.TrimPrefix(p.cleaned, connectPrefix), serverPrefix)
		areas = append(areas, area{mode: s.mode, server: serverPattern, tool: "*"})
	case len(areas) == 0 && p.written == s.tool.Alias:
		areas = append(areas, area{mode: s.mode, server: server, tool: s.tool.Name})
	}
	return len(areas) > 0 && !slices.ContainsFunc(areas, func(a area) bool { return !covered(a) })
}

// partsOf splits a rule's pattern into one for the server and one for its tools.
// The server is empty if the pattern has no such part that fits the call.
func (s *spelled) partsOf(p *pattern) (server, tools string) {
	if s.tool.HasHashedName(p.cleaned) {
		return s.tool.Server, s.tool.Name
	}
	server, tools = s.servers.Owner(p.cleaned)
	if server == "" { // The call's own server may not be configured.
		server, tools = names.NewServers([]names.Server{{Name: s.tool.Server}}).Owner(p.cleaned)
	}
	if server == s.tool.Server && server != "" {
		return server, tools
	}
	if t := s.servers.Guess(p.cleaned); names.HasWildcard(t.Server) {
		return t.Server, t.Name
	}
	return "", ""
}

// covers reports whether a rule that matches the call also matches a whole area.
func (s *spelled) covers(p *pattern, a area) bool {
	onThisServer := a.server == s.tool.Server
	server, tools := s.partsOf(p)
	switch {
	case server == s.tool.Server && server != "" && tools == "":
		// The pattern would also match a tool of that name anywhere, but it means the server.
		return onThisServer
	case onThisServer && a.tool != "" && !names.HasWildcard(a.tool):
		// The area is this one tool, unless it is db:reset and the rule singles out db:db_reset.
		return a.tool != s.tool.Unprefixed() || tools != s.tool.Name
	}
	form := s.formOf(p)
	return slices.ContainsFunc(s.sanitizeAll(a.names(p, s.servers)), func(name string) bool { return names.Covers(form, name) })
}
