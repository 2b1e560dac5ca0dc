package mcpperm

import (
	"slices"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// checkUnread finds the slips that leave a whole block of rules unread: it is in
// the wrong place, or a later one of the same key hides it.
func (l *layer) checkUnread(root jsonfile.Value) {
	const misplaced, move = "is not read here, so its rules do not count", `rules go in {"permission": {"mcp": {…}}}`
	const repeated, merge = "is repeated, and only the last counts", "merge them"
	permission := root.Get("permission")
	for block := range root.Written() {
		switch {
		case block.Key == "permissions":
			l.unread(block, node.restrictsMCP, misplaced, move)
		case block.Key == "mcp":
			l.unread(block, node.restricts, misplaced, move)
		case block.Key == "permission" && block.Index != permission.Index:
			l.unread(block, node.restrictsMCP, repeated, merge)
		}
	}
	mcp := permission.Get("mcp")
	for block := range permission.Written() {
		if block.Key == "mcp" && block.Index != mcp.Index {
			l.unread(block, node.restricts, repeated, merge)
		}
	}
}

// unread reports a block. One that would have held a call back leaves the
// file's meaning in doubt; without any other, the policy is only stricter.
func (l *layer) unread(block jsonfile.Value, restricts func(node) bool, fault, next string) {
	p := block.Problem(strconv.Quote(block.Key)+" "+fault, next)
	if l.broken == nil && restricts(jsonNode(block, policyDepth)) {
		l.broken = &p
	} else {
		l.mistakes = append(l.mistakes, p)
	}
}

// restricts reports whether the node says deny or ask, at any depth.
func (n node) restricts() bool {
	var action Action
	return action.UnmarshalText([]byte(n.text)) == nil && action != Allow || slices.ContainsFunc(n.members, node.restricts)
}

// restrictsMCP is restricts for a block like "permission", less the surfaces
// that are pi-permission-system's.
func (n node) restrictsMCP() bool {
	return slices.ContainsFunc(n.members, func(member node) bool {
		return (member.key == "*" || member.key == "mcp" || maySpellTool(member.key)) && member.restricts()
	})
}
