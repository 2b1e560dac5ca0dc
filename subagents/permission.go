package subagents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/textfile"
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
	if permission.Kind != agentfile.Map && permission.Kind != agentfile.Null && word(permission) != "allow" {
		a.Problems = append(a.Problems, permission.Problem("permission is "+permission.Kind.String()+", not a map of rules",
			`write one rule a line below it, as in "write: deny"`))
	}
	var guarded []agentfile.Value
	for _, rule := range permission.Members() {
		surface := strings.ToLower(rule.Key)
		forMCP := surface == "mcp" || rule.Key == names.SearchTool || rule.Key == names.CallTool
		isForPi := rule.Key == "*" || permsys.IsSurface(surface)
		if forMCP || !isForPi && !isPlainName(rule, permission) {
			continue
		}
		if isForPi && !permsys.IsSurface(rule.Key) && rule.Key != "*" && restricts(rule) {
			a.Problems = append(a.Problems, rule.Problem(fmt.Sprintf("unknown key %q: did you mean %q?", rule.Key, surface), untilFixed))
			continue
		}
		a.rules = slices.DeleteFunc(a.rules, func(earlier agentfile.Value) bool { return earlier.Key == rule.Key })
		a.rules = append(a.rules, rule)
		if isGuarded(rule) {
			guarded = append(guarded, rule)
		}
	}
	// Neither engine looks in Claude Code's folders, and pi-permission-system does not look in subfolders.
	inSubfolder := filepath.Dir(definition.Path) != folder.Path()
	unenforced := folder.claude || (inSubfolder && len(guarded) > 0)
	if unenforced {
		a.Problems = append(a.Problems, permission.Problem("permission rules are not enforced for a file in this folder",
			"move the file to the top of ~/.pi/agent/agents or .pi/agents"))
	} else if len(guarded) > 0 {
		for _, misread := range misreadRules(definition.Text, permission, guarded) {
			misread.Err = permsys.ErrLostRule
			a.Problems = append(a.Problems, misread)
		}
	}
}

// misreadRules returns the first restricting rule that pi-permission-system would lose, if there is one.
func misreadRules(file textfile.Text, permission agentfile.Value, guarded []agentfile.Value) []Problem {
	if !permsys.FindsFrontMatter(file) {
		return []Problem{permission.Problem(permsys.Name+" would not find these rules",
			`make "---" the file's first line, and save it as UTF-8 without a byte-order mark`)}
	}
	lines := strings.Split(file.Content, "\n")
	for _, rule := range append([]agentfile.Value{permission}, withRestrictingMembers(guarded)...) {
		if rule.Kind != agentfile.Map && rule.Text != "deny" && rule.Text != "ask" {
			return []Problem{rule.Problem(fmt.Sprintf("the rule %q has no action", rule.Key), "write allow, ask or deny, in lower case")}
		}
		key, value := permsys.ReadLine(lines[min(rule.Line, len(lines))-1])
		if key != rule.Key || value != rule.Text {
			return []Problem{rule.Problem(fmt.Sprintf("%s would misread the line of %q, and lose the restriction", permsys.Name, rule.Key),
				"give each key a line of its own, with no comment, braces or alias, and write ? for a colon in a key")}
		}
	}
	return nil
}

// withRestrictingMembers returns each rule that restricts, followed by the rules inside it that do.
func withRestrictingMembers(rules []agentfile.Value) []agentfile.Value {
	var all []agentfile.Value
	for _, rule := range rules {
		if restricts(rule) {
			all = append(append(all, rule), withRestrictingMembers(rule.Members())...)
		}
	}
	return all
}

// applyRules takes away each tool that a rule denies outright, which needs no
// extension, and notes the other rules that restrict.
func (a *Agent) applyRules() {
	for _, rule := range a.rules {
		if deniesTool(rule) {
			a.DisallowedTools = names.AppendNew(a.DisallowedTools, rule.Key)
		} else if isGuarded(rule) {
			a.GuardedKeys = append(a.GuardedKeys, rule.Key)
			a.fields["permission."+rule.Key] = rule
		}
	}
}

// isPlainName reports whether a rule's key is a tool's own name, to which no other rule
// makes an exception. Package mcpperm needs the server's name too, and knows no extension's tools.
func isPlainName(rule, permission agentfile.Value) bool {
	isException := func(other agentfile.Value) bool {
		return other.Key != rule.Key && strings.HasPrefix(other.Key, rule.Key)
	}
	return !strings.ContainsAny(rule.Key, names.Wildcards+":(") && !strings.Contains(rule.Key, "__") &&
		!slices.ContainsFunc(permission.Members(), isException)
}

func deniesTool(rule agentfile.Value) bool {
	isTool := slices.Contains(pi.BuiltInTools(), rule.Key) || rule.Key != "*" && !permsys.IsSurface(rule.Key)
	return isTool && word(rule) == "deny"
}

// isGuarded reports whether a rule restricts in a way that only pi-permission-system enforces.
func isGuarded(rule agentfile.Value) bool {
	return (rule.Key == "*" || permsys.IsSurface(rule.Key)) && restricts(rule) && !deniesTool(rule)
}

// restricts is also true of a value that is no action, such as false, since its author did not mean to allow.
func restricts(rule agentfile.Value) bool {
	if rule.Kind == agentfile.Map {
		return slices.ContainsFunc(rule.Members(), restricts)
	}
	return rule.Kind != agentfile.Null && rule.Key != "reason" && word(rule) != "allow"
}
