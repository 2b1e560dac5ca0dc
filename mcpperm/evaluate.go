package mcpperm

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// This file is the decision rule: the strictest matching rule decides, and a
// later rule makes an exception to an earlier one only if it lies wholly within it.

// A stack is the layers that count for a decision, lowest first.
type stack struct {
	layers  []*layer
	servers *names.Servers
	// projectIgnored marks the stack that leaves out an untrusted project.
	projectIgnored bool
}

// An outcome is a decision before it is put into words.
type outcome struct {
	action Action
	basis  basis
	// rule is the rule or the fallback that decided, if one did.
	rule    *Rule
	matched []*Rule
	// lifted are the matching rules to which a later one made an exception.
	lifted []*Rule
	// detail is the server, or the fault in the arguments, that the basis speaks of.
	detail string
	// yolo says that yoloMode turned the action from ask into allow.
	yolo bool
	// projectIgnored says that an untrusted project would have been more lenient.
	projectIgnored bool
}

// A basis is the kind of reason that an outcome has.
type basis int

const (
	byRule basis = iota
	byFallback
	byDiscovery
	byUnknownServer    // some server would deny a tool whose own is unknown
	byLookalike        // a tool that the name may stand for is treated more strictly
	byUnknownCondition // a restriction has a condition that cannot be checked
	byBadArguments     // a condition applies, and servers may read the arguments differently
)

// stricter returns the stricter outcome, or a if they agree.
func stricter(a, b outcome) outcome {
	if b.action < a.action {
		return b
	}
	return a
}

// decide goes as far as the files can.
func (s stack) decide(op operation) outcome {
	o := s.evaluateOnPossibleServers(op)
	if o.action == Ask && o.basis != byUnknownCondition && s.yolo() {
		o.action, o.yolo = Allow, true
	}
	for _, tool := range op.lookalikes {
		o = stricter(o, s.decideLookalike(op, tool))
	}
	return o
}

func (s stack) decideLookalike(op operation, tool string) outcome {
	op.tool.Name, op.lookalikes = tool, nil
	o := s.decide(op)
	if o.basis == byFallback {
		return outcome{action: Allow}
	}
	if op.cut {
		// The end of the name is a guess, which is no ground for a deny.
		o.action, o.basis = max(o.action, Ask), byLookalike
	}
	return o
}

// evaluateOnPossibleServers keeps a tool from escaping a rule by leaving out its server.
func (s stack) evaluateOnPossibleServers(op operation) outcome {
	if servers := op.suffixServers; len(servers) > 0 {
		o := s.evaluate(op.on(servers[0]))
		for _, server := range servers[1:] {
			o = stricter(o, s.evaluate(op.on(server)))
		}
		return o
	}
	o := s.evaluate(op)
	if o.action != Allow || op.tool.Server != "" || op.tool.Name == "" {
		return o
	}
	for _, server := range s.servers.Names() {
		if there := s.evaluate(op.on(server)); there.action == Deny {
			there.action, there.basis, there.detail = Ask, byUnknownServer, server
			return there
		}
	}
	return o
}

// An activeRule is one that matches, and to which no later one has made an exception.
type activeRule struct {
	*matcher
	match match
}

// evaluate takes the rules in order, and lets the strictest active one decide.
func (s stack) evaluate(op operation) outcome {
	c := newCall(op, s.servers)
	var active []activeRule
	var matched, lifted []*Rule
	// Only a rule that is surely about the call takes the fallback's place.
	useFallback := true
	for m, match := range s.matching(c) {
		if fault := m.conditions.faultIn(op.arguments); fault != "" {
			return outcome{action: Deny, basis: byBadArguments, rule: m.Rule, detail: fault}
		}
		if match == noMatch || m.Action == Allow && match != certainMatch {
			continue
		}
		if match == certainMatch {
			useFallback = false
			active = slices.DeleteFunc(active, func(earlier activeRule) bool {
				if !c.isException(m, earlier.matcher) {
					return false
				}
				lifted = append(lifted, earlier.Rule)
				return true
			})
		}
		active, matched = append(active, activeRule{m, match}), append(matched, m.Rule)
	}
	o := outcome{action: Allow}
	if useFallback {
		o = s.fallback(op.mode)
	}
	for _, rule := range active {
		action, basis := rule.Action, byRule
		if rule.match == unknownMatch {
			action, basis = Ask, byUnknownCondition
		}
		// Of equals the last is named, unless that would let yoloMode lift an unchecked condition.
		if action < o.action || action == o.action && o.basis != byUnknownCondition {
			o = outcome{action: action, basis: basis, rule: rule.Rule}
		}
	}
	o.matched, o.lifted = matched, lifted
	return o
}

// matching yields, in order, the rules whose patterns may name the call.
func (s stack) matching(c *call) iter.Seq2[*matcher, match] {
	return func(yield func(*matcher, match) bool) {
		words := c.words()
		for _, l := range s.layers {
			x := l.index()
			for _, i := range x.candidates(words) {
				m := x.matchers[i]
				if match := c.match(m); (match != noMatch || m.conditions != nil && c.mayBeNamedBy(m)) && !yield(m, match) {
					return
				}
			}
		}
	}
}

// isException reports whether later lifts earlier. Both match the call, and
// another scope is therefore a lower one.
func (c *call) isException(later, earlier *matcher) bool {
	if later.Action <= earlier.Action {
		return false
	}
	return earlier.Action == Ask && earlier.Scope != later.Scope ||
		later.conditions.within(earlier.conditions) && c.within(later, earlier)
}

// within reports whether earlier matches all the calls of this kind that later
// does. Where that cannot be told, it does not.
func (c *call) within(later, earlier *matcher) bool {
	inner, outer := c.patternOf(later), c.patternOf(earlier)
	switch {
	case earlier.catchAll || later.catchAll:
		return earlier.catchAll
	case names.Covers(outer, inner) && (later.ToolRule || !earlier.ToolRule), earlier.matchesTarget(outer, string(c.mode)):
		return true
	case later.matchesTarget(inner, string(c.mode)):
		return false
	}
	areas := c.areasOf(later)
	return len(areas) > 0 && !slices.ContainsFunc(areas, func(a operation) bool { return !c.covers(earlier, a) })
}

// areasOf returns what a rule stands for in each of the ways in which it matches
// the call. An area is an operation with patterns in place of names.
func (c *call) areasOf(m *matcher) []operation {
	var areas []operation
	add := func(server, tool, query string) {
		areas = append(areas, operation{mode: c.mode, tool: names.Tool{Server: server, Name: tool}, query: query})
	}
	pattern, server := c.patternOf(m), c.tool.Server
	bare := slices.DeleteFunc(c.sanitizeAll([]string{c.tool.Name, c.tool.Unprefixed(), c.query}), func(name string) bool { return name == server })
	switch {
	case !m.matchesTarget(pattern, bare...):
	case c.query != "":
		add("", "", pattern)
	default:
		add("*", pattern, "")
	}
	named, tools := c.partsOf(m)
	switch {
	case named != "" && (tools == "" || c.tool.Name != ""):
		add(named, cmp.Or(tools, "*"), "")
	case m.matchesTarget(pattern, c.sanitizeAll([]string{server, connectPrefix + server, serverPrefix + server})...):
		add(strings.TrimPrefix(strings.TrimPrefix(m.cleaned, connectPrefix), serverPrefix), "*", "")
	case len(areas) == 0 && m.pattern == c.tool.Alias:
		add(server, c.tool.Name, "")
	}
	return areas
}

// partsOf splits a rule's pattern into one for the server and one for its tools.
// The server is empty if the pattern has no such part that fits the call.
func (c *call) partsOf(m *matcher) (server, tools string) {
	if c.tool.HasHashedName(m.cleaned) {
		return c.tool.Server, c.tool.Name
	}
	server, tools = c.servers.Owner(m.cleaned)
	if server == "" { // The call's own server may not be configured.
		server, tools = names.NewServers([]Server{{Name: c.tool.Server}}).Owner(m.cleaned)
	}
	if server == c.tool.Server && server != "" {
		return server, tools
	}
	if t := c.servers.Guess(m.cleaned); names.HasWildcard(t.Server) {
		return t.Server, t.Name
	}
	return "", ""
}

// covers reports whether a rule that matches the call also matches a whole area.
func (c *call) covers(m *matcher, area operation) bool {
	t, onThisServer := area.tool, area.tool.Server == c.tool.Server
	server, tools := c.partsOf(m)
	switch {
	case server == c.tool.Server && server != "" && tools == "":
		// The pattern would also match a tool of that name anywhere, but it means the server.
		return onThisServer
	case onThisServer && t.Name != "" && !names.HasWildcard(t.Name):
		// The area is this one tool, unless it is db:reset and the rule singles out db:db_reset.
		return t.Name != c.tool.Unprefixed() || tools != c.tool.Name
	}
	targets, spellings := area.targets().targets, []string(nil)
	servers := []string{t.Server}
	if onThisServer {
		servers = c.servers.Forms(t.Server)
	}
	for _, server := range servers {
		if c.tool.Name != "" {
			spellings = names.AppendSpellings(spellings, server, t.Name)
		}
	}
	if !m.ToolRule {
		spellings = append(spellings, targets...)
	}
	pattern := c.patternOf(m)
	return slices.ContainsFunc(c.sanitizeAll(spellings), func(name string) bool { return names.Covers(pattern, name) })
}

// fallback is the outcome where no rule matches.
func (s stack) fallback(mode mode) outcome {
	o := outcome{action: Ask, basis: byFallback}
	for _, l := range s.layers {
		if mode != modeTool && l.opensDiscovery {
			return outcome{action: Allow, basis: byDiscovery}
		}
		if l.fallback != nil {
			o.action, o.rule = l.fallback.Action, l.fallback
		}
	}
	return o
}

func (s stack) yolo() bool {
	for _, l := range slices.Backward(s.layers) {
		if l.yolo != nil {
			return *l.yolo
		}
	}
	return false
}

// where returns the stack with only the layers that keep is true for.
func (s stack) where(keep func(*layer) bool) stack {
	s.layers = slices.DeleteFunc(slices.Clone(s.layers), func(l *layer) bool { return !keep(l) })
	return s
}
