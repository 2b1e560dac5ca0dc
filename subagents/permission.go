package subagents

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
)

// Package mcpperm enforces an agent's rules for MCP tools. Those for Pi's own
// tools and for paths are pi-permission-system's, which may not be installed.

// noteRules keeps the rules that are not for MCP. A rule replaces an earlier
// file's rule with the same key.
func (a *Agent) noteRules(definition agentfile.Definition, folder folder) {
	permission := definition.Front.Get("permission")
	if permission.Kind == agentfile.Missing {
		return
	}
	a.PolicyName = strings.TrimSuffix(filepath.Base(definition.Path), filepath.Ext(definition.Path))
	needsGuard := false
	for _, rule := range permission.Members() {
		forMCP := rule.Key == "mcp" || rule.Key == names.SearchTool || rule.Key == names.CallTool
		forOtherTools := permsys.IsSurface(rule.Key) && !forMCP
		if rule.Key == "*" || forOtherTools {
			a.rules = slices.DeleteFunc(a.rules, func(earlier agentfile.Value) bool { return earlier.Key == rule.Key })
			a.rules = append(a.rules, rule)
			needsGuard = needsGuard || restricts(rule) && !deniesTool(rule)
		}
	}
	// Neither engine looks in Claude Code's folders, and pi-permission-system does not look in subfolders.
	inSubfolder := filepath.Dir(definition.Path) != folder.Path()
	unenforced := folder.claude || (inSubfolder && needsGuard)
	if unenforced {
		a.Problems = append(a.Problems, permission.Problem("permission rules are not enforced for a file in this folder",
			"move the file to the top of ~/.pi/agent/agents or .pi/agents"))
	}
}

// applyRules takes away each tool that a rule denies outright, which needs no
// extension, and notes the other rules that restrict.
func (a *Agent) applyRules() {
	for _, rule := range a.rules {
		if deniesTool(rule) {
			a.DisallowedTools = names.AppendNew(a.DisallowedTools, rule.Key)
		} else if restricts(rule) {
			a.GuardedKeys = append(a.GuardedKeys, rule.Key)
			a.fields["permission."+rule.Key] = rule
		}
	}
}

func deniesTool(rule agentfile.Value) bool {
	return slices.Contains(pi.BuiltInTools(), rule.Key) && word(rule) == "deny"
}

func restricts(rule agentfile.Value) bool {
	return word(rule) == "deny" || word(rule) == "ask" || slices.ContainsFunc(rule.Members(), restricts)
}
