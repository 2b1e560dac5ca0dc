package policy

import (
	"fmt"
	"iter"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// This file is the decision rule: the strictest matching rule decides, and a
// later rule makes an exception to an earlier one only if it lies wholly within it.

// stack is the layers that apply to a decision, lowest scope first.
type stack struct {
	layers  []*layer
	servers *names.Servers
	// untrusted says that the project is not trusted.
	untrusted bool
	// projectIgnored marks the stack that leaves out an untrusted project.
	projectIgnored bool
}

// outcome is a decision before it is explained in words.
type outcome struct {
	action Action
	basis  basis
	// rule is the rule or the fallback that decided, if one did.
	rule *Rule
	// detail is the server, the doubt or the fault in the arguments that the basis speaks of.
	detail string

	matched []*Rule
	// active are the matching rules to which no later one has made an exception.
	active []activeRule
	// missed are the rules that would have been more lenient with other arguments.
	missed []*pattern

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
	byUnknownServer // some server would restrict a tool whose own is unknown
	byDoubt         // a rule cannot be checked
	byBadArguments  // a condition applies, and servers may read the arguments differently
)

// An activeRule is a rule that matches, and how surely.
type activeRule struct {
	*pattern
	match
}

// outcome returns what the rule alone would decide.
func (r activeRule) outcome() outcome {
	if r.certainty == unknownMatch {
		return outcome{action: Ask, basis: byDoubt, rule: r.Rule, detail: r.doubt}
	}
	return outcome{action: r.Action, basis: byRule, rule: r.Rule, detail: r.doubt}
}

// stricter returns the stricter outcome, or a if they agree. It has the active rules of both.
func stricter(a, b outcome) outcome {
	active := a.active
	if len(b.active) > 0 {
		active = slices.Concat(a.active, b.active)
	}
	if b.action < a.action {
		a = b
	}
	a.active = active
	return a
}

// decide returns the outcome under the policy files alone, with yoloMode applied.
func (s stack) decide(op operation) outcome {
	o := onPossibleServers(op, s.servers, Deny, s.evaluate)
	if o.action == Ask && o.basis != byDoubt && s.yolo() {
		o.action = Allow
		o.yolo = true
		o.active = nil
	}
	if o.action == Ask && s.untrusted {
		s.untrusted = false
		o.projectIgnored = s.yolo()
	}
	return o
}

// onPossibleServers evaluates a call whose server may be unknown, so that leaving out
// the server cannot bypass a rule. If the tool's name ends in servers' names, the
// strictest of those servers decides. Otherwise an allowed call becomes an ask if any
// configured server would give it an action at least as strict as threshold.
func onPossibleServers(op operation, servers *names.Servers, threshold Action, evaluate func(operation) outcome) outcome {
	if len(op.suffixServers) > 0 {
		o := evaluate(op.on(op.suffixServers[0]))
		for _, server := range op.suffixServers[1:] {
			o = stricter(o, evaluate(op.on(server)))
		}
		return o
	}
	o := evaluate(op)
	if o.action != Allow || op.tool.Server != "" || op.tool.Name == "" {
		return o
	}
	for _, server := range servers.Names() {
		if there := evaluate(op.on(server)); there.action <= threshold || there.basis == byDoubt {
			there.action = Ask
			there.basis = byUnknownServer
			there.detail = server
			return there
		}
	}
	return o
}

// evaluate takes the rules in order, and lets the strictest active one decide.
func (s stack) evaluate(op operation) outcome {
	e := evaluation{spelled: spell(op, s.servers), useFallback: true}
	for p := range s.candidates(e.spelled) {
		if fault := e.faultFor(p); fault != "" {
			return outcome{action: Deny, basis: byBadArguments, rule: p.Rule, detail: fault}
		}
		e.take(p)
	}
	o := outcome{action: Allow}
	if e.useFallback {
		o = s.fallback(op.mode)
	}
	for _, rule := range e.active {
		// Among equally strict rules the last is reported. A doubt is not replaced in a
		// tie, because yoloMode could then turn its ask into allow.
		own := rule.outcome()
		winsTie := own.action == o.action && o.basis != byDoubt
		if own.action < o.action || winsTie {
			o = own
		}
	}
	o.matched = e.matched
	o.active = e.active
	o.missed = slices.DeleteFunc(e.missed, func(p *pattern) bool { return !e.wouldHaveDecided(p, o) })
	return o
}

// candidates yields, in order, the rules whose patterns may name the operation.
func (s stack) candidates(op *spelled) iter.Seq[*pattern] {
	return func(yield func(*pattern) bool) {
		words := op.words()
		for _, l := range s.layers {
			for _, p := range l.index().candidates(words) {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// An evaluation is one pass over the rules of a stack.
type evaluation struct {
	*spelled
	active  []activeRule
	matched []*Rule
	missed  []*pattern
	// useFallback stays true until a rule certainly matches the call.
	useFallback bool
	// narrowing is the scope of an agent whose rules have started by denying everything.
	narrowing Scope
}

// faultFor says why the rule's conditions cannot be checked on the call's arguments, or returns "".
func (e *evaluation) faultFor(p *pattern) string {
	if e.arguments == nil || !p.conditions.onArguments() || !e.mayBeNamedBy(p) || e.mode != modeTool {
		return ""
	}
	e.arguments.read(e.tool)
	return e.arguments.fault
}

// take adds a rule if it matches, and lifts the rules to which it makes an exception.
func (e *evaluation) take(p *pattern) {
	m := e.match(p)
	if m.certainty != certainMatch && p.Action != Deny && p.conditions.onArguments() && !p.isLimit() {
		e.missed = append(e.missed, p)
	}
	uncertainAllow := p.Action == Allow && m.certainty != certainMatch
	if m.certainty == noMatch || uncertainAllow {
		return
	}
	if p.Action == Deny && p.catchAll && p.conditions == nil && p.Scope.isAgent() {
		e.narrowing = p.Scope
	}
	if m.certainty == certainMatch {
		before := len(e.active)
		e.active = slices.DeleteFunc(e.active, func(earlier activeRule) bool { return e.lifts(p, earlier.pattern) })
		changesOutcome := e.useFallback || len(e.active) < before
		if e.lacksSchema() && p.conditions.onArguments() && !e.bestCase && changesOutcome {
			m = unknown(noSchema) // The arguments that got the call through may be ones that the server ignores.
		}
		e.useFallback = false
	}
	e.active = append(e.active, activeRule{p, m})
	e.matched = append(e.matched, p.Rule)
}

func (e *evaluation) lifts(later, earlier *pattern) bool {
	// After an agent's "*": deny, its allows only choose among the tools that the user
	// allows. They do not lift a deny from another scope.
	if later.Scope == e.narrowing && earlier.Scope != later.Scope && earlier.Action == Deny {
		return false
	}
	return e.isException(later, earlier)
}

// wouldHaveDecided reports whether only the values of the arguments kept a rule from improving the outcome.
func (e *evaluation) wouldHaveDecided(p *pattern, o outcome) bool {
	if p.Action <= o.action || e.bestCase {
		return false
	}
	otherValues := *e.spelled
	otherValues.arguments = nil
	otherValues.bestCase = true
	return otherValues.match(p).certainty == certainMatch && !slices.ContainsFunc(e.active, func(other activeRule) bool {
		return other.Action <= o.action && !e.lifts(p, other.pattern)
	})
}

// fallback is the outcome where no rule matches.
func (s stack) fallback(mode mode) outcome {
	o := outcome{action: Ask, basis: byFallback}
	for _, l := range s.layers {
		if mode != modeTool && l.opensDiscovery {
			return outcome{action: Allow, basis: byDiscovery}
		}
		if l.fallback != nil {
			o.action = l.fallback.Action
			o.rule = l.fallback
		}
	}
	return o
}

func (s stack) yolo() bool {
	for _, l := range slices.Backward(s.layers) {
		if l.yolo == nil {
			continue
		}
		mayLoosen := !s.untrusted || !l.inProject()
		if mayLoosen || !*l.yolo {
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

// asks returns a key for each active rule that asks about the call.
func (o outcome) asks() []string {
	var keys []string
	for _, rule := range o.active {
		if rule.outcome().action == Ask {
			keys = append(keys, fmt.Sprint(rule.File, ":", rule.Pattern, ":", rule.doubt))
		}
	}
	return keys
}

// conditionalAsks is asks for the rules that have conditions.
func (o outcome) conditionalAsks() []string {
	return o.only(func(rule activeRule) bool { return rule.conditions != nil }).asks()
}

// singlesOut reports whether an active rule asks about this tool or these arguments in
// particular, and not about every call to the server.
func (o outcome) singlesOut(server string, servers *names.Servers) bool {
	wholeServer := area{mode: modeTool, server: server, tool: "*"}
	return slices.ContainsFunc(o.active, func(rule activeRule) bool {
		return rule.outcome().action == Ask && (rule.conditions != nil || !rule.coversArea(wholeServer, servers))
	})
}
