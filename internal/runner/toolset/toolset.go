// Package toolset decides which tools and extensions a subagent gets.
//
// A subagent has a tool only if its agent's file allows the tool and its parent
// was not denied it. For MCP tools both limits are [policy.Restriction] values, so
// the engine applies them to every call, whichever tool the call comes through.
//
// toolset.go applies the agent's file, and parent.go the parent's limits.
// session.go puts the result in Pi's terms.
package toolset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A Tool is one that a subagent could be given.
type Tool struct {
	Name   string `json:"name"`   // as a model calls it
	Active bool   `json:"active"` // the parent's model has it now
	// Direct says that the tool can be called only while it is active. The others are found by a search.
	Direct   bool   `json:"direct"`
	ReadOnly bool   `json:"readOnly"` // it declares that it changes nothing
	Source   string `json:"source"`   // the package and the path of its extension

	// An MCP tool also has a server, and the name by which that server knows it.
	Server       string `json:"server"`
	OriginalName string `json:"originalName"`
}

func (t Tool) reads() bool { return t.ReadOnly || t.Server == "" && pi.OnlyReads(t.Name) }

// isGateway reports whether t is one of the gateway's own tools. They change
// nothing themselves, and each call through them is checked as the tool called.
func (t Tool) isGateway() bool { return t.Name == names.SearchTool || t.Name == names.CallTool }

// finders are the tools through which a model calls MCP tools that are not active.
func finders() []string { return []string{names.SearchTool, "tool_search", "codemode", "mcp"} }

func (t Tool) isFinder() bool { return slices.Contains(finders(), t.Name) }

func (t Tool) identity() names.Tool {
	name := t.OriginalName
	if name == "" { // Of Pi's own MCP tools, only the name in Pi is known.
		name = names.ParsePiName(t.Server, t.Name).Tool
	}
	return names.Tool{Server: t.Server, Name: name, Alias: t.Name, Hints: map[string]bool{"readOnlyHint": t.ReadOnly}}
}

// A Set is the tools of one run.
type Set struct {
	Active   []string // the known tools that it starts with
	Excluded []string // the known tools that it must never have
	// Withheld has the tools that it would start with, but for the parent's limits.
	Withheld []string
	// Unknown has the names in the definition that match nothing.
	Unknown []string
	// Unlisted has the servers, of [Parent.Unlisted], whose tools the agent's
	// list may name. Resolve again once they are known.
	Unlisted []string
	// Writes reports whether the run may come by a tool that changes something.
	Writes bool

	agent  subagents.Agent
	parent Parent
	known  []Tool

	inherits   bool // every tool of the parent's is allowed
	hasFinder  bool
	allowed    toolList
	disallowed toolList
	// ownRules are the agent's lists as they hold for MCP tools.
	ownRules []*policy.Restriction
	ceiling  ceiling
}

// HasOtherThanMCP reports whether the run starts with a tool that the MCP gate does not decide on.
func (s Set) HasOtherThanMCP() bool {
	return slices.ContainsFunc(s.known, func(t Tool) bool { return t.Server == "" && !t.isGateway() && slices.Contains(s.Active, t.Name) })
}

// The keys of a definition that hold lists of tools.
const (
	toolsKey      = "tools"
	disallowedKey = "disallowedTools"
)

// Resolve chooses the agent's tools from the parent's. It fails with a problem if
// the agent lists tools and none of them exists, or if a disallowed name looks
// like a misspelling of a tool that the agent would get.
func Resolve(agent subagents.Agent, parent Parent) (Set, error) {
	s := newSet(agent, parent)
	s.choose()
	listed := s.listedNames()
	for _, name := range listed {
		matches := slices.ContainsFunc(s.known, newAllowList([]string{name}, s.known).has)
		switch servers := parent.mayList(name); {
		case len(servers) > 0 && (!matches || names.HasWildcard(name)):
			s.Unlisted = names.AppendNew(s.Unlisted, servers...)
			s.Writes = s.Writes || !agent.ReadOnly
		case !matches:
			s.Unknown = append(s.Unknown, name)
		}
	}
	if !s.inherits && len(listed) > 0 && len(s.Unknown) == len(listed) {
		return Set{}, ProblemAt(agent, toolsKey, "none of the agent's tools exists: "+strings.Join(listed, ", "),
			"correct the names, or install the extension or MCP server that has them")
	}
	for _, name := range agent.DisallowedTools {
		if slices.ContainsFunc(s.known, newDenyList([]string{name}).has) {
			continue
		}
		i := slices.IndexFunc(s.known, func(t Tool) bool { return t.Server == "" && spelling.Resembles(name, t.Name) && s.fileAllows(t) })
		if i >= 0 {
			return Set{}, ProblemAt(agent, disallowedKey, fmt.Sprintf("the disallowed tool %q does not exist", name),
				fmt.Sprintf("write %q if you mean that tool, or else remove the name", s.known[i].Name))
		}
		if len(parent.mayList(name)) == 0 {
			s.Unknown = append(s.Unknown, name)
		}
	}
	return s, nil
}

func newSet(agent subagents.Agent, parent Parent) Set {
	s := Set{
		Active: []string{}, agent: agent, parent: parent, known: parent.knownTools(),
		inherits:   agent.Tools == nil || slices.Contains(agent.Tools, agentfile.Every),
		disallowed: newDenyList(agent.DisallowedTools),
	}
	s.allowed = newAllowList(s.listedNames(), s.known)
	s.hasFinder = slices.ContainsFunc(s.known, func(t Tool) bool { return t.isFinder() && s.fileAllows(t) })
	s.ownRules = s.agentRules()
	s.ceiling = newCeiling(parent)
	return s
}

// ProblemAt returns a problem at the line that last set a key of the agent's.
func ProblemAt(agent subagents.Agent, key, message, next string) problem.Problem {
	file, line, column := agent.Source(key)
	return problem.Problem{File: file, Line: line, Column: column, Message: message, Next: next}
}

// hasShippedList reports whether the agent's tools are those of a shipped agent, which no file has replaced.
func hasShippedList(agent subagents.Agent) bool {
	file, _, _ := agent.Source(toolsKey)
	return agent.Shipped && file == ""
}

// listedNames returns the names that the agent's list asks for.
func (s Set) listedNames() []string {
	// The shipped researcher has web_search where there is one, and does without it elsewhere.
	optional := hasShippedList(s.agent)
	return slices.DeleteFunc(slices.Clone(s.agent.Tools), func(name string) bool {
		return name == agentfile.Every || optional && !slices.ContainsFunc(s.known, func(t Tool) bool { return t.Name == name })
	})
}

// choose sorts the known tools into active, excluded and withheld.
func (s *Set) choose() {
	mayReachWriter := len(s.parent.Unlisted) > 0 && !s.agent.ReadOnly ||
		slices.ContainsFunc(s.known, func(t Tool) bool { return t.Server != "" && !t.reads() && s.Allows(t) })
	for _, tool := range s.known {
		wanted := s.allowed.has(tool) || s.inherits && tool.Active
		switch {
		case !s.Allows(tool):
			s.Excluded = append(s.Excluded, tool.Name)
			if wanted && s.fileAllows(tool) {
				s.Withheld = append(s.Withheld, tool.Name)
			}
		case wanted:
			s.Active = append(s.Active, tool.Name)
			writesItself := !tool.reads() && !tool.isGateway()
			reachesWriter := (tool.isGateway() || tool.isFinder()) && mayReachWriter
			s.Writes = s.Writes || writesItself || reachesWriter
		}
	}
}

// Allows reports whether the run may call a tool, including one that was not
// known when the set was resolved.
func (s Set) Allows(t Tool) bool { return s.fileAllows(t) && s.parentAllows(t) }

func (s Set) fileAllows(t Tool) bool {
	if t.Server != "" {
		return !denies(s.ownRules, t) && !slices.ContainsFunc(s.disallowed.extensions, t.comesFrom)
	}
	if s.disallowed.has(t) || s.agent.ReadOnly && !t.reads() && !t.isGateway() {
		return false
	}
	// The gate decides the calls of a tool with an MCP name.
	return s.inherits || s.allowed.has(t) || s.hasFinder && strings.HasPrefix(t.Name, names.PiPrefix)
}

func (s Set) parentAllows(t Tool) bool {
	listed := s.allowed.has(t)
	switch {
	case t.Server != "":
		return !denies(s.parentRules(), t)
	case listed && s.parent.MayExceed:
		return true
	case listed:
		return !s.ceiling.denies(t.Name) && !s.ceiling.switchedOff[t.Name]
	}
	// A tool that an extension switches on when it is needed is left to the child's instance of the extension.
	return !s.ceiling.denies(t.Name)
}

func denies(restrictions []*policy.Restriction, t Tool) bool {
	return slices.ContainsFunc(restrictions, func(r *policy.Restriction) bool { return r.Action(t.identity()) == policy.Deny })
}

func (s Set) parentRules() []*policy.Restriction {
	if s.parent.MayExceed && !s.inherits {
		return nil
	}
	return s.ceiling.rules
}

// Restrictions returns what the run is forbidden of MCP tools.
func (s Set) Restrictions() []*policy.Restriction { return slices.Concat(s.ownRules, s.parentRules()) }

// Restrictions returns what an agent's files forbid of the tools of the servers,
// which map to their prefixes. It is for a caller that acts as the agent outside a run.
func Restrictions(agent subagents.Agent, servers map[string]string) []*policy.Restriction {
	for _, p := range agent.Problems {
		if errors.Is(p, permsys.ErrLostRule) {
			continue // The rule is about Pi's own tools. Any other problem may hide a restriction on MCP.
		}
		unread := policy.Rule{Key: "agent", Scope: policy.Agent, ToolRule: true, File: p.File, Line: p.Line, Reason: "the agent cannot start: " + p.Error()}
		return []*policy.Restriction{policy.NewRestriction(unread.Each(policy.Deny, "*")...)}
	}
	parent := Parent{Absent: true, Unlisted: servers}
	for _, name := range finders() {
		parent.Tools = append(parent.Tools, Tool{Name: name})
	}
	return newSet(agent, parent).ownRules
}

// agentRules returns the agent's lists as rules, each with its file and line.
func (s Set) agentRules() []*policy.Restriction {
	at := func(key string) policy.Rule {
		file, line, _ := s.agent.Source(key)
		return policy.Rule{Key: key, Scope: policy.Agent, ToolRule: true, File: file, Line: line}
	}
	var rules []*policy.Restriction
	if len(s.agent.DisallowedTools) > 0 {
		rules = append(rules, mcpDenies(at(disallowedKey), s.agent.DisallowedTools))
	}
	if s.agent.ReadOnly {
		rules = append(rules, policy.Only(at("permissionMode"), "*(read-only)"))
	}
	if key := keyWithoutMCP(s.agent); s.inherits && key != "" {
		rules = append(rules, policy.Only(at(key), mcpSpellings(s.listedNames())...))
	}
	if !s.inherits && (!s.hasFinder || slices.ContainsFunc(s.agent.Tools, s.namesMCP)) {
		rules = append(rules, policy.Only(at(toolsKey), mcpSpellings(s.agent.Tools)...))
	}
	return rules
}

// namesMCP reports whether an entry of "tools" is meant for an MCP tool or server, even one that is gone.
func (s Set) namesMCP(entry string) bool {
	entry = new(toolList).cutExtension(entry)
	if strings.HasPrefix(entry, "ext:") {
		return false
	}
	if strings.Contains(entry, "__") || strings.Contains(entry, ":") {
		return true
	}
	list := newAllowList([]string{entry}, s.known)
	if slices.ContainsFunc(s.known, func(t Tool) bool { return t.Server != "" && (t.Server == entry || list.has(t)) }) {
		return true
	}
	return len(s.parent.mayList(entry)) > 0 && !slices.ContainsFunc(s.known, list.has)
}
