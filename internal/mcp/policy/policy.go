package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Configuration is what mcp.json and its imports say, as far as decisions go.
type Configuration struct {
	Spellings *names.Servers
	Servers   map[string]Server
	// Unreadable, if set, is a file that may name or restrict any server, and cannot be understood.
	Unreadable *problem.Problem
}

// Restrictions returns the denies and asks that the servers' entries and imports make,
// by server. The allows of an includeTools list are left out, since they permit nothing.
func (c *Configuration) Restrictions() []Rule {
	var rules []Rule
	for _, name := range slices.Sorted(maps.Keys(c.Servers)) {
		for _, restriction := range c.Servers[name].Restrictions {
			for _, rule := range restriction.Rules() {
				if !rule.ToolRule {
					rule.Pattern = name + ":" + rule.Pattern
				}
				if rule.Action != Allow && !slices.Contains(rules, rule) {
					rules = append(rules, rule)
				}
			}
		}
	}
	return rules
}

// A Server is what the configuration says about one server.
type Server struct {
	Restrictions []*Restriction
	// Off, if set, denies everything because the server is switched off.
	Off *Restriction
	// Unreadable, if set, is an entry that may restrict the server, and cannot be understood.
	Unreadable *problem.Problem
	// Folders, if set, returns the folders against which the server may resolve a relative path.
	Folders func() []string
	// OfProject says that another project may have a different server of this name.
	OfProject bool
}

// A Policy is all the rules in force for one caller at one moment. It reads no
// policy file, so it suits many decisions in a row, and is safe for concurrent
// use. Approvals for the session count even if they come later.
type Policy struct {
	// stacks are the readings of the files, of which the strictest decides. The
	// first has every scope. Others follow if a scope may only tighten.
	stacks        []stack
	configuration *Configuration
	caller        Caller
	workspace     *workspace.Workspace
	session       *session
}

// addStack adds a stack of the layers. For an untrusted project it adds a second stack
// without the project's layers, so that they can only tighten a decision.
func (p *Policy) addStack(layers []*layer, trusted func() bool) {
	s := stack{layers: slices.DeleteFunc(layers, func(l *layer) bool { return !l.present }), servers: p.configuration.Spellings}
	s.untrusted = slices.ContainsFunc(s.layers, (*layer).inProject) && !trusted()
	p.stacks = append(p.stacks, s)
	if s.untrusted {
		s = s.where(func(l *layer) bool { return !l.inProject() })
		s.projectIgnored = true
		p.stacks = append(p.stacks, s)
	}
}

// Decide answers for a call, and asks nobody.
func (p *Policy) Decide(call Call) Decision { return p.judge(call).decision }

// A judgement is a call with its decision under one policy.
type judgement struct {
	policy   *Policy
	call     Call
	op       operation
	decision Decision
	// asks are the rules on arguments or resources that an approval for the session has to cover.
	asks []string
	// singledOut says that a rule asks about this tool or these arguments, and not about the whole server.
	singledOut bool
}

// judge evaluates a call against the rules, the restrictions and the session's
// approvals.
func (p *Policy) judge(call Call) judgement {
	op := p.resolve(call)
	o := p.outcome(op)
	byResources := p.outcomeOfResources(op, call)
	if byResources.action == Ask { // Of two asks, the rule for the resource says more.
		o = stricter(byResources, o)
	} else {
		o = stricter(o, byResources)
	}
	j := judgement{policy: p, call: call, op: op, decision: p.explain(op, o)}
	j.asks = append(o.conditionalAsks(), byResources.asks()...)
	j.singledOut = o.action == Ask && o.singlesOut(op.tool.Server, p.configuration.Spellings)
	d := &j.decision
	d.ReadsPaths = op.arguments.hasFollowedPaths()
	broken := p.broken(op)
	switch {
	case d.Action == Deny:
	case broken != nil:
		d.Action = Ask
		d.By = ByError
		d.Broken = new(*broken)
		d.Reason = "a file that may hold a restriction cannot be understood: " + broken.Error()
	case d.Action == Ask && p.session.approves(j):
		d.Action = Allow
		d.By = BySession
		d.Reason = "it was approved for this session"
	}
	return j
}

// outcome is the strictest of what the policy files and the restrictions say.
func (p *Policy) outcome(op operation) outcome {
	byFiles := p.strictest(func(s stack) outcome { return s.decide(op) })
	return stricter(byFiles, onPossibleServers(op, p.configuration.Spellings, Ask, p.restrict))
}

func (p *Policy) restrict(op operation) outcome {
	o := outcome{action: Allow}
	for _, r := range p.restrictionsOn(op.tool.Server, op.ownSwitches) {
		o = stricter(o, r.evaluate(op, p.configuration.Spellings))
	}
	return o
}

func (p *Policy) restrictionsOn(name string, ownSwitches bool) []*Restriction {
	server := p.configuration.Servers[name]
	if server.Off == nil || ownSwitches {
		return slices.Concat(server.Restrictions, p.caller.Restrictions)
	}
	return slices.Concat([]*Restriction{server.Off}, server.Restrictions, p.caller.Restrictions)
}

// only returns the outcome that the active rules selected by counts would give on their
// own.
func (o outcome) only(counts func(activeRule) bool) outcome {
	narrowed := outcome{action: Allow}
	for _, rule := range o.active {
		if counts(rule) {
			own := rule.outcome()
			own.active = []activeRule{rule}
			narrowed = stricter(narrowed, own)
		}
	}
	return narrowed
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

// patterns returns every rule of the policy files, in order.
func (p *Policy) patterns() []*pattern {
	var all []*pattern
	for _, l := range p.layers() {
		all = append(all, l.index().patterns...)
	}
	return all
}

// broken returns the problem with a file that cannot be parsed and might have restricted
// the operation, or nil.
func (p *Policy) broken(op operation) *problem.Problem {
	if l := p.findLayer(func(l *layer) bool { return l.broken != nil }); l != nil {
		return l.broken
	}
	if op.tool.Name == "" {
		return nil
	}
	return cmp.Or(p.configuration.Unreadable, p.configuration.Servers[op.tool.Server].Unreadable)
}

// Offers reports whether some call of the tool could get through, so that it is worth showing.
func (p *Policy) Offers(tool names.Tool) bool {
	if p.findLayer((*layer).mayDeny) == nil && len(p.restrictionsOn(tool.Server, false)) == 0 {
		return true
	}
	return p.AtBest(tool) != Deny
}

// AtBest returns the decision for a call of the tool whose arguments satisfy every condition.
func (p *Policy) AtBest(tool names.Tool) Action {
	op := p.resolve(Call{Tool: tool})
	op.bestCase = true
	return stricter(p.outcome(op), p.outcomeOfResources(op, Call{})).action
}

// MayStart reports whether the server could have a tool for the caller.
func (p *Policy) MayStart(server string) bool {
	hidesAll := func(r *Restriction) bool { return r.DeniesAll(server) }
	return !slices.ContainsFunc(p.restrictionsOn(server, false), hidesAll) && !p.DeniesServer(server)
}

// HasConditions reports whether a decision on the tool may rest on its hints or its
// schema. Only the listing of the running server will do for such a decision.
func (p *Policy) HasConditions(tool names.Tool) bool {
	return p.anyRuleFor(tool, func(rule *pattern) bool { return rule.conditions != nil })
}

// DependsOnArguments reports whether a rule for the tool has a condition on arguments.
func (p *Policy) DependsOnArguments(tool names.Tool) bool {
	return p.anyRuleFor(tool, func(rule *pattern) bool { return rule.conditions.onArguments() })
}

func (p *Policy) anyRuleFor(tool names.Tool, wanted func(*pattern) bool) bool {
	s := spell(operation{mode: modeTool, tool: tool}, p.configuration.Spellings)
	words := s.words()
	has := func(x *index) bool {
		return slices.ContainsFunc(x.candidates(words), func(rule *pattern) bool { return wanted(rule) && s.mayBeNamedBy(rule) })
	}
	return p.findLayer(func(l *layer) bool { return has(l.index()) }) != nil ||
		slices.ContainsFunc(p.restrictionsOn(tool.Server, false), func(r *Restriction) bool { return has(r.index()) })
}

// Usual returns the decision for a call of the tool with no arguments.
func (p *Policy) Usual(tool names.Tool) Action {
	return p.Decide(Call{Tool: tool, Arguments: []byte("{}")}).Action
}

// Summary is [Policy.Usual] for a person. It says if arguments can change the decision.
func (p *Policy) Summary(tool names.Tool) string {
	usual := p.Usual(tool)
	switch {
	case !p.DependsOnArguments(tool) || !p.Offers(tool):
		return usual.String()
	case usual == Deny: // It must not read as denied, since some arguments get a call through.
		usual = p.AtBest(tool)
	}
	return usual.String() + " (conditions)"
}

// Rules returns the rules of the policy files, in the order in which they count.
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

// Yolo reports whether yoloMode turns ask into allow.
func (p *Policy) Yolo() bool {
	return !slices.ContainsFunc(p.stacks, func(s stack) bool { return !s.yolo() })
}

// Problems returns what is wrong in the policy files. [Manager.Review] looks further.
func (p *Policy) Problems() []problem.Problem {
	var problems []problem.Problem
	for _, l := range p.layers() {
		problems = append(problems, l.allProblems()...)
	}
	return problems
}

// WouldAllow reports whether the call would be allowed once the rule is saved.
func (p *Policy) WouldAllow(rule Rule, call Call) bool {
	counts := rule.Scope != Project || p.workspace.Trusted()
	return counts && checkRule(rule) == nil && p.withRule(rule).Decide(call).Action == Allow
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
