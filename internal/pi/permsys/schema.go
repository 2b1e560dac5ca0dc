package permsys

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Rejections returns what we accept in a policy but makes the extension ignore
// the whole file, with its bash rules. It covers the syntax and the rules. The
// other keys change with every version, and the extension reports those itself.
func Rejections(policy *jsonfile.Document) []problem.Problem {
	var found []problem.Problem
	reject := func(at jsonfile.Value, what, next string) {
		found = append(found, at.Problem(Name+" ignores this whole file because of "+what, next))
	}
	check := func(v jsonfile.Value, valid bool, wanted string) {
		if v.Key == "" {
			reject(v, "an empty key", "remove it")
		}
		if !valid {
			reject(v, "the value of "+rawjson.Quote(v.Key), "make it "+wanted)
		}
	}

	if policy.Marked() {
		reject(policy.Root(), "a byte-order mark", "save the file as UTF-8 without one")
	}
	if comma, ok := policy.TrailingComma(); ok {
		reject(comma, "a trailing comma", "remove it")
	}
	permission := policy.Get("permission")
	check(permission, permission.IsObject() || !permission.Exists(), "a map")
	for _, surface := range permission.Members() {
		check(surface, surface.IsObject() || isAction(surface), "allow, ask or deny, in lower case")
		for _, rule := range surface.Members() {
			check(rule, isAction(rule) || isDenyWithReason(rule),
				`allow, ask or deny, in lower case, or {"action": "deny", "reason": at most 500 characters}`)
		}
	}
	return found
}

func isAction(v jsonfile.Value) bool { return v.Str == "allow" || v.Str == "ask" || v.Str == "deny" }

func isDenyWithReason(v jsonfile.Value) bool {
	invalid := func(field jsonfile.Value) bool {
		return field.Key != "action" && (field.Key != "reason" || !field.IsString() || Length(field.Str) > MaxReason)
	}
	return v.Get("action").Str == "deny" && !slices.ContainsFunc(v.Members(), invalid)
}
