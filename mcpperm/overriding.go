package mcpperm

import (
	"iter"
	"slices"
)

// Overriding returns the rules that give another action to some of the calls
// that rule matches, those of agents included.
func (m *Manager) Overriding(rule Rule, caller Caller) []Rule {
	var overriding []Rule
	area := new(newMatcher(&rule, rule.Pattern))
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

// outcomesWithin yields the outcomes of calls that area covers: its own typical
// ones, and those of each rule in the layers that has another action.
func (p *Policy) outcomesWithin(area *matcher, layers []*layer) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		for _, m := range slices.AppendSeq([]*matcher{area}, matchersIn(layers)) {
			if m != area && m.Action == area.Action {
				continue
			}
			for op := range typicalOperations(m, p.servers.typicalServers(area, m)) {
				n := newNames(op)
				if n.matchedBy(area) && !p.servers.namesAnother(area.Pattern, op.server) && !yield(p.outcome(op)) {
					return
				}
			}
		}
	}
}
