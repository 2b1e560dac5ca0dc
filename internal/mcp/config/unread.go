package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// This file finds a restriction that is valid JSON, but stands where nothing reads it.
// The calls that it may have been meant for are asked about until the file is corrected.

// deepestRestriction is how far down any program keeps one, as in agent.build.permission.db_*.
const deepestRestriction = 6

// findStrayRestriction returns the first such restriction in the file, or nil.
func (f *file) findStrayRestriction() *problem.Problem {
	if lost, found := findOverwritten(f.root, deepestRestriction); found {
		return new(lost.Problem(fmt.Sprintf("%q is written twice, so the restriction in the first is lost", lost.Key), "merge the two"))
	}
	if !f.dialect.ours {
		return nil
	}
	for _, v := range slices.Concat(members(f.root), members(f.root.Get("settings"))) {
		isRead := v.Key == serversKey(f.root) || v.Key == "settings" || v.Index == f.root.Get("settings", "approveTools").Index
		if !isRead && !isComment(v.Key) && holds(v, deepestRestriction, listsTools) {
			return new(v.Problem(fmt.Sprintf("the restriction in %q is not read there", v.Key), `move it into a server's entry under "mcpServers"`))
		}
	}
	return nil
}

// findOverwritten returns a member that may restrict, and that a later member of the same key replaces.
func findOverwritten(object jsonfile.Value, depth int) (jsonfile.Value, bool) {
	earlier := map[string]jsonfile.Value{}
	for v := range object.Written() {
		first, isRepeated := earlier[v.Key]
		if isRepeated && first.Raw != v.Raw && !isComment(v.Key) && holds(first, depth, looksLikeRestriction) {
			return first, true
		}
		earlier[v.Key] = v
		if depth == 0 {
			continue
		}
		if lost, found := findOverwritten(v, depth-1); found {
			return lost, true
		}
	}
	return jsonfile.Value{}, false
}

// holds reports whether v, or a member up to depth levels inside it, is wanted.
func holds(v jsonfile.Value, depth int, wanted func(jsonfile.Value) bool) bool {
	isInside := func(inner jsonfile.Value) bool { return holds(inner, depth-1, wanted) }
	return wanted(v) || depth > 0 && slices.ContainsFunc(members(v), isInside)
}

func listsTools(v jsonfile.Value) bool {
	return slices.Contains(strings.Fields(toolLists), v.Key) && wouldRestrict(v.Key, v)
}

func looksLikeRestriction(v jsonfile.Value) bool {
	return wouldRestrict(v.Key, v) || mayRestrict(v) || v.Key == "ask" || v.Str == "ask" || v.Str == "deny"
}
