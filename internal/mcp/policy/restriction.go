package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// A Restriction is a list of rules from outside the policy, such as excludeTools
// or another program's permissions. The last rule that matches decides, and its
// allow lifts only the rules before it in this list. So a restriction can only
// tighten a decision. It is safe for concurrent use.
//
// Each rule needs a Key. Unless it is a ToolRule, it belongs to one server's
// list, where a tool's name is enough to name the tool.
type Restriction struct {
	rules []Rule
	index func() *index
	// ignoresCase says that a deny also matches in lower case and without separators.
	ignoresCase bool
}

// NewRestriction returns the restriction that the rules make, in their order.
func NewRestriction(rules ...Rule) *Restriction {
	r := &Restriction{rules: rules}
	r.index = sync.OnceValue(func() *index { return newIndex(r.rules) })
	return r
}

// Each returns a copy of the rule for each pattern.
func (r Rule) Each(action Action, patterns ...string) []Rule {
	rules := make([]Rule, len(patterns))
	for i, pattern := range patterns {
		rules[i] = r
		rules[i].Pattern = pattern
		rules[i].Action = action
	}
	return rules
}

// Only returns the restriction to the tools that the patterns name. The rule says where they are written.
func Only(source Rule, patterns ...string) *Restriction {
	return NewRestriction(slices.Concat(source.Each(Deny, "*"), source.Each(Allow, patterns...))...)
}

// NewLooseRestriction is [NewRestriction] for denies that people write from
// memory, so that Drop-Table also denies drop_table.
func NewLooseRestriction(denies ...Rule) *Restriction {
	var rules []Rule
	for _, rule := range denies {
		spellings := names.AppendNew(nil, Letters(rule.Pattern), strings.ToLower(rule.Pattern), rule.Pattern)
		rules = append(rules, rule.Each(Deny, spellings...)...)
	}
	r := NewRestriction(rules...)
	r.ignoresCase = true
	return r
}

// Letters removes letter case and separators from a name without wildcards.
func Letters(name string) string {
	if names.HasWildcard(name) {
		return name
	}
	return spelling.Letters(name)
}

// Rules returns the restriction's rules. A nil restriction has none.
func (r *Restriction) Rules() []Rule {
	if r == nil {
		return nil
	}
	return r.rules
}

// Action returns what the restriction alone does with a call of the tool, at best.
func (r *Restriction) Action(tool names.Tool) Action {
	// Of one of Pi's own MCP tools, only the sanitized name is known.
	fromPi := tool.Siblings == nil && tool.Alias == names.PrefixMCP.Of(tool.Server)+"__"+tool.Name
	return r.evaluate(operation{mode: modeTool, tool: tool, bestCase: true, sanitized: fromPi}, noServers()).action
}

// A List is a list of one server's tools that restricts nothing, such as directTools.
// The zero value is empty.
type List struct {
	Written []string
	members *Restriction
}

// listKey marks the rules of a [List].
const listKey = "list"

// NewList returns the list of the tools that the patterns name.
func NewList(patterns ...string) List {
	return List{patterns, NewRestriction(Rule{Key: listKey}.Each(Deny, patterns...)...)}
}

// Has reports whether the list names the tool, in any spelling.
func (l List) Has(tool names.Tool) bool { return l.members.Action(tool) == Deny }

var noServers = sync.OnceValue(func() *names.Servers { return names.NewServers(nil) })

// Names reports whether a pattern names the tool with its server, in any spelling.
func Names(pattern string, tool names.Tool) bool {
	rule := Rule{Pattern: pattern, ToolRule: true, Key: "name"}
	return spell(operation{mode: modeTool, tool: tool}, noServers()).mayBeNamedBy(newPattern(&rule))
}

func (r *Restriction) evaluate(op operation, servers *names.Servers) outcome {
	if len(r.Rules()) == 0 || op.mode != modeTool {
		return outcome{action: Allow}
	}
	o := r.lastMatch(spell(op, servers))
	if !r.ignoresCase {
		return o
	}
	t := op.tool
	for _, fold := range []func(string) string{strings.ToLower, Letters} {
		op.tool.Server = fold(t.Server)
		op.tool.Name = fold(t.Name)
		op.tool.Alias = fold(t.Alias)
		o = stricter(o, r.lastMatch(spell(op, servers)))
	}
	return o
}

// lastMatch goes backwards through the rules until one certainly matches the call.
// Denies and asks on the way that only possibly match count as well.
func (r *Restriction) lastMatch(s *spelled) outcome {
	o := outcome{action: Allow}
	for _, p := range slices.Backward(r.index().candidates(s.words())) {
		rule := activeRule{p, s.match(p)}
		if rule.certainty != noMatch && p.Action != Allow {
			own := rule.outcome()
			own.active = []activeRule{rule}
			o = stricter(o, own)
		}
		if rule.certainty == certainMatch || o.action == Deny {
			break
		}
	}
	return o
}

// DeniesAll reports whether a rule denies the whole server, and none after it makes an exception.
func (r *Restriction) DeniesAll(server string) bool {
	if r == nil {
		return false
	}
	wholeServer := area{mode: modeTool, server: server, tool: "*"}
	for _, p := range slices.Backward(r.index().patterns) {
		isServerInPi := p.cleaned == names.PiPrefix+server || p.cleaned == names.PrefixMCP.Of(server)
		switch {
		case p.Action != Deny && (!p.ToolRule || p.mayNameToolOf(server)):
			return false
		case p.Action == Deny && p.conditions == nil && (isServerInPi || p.coversArea(wholeServer, noServers())):
			return true
		}
	}
	return false
}

// mayNameToolOf is false for a pattern that is plainly about another server.
func (p *pattern) mayNameToolOf(server string) bool {
	named := namedServer(p.cleaned)
	return named == "" || names.HasWildcard(named) || names.EndsInHash(p.cleaned) ||
		slices.ContainsFunc(noServers().Forms(server), func(form string) bool { return strings.HasPrefix(form, named) })
}
