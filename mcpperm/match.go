package mcpperm

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
)

// This file says whether a rule matches an operation. There are two answers,
// because the doubt has to fall on the safe side for both kinds of rule. A
// restriction holds under any name that could mean the tool. An allow, or an
// exception, needs a name that can mean no other.

// A match is how sure it is that a rule is about an operation.
type match uint8

const (
	noMatch match = iota
	// unknownMatch is for a condition on something that the route cannot supply.
	unknownMatch
	possibleMatch
	certainMatch
)

// A matcher is a rule, ready to be compared with names.
type matcher struct {
	*Rule
	// pattern is the rule's, without its conditions or two "*" in a row.
	pattern string
	// cleaned and sanitized are the forms of it that package names makes.
	cleaned, sanitized string
	conditions         conditions
	wildcard           bool
	// catchAll marks a pattern that matches every call, like * and mcp__*.
	catchAll bool
}

// unknownTool has the spellings of a tool that nobody has heard of.
var unknownTool = names.AppendSpellings(nil, names.AnyName, names.AnyName)

func newMatcher(rule *Rule) *matcher {
	m := &matcher{Rule: rule}
	m.pattern, m.conditions, _ = parsePattern(rule.Pattern) // The layer has reported a mistake.
	for strings.Contains(m.pattern, "**") {
		m.pattern = strings.ReplaceAll(m.pattern, "**", "*")
	}
	// In pi-permission-system, "db *" also matches "db".
	m.cleaned, m.wildcard = strings.TrimSuffix(names.Clean(m.pattern), " *"), names.HasWildcard(m.pattern)
	m.sanitized = names.SanitizePattern(m.cleaned)
	m.catchAll = m.matchesTarget(m.cleaned, everyCall) || m.matches(m.cleaned, unknownTool...)
	return m
}

// matches reports whether pattern, which is a form of m's, matches one of the list.
func (m *matcher) matches(pattern string, list ...string) bool {
	for _, name := range list {
		if name != "" && (name == pattern || m.wildcard && names.Match(pattern, name)) {
			return true
		}
	}
	return false
}

// matchesTarget is false for a tool rule, which sees only spellings.
func (m *matcher) matchesTarget(pattern string, targets ...string) bool {
	return !m.ToolRule && m.matches(pattern, targets...)
}

// A call is an operation with the names that rules are compared with. They are
// worked out at the first need, since most rules are ruled out by their words.
type call struct {
	operation
	servers *names.Servers

	targets []string
	// spellings are the tool's names that include its server, bareNames those
	// that do not, and serverNames the server's own.
	spellings, bareNames, serverNames []string
}

func newCall(op operation, servers *names.Servers) *call {
	return &call{operation: op, servers: servers}
}

func (c *call) spell() {
	if c.targets != nil {
		return
	}
	c.targets = c.operation.targets().targets
	c.targets = append(c.targets, everyCall)
	t := c.tool
	if t.Server == "" {
		return
	}
	for _, form := range c.servers.Forms(t.Server) {
		c.serverNames = append(c.serverNames, form, names.PiPrefix+form)
	}
	inPi := names.Tool{Server: names.Sanitize(t.Server), Name: names.Sanitize(t.Name)}
	for _, name := range names.AppendNew(make([]string, 0, 2), t.Name, t.Unprefixed(), inPi.Unprefixed(), t.AdapterName(), c.hashed) {
		c.bareNames = append(c.bareNames, names.Forms(name)...)
		c.spellings = append(c.spellings, names.Tool{Server: t.Server, Name: name, Alias: t.Alias}.Spellings(c.servers)...)
	}
}

// match says how surely a rule is about the call.
func (c *call) match(m *matcher) match {
	switch {
	case m.ToolRule && c.mode != modeTool:
		return noMatch
	case m.conditions != nil && m.Action != Allow && c.hasName(m, m.Pattern):
		return possibleMatch // The parentheses are part of the tool's name.
	case m.conditions != nil && c.mode != modeTool, !c.mayBeNamedBy(m):
		return noMatch
	case m.Action != Deny && !m.OnlyTightens && c.isNamedBy(m):
		return m.conditions.match(c.operation, m.Action)
	}
	return min(possibleMatch, m.conditions.match(c.operation, m.Action))
}

// mayBeNamedBy reports whether the rule's pattern matches any name of the call.
func (c *call) mayBeNamedBy(m *matcher) bool {
	return m.catchAll && !m.ToolRule || c.hasName(m, m.pattern) || m.cleaned != m.pattern && c.hasName(m, m.cleaned) ||
		c.tool.HasHashedName(m.cleaned) ||
		(c.sanitized || c.guessed) && m.sanitized != m.pattern && c.hasName(m, m.sanitized)
}

func (c *call) hasName(m *matcher, pattern string) bool {
	c.spell()
	if m.matchesTarget(pattern, c.targets...) || m.matches(pattern, c.spellings...) {
		return true
	}
	if m.ToolRule { // A key beside "mcp" may also be one of Pi's own tools, or a pattern for them.
		return !permsys.IsSurface(pattern) && slices.Contains(c.serverNames, pattern)
	}
	return m.matches(pattern, c.serverNames...) || m.matches(pattern, c.bareNames...)
}

// isNamedBy reports whether the rule's pattern is about this call beyond doubt.
func (c *call) isNamedBy(m *matcher) bool {
	if m.pattern == "*" && !m.ToolRule {
		return true
	}
	c.spell()
	server, tool := c.tool.Server, c.tool.Name
	owner, tools := c.servers.Owner(m.pattern)
	switch {
	case m.cleaned != m.pattern && !c.hasName(m, m.pattern), owner != "" && owner != server:
		return false
	case c.mode == modeTool && isDiscoveryTarget(m.pattern) && owner == "":
		return false // A tool may be named like a mode.
	case owner != "" && tools == "" && !m.ToolRule && slices.Contains(c.serverNames, m.pattern):
		return true
	case c.tool.HasHashedName(m.pattern), tool != "" && m.pattern == c.tool.Alias:
		return true
	}
	pattern := c.patternOf(m)
	if t, ok := strings.CutPrefix(pattern, server+":"); ok && tool != "" && m.matches(t, tool) {
		return true // This is how most rules are written, and needs no other spelling.
	}
	targets, spellings := c.unsharedNames(owner != "")
	return m.matchesTarget(pattern, targets...) || m.matches(pattern, spellings...)
}

// patternOf returns the form of a rule's pattern that can match the call's own names.
func (c *call) patternOf(m *matcher) string {
	if c.sanitized {
		return m.sanitized
	}
	return m.cleaned
}

// unsharedNames returns the call's targets and spellings, less those that another
// tool of the server has a better claim to. A pattern that names the server
// also gets the tool's plain alias.
func (c *call) unsharedNames(withAlias bool) (targets, spellings []string) {
	t := c.tool
	if t.Server == "" || t.Name == "" {
		return c.sanitizeAll(c.targets), nil
	}
	targets = []string{t.Server, string(c.mode), everyCall, c.reference}
	forms := names.AppendNew(nil, t.Name, c.hashed)
	if unprefixed := t.Unprefixed(); unprefixed == "" || !t.Shares(unprefixed) {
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
	if inPi := names.Sanitize(t.Name); !t.Shares(inPi) {
		spellings = append(spellings, names.PrefixMCP.Of(t.Server)+"__"+inPi)
	}
	if withAlias {
		spellings = append(spellings, c.servers.UnsharedAlias(t))
	}
	return c.sanitizeAll(targets), c.sanitizeAll(spellings)
}

func (c *call) sanitizeAll(list []string) []string {
	if !c.sanitized {
		return list
	}
	sanitized := make([]string, len(list))
	for i, name := range list {
		sanitized[i] = names.SanitizePattern(name)
	}
	return sanitized
}

// namesAnother reports whether pattern names a server other than this one.
func namesAnother(servers *names.Servers, pattern, server string) bool {
	owner, _ := servers.Owner(pattern)
	return owner != "" && owner != server
}
