package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// This file compares rules with one another, without a call. The results feed advice
// and decide whether a server needs to start. They never allow a call.

// area is a set of calls: an operation with patterns in place of its names.
type area struct {
	mode                mode
	server, tool, query string
}

// names returns the patterns for the names by which p could see the area's calls.
func (a area) names(p *pattern, servers *names.Servers) []string {
	var all []string
	if p.seesTargets() {
		all = operation{mode: a.mode, tool: names.Tool{Server: a.server, Name: a.tool}, query: a.query}.targets().targets
	} else if !p.ToolRule {
		all = []string{a.tool}
	}
	if a.mode != modeTool && a.mode != modeDescribe {
		return all
	}
	forms := []string{a.server}
	if !names.HasWildcard(a.server) {
		forms = servers.Forms(a.server)
	}
	for _, server := range forms {
		all = names.AppendSpellings(all, server, a.tool)
	}
	return all
}

// area returns the calls that the rule most obviously refers to.
func (p *pattern) area(servers *names.Servers) area {
	text := p.cleaned
	owner, tools := servers.Owner(text)
	server := namedServer(text)
	switch {
	case p.catchAll, text == string(modeTool):
		return area{mode: modeTool, server: "*", tool: "*"}
	case owner != "":
		return area{mode: modeTool, server: owner, tool: cmp.Or(tools, "*")}
	case strings.HasPrefix(text, connectPrefix):
		return area{mode: modeConnect, server: server}
	case strings.HasPrefix(text, serverPrefix):
		return area{mode: modeList, server: server}
	case isDiscoveryTarget(text):
		return area{mode: mode(text), server: "*", tool: "*"}
	case server != "":
		return area{mode: modeTool, server: server, tool: cmp.Or(servers.Guess(text).Name, "*")}
	}
	return area{mode: modeTool, server: "*", tool: text}
}

// namedServer returns the part of pattern that can only be a server's name, if it has one.
func namedServer(pattern string) string {
	if server, tool, _ := strings.Cut(pattern, ":"); server != "" && tool != "" {
		return server
	}
	if rest, ok := strings.CutPrefix(pattern, names.PiPrefix); ok {
		server, _, _ := strings.Cut(rest, "__")
		return server
	}
	for _, prefix := range []string{connectPrefix, serverPrefix} {
		if server, ok := strings.CutPrefix(pattern, prefix); ok {
			return server
		}
	}
	return ""
}

// namesServer reports whether the rule is about one server.
func (p *pattern) namesServer(servers *names.Servers) bool {
	return !names.HasWildcard(p.area(servers).server)
}

// coversArea reports whether the pattern matches every call in the area.
func (p *pattern) coversArea(a area, servers *names.Servers) bool {
	switch {
	case a.mode != modeTool && !p.seesTargets():
		return false
	case p.catchAll:
		return true
	case p.Key != "" && !p.ToolRule && !p.mentionsMCP():
		isPiName := func(name string) bool { return strings.HasPrefix(name, names.PiPrefix) }
		return p.coversAny(slices.DeleteFunc(a.names(p, servers), isPiName))
	}
	owner, tools := servers.Owner(p.cleaned)
	if owner != "" && tools == "" {
		return owner == a.server
	}
	return p.coversAny(a.names(p, servers))
}

// covers reports whether p matches every call that inner does.
func (p *pattern) covers(inner *pattern, servers *names.Servers) bool {
	return inner.conditions.within(p.conditions) && p.coversArea(inner.area(servers), servers)
}

// overlaps reports whether some call could match both rules, if their conditions hold.
func (p *pattern) overlaps(other *pattern, servers *names.Servers) bool {
	a := p.area(servers)
	b := other.area(servers)
	if p.coversArea(b, servers) || other.coversArea(a, servers) {
		return true
	}
	sameKind := a.mode == b.mode && p.mayNameMCPTool(servers) && other.mayNameMCPTool(servers)
	return sameKind && names.Overlap(a.server, b.server) && names.Overlap(a.tool, b.tool)
}

// mayNameMCPTool reports whether the rule could refer to an MCP tool. It is false for a tool
// rule about one of Pi's own tools, such as "read".
func (p *pattern) mayNameMCPTool(servers *names.Servers) bool {
	return !p.ToolRule || p.wildcard || p.namesServer(servers)
}

// liftsEverywhere reports whether later makes an exception to earlier wherever both match.
func liftsEverywhere(later, earlier *pattern, servers *names.Servers) bool {
	if later.Action <= earlier.Action || later.OnlyTightens || later.isLimit() || earlier.isLimit() {
		return false
	}
	return overridesPlainAsk(later, earlier) && later.overlaps(earlier, servers) || earlier.covers(later, servers)
}

// DeniesServer reports whether the policy denies the server as a whole, with no
// rule that could let one of its tools through. There is then no need to start it.
func (p *Policy) DeniesServer(server string) bool {
	return slices.ContainsFunc(p.stacks, func(s stack) bool { return s.deniesServer(server) })
}

func (s stack) deniesServer(server string) bool {
	whole := area{mode: modeTool, server: server, tool: "*"}
	byFallback := s.fallback(modeTool).action == Deny
	// denies are the rules that deny all of the server, and have had no exception so far.
	var denies []*pattern
	for _, l := range s.layers {
		for _, p := range l.index().about(server, s.servers) {
			switch {
			case p.Action == Deny && p.conditions == nil && p.coversArea(whole, s.servers):
				denies = append(denies, p)
			case p.Action != Deny && p.mayLetThrough(whole, s.servers):
				byFallback = false
				denies = slices.DeleteFunc(denies, func(deny *pattern) bool {
					// To lie within a rule that names the server, a rule must name it too.
					mayBeAlias := p.ToolRule && s.servers.Prefix(server) == "" || names.EndsInHash(p.cleaned)
					return !deny.namesServer(s.servers) || p.namesServer(s.servers) || mayBeAlias
				})
			}
		}
	}
	return byFallback || len(denies) > 0
}

// mayLetThrough reports whether a rule that does not deny could match a tool of a whole server.
func (p *pattern) mayLetThrough(whole area, servers *names.Servers) bool {
	a := p.area(servers)
	if !p.mayNameMCPTool(servers) { // It can still be the alias of a tool that has no prefix.
		return servers.Prefix(whole.server) == "" && !names.IsBuiltIn(p.cleaned) || names.EndsInHash(p.cleaned)
	}
	matchesServer := func(form string) bool { return names.Match(a.server, form) }
	return a.mode == modeTool && (a.server == whole.server || slices.ContainsFunc(servers.Forms(whole.server), matchesServer))
}
