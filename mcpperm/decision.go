package mcpperm

import "strconv"

// A Decision is the answer for one subject, and how it came about.
type Decision struct {
	Action Action `json:"decision"`
	// Reason says why, for a person, with the file and line behind it.
	Reason string `json:"reason"`

	// By says what had the last word.
	By Decider `json:"by"`

	// Server and Tool are what the subject was taken for. Either may be empty.
	Server string `json:"server,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Targets are the names that rules were matched against, beside the tool's spellings.
	Targets []string `json:"targets"`

	// Rule is the rule that decided, or nil if none matched.
	Rule *Rule `json:"rule"`
	// Beaten are the other rules that matched, in order.
	Beaten []Rule `json:"beaten"`

	// Broken is set for an ask while a policy cannot be understood. A person
	// must then answer, each time.
	Broken *Problem `json:"broken,omitempty"`
	// BadArguments is set for a deny of arguments that a condition cannot be checked on. It says why.
	BadArguments string `json:"badArguments,omitempty"`
}

// A Decider is what has the last word in a decision.
type Decider string

// The deciders.
const (
	ByRule    Decider = "rule"
	ByDefault Decider = "default" // no rule matches
	ByYolo    Decider = "yoloMode"
	ByConfig  Decider = "config" // mcp.json, or a list of tools
	ByError   Decider = "error"  // a policy cannot be understood
	BySession Decider = "session"
	ByUser    Decider = "user" // a person's answer, or --yes
)

func newDecision(op operation, o outcome) Decision {
	targets := op.targets()
	targets.Add(everyCall)
	d := Decision{Action: o.action, Reason: o.reason(), By: ByRule, Server: op.tool.Server, Tool: op.tool.Name, Targets: targets.targets, Beaten: []Rule{}}
	switch {
	case o.yolo:
		d.By = ByYolo
	case o.basis == byFallback, o.basis == byDiscovery:
		d.By = ByDefault
	case o.basis == byBadArguments:
		d.BadArguments = o.detail
	}
	for _, rule := range o.matched {
		if rule == o.rule {
			d.Rule = new(*rule)
		} else {
			d.Beaten = append(d.Beaten, *rule)
		}
	}
	return d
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
	case o.basis == byLookalike:
		return "Pi has shortened the tool's name, and the whole might match " + o.rule.String()
	case o.basis == byUnknownCondition:
		return "what its condition is about is not known here, so the call might match " + o.rule.String()
	case o.basis == byBadArguments:
		return o.detail + ", so they cannot be checked against " + o.rule.String()
	case o.rule.Reason != "":
		return "the rule " + o.rule.String() + " decides: " + o.rule.Reason
	}
	return "the rule " + o.rule.String() + " decides"
}
