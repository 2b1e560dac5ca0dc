package mcpperm

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// Questions about every call, such as whether a rule can ever decide, are
// answered by deciding a few typical ones: those that a rule matches and that
// have nothing else in particular about them.

// anyName stands for the part of a name that a "*" leaves open.
const anyName = "\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01"

func fillWildcards(pattern string) string {
	return strings.ReplaceAll(strings.ReplaceAll(pattern, "*", anyName), "?", anyName[:1])
}

// matchers yields every rule, in order.
func (p *Policy) matchers() iter.Seq[*matcher] { return matchersIn(p.layers()) }

func matchersIn(layers []*layer) iter.Seq[*matcher] {
	return func(yield func(*matcher) bool) {
		for _, l := range layers {
			for i := range l.plain().matchers {
				if !yield(&l.plain().matchers[i]) {
					return
				}
			}
		}
	}
}

// typicalTools returns a tool of server for each way in which the rule can name one.
func typicalTools(m *matcher, server string) []string {
	var tools TargetList
	for _, prefix := range names.Spellings(server, "") {
		// No longer head fits the prefix, even with a "*" around each character.
		for end := 1; end <= min(len(m.pattern), 2*len(prefix)+1); end++ {
			if head := m.pattern[:end]; names.Match(head, prefix) {
				tools.Add(fillWildcards(m.pattern[len(strings.TrimSuffix(head, "*")):]))
			}
		}
	}
	if len(tools.targets) == 0 && !m.ToolRule && namedServer(m.pattern) == "" && !isDiscoveryTarget(m.pattern) {
		tools.Add(fillWildcards(m.pattern))
	}
	return tools.targets
}

// namedServer returns the part of pattern that can only be a server's name, if it has one.
func namedServer(pattern string) string {
	if server, _, ok := cutNames(pattern, ":"); ok {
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

// boundServer returns the one server that the rule is about, if there is one.
func (l *serverList) boundServer(m *matcher) string {
	named := namedServer(m.pattern)
	if names.HasWildcard(named) {
		return ""
	}
	if strings.Contains(m.pattern, ":") {
		return cmp.Or(l.find(named), named)
	}
	return cmp.Or(l.owner(m.pattern), named)
}

// typicalServers returns the servers on which the rules are worth trying together.
func (l *serverList) typicalServers(rules ...*matcher) []string {
	var madeToFit []string
	for _, m := range rules {
		if server := l.boundServer(m); server != "" {
			return []string{server}
		}
		madeToFit = append(madeToFit, fillWildcards(cmp.Or(namedServer(m.pattern), m.pattern)))
	}
	// To rules such as "*:read" all servers are alike. What sets a configured one
	// apart is another rule, which has its own turn.
	if !slices.ContainsFunc(rules, func(m *matcher) bool { return cmp.Or(namedServer(m.pattern), m.pattern) != "*" }) {
		return []string{anyName}
	}
	return slices.Concat([]string{anyName}, madeToFit, l.names())
}

// typicalOperations yields operations on the servers that the rule matches.
func typicalOperations(m *matcher, servers []string) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		for _, server := range servers {
			for _, op := range operationsToTry(m, server) {
				if n := newNames(op); n.matchedBy(m) && !yield(op) {
					return
				}
			}
		}
	}
}

func operationsToTry(m *matcher, server string) []operation {
	var ops []operation
	for _, tool := range append(typicalTools(m, server), anyName) {
		ops = append(ops, operation{mode: modeTool, server: server, tool: tool})
	}
	return append(ops,
		operation{mode: modeConnect, server: server},
		operation{mode: modeList, server: server},
		operation{mode: modeDescribe, server: server, tool: anyName},
		operation{mode: modeSearch, query: anyName},
		operation{mode: modeStatus},
	)
}
