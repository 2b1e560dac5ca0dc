package mcpperm

import "slices"

// A Policy is the rules in force at one moment. It reads no file, so it suits
// many decisions in a row, and is safe for concurrent use. Approvals for the
// session count even if they come later.
type Policy struct {
	stack
	// withoutProject is set where an unapproved project has a say.
	withoutProject *stack
	// unreadableServers says why the list of servers may be incomplete.
	unreadableServers *Problem

	alwaysAsk func(server, tool string) bool
	session   *session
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
	if d.Action == Allow && op.mode == modeTool && p.alwaysAsk != nil && p.alwaysAsk(op.likelyServer(), op.tool) {
		d.Action, d.Reason = Ask, d.Reason+", but approveTools turns allow into ask"
	}
	if d.Action == Ask && p.session.approves(op) {
		d.Action, d.Reason = Allow, "it was approved for this session"
	}
	return d
}

// outcome lets an unapproved project tighten, and nothing else.
func (p *Policy) outcome(op operation) outcome {
	o := p.judge(op)
	if p.withoutProject == nil || o.action == Deny {
		return o
	}
	without := p.withoutProject.judge(op)
	without.projectIgnored = true
	return stricter(o, without)
}

func (p *Policy) broken(op operation) *Problem {
	restricts := false
	for _, l := range p.layers {
		if l.broken != nil {
			return l.broken
		}
		restricts = restricts || l.strictest != Allow
	}
	// With names missing, a tool could slip past a rule for its server.
	if restricts && op.tool != "" && op.server == "" {
		return p.unreadableServers
	}
	return nil
}

// Denies reports whether [Policy.Decide] would deny the tool, at less cost.
func (p *Policy) Denies(server, tool string) bool {
	mayDeny := slices.ContainsFunc(p.layers, func(l *layer) bool {
		return l.strictest == Deny || l.fallback != nil && l.fallback.Action == Deny
	})
	return mayDeny && p.outcome(operation{mode: modeTool, server: server, tool: tool}).action == Deny
}

// DeniesServer reports whether the server is denied as a whole, with no rule
// that could let one of its tools through. There is then no need to start it.
func (p *Policy) DeniesServer(server string) bool {
	if !p.Denies(server, anyName) {
		return false
	}
	for m := range p.matchers() {
		if m.Action == Deny || p.servers.namesAnother(m.Pattern, server) {
			continue
		}
		for _, tool := range typicalTools(m, server) {
			if !p.Denies(server, tool) {
				return false
			}
		}
	}
	return true
}

// Rules returns the rules in the order in which they count.
func (p *Policy) Rules() []Rule {
	rules := []Rule{}
	for _, l := range p.layers {
		rules = append(rules, l.rules...)
	}
	return rules
}

// Fallback returns the "*" that decides where no rule matches. Its File is
// empty if no scope sets one.
func (p *Policy) Fallback() Rule {
	o := p.withoutRule(modeTool)
	if p.withoutProject != nil {
		o = stricter(o, p.withoutProject.withoutRule(modeTool))
	}
	if o.rule == nil {
		return Rule{Pattern: "*", Action: o.action}
	}
	return *o.rule
}

// Servers returns the names of the configured servers, the longest first.
func (p *Policy) Servers() []string { return p.servers.names() }

// Yolo reports whether yoloMode turns ask into allow.
func (p *Policy) Yolo() bool {
	return p.yolo() && (p.withoutProject == nil || p.withoutProject.yolo())
}

// Problems returns what is wrong in the files themselves. [Manager.Review] looks further.
func (p *Policy) Problems() []Problem {
	var problems []Problem
	for _, l := range p.layers {
		problems = append(problems, l.problems()...)
	}
	if p.unreadableServers != nil {
		problems = append(problems, *p.unreadableServers)
	}
	return problems
}

// withGlobal returns the policy as it would be with rule as the last global mcp rule.
func (p *Policy) withGlobal(rule Rule) *Policy {
	global, others := &layer{scope: Global}, p.layers
	if len(others) > 0 && others[0].scope == Global {
		global, others = others[0], others[1:]
	}
	changed := *p
	changed.layers = append([]*layer{global.withLast(rule)}, others...)
	if p.withoutProject != nil {
		changed.distrustProject()
	}
	return &changed
}

func (p *Policy) distrustProject() {
	p.withoutProject = new(p.where(func(l *layer) bool { return !l.scope.inProject() }))
}
