package policy

import (
	"cmp"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Warning starts a line of advice that says that the rule is probably a mistake.
const Warning = "Warning: "

// Advice returns sentences about where a saved rule does more or less than it seems to.
// The shell and the panel both show them.
func (m *Manager) Advice(configuration *Configuration, rule Rule, tools map[string][]names.Tool) []string {
	var advice []string
	p := m.Policy(configuration, Caller{})
	for _, earlier := range p.lifted(rule) {
		advice = append(advice, "It makes an exception to "+earlier.String())
	}
	for _, earlier := range p.cancelled(rule) {
		advice = append(advice, "It cancels "+earlier.String())
	}
	for _, other := range m.overriding(configuration, rule) {
		exemption := p.describeExemption(rule, other, tools)
		advice = append(advice, cmp.Or(exemption, "For calls that match both rules, it is still overridden by "+other.String()))
	}
	if rule.Action == Ask && p.Yolo() {
		advice = append(advice, "Nobody is asked while yoloMode is on.")
	}
	if rule.Scope == Project && rule.Action != Deny && !m.workspace.Trusted() {
		advice = append(advice, "The project is not trusted, so its rules can only tighten; "+workspace.HowToTrust+".")
	}
	check := p.CheckRules([]Rule{rule}, tools)
	unknownServers := unknownServersIn(configuration.Spellings, []*pattern{newPattern(&rule)})
	for _, found := range slices.Concat(check.Mistakes, check.Unused, unknownServers) {
		advice = append(advice, Warning+found.Message+"; "+found.Next)
	}
	return advice
}

// describeExemption says that the rule frees its tool from a limit, or returns "" if it does not.
func (p *Policy) describeExemption(rule, limit Rule, tools map[string][]names.Tool) string {
	own := newPattern(&rule)
	parsed := newPattern(&limit)
	servers := p.configuration.Spellings
	server, name := servers.Owner(own.cleaned)
	_, later := p.around(rule)
	comesLater := slices.ContainsFunc(later, func(other *pattern) bool { return *other.Rule == limit })
	if !parsed.isLimit() || comesLater || own.wildcard || name == "" {
		return ""
	}
	for _, tool := range tools[server] {
		s := spell(p.resolve(Call{Tool: tool}), servers)
		switch {
		case !s.mayBeNamedBy(own):
		case s.isExempted(own, parsed):
			return Warning + "the tool has no argument to limit, so it is now exempt from " + limit.String()
		default:
			return ""
		}
	}
	return Warning + "if the tool has no argument to limit, it is now exempt from " + limit.String()
}

// around returns the policy's rules before and after rule.
func (p *Policy) around(rule Rule) (before, after []*pattern) {
	all := p.patterns()
	i := slices.IndexFunc(all, func(other *pattern) bool {
		return other.Pattern == rule.Pattern && other.Scope == rule.Scope && other.ToolRule == rule.ToolRule
	})
	if i < 0 {
		return all, nil
	}
	return all[:i], all[i+1:]
}

// lifted returns the earlier rules to which rule makes an exception.
func (p *Policy) lifted(rule Rule) []Rule {
	var lifted []Rule
	own := newPattern(&rule)
	before, _ := p.around(rule)
	for _, earlier := range before {
		if liftsEverywhere(own, earlier, p.configuration.Spellings) {
			lifted = append(lifted, *earlier.Rule)
		}
	}
	return lifted
}

// cancelled returns the earlier, more lenient rules that lie within rule, and so decide nothing now.
func (p *Policy) cancelled(rule Rule) []Rule {
	var cancelled []Rule
	own := newPattern(&rule)
	before, _ := p.around(rule)
	for _, earlier := range before {
		if earlier.Action > own.Action && !own.isLimit() && own.covers(earlier, p.configuration.Spellings) {
			cancelled = append(cancelled, *earlier.Rule)
		}
	}
	return cancelled
}

// overriding returns the rules that give another action to some of the calls
// that rule matches, those of agents included.
func (m *Manager) overriding(configuration *Configuration, rule Rule) []Rule {
	var overriding []Rule
	servers := configuration.Spellings
	own := newPattern(&rule)
	tried := map[*pattern]bool{}
	policies, _ := m.everyPolicy(configuration) // Review reports a folder that cannot be listed.
	for _, p := range policies {
		before, after := p.around(rule)
		for i, other := range slices.Concat(before, after) {
			if tried[other] {
				continue
			}
			tried[other] = true
			isUsersOwn := other.Scope != Project && other.Scope != ProjectAgent
			wins := other.Action < own.Action && other.overlaps(own, servers)
			if i < len(before) {
				wins = wins && !liftsEverywhere(own, other, servers)
			} else if isUsersOwn || m.workspace.Trusted() {
				wins = wins || liftsEverywhere(other, own, servers)
			}
			if wins {
				overriding = append(overriding, *other.Rule)
			}
		}
	}
	return overriding
}

// wouldLiftDeny reports whether a new allow would let through any call that is denied now.
func (p *Policy) wouldLiftDeny(allow *pattern) bool {
	servers := p.configuration.Spellings
	all := p.patterns()
	// letsThrough reports whether all the calls of allow already get past a deny, or past the fallback for nil.
	letsThrough := func(rules []*pattern, deny *pattern) bool {
		return slices.ContainsFunc(rules, func(other *pattern) bool {
			coversAllow := other.Action != Deny && !other.isLimit() && other.covers(allow, servers)
			return coversAllow && (deny == nil || liftsEverywhere(other, deny, servers))
		})
	}
	for i, deny := range all {
		if deny.Action == Deny && liftsEverywhere(allow, deny, servers) && !letsThrough(all[i+1:], deny) {
			return true
		}
	}
	return p.Fallback().Action == Deny && !letsThrough(all, nil)
}
