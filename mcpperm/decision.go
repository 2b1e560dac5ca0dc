package mcpperm

import "strconv"

// A Decision is the answer for one subject, and how it came about.
type Decision struct {
	Action Action `json:"decision"`
	// Reason says why, for a person, with the file and line behind it.
	Reason string `json:"reason"`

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
}

func newDecision(op operation, o outcome) Decision {
	targets := op.targets()
	targets.Add(everyCall)
	d := Decision{Action: o.action, Reason: o.reason(), Server: op.server, Tool: op.tool, Targets: targets.targets, Beaten: []Rule{}}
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
		return "the tool's server is unknown, and on " + strconv.Quote(o.server) + " it would meet " + o.rule.String()
	case o.basis == byLookalike:
		return "Pi has shortened the tool's name, and the whole might match " + o.rule.String()
	case o.rule.Reason != "":
		return "the rule " + o.rule.String() + " decides: " + o.rule.Reason
	}
	return "the rule " + o.rule.String() + " decides"
}
