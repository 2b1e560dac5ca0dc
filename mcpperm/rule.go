package mcpperm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A Problem says where a file is wrong, why, and what to do about it.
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
	Pattern string `json:"pattern"`
	Action  Action `json:"action"`
	// Reason is what the model is told of a deny.
	Reason string `json:"reason,omitempty"`
	// ToolRule marks a key beside "mcp", which matches only the spellings of a tool.
	ToolRule bool `json:"toolRule,omitempty"`
	// OnlyTightens marks a tool rule that was written as a map. It cancels no other.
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

// A matcher is a rule, ready to be compared with names.
type matcher struct {
	*Rule
	// pattern is the rule's, sanitized if the names are, with no two "*" in a row.
	pattern  string
	wildcard bool
	catchAll bool
}

func newMatcher(rule *Rule, pattern string) matcher {
	for strings.Contains(pattern, "**") {
		pattern = strings.ReplaceAll(pattern, "**", "*")
	}
	m := matcher{Rule: rule, pattern: pattern, wildcard: names.HasWildcard(pattern)}
	m.catchAll = m.matchesTarget(everyCall) || m.wildcard && m.matchesAny(madeUpSpellings())
	return m
}

// matchesTarget is false for a tool rule, which sees only spellings.
func (m *matcher) matchesTarget(targets ...string) bool {
	return !m.ToolRule && m.matchesAny(targets)
}

func (m *matcher) matchesAny(list []string) bool {
	for _, name := range list {
		if name != "" && (name == m.pattern || m.wildcard && names.Match(m.pattern, name)) {
			return true
		}
	}
	return false
}
