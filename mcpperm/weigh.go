package mcpperm

import "slices"

// A stack is the layers that count for a decision, lowest first.
type stack struct {
	layers  []*layer
	servers *serverList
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
	// server is the one that the basis speaks of.
	server string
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
	byUnknownServer // some server would deny a tool whose own is unknown
	byLookalike     // a tool that the name may stand for is treated more strictly
)

// stricter returns the stricter outcome, or a if they agree.
func stricter(a, b outcome) outcome {
	if b.action < a.action {
		return b
	}
	return a
}

// judge decides as far as the files can.
func (s stack) judge(op operation) outcome {
	o := s.weighOnPossibleServers(op)
	if o.action == Ask && s.yolo() {
		o.action, o.yolo = Allow, true
	}
	for _, tool := range op.lookalikes {
		o = stricter(o, s.judgeLookalike(op, tool))
	}
	return o
}

func (s stack) judgeLookalike(op operation, tool string) outcome {
	op.tool, op.lookalikes = tool, nil
	o := s.judge(op)
	if o.basis != byRule {
		return outcome{action: Allow}
	}
	if len(op.reference) == maxPiName {
		// The end of the name is a guess, which is no ground for a deny.
		o.action, o.basis = max(o.action, Ask), byLookalike
	}
	return o
}

// weighOnPossibleServers keeps a tool from escaping a rule by leaving out its server.
func (s stack) weighOnPossibleServers(op operation) outcome {
	if servers := op.suffixServers; len(servers) > 0 {
		o := s.weigh(op.on(servers[0]))
		for _, server := range servers[1:] {
			o = stricter(o, s.weigh(op.on(server)))
		}
		return o
	}
	o := s.weigh(op)
	if o.action != Allow || op.server != "" || op.tool == "" {
		return o
	}
	for _, server := range s.servers.servers {
		if there := s.weigh(op.on(server.configured)); there.action == Deny {
			there.action, there.basis, there.server = Ask, byUnknownServer, server.configured
			return there
		}
	}
	return o
}

// A standing rule is one that matches and that no later one has cancelled.
type standing struct {
	*Rule
	rank rank
}

// cancels holds between a rule and an earlier one, so another scope is a lower one.
func (later standing) cancels(earlier standing) bool {
	return earlier.rank >= later.rank && !later.OnlyTightens ||
		later.Action == Allow && earlier.Action == Ask && earlier.Scope != later.Scope
}

// weigh takes the matching rules in order. The strictest one left standing decides.
func (s stack) weigh(op operation) outcome {
	n := newNames(op)
	o := outcome{action: Allow}
	left := make([]standing, 0, rankEverything)
	for _, l := range s.layers {
		for m := range l.index(op.sanitized).matching(&n) {
			if m.Action == Allow && !s.allowCounts(m.Pattern, op) {
				continue
			}
			next := standing{m.Rule, n.rank(m)}
			left = append(slices.DeleteFunc(left, next.cancels), next)
			o.matched = append(o.matched, m.Rule)
		}
	}
	if len(left) == 0 {
		return s.withoutRule(op.mode)
	}
	for _, rule := range left {
		if rule.Action <= o.action {
			o.action, o.rule = rule.Action, rule.Rule
		}
	}
	return o
}

// allowCounts keeps an allow with the server or the mode that it names.
func (s stack) allowCounts(pattern string, op operation) bool {
	if s.servers.namesAnother(pattern, op.server) {
		return false
	}
	return op.mode != modeTool || !isDiscoveryTarget(pattern) || op.server != "" && s.servers.owner(pattern) == op.server
}

func (s stack) withoutRule(mode mode) outcome {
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
