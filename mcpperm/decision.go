package mcpperm

import (
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
)

// An Action is what happens to a call. Actions are ordered, the strictest
// first, and the zero value denies.
type Action uint8

// The three actions.
const (
	Deny Action = iota
	Ask
	Allow
)

// String returns the action as a policy writes it.
func (a Action) String() string { return policy.Action(a).String() }

// MarshalText returns the action as a policy writes it.
func (a Action) MarshalText() ([]byte, error) { return policy.Action(a).MarshalText() }

// UnmarshalText reads an action in any case. On an error the action is Deny.
func (a *Action) UnmarshalText(text []byte) error { return (*policy.Action)(a).UnmarshalText(text) }

// A Scope is a kind of place that holds rules.
type Scope string

// The scopes of the policy, lowest first. Each one's rules come after those of the one before.
const (
	Global       Scope = "global"
	Project      Scope = "project"
	Agent        Scope = "agent"
	ProjectAgent Scope = "project agent"
)

// A Rule gives an action to the calls that its pattern matches.
type Rule struct {
	// Pattern may end in conditions, as in db:run(sql=*drop *).
	Pattern string `json:"pattern"`
	Action  Action `json:"action"`
	// Reason is what the model is told of a deny.
	Reason string `json:"reason,omitempty"`
	// ToolRule marks a key beside "mcp", which matches only the spellings of a tool.
	ToolRule bool `json:"toolRule,omitempty"`
	// Key is the setting that the rule comes from if that is not in a policy file,
	// such as excludeTools. The scope is then "server".
	Key string `json:"key,omitempty"`

	Scope Scope  `json:"scope"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// String returns the rule and its place, as in "db": deny (config.json:4).
func (r Rule) String() string {
	return policy.Rule{Pattern: r.Pattern, Action: policy.Action(r.Action), Key: r.Key, File: r.File, Line: r.Line}.String()
}

func publicRule(r policy.Rule) Rule {
	return Rule{Pattern: r.Pattern, Action: Action(r.Action), Reason: r.Reason, ToolRule: r.ToolRule, Key: r.Key, Scope: Scope(r.Scope), File: r.File, Line: r.Line}
}

func publicRules(rules []policy.Rule) []Rule {
	public := make([]Rule, len(rules))
	for i, rule := range rules {
		public[i] = publicRule(rule)
	}
	return public
}

// A Decision is the answer for one subject, and how it came about.
type Decision struct {
	Action Action `json:"decision"`
	// Reason says why, for a person, with the file and line behind it.
	Reason string `json:"reason"`
	// By says what had the last word: rule, default, yoloMode, config, error, session or user.
	By string `json:"by"`

	// Server and Tool are what the subject was taken for. Either may be empty.
	Server string `json:"server,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Targets are the names that rules were matched against, beside the tool's spellings.
	Targets []string `json:"targets"`

	// Rule is the rule that decided, or nil if none matched.
	Rule *Rule `json:"rule"`
	// Beaten are the other rules that matched, in order.
	Beaten []Rule `json:"beaten"`
	// Broken is set for an ask while a file cannot be understood. A person must then answer, each time.
	Broken *Problem `json:"broken,omitempty"`
}

func publicDecision(d policy.Decision) Decision {
	public := Decision{
		Action: Action(d.Action), Reason: d.Reason, By: string(d.By), Server: d.Server, Tool: d.Tool, Targets: d.Targets,
		Beaten: publicRules(d.Beaten), Broken: d.Broken,
	}
	if d.Rule != nil {
		public.Rule = new(publicRule(*d.Rule))
	}
	return public
}

// A Problem is an error that says where a file is wrong, why, and what to do
// about it. Its fields are File, Line, Column, Message, Next and Err.
type Problem = problem.Problem
