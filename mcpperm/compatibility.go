package mcpperm

import (
	"math"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// incompatibilities returns what lies outside the schema of
// pi-permission-system 20.7, which then ignores the file, bash rules and all.
func incompatibilities(document *jsonfile.Document) []Problem {
	var c compatibility
	if document.Marked() {
		c.reject(document.Root(), "a byte-order mark", "save the file as UTF-8 without one")
	}
	if comma, found := document.TrailingComma(); found {
		c.reject(comma, "a trailing comma", "remove it")
	}
	for _, member := range document.Root().Members() {
		c.checkSetting(member)
	}
	return c.problems
}

type compatibility struct {
	problems []Problem
}

func (c *compatibility) reject(at jsonfile.Value, what, next string) {
	c.problems = append(c.problems, at.Problem("pi-permission-system 20.7 ignores this whole file because of "+what, next))
}

func (c *compatibility) expect(v jsonfile.Value, ok bool, wanted string) {
	if !ok {
		c.reject(v, "the value of "+jsonfile.Quote(v.Key), "make it "+wanted)
	}
}

func (c *compatibility) checkSetting(v jsonfile.Value) {
	switch v.Key {
	case "$schema":
		c.expect(v, v.IsString(), "a string")
	case "debugLog", "permissionReviewLog", "yoloMode", "doublePressToConfirm":
		c.expect(v, v.IsBool(), "true or false")
	case "toolInputPreviewMaxLength", "toolTextSummaryMaxLength":
		c.expect(v, v.IsNumber() && v.Num >= 1 && v.Num == math.Trunc(v.Num), "a whole number above 0")
	case "piInfrastructureReadPaths":
		c.expect(v, v.IsArray() && every(v.Items(), isName), "a list of paths")
	case "shellTools":
		c.expect(v, v.IsObject() && every(v.Members(), isShellTool), `a map from tools to {"commandArgument": name}`)
	case "permission":
		c.expect(v, v.IsObject(), "a map")
		for _, surface := range v.Members() {
			c.checkSurface(surface)
		}
	default:
		c.reject(v, "the key "+jsonfile.Quote(v.Key), "remove it, unless your version knows it")
	}
}

func (c *compatibility) checkSurface(surface jsonfile.Value) {
	c.checkName(surface)
	c.expect(surface, surface.IsObject() || isPlainAction(surface), "allow, ask or deny, in lower case")
	for _, rule := range surface.Members() {
		c.checkName(rule)
		c.expect(rule, isPlainAction(rule) || isDenyWithReason(rule),
			`allow, ask or deny, in lower case, or {"action": "deny", "reason": at most 500 characters}`)
	}
}

func (c *compatibility) checkName(v jsonfile.Value) {
	if v.Key == "" {
		c.reject(v, "an empty key", "remove it")
	}
}

func every(values []jsonfile.Value, ok func(jsonfile.Value) bool) bool {
	return !slices.ContainsFunc(values, func(v jsonfile.Value) bool { return !ok(v) })
}

func isName(v jsonfile.Value) bool { return v.Str != "" }

func isPlainAction(v jsonfile.Value) bool {
	return v.Str == Allow.String() || v.Str == Ask.String() || v.Str == Deny.String()
}

func isDenyWithReason(v jsonfile.Value) bool {
	return v.Get("action").Str == Deny.String() && every(v.Members(), func(field jsonfile.Value) bool {
		return field.Key == "action" || field.Key == "reason" && field.IsString() && reasonLength(field.Str) <= maxReason
	})
}

func isShellTool(v jsonfile.Value) bool {
	return v.Key != "" && v.Get("commandArgument").Exists() && every(v.Members(), func(field jsonfile.Value) bool {
		return isName(field) && (field.Key == "commandArgument" || field.Key == "workdirArgument")
	})
}
