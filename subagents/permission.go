package subagents

import (
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
)

// Package mcpperm enforces an agent's rules for MCP tools. Those for Pi's own
// tools and for paths are pi-permission-system's, which may not be installed.

// noteRules keeps the rules that are not for MCP. One replaces an earlier
// file's rule with the same key.
func (a *Agent) noteRules(permission agentfile.Value) {
	for _, rule := range permission.Members() {
		forMCP := rule.Key == "mcp" || rule.Key == names.SearchTool || rule.Key == names.CallTool
		if rule.Key == everyTool || permsys.IsSurface(rule.Key) && !forMCP {
			a.rules = slices.DeleteFunc(a.rules, func(earlier agentfile.Value) bool { return earlier.Key == rule.Key })
			a.rules = append(a.rules, rule)
		}
	}
}

// disallowDenied takes away each tool that a rule denies outright, which needs no extension.
func (a *Agent) disallowDenied() {
	for _, rule := range a.rules {
		if deniesTool(rule) {
			a.DisallowedTools = names.AppendNew(a.DisallowedTools, rule.Key)
		}
	}
}

func deniesTool(rule agentfile.Value) bool {
	return slices.Contains(builtInTools(), rule.Key) && word(rule) == "deny"
}

func restricts(rule agentfile.Value) bool {
	return word(rule) == "deny" || word(rule) == "ask" || slices.ContainsFunc(rule.Members(), restricts)
}

// UnenforcedRules returns a problem if the agent has permission rules that only
// pi-permission-system enforces, and that is not among the extensions.
func (a Agent) UnenforcedRules(extensions []Extension) *Problem {
	rules := slices.DeleteFunc(slices.Clone(a.rules), func(rule agentfile.Value) bool { return !restricts(rule) || deniesTool(rule) })
	if len(rules) == 0 || slices.ContainsFunc(extensions, Extension.isPermissionSystem) {
		return nil
	}
	keys := make([]string, len(rules))
	for i, rule := range rules {
		keys[i] = strconv.Quote(rule.Key)
	}
	return new(rules[0].Problem("without "+permsys.Name+", the rules for "+strings.Join(keys, ", ")+" do not restrict Pi's own tools",
		`install that extension, or take the tools away with "disallowedTools"`))
}

func (x Extension) isPermissionSystem() bool {
	return strings.Contains(x.Package+" "+x.Path, permsys.Name)
}
