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

// outcomesWithin yields the outcomes of the typical calls that area covers.
func (p *Policy) outcomesWithin(area *matcher, layers []*layer) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		for m, servers := range p.rivals(area, layers) {
			for op := range typicalOperations(m, servers) {
				n := newNames(op)
				if n.matchedBy(area) && !p.servers.namesAnother(area.Pattern, op.server) && !yield(p.outcome(op)) {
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
		all := p.servers.typicalServers(area)
		for m := range matchersIn(layers) {
			if m.Action == area.Action {
				continue
			}
			servers := p.servers.typicalServers(area, m)
			if all = append(all, servers...); !yield(m, servers) {
				return
			}
		}
		slices.Sort(all)
		yield(area, slices.Compact(all))
	}
}
