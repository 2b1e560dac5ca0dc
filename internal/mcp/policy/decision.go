package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Decision is the answer for one call, and how it came about.
type Decision struct {
	Action Action `json:"decision"`
	// Reason says why, for a person, with the file and line behind it.
	Reason string `json:"reason"`
	// By says what had the last word.
	By Decider `json:"by"`

	// Server and Tool are what the call was taken for. Either may be empty.
	Server string `json:"server,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Targets are the names that rules were matched against, beside the tool's spellings.
	Targets []string `json:"targets"`

	// Rule is the rule that decided, or nil if none matched.
	Rule *Rule `json:"rule"`
	// Beaten are the other rules that matched, in order.
	Beaten []Rule `json:"beaten"`
	// Missed are the rules that would have been more lenient with other arguments.
	Missed []Miss `json:"missed,omitempty"`
	// Accepted says which arguments would do, if a limit decided or a rule was missed.
	Accepted string `json:"accepted,omitempty"`

	// Broken is set for an ask while a file cannot be understood. A person must then answer, each time.
	Broken *problem.Problem `json:"broken,omitempty"`
	// BadArguments is set for a deny of arguments that a condition cannot be checked on. It says why.
	BadArguments string `json:"badArguments,omitempty"`
	// Doubt is set for an ask because Rule cannot be checked. It says why.
	Doubt string `json:"doubt,omitempty"`

	// ReadsPaths says that the decision rests on where the call's paths lead now.
	ReadsPaths bool `json:"-"`

	// how says how Rule matches the call, where that is not obvious.
	how string
}

// A Miss is a rule that the arguments of a call did not satisfy.
type Miss struct {
	Rule Rule   `json:"rule"`
	Why  string `json:"why"`
}

// A Decider is what has the last word in a decision.
type Decider string

// The deciders.
const (
	ByRule    Decider = "rule"
	ByDefault Decider = "default" // no rule matches
	ByYolo    Decider = "yoloMode"
	ByConfig  Decider = "config" // a [Restriction]
	ByError   Decider = "error"  // a file cannot be understood
	BySession Decider = "session"
	ByUser    Decider = "user" // a person's answer, or --yes
)

// explain puts an outcome into words.
func (p *Policy) explain(op operation, o outcome) Decision {
	targets := op.targets()
	targets.Add(everyCall)
	d := Decision{
		Action:  o.action,
		Reason:  o.reason(),
		By:      o.decider(),
		Server:  op.tool.Server,
		Tool:    op.tool.Name,
		Targets: targets.targets,
		Beaten:  []Rule{},
	}
	switch o.basis {
	case byBadArguments:
		d.BadArguments = o.detail
	case byDoubt:
		d.Doubt = o.detail
	case byRule:
		d.how = o.detail
	}
	if d.how != "" {
		d.Reason += ", and " + d.how
	}
	if o.rule != nil && o.basis != byFallback {
		d.Rule = new(*o.rule)
	}
	for _, rule := range o.matched {
		if rule != o.rule {
			d.Beaten = append(d.Beaten, *rule)
		}
	}
	p.explainArguments(&d, op, o)
	return d
}

// explainArguments says what a limit or a missed rule would have accepted.
func (p *Policy) explainArguments(d *Decision, op operation, o outcome) {
	var accepted []string
	decided := slices.IndexFunc(o.active, func(rule activeRule) bool { return rule.Rule == o.rule })
	if decided >= 0 && o.basis == byRule && o.active[decided].isLimit() {
		limit := o.active[decided].pattern
		accepted = limit.conditions.accepted(true, op, p.workspace)
		d.Reason += ", because " + limit.conditions.whyUnsatisfied(true, op)
	}
	for _, rule := range o.missed {
		d.Missed = append(d.Missed, Miss{*rule.Rule, rule.conditions.whyUnsatisfied(false, op)})
		accepted = append(accepted, strings.Join(rule.conditions.accepted(false, op, p.workspace), " and "))
	}
	if len(accepted) == 0 {
		return
	}
	phrase := " is limited to "
	// A rule about some values leaves the others alone.
	if decided >= 0 && !o.active[decided].isLimit() && o.active[decided].conditions.onArguments() {
		phrase = " has an exception for "
	}
	d.Accepted = cmp.Or(op.tool.Server, op.tool.Name) + phrase + strings.Join(slices.Compact(accepted), ", or ")
}

func (o outcome) decider() Decider {
	switch {
	case o.yolo:
		return ByYolo
	case o.basis == byFallback, o.basis == byDiscovery:
		return ByDefault
	case o.rule != nil && o.rule.Key != "":
		return ByConfig
	}
	return ByRule
}

func (o outcome) reason() string {
	reason := o.cause()
	if o.yolo {
		reason += ", and yoloMode turns ask into allow"
	}
	if o.projectIgnored {
		reason += "; the project is not trusted, so it cannot loosen that"
	}
	return reason
}

func (o outcome) cause() string {
	switch {
	case o.basis == byDiscovery:
		return "no rule matches, and looking for tools is allowed once any rule allows something"
	case o.rule == nil:
		return "no rule matches, and the default is ask"
	case o.basis == byFallback:
		return "no rule matches, so the fallback decides: " + o.rule.String()
	case o.basis == byUnknownServer:
		return "the tool's server is unknown, and on " + strconv.Quote(o.detail) + " it would meet " + o.rule.String()
	case o.basis == byDoubt:
		return "the rule " + o.rule.String() + " cannot be checked: " + o.detail
	case o.basis == byBadArguments:
		return o.detail + ", so they cannot be checked against " + o.rule.String()
	case o.rule.Key != "" && o.rule.Reason != "":
		return o.rule.String() + " says that " + o.rule.Reason
	case o.rule.Key != "" && o.action == Ask:
		return o.rule.String() + " says to ask"
	case o.rule.Key != "":
		return o.rule.String() + " hides the tool"
	case o.rule.Reason != "":
		return o.rule.verdict() + ": " + o.rule.Reason
	}
	return o.rule.verdict()
}

func (r Rule) verdict() string {
	return "the rule " + strconv.Quote(r.Pattern) + " says to " + r.Action.String() + r.place()
}
