package mcpperm

import (
	"cmp"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Policy is the rules in force at one moment. It reads no file, so it suits
// many decisions in a row, and is safe for concurrent use. Approvals for the
// session count even if they come later.
type Policy struct {
	// stacks are the readings of the files, of which the strictest decides. The
	// first has every scope. Others follow if a scope may only tighten.
	stacks    []stack
	servers   *names.Servers
	workspace *workspace.Workspace
	// unreadableServers says why the list of servers may be incomplete.
	unreadableServers *Problem

	whyAsk  func(server, tool string, hints map[string]bool) string
	session *session
}

// addStack adds a reading of layers, and for an untrusted project one without it.
func (p *Policy) addStack(layers []*layer, trusted func() bool) {
	s := stack{layers: slices.DeleteFunc(layers, func(l *layer) bool { return !l.present }), servers: p.servers}
	p.stacks = append(p.stacks, s)
	if slices.ContainsFunc(s.layers, (*layer).inProject) && !trusted() {
		s = s.where(func(l *layer) bool { return !l.inProject() })
		s.projectIgnored = true
		p.stacks = append(p.stacks, s)
	}
}

// Decide answers for subject.
func (p *Policy) Decide(subject Subject) Decision {
	return p.decide(subject.resolve(p))
}

func (p *Policy) decide(op operation) Decision {
	d := newDecision(op, p.outcome(op))
	if d.Action == Deny {
		return d
	}
	if broken := p.broken(op); broken != nil {
		d.Action, d.Broken, d.By = Ask, new(*broken), ByError
		d.Reason = "a file that may hold a deny cannot be understood: " + broken.Error()
		return d
	}
	if d.Action == Allow {
		if reason := p.reasonToAsk(op); reason != "" {
			d.Action, d.Reason, d.By = Ask, d.Reason+", but "+reason, ByConfig
		}
	}
	if d.Action == Ask && p.session.approves(op) {
		d.Action, d.Reason, d.By = Allow, "it was approved for this session", BySession
	}
	return d
}

func (p *Policy) reasonToAsk(op operation) string {
	if op.mode != modeTool || p.whyAsk == nil {
		return ""
	}
	tools := names.AppendNew(nil, op.tool.Name, op.tool.AdapterName())
	if op.sanitized {
		tools = names.Unsanitized(op.tool.Name) // approveTools has the server's own names.
	}
	for _, tool := range tools {
		if reason := p.whyAsk(op.likelyServer(), tool, op.tool.Hints); reason != "" {
			return reason
		}
	}
	return ""
}

func (p *Policy) outcome(op operation) outcome {
	return p.strictest(func(s stack) outcome { return s.decide(op) })
}

func (p *Policy) strictest(decide func(stack) outcome) outcome {
	o := decide(p.stacks[0])
	for _, s := range p.stacks[1:] {
		other := decide(s)
		other.projectIgnored = s.projectIgnored
		o = stricter(o, other)
	}
	return o
}

// findLayer returns the first layer of any stack that wanted is true for, or nil.
func (p *Policy) findLayer(wanted func(*layer) bool) *layer {
	for _, s := range p.stacks {
		if i := slices.IndexFunc(s.layers, wanted); i >= 0 {
			return s.layers[i]
		}
	}
	return nil
}

// layers returns each layer of the stacks once.
func (p *Policy) layers() []*layer {
	var layers []*layer
	for _, s := range p.stacks {
		layers = append(layers, s.where(func(l *layer) bool { return !slices.Contains(layers, l) }).layers...)
	}
	return layers
}

func (p *Policy) broken(op operation) *Problem {
	if l := p.findLayer(func(l *layer) bool { return l.broken != nil }); l != nil {
		return l.broken
	}
	// With names missing, a tool could slip past a rule for its server.
	if op.tool.Name != "" && op.tool.Server == "" && p.findLayer(func(l *layer) bool { return l.strictest != Allow }) != nil {
		return p.unreadableServers
	}
	return nil
}

// Denies reports whether every call of the tool would be denied, whatever its
// arguments and hints. Such a tool need not be offered.
func (p *Policy) Denies(server, tool string) bool { return p.AlwaysDenies(Tool{server, tool}) }

// AlwaysDenies is [Policy.Denies] for any subject. It uses what an [Invocation] knows.
func (p *Policy) AlwaysDenies(subject Subject) bool {
	return p.findLayer((*layer).mayDeny) != nil && p.bestCase(subject.resolve(p)) == Deny
}

func (p *Policy) bestCase(op operation) Action {
	op.bestCase = true
	return p.outcome(op).action
}

// DependsOnArguments reports whether a rule for the subject has a condition on arguments.
func (p *Policy) DependsOnArguments(subject Subject) bool {
	op := subject.resolve(p)
	op.arguments = nil
	for _, s := range p.stacks {
		for m, match := range s.matching(newCall(op, p.servers)) {
			if match != noMatch && m.conditions.onArguments() {
				return true
			}
		}
	}
	return false
}

// UsesHints reports whether any rule has a condition on a tool's hints, so that
// a decision may change once the server's tools are known.
func (p *Policy) UsesHints() bool {
	for m := range p.matchers() {
		if slices.ContainsFunc(m.conditions, func(c condition) bool { return c.hint != "" }) {
			return true
		}
	}
	return false
}

// Rules returns the rules in the order in which they count.
func (p *Policy) Rules() []Rule {
	rules := []Rule{}
	for _, l := range p.layers() {
		rules = append(rules, l.rules...)
	}
	return rules
}

// Fallback returns the "*" that decides where no rule matches. Its File is
// empty if no scope sets one.
func (p *Policy) Fallback() Rule {
	o := p.strictest(func(s stack) outcome { return s.fallback(modeTool) })
	if o.rule == nil {
		return Rule{Pattern: "*", Action: o.action}
	}
	return *o.rule
}

// Servers returns the names of the configured servers, the longest first.
func (p *Policy) Servers() []string { return p.servers.Names() }

// Yolo reports whether yoloMode turns ask into allow.
func (p *Policy) Yolo() bool {
	return !slices.ContainsFunc(p.stacks, func(s stack) bool { return !s.yolo() })
}

// Problems returns what is wrong in the policy files. [Manager.Review] looks further.
func (p *Policy) Problems() []Problem {
	var problems []Problem
	for _, l := range p.layers() {
		problems = append(problems, l.allProblems()...)
	}
	return problems
}

// withRule returns the policy as it would be with rule as the last mcp rule of its scope.
func (p *Policy) withRule(rule Rule) *Policy {
	inScope := func(l *layer) bool { return l.scope == rule.Scope }
	added := cmp.Or(p.findLayer(inScope), &layer{scope: rule.Scope}).withLast(rule)
	changed := *p
	changed.stacks = nil
	for _, s := range p.stacks {
		s = s.where(func(l *layer) bool { return !inScope(l) })
		position := 0
		if rule.Scope == Project && len(s.layers) > 0 && s.layers[0].scope == Global {
			position = 1
		}
		if rule.Scope == Global || !s.projectIgnored {
			s.layers = slices.Insert(s.layers, position, added)
		}
		changed.stacks = append(changed.stacks, s)
	}
	return &changed
}
