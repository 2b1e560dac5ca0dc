package policy

// This file says how a change to the rules may allow more. It knows a few kinds
// of change that can only tighten, and reports every other kind.

import (
	"maps"
	"slices"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// Loosenings describes each way in which a source's file may allow more than it did in an earlier snapshot.
func (s *Snapshot) Loosenings(source Source, earlier *Snapshot) []string {
	old := earlier.layer(source)
	now := s.layer(source)
	if old.broken == nil && now.broken != nil && len(now.rules) < len(old.rules) {
		return []string{"can no longer be understood: " + now.broken.Message}
	}

	// An ask is looser than a deny that it makes an exception to, and than a fallback that denies.
	var lowerRules []Rule
	fallbackDenies := false
	for _, snapshot := range []*Snapshot{earlier, s} {
		for other, l := range snapshot.layers {
			if other.Agent != "" && source.Agent != "" && other.Agent != source.Agent {
				continue
			}
			fallbackDenies = fallbackDenies || l.fallback != nil && l.fallback.Action == Deny
			if other.Scope.rank() < source.Scope.rank() {
				lowerRules = append(lowerRules, l.rules...)
			}
		}
	}
	found := compareRules(old.rules, now.rules, func(ask Rule, before []Rule) bool {
		return !fallbackDenies && !mayLiftDeny(ask, lowerRules) && !mayLiftDeny(ask, before)
	})

	switch {
	case now.fallback == nil && old.fallback != nil && old.fallback.Action != Allow:
		found = append(found, "removes the fallback "+old.fallback.brief())
	case now.fallback == nil, now.fallback.Action == Deny:
	case old.fallback != nil && now.fallback.Action <= old.fallback.Action:
	case now.fallback.Action == Allow || fallbackDenies:
		found = append(found, "sets the fallback to "+now.fallback.brief())
	}
	wasYolo := old.yolo != nil && *old.yolo
	switch {
	case wasYolo:
	case now.yolo != nil && *now.yolo:
		found = append(found, `sets "yoloMode": true`)
	case now.yolo == nil && old.yolo != nil:
		found = append(found, `removes "yoloMode": false`)
	}
	if old.broken != nil && now.broken == nil {
		found = append(found, "can be understood again, so its allows count")
	}
	return found
}

func (s Scope) rank() int { return slices.Index([]Scope{Global, Project, Agent, ProjectAgent}, s) }

// compareRules describes the differences between two lists that may allow more.
// It is safe to add a deny, to remove an allow, and to replace a rule with a
// stricter one that stands no earlier. askTightens judges an ask, given the rules before it.
func compareRules(old, now []Rule, askTightens func(ask Rule, before []Rule) bool) []string {
	var found []string
	unmatched := 0 // the position in now after the last rule that is in both lists
	noteRemoved := func(removed []Rule) {
		for _, rule := range removed {
			replaces := func(other Rule) bool { return other.hasPatternOf(rule) && other.Action <= rule.Action }
			if rule.Action != Allow && !slices.ContainsFunc(now[unmatched:], replaces) {
				found = append(found, "removes "+rule.brief())
			}
		}
	}
	for i, rule := range now {
		at := slices.IndexFunc(old, func(other Rule) bool { return other.hasPatternOf(rule) && other.Action == rule.Action })
		switch {
		case at >= 0:
			noteRemoved(old[:at])
			old = old[at+1:]
			unmatched = i + 1
		case rule.Action == Allow, rule.Action == Ask && !askTightens(rule, now[:i]):
			found = append(found, "adds "+rule.brief())
		}
	}
	noteRemoved(old)
	return found
}

func (r Rule) hasPatternOf(other Rule) bool {
	return r.Pattern == other.Pattern && r.ToolRule == other.ToolRule && r.OnlyTightens == other.OnlyTightens && r.Key == other.Key
}

// brief is [Rule.String] without the line, which the change may have moved.
func (r Rule) brief() string {
	text := strconv.Quote(r.Pattern) + ": " + r.Action.String()
	if r.Key != "" {
		text += " (" + r.Key + " in " + r.File + ")"
	}
	return text
}

// mayLiftDeny reports whether the ask could make an exception to a deny among the rules.
// It is false only if every deny is clearly about another server.
func mayLiftDeny(ask Rule, rules []Rule) bool {
	server := namedServer(newPattern(&ask).cleaned)
	isPlain := server != "" && !names.HasWildcard(server)
	return slices.ContainsFunc(rules, func(rule Rule) bool {
		return rule.Action == Deny && (!isPlain || newPattern(&rule).mayNameToolOf(server))
	})
}

// Loosenings describes each restriction of an earlier configuration that this one may have weakened.
func (c *Configuration) Loosenings(earlier *Configuration) []string {
	var found []string
	if earlier.Unreadable != nil && c.Unreadable == nil {
		found = append(found, earlier.Unreadable.File+" can be understood again")
	}
	for _, name := range slices.Sorted(maps.Keys(earlier.Servers)) {
		old := earlier.Servers[name]
		now := c.Servers[name]
		if old.Unreadable != nil && now.Unreadable == nil {
			found = append(found, name+": its entry is no longer skipped")
		}
		for _, restriction := range old.Restrictions {
			for _, loosening := range restriction.looseningsIn(now.Restrictions) {
				found = append(found, name+": "+loosening)
			}
		}
	}
	return found
}

// looseningsIn compares a restriction with the closest of those that have taken its place.
func (r *Restriction) looseningsIn(successors []*Restriction) []string {
	askTightens := func(_ Rule, before []Rule) bool {
		return !slices.ContainsFunc(before, func(rule Rule) bool { return rule.Action == Deny })
	}
	closest := compareRules(r.Rules(), nil, askTightens)
	for _, successor := range successors {
		found := compareRules(r.Rules(), successor.Rules(), askTightens)
		if len(found) <= len(closest) {
			closest = found
		}
	}
	return closest
}
