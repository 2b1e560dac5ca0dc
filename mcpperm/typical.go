package mcpperm

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
)

// Questions about every call, such as whether a rule can ever decide, are
// answered by deciding a few typical ones: those that a rule matches and that
// have nothing else in particular about them.

func fillWildcards(pattern string) string {
	return strings.ReplaceAll(strings.ReplaceAll(pattern, "*", names.AnyName), "?", names.AnyName[:1])
}

// matchers yields every rule, in order.
func (p *Policy) matchers() iter.Seq[*matcher] { return matchersIn(p.layers()) }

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

// typicalServers returns the servers on which the rules are worth trying together.
func typicalServers(servers *names.Servers, rules ...*matcher) []string {
	var madeToFit []string
	for _, m := range rules {
		if server := boundServer(servers, m); server != "" {
			return []string{server}
		}
		madeToFit = append(madeToFit, fillWildcards(cmp.Or(namedServer(m.cleaned), m.cleaned)))
	}
	// To rules such as "*:read" all servers are alike. What sets a configured one
	// apart is another rule, which has its own turn.
	if !slices.ContainsFunc(rules, func(m *matcher) bool { return cmp.Or(namedServer(m.cleaned), m.cleaned) != "*" }) {
		return []string{names.AnyName}
	}
	return slices.Concat([]string{names.AnyName}, madeToFit, servers.Names())
}

func matchersIn(layers []*layer) iter.Seq[*matcher] {
	return func(yield func(*matcher) bool) {
		for _, l := range layers {
			for _, m := range l.index().matchers {
				if !yield(m) {
					return
				}
			}
		}
	}
}

// boundServer returns the one server that the rule is about, if there is one.
func boundServer(servers *names.Servers, m *matcher) string {
	named := namedServer(m.cleaned)
	if names.HasWildcard(named) {
		return ""
	}
	owner, _ := servers.Owner(m.cleaned)
	return cmp.Or(owner, named)
}

// typicalTools returns a tool of server for each way in which the rule can name one.
func typicalTools(servers *names.Servers, m *matcher, server string) []string {
	var tools, prefixes []string
	for _, form := range servers.Forms(server) {
		prefixes = names.AppendSpellings(prefixes, form, "")
	}
	for _, prefix := range prefixes {
		// No longer head fits the prefix, even with a "*" around each character.
		for end := 1; end <= min(len(m.cleaned), 2*len(prefix)+1); end++ {
			if head := m.cleaned[:end]; names.Match(head, prefix) {
				tools = names.AppendNew(tools, fillWildcards(m.cleaned[len(strings.TrimSuffix(head, "*")):]))
			}
		}
	}
	// A tool rule has no bare name, but for the alias of a tool without a prefix.
	bare := !m.ToolRule || servers.Prefix(server) == "" && !permsys.IsSurface(m.cleaned)
	if len(tools) == 0 && bare && namedServer(m.cleaned) == "" && !isDiscoveryTarget(m.cleaned) {
		tools = append(tools, fillWildcards(m.cleaned))
	}
	return tools
}

// typicalOperations yields operations on some servers that the rule's pattern names.
func typicalOperations(servers *names.Servers, m *matcher, some []string) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		for _, server := range some {
			for _, op := range operationsToTry(servers, m, server) {
				if newCall(op, servers).match(m) != noMatch && !yield(op) {
					return
				}
			}
		}
	}
}

func operationsToTry(servers *names.Servers, m *matcher, server string) []operation {
	var ops []operation
	for _, tool := range append(typicalTools(servers, m, server), names.AnyName) {
		op := toolCall(server, tool)
		op.assumed = &m.conditions
		ops = append(ops, op)
	}
	return append(ops,
		operation{mode: modeConnect, tool: names.Tool{Server: server}},
		operation{mode: modeList, tool: names.Tool{Server: server}},
		operation{mode: modeDescribe, tool: names.Tool{Server: server, Name: names.AnyName}},
		operation{mode: modeSearch, query: names.AnyName},
		operation{mode: modeStatus},
	)
}

// DeniesServer reports whether the server is denied as a whole, with no rule
// that could let one of its tools through. There is then no need to start it.
func (p *Policy) DeniesServer(server string) bool {
	if !p.Denies(server, names.AnyName) {
		return false
	}
	letsThrough := func(m *matcher) bool {
		return slices.ContainsFunc(typicalTools(p.servers, m, server), func(tool string) bool {
			call := Invocation{Subject: Tool{server, tool}}
			if p.servers.Prefix(server) == "" && !names.IsBuiltIn(tool) {
				call.Alias = tool
			}
			return !p.AlwaysDenies(call)
		})
	}
	return !slices.ContainsFunc(p.layers(), func(l *layer) bool {
		byServer := l.index().exceptionsAmong(p.servers)
		return slices.ContainsFunc(byServer[server], letsThrough) || slices.ContainsFunc(byServer[""], letsThrough)
	})
}

// exceptions are a layer's rules that do not deny, by the server that they name
// or else under "". A listing asks about every server, and each need not try them all.
type exceptions struct {
	servers  *names.Servers
	byServer map[string][]*matcher
}

func (x *index) exceptionsAmong(servers *names.Servers) map[string][]*matcher {
	if last := x.exceptions.Load(); last != nil && last.servers == servers {
		return last.byServer
	}
	byServer := map[string][]*matcher{}
	for _, m := range x.matchers {
		if m.Action != Deny {
			owner, _ := servers.Owner(m.pattern)
			byServer[owner] = append(byServer[owner], m)
		}
	}
	x.exceptions.Store(&exceptions{servers, byServer})
	return byServer
}

// Overriding returns the rules that give another action to some of the calls
// that rule matches, those of agents included.
func (m *Manager) Overriding(rule Rule, caller Caller) []Rule {
	var overriding []Rule
	area := newMatcher(&rule)
	seen, tried := map[*Rule]bool{}, map[*layer]bool{}
	policies, _ := m.everyPolicy(caller) // Review reports a folder that cannot be listed.
	for _, p := range policies {
		// An agent's policy differs from the first only by its own layers.
		untried := slices.DeleteFunc(p.layers(), func(l *layer) bool { return tried[l] })
		for _, l := range untried {
			tried[l] = true
		}
		for o := range p.outcomesWithin(area, untried) {
			if o.basis == byRule && o.rule.Action != rule.Action && !o.projectIgnored && !seen[o.rule] {
				seen[o.rule] = true
				overriding = append(overriding, *o.rule)
			}
		}
	}
	return overriding
}

// outcomesWithin yields the outcomes of the typical calls that area covers.
func (p *Policy) outcomesWithin(area *matcher, layers []*layer) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		for m, servers := range p.rivals(area, layers) {
			for op := range typicalOperations(p.servers, m, servers) {
				op.assumed = new(slices.Concat(m.conditions, area.conditions))
				if namesAnother(p.servers, area.pattern, op.tool.Server) || namesAnother(p.servers, m.pattern, op.tool.Server) {
					continue
				}
				if newCall(op, p.servers).match(area) != noMatch && !yield(p.outcome(op)) {
					return
				}
			}
		}
	}
}

// rivals yields each rule of the layers that has another action than area, with
// the servers on which the two may meet. It ends with area itself, on all of those.
func (p *Policy) rivals(area *matcher, layers []*layer) iter.Seq2[*matcher, []string] {
	return func(yield func(*matcher, []string) bool) {
		all := typicalServers(p.servers, area)
		for m := range matchersIn(layers) {
			if m.Action == area.Action {
				continue
			}
			servers := typicalServers(p.servers, area, m)
			if all = append(all, servers...); !yield(m, servers) {
				return
			}
		}
		slices.Sort(all)
		yield(area, slices.Compact(all))
	}
}

// Lifted returns the earlier rules to which rule, which is in the policy, makes an exception.
func (p *Policy) Lifted(rule Rule) []Rule {
	var lifted []Rule
	s := p.stacks[0]
	later := newMatcher(&rule)
	for op := range typicalOperations(p.servers, later, typicalServers(p.servers, later)) {
		c := newCall(op, p.servers)
		for _, earlier := range s.evaluate(op).lifted {
			if !slices.Contains(lifted, *earlier) && c.match(later) == certainMatch && c.isException(later, newMatcher(earlier)) {
				lifted = append(lifted, *earlier)
			}
		}
	}
	return lifted
}
