package policy

import (
	"fmt"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Scope is a kind of place that holds rules.
type Scope string

// The scopes of the policy, lowest first. Each one's rules come after those of the one before.
const (
	Global       Scope = "global"
	Project      Scope = "project"
	Agent        Scope = "agent"
	ProjectAgent Scope = "project agent"
)

// Parent is the scope of the policy of a folder above the project, such as the
// root of its repository. It can only tighten.
const Parent Scope = "parent folder"

// The scopes of a [Restriction], beside [Agent].
const (
	ServerEntry Scope = "server" // mcp.json, or a file that it imports
	CommandLine Scope = "command line"
)

func (s Scope) isAgent() bool { return s == Agent || s == ProjectAgent }

// A Rule gives an action to the calls that its pattern matches.
type Rule struct {
	// Pattern may end in conditions, as in db:run(sql=*drop *).
	Pattern string `json:"pattern"`
	Action  Action `json:"action"`
	// Reason is what the model is told of a deny.
	Reason string `json:"reason,omitempty"`
	// ToolRule marks a pattern that stands among the names of Pi's own tools, as a
	// key beside "mcp" does. It matches only names that include the tool's server.
	ToolRule bool `json:"toolRule,omitempty"`
	// OnlyTightens marks a restriction that was written in an unusual place or
	// form. It makes no exception to another rule.
	OnlyTightens bool `json:"onlyTightens,omitempty"`
	// Key is the setting that a rule of a [Restriction] comes from, such as excludeTools.
	Key string `json:"key,omitempty"`

	Scope Scope  `json:"scope"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// maxPattern is far above any server and tool, since MCP allows a tool 128
// characters. It bounds the work that one rule of a cloned project can cause.
const maxPattern = 1024

func checkLength(pattern string) error {
	if len(pattern) > maxPattern {
		return fmt.Errorf("the pattern is longer than the limit of %d bytes", maxPattern)
	}
	return nil
}

// String returns the rule and its place, as in "db": deny (config.json:4).
func (r Rule) String() string {
	place := r.place()
	switch {
	case r.Key == "":
		return strconv.Quote(r.Pattern) + ": " + r.Action.String() + place
	case r.Pattern == "*":
		return r.Key + place
	}
	return strconv.Quote(r.Pattern) + " in " + r.Key + place
}

// place returns the rule's file and line in parentheses, after a space.
func (r Rule) place() string {
	if r.File == "" {
		return ""
	}
	return " (" + r.problem("", "").Position() + ")"
}

func (r Rule) problem(message, next string) problem.Problem {
	return problem.Problem{File: r.File, Line: r.Line, Message: message, Next: next}
}
