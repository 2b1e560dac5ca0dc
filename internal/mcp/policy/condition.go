package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// The conditions on a tool's hints.
const (
	readOnly    = "read-only"
	destructive = "destructive"
)

// condition is one of the conditions in the parentheses after a pattern.
type condition struct {
	// hint is readOnly or destructive, or empty for a condition on arguments.
	hint string
	// names are the alternatives in NAME|NAME=GLOB.
	names []string
	glob  glob
	// negated marks a limit, NAME!=GLOB. bare marks a GLOB with no name and no quotes.
	negated, bare bool
}

// conditions is a rule's conditions, which must all hold. It is nil for a rule without
// any.
type conditions []condition

// match returns the least certain of the conditions' matches.
func (cs conditions) match(s *spelled, p *pattern) match {
	result := match{certainty: certainMatch}
	for _, c := range cs {
		m := c.match(s, p)
		if m.certainty == unknownMatch && s.bestCase && p.Action == Deny {
			return match{}
		}
		if m.certainty != unknownMatch || !s.bestCase {
			result = lessSure(result, m)
		}
	}
	return result
}

func (c condition) match(s *spelled, p *pattern) match {
	hints := s.tool.Hints
	switch {
	case c.hint == "" && c.negated:
		return c.matchLimit(s)
	case c.hint == "":
		return c.matchArguments(s, p)
	case hints == nil:
		return unknown("the tool's hints are not known here")
	case c.hint == readOnly && names.ReadOnly(hints), c.hint == destructive && names.Destructive(hints):
		return match{certainty: certainMatch}
	}
	return match{}
}

const (
	noArguments = "the call's arguments are not known here"
	noSchema    = "which arguments the tool takes is not known here"
)

// matchLimit decides NAME!=GLOB. A limit is never certain, and so makes no exception to a deny.
func (c condition) matchLimit(s *spelled) match {
	switch {
	case c.glob.isAnchored() && c.glob.url == nil && s.onlyReports():
		return match{}
	case s.tool.Schema != nil && !c.isDeclaredBy(s.tool):
		return match{certainty: possibleMatch}
	case s.arguments == nil:
		return unknown(noArguments)
	case !s.arguments.allMatch(c, s.tool):
		return match{certainty: possibleMatch}
	case s.lacksSchema():
		return unknown(noSchema)
	}
	return match{}
}

// onlyReports is true of a read-only tool that takes no arguments, such as list_allowed_directories.
// A limit on a folder does not concern it. A rule to exempt it would also lift other rules.
func (op operation) onlyReports() bool {
	tool := op.tool
	takesNothing := tool.Schema != nil && tool.Resource == "" && len(schema.ShapeOf(tool.Schema).Names()) == 0
	return takesNothing && names.ReadOnly(tool.Hints) && (op.arguments == nil || len(op.arguments.read(tool)) == 0)
}

// lacksSchema reports whether an argument that satisfies a rule could be one that the server ignores.
func (op operation) lacksSchema() bool { return op.tool.Schema == nil && !op.allDeclared }

// matchArguments decides NAME=GLOB.
func (c condition) matchArguments(s *spelled, p *pattern) match {
	switch {
	case s.arguments == nil && p.Action == Allow && s.tool.Schema != nil && !c.isDeclaredBy(s.tool):
		return match{}
	case s.arguments == nil:
		return unknown(noArguments)
	case p.Action != Deny && s.arguments.allMatch(c, s.tool):
		return match{certainty: certainMatch}
	case p.Action == Allow:
		return match{}
	}
	found := s.arguments.anyMatches(c, s.tool)
	if found.certainty != noMatch {
		return found
	}
	if s.lacksSchema() && !s.arguments.has(c, s.tool) {
		return unknown(noSchema)
	}
	mistake := c.mistake(s, p)
	if mistake != "" {
		return unknown(mistake)
	}
	return match{}
}

// selects reports whether the condition is about an argument or an object around it.
func (c condition) selects(name string) bool {
	return slices.ContainsFunc(c.names, func(pattern string) bool {
		return names.Match(pattern, name) || strings.Contains(name, ".") && names.Match(pattern+".*", name)
	})
}

// maySelect is selects in any letter case, since some servers read keys that way.
func (c condition) maySelect(name string) bool {
	folded := condition{names: make([]string, len(c.names))}
	for i, pattern := range c.names {
		folded.names[i] = strings.ToLower(pattern)
	}
	return folded.selects(foldCase(name))
}

func (c condition) isForAnyArgument() bool { return slices.Contains(c.names, "*") }

// namesPaths reports whether the condition is about arguments that are named like paths.
func (c condition) namesPaths() bool { return slices.ContainsFunc(c.names, isPathName) }

// isDeclaredBy reports whether the tool's schema has an argument that the condition is about.
func (c condition) isDeclaredBy(tool names.Tool) bool {
	for name, shape := range schema.ShapeOf(tool.Schema).Declared() {
		isMember := func(pattern string) bool {
			return names.Overlap(foldCase(pattern), foldCase(name)+".*") && strings.Contains(pattern, ".")
		}
		if c.maySelect(name) || shape.TakesAnyMember() && slices.ContainsFunc(c.names, isMember) {
			return true
		}
	}
	return false
}

// mistake explains why a condition of a deny or an ask cannot be what its author meant,
// or returns "". Such a condition would never hold, and so would protect nothing.
func (c condition) mistake(s *spelled, p *pattern) string {
	if c.bare {
		return c.missingEquals(s, p)
	}
	if c.isForAnyArgument() || s.tool.Schema == nil || c.isDeclaredBy(s.tool) || !p.namesServer(s.servers) {
		return ""
	}
	if s.tool.Siblings == nil && s.external { // Another of the server's tools may have the argument.
		return ""
	}
	if s.tool.Siblings == nil {
		return c.undeclaredAmong([]names.Tool{s.tool})
	}
	type key struct{ pattern, names string }
	remembered, found := s.tool.Siblings.Memo.Load(key{p.written, c.name()})
	if found {
		return remembered.(string)
	}
	var matched []names.Tool
	for _, sibling := range s.tool.Siblings.Tools {
		sibling.Server = s.tool.Server
		if spell(operation{mode: modeTool, tool: sibling, sanitized: s.sanitized}, s.servers).mayBeNamedBy(p) {
			matched = append(matched, sibling)
		}
	}
	mistake := c.undeclaredAmong(append(matched, s.tool))
	s.tool.Siblings.Memo.Store(key{p.written, c.name()}, mistake)
	return mistake
}

func (c condition) name() string { return strings.Join(c.names, "|") }

// undeclaredAmong says that none of the tools has the condition's argument, or returns "" if one has.
func (c condition) undeclaredAmong(tools []names.Tool) string {
	var declared []string
	for _, tool := range tools {
		if tool.Resource != "" {
			tool.Schema = []byte(ReaderSchema)
		}
		if c.isDeclaredBy(tool) {
			return ""
		}
		declared = append(declared, schema.ShapeOf(tool.Schema).Names()...)
	}
	slices.Sort(declared)
	declared = slices.Compact(declared)
	const mostListed = 12
	advice := "the arguments are " + strings.Join(declared[:min(len(declared), mostListed)], ", ")
	if len(declared) == 0 {
		advice = "there are no arguments"
	}
	advice = cmp.Or(spelling.Suggest(c.names[0], declared), advice)
	return fmt.Sprintf("no tool that the rule matches has an argument %q (%s)", c.name(), advice)
}

// missingEquals recognizes NAME: GLOB and a tool's name, which parse as a glob for any argument.
func (c condition) missingEquals(s *spelled, p *pattern) string {
	text := c.glob.text
	if text == s.tool.Name || s.tool.Shares(text) {
		return fmt.Sprintf("%q is a tool, and the parentheses are for arguments (did you mean %s:%[1]s?)", text, s.tool.Server)
	}
	end := strings.IndexFunc(text+" ", func(r rune) bool { return !isWordRune(r) && r != '-' && r != '.' })
	name := text[:end]
	rest := strings.TrimSpace(text[end:])
	mayBeComparison := rest == "" || strings.ContainsAny(rest[:1], ":<>~")
	if name == "" || c.glob.url != nil || !mayBeComparison {
		return ""
	}
	isArgument := s.tool.Schema != nil && condition{names: []string{name}}.isDeclaredBy(s.tool)
	if !isArgument && (!strings.HasPrefix(rest, ": ") || !p.namesServer(s.servers)) {
		return ""
	}
	if strings.HasPrefix(rest, "<>") {
		name += "!"
	}
	value := strings.TrimLeft(rest, ":<> ")
	if !strings.HasPrefix(value, "~/") {
		value = strings.TrimLeft(value, "~ ")
	}
	value = cmp.Or(value, "*")
	return fmt.Sprintf("%q has no \"=\", so it does not name an argument (did you mean %s=%s?)", text, name, value)
}

func (cs conditions) onArguments() bool {
	return slices.ContainsFunc(cs, func(c condition) bool { return c.hint == "" })
}

// within reports whether outer holds for every call that cs does.
func (cs conditions) within(outer conditions) bool {
	for _, o := range outer {
		implies := func(c condition) bool {
			if c.hint != o.hint || c.negated != o.negated || c.name() != o.name() {
				return false
			}
			return c.glob.text == o.glob.text || !c.negated && o.glob.covers(c.glob)
		}
		if !slices.ContainsFunc(cs, implies) {
			return false
		}
	}
	return true
}
