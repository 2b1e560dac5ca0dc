package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/pi/permsys"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A pattern is a rule, parsed once. It can match a call (match.go), and cover
// another pattern (area.go).
type pattern struct {
	*Rule
	// written is the rule's pattern without its conditions, and with "**" reduced to "*".
	written string
	// cleaned has no stray spaces or quotes, and sanitized is that as Pi would spell it.
	cleaned, sanitized string
	conditions         conditions
	wildcard           bool
	// catchAll marks a pattern that is meant for every call, like * and mcp__*.
	catchAll bool
}

func newPattern(rule *Rule) *pattern {
	p := &pattern{Rule: rule}
	p.written, p.conditions, _ = parseKey(rule.Pattern, rule.Action) // The layer has reported a mistake.
	if rule.Scope == Parent {
		p.anchorAtOwnFolder()
	}
	for strings.Contains(p.written, "**") {
		p.written = strings.ReplaceAll(p.written, "**", "*")
	}
	// In pi-permission-system, "db *" also matches "db".
	p.cleaned = strings.TrimSuffix(names.Clean(p.written), " *")
	p.sanitized = names.SanitizePattern(p.cleaned)
	p.wildcard = names.HasWildcard(p.written)
	p.catchAll = p.coversAny(anyToolWithServer) ||
		p.mentionsMCP() && (p.coversAny(anyToolInPi) || p.matchesTarget(p.cleaned, everyCall))
	return p
}

// anchorAtOwnFolder makes ./ stand for the folder whose policy has the rule, and not for the project below it.
func (p *pattern) anchorAtOwnFolder() {
	folder := strings.TrimSuffix(filepath.ToSlash(p.File), "/.pi/"+permsys.PolicyFile)
	for i, c := range p.conditions {
		if c.glob.isAnchored() && strings.HasPrefix(c.glob.path, ".") {
			p.conditions[i].glob.path = folder + "/" + strings.TrimPrefix(c.glob.path, "./")
		}
	}
}

var (
	anyToolWithServer = []string{"*:*", "*_*", "*__*"}
	anyToolInPi       = []string{names.PiPrefix + "*__*"}
)

// coversAny reports whether the pattern matches every name that one of the other patterns does.
func (p *pattern) coversAny(others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return other == p.cleaned || p.wildcard && names.Covers(p.cleaned, other)
	})
}

// mentionsMCP reports whether the pattern is meant for names that start with "mcp", as
// mcp_* and mcp__db__* are. A pattern such as *c* matches those names only by accident.
func (p *pattern) mentionsMCP() bool {
	return strings.Contains(p.cleaned, everyCall) || strings.Trim(p.cleaned, names.Wildcards) == ""
}

// matches reports whether form, which is a form of the pattern, matches one of the names.
func (p *pattern) matches(form string, list ...string) bool {
	for _, name := range list {
		if name != "" && (name == form || p.wildcard && names.Match(form, name)) {
			return true
		}
	}
	return false
}

// seesTargets is false for a tool rule and for an entry in a list of tools. They
// name tools, and not kinds of call.
func (p *pattern) seesTargets() bool { return !p.ToolRule && p.Key == "" }

func (p *pattern) matchesTarget(form string, targets ...string) bool {
	return p.seesTargets() && p.matches(form, targets...)
}

// isLimit reports whether the rule has a condition of the form NAME!=GLOB.
func (p *pattern) isLimit() bool {
	return slices.ContainsFunc(p.conditions, func(c condition) bool { return c.negated })
}
