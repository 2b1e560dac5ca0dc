package policy

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// A node is a value in a policy, whether that is JSON or front matter.
type node struct {
	key  string
	line int
	// kind names the value's type for messages, as in "it is a list".
	kind   string
	text   string
	isMap  bool
	isText bool
	// members are a map's, in the order written, down to policyDepth.
	members []node
	// items are the texts in a list.
	items []string
}

// policyDepth is how far a policy nests: permission, mcp, a pattern, its action.
const policyDepth = 3

func jsonNode(v jsonfile.Value, depth int) node {
	n := node{key: v.Key, line: v.Line(), kind: v.Kind(), text: v.Str, isText: v.IsString(), isMap: v.IsObject()}
	for _, item := range v.Items() {
		n.items = append(n.items, item.Str)
	}
	if depth > 0 {
		for member := range v.Written() {
			n.members = append(n.members, jsonNode(member, depth-1))
		}
	}
	return n
}

func frontMatterNode(v agentfile.Value, depth int) node {
	n := node{
		key:    v.Key,
		line:   v.Line,
		kind:   v.Kind.String(),
		text:   v.Text,
		isText: v.Kind == agentfile.String,
		isMap:  v.Kind == agentfile.Map,
	}
	for _, item := range v.Items() {
		n.items = append(n.items, item.Text)
	}
	if depth > 0 {
		for _, member := range v.Members() {
			n.members = append(n.members, frontMatterNode(member, depth-1))
		}
	}
	return n
}

// get returns the last member with that key.
func (n node) get(key string) (member node, found bool) {
	for _, m := range n.members {
		if m.key == key {
			member = m
			found = true
		}
	}
	return member, found
}

// isOneAction tells an action, in either form, from a map of patterns.
func (n node) isOneAction() bool {
	action, _ := n.get("action")
	_, hasReason := n.get("reason")
	actionWithReason := hasReason && action.isText
	denyAlone := len(n.members) == 1 && action.text == Deny.String()
	return n.isText || actionWithReason || denyAlone
}

// restricts reports whether the node says deny or ask, at any depth.
func (n node) restricts() bool {
	var action Action
	err := action.UnmarshalText([]byte(names.Clean(n.text)))
	isDenyOrAsk := err == nil && action != Allow
	return isDenyOrAsk || n.listsRestrictedTools() || slices.ContainsFunc(n.members, node.restricts)
}

// restrictsMCP is restricts for a block like "permission", less the surfaces
// that are pi-permission-system's.
func (n node) restrictsMCP() bool {
	return slices.ContainsFunc(n.members, func(member node) bool {
		key := normalKey(member.key)
		return (key == "*" || key == "mcp" || maySpellTool(member.key)) && member.restricts() || member.listsRestrictedTools()
	})
}

// listsRestrictedTools recognizes Claude Code's form, as in "deny": ["mcp__db__wipe"].
func (n node) listsRestrictedTools() bool {
	if !slices.Contains(strings.Fields("deny denied denylist ask disallow disallowed disallowedtools deniedtools"), spelling.Letters(normalKey(n.key))) {
		return false
	}
	listed := n.items
	var action Action
	if n.isText && action.UnmarshalText([]byte(n.text)) != nil {
		listed = []string{n.text}
	}
	return slices.ContainsFunc(listed, func(item string) bool {
		name, _, _ := strings.Cut(item, "(")
		return name == "mcp" || !permsys.IsSurface(strings.ToLower(name)) && (maySpellTool(name) || name == strings.ToLower(name))
	})
}

// groupsRules recognizes a map whose key is no server's name, but a heading over rules, as in "tools": {"mcp__db__wipe": "deny"}.
func (n node) groupsRules() bool {
	isHeading := slices.Contains(strings.Fields("tools rules servers permission permissions"), normalKey(n.key))
	return !n.isOneAction() && slices.ContainsFunc(n.members, func(member node) bool {
		isWholeRule := normalKey(member.key) == "mcp" || strings.HasPrefix(member.key, names.PiPrefix) || isHeading && maySpellTool(member.key)
		return isWholeRule && member.restricts() || member.listsRestrictedTools()
	})
}
