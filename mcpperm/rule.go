package mcpperm

import (
	"fmt"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Problem says where a file is wrong, why, and what to do about it. It is an
// error, and [errors.Is] reaches its cause. Its fields are:
//
//	File    string // may be empty
//	Line    int    // from 1; 0 means the whole file
//	Column  int    // in characters, from 1; 0 means the whole line
//	Message string
//	Next    string // the next step
//	Err     error  // the cause, if there is one
type Problem = problem.Problem

// A Scope is one of the four places that hold rules.
type Scope string

// The scopes, lowest first. Each one's rules come after those of the one before.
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
	// OnlyTightens marks a restriction that was written in an unusual place or
	// form. It makes no exception to another rule.
	OnlyTightens bool `json:"onlyTightens,omitempty"`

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
	return strconv.Quote(r.Pattern) + ": " + r.Action.String() + " (" + r.File + ":" + strconv.Itoa(r.Line) + ")"
}

func (r Rule) problem(message, next string) Problem {
	return Problem{File: r.File, Line: r.Line, Message: message, Next: next}
}
