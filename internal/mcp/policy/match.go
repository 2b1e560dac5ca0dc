package policy

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
)

// This file decides whether a rule matches an operation. The answer is more than yes
// or no, because doubt must fall on the safe side for both kinds of rule. A deny or an
// ask applies under any name that could mean the tool. An allow, or an exception,
// needs a name that cannot mean any other tool.

// A certainty is how sure it is that a rule is about an operation.
type certainty uint8

const (
	noMatch certainty = iota
	// unknownMatch is for a rule that cannot be checked. The call is asked about.
	unknownMatch
	// possibleMatch is enough for a deny or an ask.
	possibleMatch
	// certainMatch is needed for an allow, and for an exception.
	certainMatch
)

// A match is the answer for one rule.
type match struct {
	certainty certainty
	// doubt says, for an unknownMatch, why the rule cannot be checked. For a
	// possibleMatch it says how the rule matches, where that is not obvious.
	doubt string
}

func unknown(doubt string) match { return match{unknownMatch, doubt} }

// spelled is an operation with all the names that rules are compared with. The names are
// computed on first use, because the index rules out most rules without them.
type spelled struct {
	operation
	servers *names.Servers

	allTargets []string
	// qualified are the tool's names that include its server, and inPi those of
	// them that start with mcp__. bareNames have no server, and serverNames no tool.
	qualified, inPi, bareNames, serverNames []string
}

func spell(op operation, servers *names.Servers) *spelled {
	return &spelled{operation: op, servers: servers}
}

func (s *spelled) findNames() {
	if s.allTargets != nil {
		return
	}
	targets := s.targets()
	targets.Add(everyCall)
	s.allTargets = targets.targets
	t := s.tool
	if t.Server == "" {
		s.bareNames = []string{t.Name}
		return
	}
	for _, form := range s.servers.Forms(t.Server) {
		s.serverNames = append(s.serverNames, form, names.PiPrefix+form)
	}
	sanitized := names.Tool{Server: names.Sanitize(t.Server), Name: names.Sanitize(t.Name)}
	toolNames := names.AppendNew(make([]string, 0, 2),
		t.Name, t.Unprefixed(), sanitized.Unprefixed(), t.AdapterName(), s.pi.Tool, s.pi.Stem)
	for _, name := range toolNames {
		s.bareNames = append(s.bareNames, names.Forms(name)...)
		for _, spelling := range (names.Tool{Server: t.Server, Name: name, Alias: t.Alias}).Spellings(s.servers) {
			if strings.HasPrefix(spelling, names.PiPrefix) {
				s.inPi = append(s.inPi, spelling)
			} else {
				s.qualified = append(s.qualified, spelling)
			}
		}
	}
}

// match says how surely a rule is about the operation.
func (s *spelled) match(p *pattern) match {
	if p.conditions != nil && s.hasName(p, p.Pattern) && (p.Action != Allow || p.Key != "") {
		// The parentheses are part of the tool's name.
		if p.Action == Allow {
			return match{certainty: certainMatch}
		}
		return match{certainty: possibleMatch}
	}
	byName := s.matchName(p)
	if byName.certainty == noMatch {
		return byName
	}
	return lessSure(byName, p.conditions.match(s, p))
}

func lessSure(a, b match) match {
	if b.certainty < a.certainty || b.certainty == a.certainty && a.doubt == "" {
		return b
	}
	return a
}

// matchName is like match, but ignores the rule's conditions.
func (s *spelled) matchName(p *pattern) match {
	onlyForTools := !p.seesTargets() || p.conditions != nil
	switch {
	case onlyForTools && s.mode != modeTool:
		return match{}
	case !s.mayBeNamedBy(p) && p.Action != Allow && s.mayContinueAs(p):
		return unknown("Pi has shortened the tool's name")
	case !s.mayBeNamedBy(p):
		return match{}
	case p.Action != Deny && !p.OnlyTightens && s.isNamedBy(p):
		return match{certainty: certainMatch}
	}
	return match{certainty: possibleMatch}
}

// mayBeNamedBy reports whether the rule's pattern matches any name of the operation.
func (s *spelled) mayBeNamedBy(p *pattern) bool {
	// In a list of forbidden tools, "mcp" is pi-mcp-adapter's one tool for every server.
	forbidsMCP := p.ToolRule && p.Key != "" && p.Action != Allow && p.cleaned == everyCall
	matchesEverything := p.catchAll && !p.ToolRule
	if forbidsMCP || matchesEverything || s.hasName(p, p.written) || s.tool.HasHashedName(p.cleaned) {
		return true
	}
	if p.cleaned != p.written && s.hasName(p, p.cleaned) {
		return true
	}
	if !s.sanitized && !s.guessed {
		return false
	}
	// The original name is lost, so the pattern is sanitized as the name was. Its
	// colon may be part of a tool's name too, unless it follows a pattern for servers.
	server, _, hasColon := strings.Cut(p.sanitized, ":")
	colonInName := hasColon && (p.Key != "" || !names.HasWildcard(server))
	asWritten := names.SanitizePattern(p.written)
	if s.hasName(p, p.sanitized) || s.hasName(p, asWritten) {
		return true
	}
	return colonInName && s.hasName(p, strings.Replace(asWritten, ":", "_", 1))
}

// hasName reports whether form, which is a form of the pattern, matches a name that the rule can see.
func (s *spelled) hasName(p *pattern, form string) bool {
	s.findNames()
	switch {
	case p.matches(form, s.qualified...), p.matchesTarget(form, s.allTargets...):
		return true
	case (p.Key == "" || p.mentionsMCP() || p.ToolRule) && p.matches(form, s.inPi...):
		return true
	case p.ToolRule: // The pattern may also be one of Pi's own tools.
		return !permsys.IsSurface(form) && slices.Contains(s.serverNames, form)
	case p.Key != "":
		return p.matches(form, s.bareNames...) || s.isServerInPi(form) || s.restrictsWholeServer(p, form)
	}
	return p.matches(form, s.serverNames...) || p.matches(form, s.bareNames...)
}

// restrictsWholeServer reports whether an item of a server's own list means all its tools. The
// server's name there is that of a tool, if it has such a tool. Otherwise the item would restrict nothing.
func (s *spelled) restrictsWholeServer(p *pattern, form string) bool {
	isWhole := form == everyCall || form == string(modeTool) || slices.Contains(s.serverNames, form)
	return isWhole && p.Action != Allow && p.Key != listKey && s.tool.Siblings != nil && !s.tool.Shares(form)
}

func (s *spelled) isServerInPi(name string) bool {
	return strings.HasPrefix(name, names.PiPrefix) && slices.Contains(s.serverNames, name)
}

// mayContinueAs reports whether the pattern could match the whole of a name that Pi has cut short.
func (s *spelled) mayContinueAs(p *pattern) bool {
	if !s.pi.Cut {
		return false
	}
	whole := s.pi.Stem + "*"
	starts := []string{whole}
	for _, server := range s.servers.Forms(s.tool.Server) {
		starts = names.AppendSpellings(starts, server, whole)
	}
	return slices.ContainsFunc(starts, func(start string) bool { return names.Overlap(p.sanitized, start) })
}

// isNamedBy reports whether the rule's pattern certainly refers to this operation. An
// allow or an exception needs that certainty, so names that another tool or server could
// also claim do not count.
func (s *spelled) isNamedBy(p *pattern) bool {
	if p.written == "*" && (!p.ToolRule || p.Key != "") {
		return true
	}
	s.findNames()
	t := s.tool
	owner, tools := s.servers.Owner(p.written)
	inOwnList := p.Key != "" && !p.ToolRule
	switch {
	case p.cleaned != p.written && p.Key == "" && !s.hasName(p, p.written):
		return false
	case s.pi.Hashed && s.sanitized && p.sanitized != p.cleaned && p.wildcard &&
		owner == t.Server && tools != names.SanitizePattern(tools):
		return false // The hash says that another tool may have the same sanitized name.
	case inOwnList && p.matches(s.formOf(p), s.unsharedBareNames()...), p.Key != "" && s.isServerInPi(p.cleaned):
		return true
	case owner != "" && owner != t.Server:
		return false
	case inOwnList && p.wildcard && !mayStartWithServer(p.cleaned):
		return false // Such a pattern is for tools' own names: d* does not include all of db.
	case p.Key != "" && len(s.unsharedBareNames()) == len(s.bareNames) && p.matches(s.formOf(p), s.qualified...):
		return true
	case s.mode == modeTool && isDiscoveryTarget(p.written) && owner == "":
		return false // A tool may be named like a mode.
	case owner != "" && tools == "" && p.seesTargets() && slices.Contains(s.serverNames, p.written):
		return true
	case t.HasHashedName(p.written), t.Name != "" && p.written == t.Alias:
		return true
	}
	form := s.formOf(p)
	toolPart, ofThisServer := strings.CutPrefix(form, t.Server+":")
	if ofThisServer && t.Name != "" && p.matches(toolPart, t.Name) {
		return true // This is how most rules are written, and needs no other spelling.
	}
	targets, spellings := s.unsharedNames(owner != "")
	if s.mode == modeTool && !p.mentionsMCP() {
		startsWithMCP := func(name string) bool {
			return name == everyCall || name == string(modeTool) || strings.HasPrefix(name, names.PiPrefix)
		}
		targets = slices.DeleteFunc(slices.Clone(targets), startsWithMCP)
		spellings = slices.DeleteFunc(spellings, startsWithMCP)
	}
	return p.matchesTarget(form, targets...) || p.matches(form, spellings...)
}

// mayStartWithServer reports whether a pattern has a colon, or an underscore before its
// first wildcard. Either could separate a server's name from a tool's.
func mayStartWithServer(pattern string) bool {
	literalStart := pattern[:strings.IndexAny(pattern+"*", names.Wildcards)]
	return strings.Contains(pattern, ":") || strings.Contains(literalStart, "_")
}

// formOf returns the form of a rule's pattern that can match the operation's own names.
func (s *spelled) formOf(p *pattern) string {
	if s.sanitized {
		return p.sanitized
	}
	return p.cleaned
}

// unsharedBareNames returns the tool's names without its server, less those that another tool also goes by.
func (s *spelled) unsharedBareNames() []string {
	return slices.DeleteFunc(slices.Clone(s.bareNames), func(name string) bool {
		return name != s.tool.Name && (s.tool.Shares(name) || name == s.pi.Stem)
	})
}

// unsharedNames returns the operation's targets and spellings, less those that
// another tool of the server has a better claim to. A pattern that names the
// server also gets the tool's plain alias.
func (s *spelled) unsharedNames(withAlias bool) (targets, spellings []string) {
	t := s.tool
	if t.Server == "" || t.Name == "" {
		return s.sanitizeAll(s.allTargets), nil
	}
	targets = []string{t.Server, string(s.mode), everyCall, s.reference}
	forms := names.AppendNew(nil, t.Name, s.pi.Tool)
	unprefixed := t.Unprefixed()
	if unprefixed == "" || !t.Shares(unprefixed) {
		forms = names.AppendNew(forms, unprefixed)
		targets = append(targets, t.Name, unprefixed)
	}
	for _, server := range names.AppendNew(nil, t.Server, names.Sanitize(t.Server)) {
		for _, form := range forms {
			spellings = names.AppendSpellings(spellings, server, form)
		}
	}
	if strings.HasPrefix(t.Name, "_") { // For the tool _x, db__x would be the tool x.
		spellings = slices.DeleteFunc(spellings, func(name string) bool { return name == t.Server+"_"+t.Name })
	}
	sanitized := names.Sanitize(t.Name)
	if !t.Shares(sanitized) {
		spellings = append(spellings, names.PrefixMCP.Of(t.Server)+"__"+sanitized)
	}
	if withAlias {
		spellings = append(spellings, s.servers.UnsharedAlias(t))
	}
	return s.sanitizeAll(targets), s.sanitizeAll(spellings)
}

func (s *spelled) sanitizeAll(list []string) []string {
	if !s.sanitized {
		return list
	}
	sanitized := make([]string, len(list))
	for i, name := range list {
		sanitized[i] = names.SanitizePattern(name)
	}
	return sanitized
}
