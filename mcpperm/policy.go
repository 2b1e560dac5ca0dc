package mcpperm

import (
	"cmp"
	"slices"
)

// A Policy is the rules in force at one moment. It reads no file, so it suits
// many decisions in a row, and is safe for concurrent use. Approvals for the
// session count even if they come later.
type Policy struct {
	// stacks are the readings of the files, of which the strictest decides. The
	// first has every scope. Others follow if a scope may only tighten.
	stacks  []stack
	servers *serverList
	// unreadableServers says why the list of servers may be incomplete.
	unreadableServers *Problem

	whyAsk  func(server, tool string) string
	session *session
}

// addStack adds a reading of layers, and for an untrusted project one without it.
func (p *Policy) addStack(layers []*layer, approved func() bool) {
	s := stack{layers: slices.DeleteFunc(layers, func(l *layer) bool { return !l.present }), servers: p.servers}
	p.stacks = append(p.stacks, s)
	if slices.ContainsFunc(s.layers, (*layer).inProject) && !approved() {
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
		d.Action, d.Broken = Ask, new(*broken)
		d.Reason = "a file that may hold a deny cannot be understood: " + broken.Error()
		return d
	}
	if d.Action == Allow {
		if reason := p.reasonToAsk(op); reason != "" {
			d.Action, d.Reason = Ask, d.Reason+", but "+reason
		}
	}
	if d.Action == Ask && p.session.approves(op) {
		d.Action, d.Reason = Allow, "it was approved for this session"
	}
	return d
}

func (p *Policy) reasonToAsk(op operation) string {
	if op.mode != modeTool || p.whyAsk == nil {
		return ""
	}
	tools := []string{op.tool}
	if op.sanitized {
		tools = unsanitized(op.tool) // approveTools has the server's own names.
	}
	for _, tool := range tools {
		if reason := p.whyAsk(op.likelyServer(), tool); reason != "" {
			return reason
		}
	}
	return ""
}

func (p *Policy) outcome(op operation) outcome {
	return p.strictest(func(s stack) outcome { return s.judge(op) })
}

func (p *Policy) strictest(judge func(stack) outcome) outcome {
	o := judge(p.stacks[0])
	for _, s := range p.stacks[1:] {
		other := judge(s)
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
	if op.tool != "" && op.server == "" && p.findLayer(func(l *layer) bool { return l.strictest != Allow }) != nil {
		return p.unreadableServers
	}
	return nil
}

// Denies reports whether [Policy.Decide] would deny the tool, at less cost.
func (p *Policy) Denies(server, tool string) bool {
	return p.findLayer((*layer).mayDeny) != nil && p.outcome(Tool{server, tool}.resolve(p)).action == Deny
}

// Rules returns the rules in the order in which they count.
func (p *Policy) Rules() []Rule {
	rules := []Rule{}
	for _, l := range p.layers() {
		rules = append(rules, l.rules...)
	}
	return rules
}

// HasAgentRules reports whether an agent's definition has a say.
func (p *Policy) HasAgentRules() bool {
	return p.findLayer(func(l *layer) bool { return l.scope == Agent || l.scope == ProjectAgent }) != nil
}

// Fallback returns the "*" that decides where no rule matches. Its File is
// empty if no scope sets one.
func (p *Policy) Fallback() Rule {
	o := p.strictest(func(s stack) outcome { return s.withoutRule(modeTool) })
	if o.rule == nil {
		return Rule{Pattern: "*", Action: o.action}
	}
	return *o.rule
}

// Servers returns the names of the configured servers, the longest first.
func (p *Policy) Servers() []string { return p.servers.names() }

// Yolo reports whether yoloMode turns ask into allow.
func (p *Policy) Yolo() bool {
	return !slices.ContainsFunc(p.stacks, func(s stack) bool { return !s.yolo() })
}

// Problems returns what is wrong in the policy files. [Manager.Review] looks further.
func (p *Policy) Problems() []Problem {
	var problems []Problem
	for _, l := range p.layers() {
		problems = append(problems, l.problems()...)
	}
	return problems
}

// withGlobal returns the policy as it would be with rule as the last global mcp rule.
func (p *Policy) withGlobal(rule Rule) *Policy {
	global := cmp.Or(p.findLayer(func(l *layer) bool { return l.scope == Global }), &layer{scope: Global}).withLast(rule)
	changed := *p
	changed.stacks = nil
	for _, s := range p.stacks {
		s = s.where(func(l *layer) bool { return l.scope != Global })
		s.layers = slices.Insert(s.layers, 0, global)
		changed.stacks = append(changed.stacks, s)
	}
	return &changed
}
