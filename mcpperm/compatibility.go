package mcpperm

import (
	"math"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const ignoresFile = "pi-permission-system 20.7 ignores this whole file because of "

// checkSchema reports what lies outside the schema of
// pi-permission-system 20.7, which then ignores the file, bash rules and all.
func (r *Review) checkSchema(document *jsonfile.Document) {
	if document.Marked() {
		r.reject(document.Root(), "a byte-order mark", "save the file as UTF-8 without one")
	}
	if comma, found := document.TrailingComma(); found {
		r.reject(comma, "a trailing comma", "remove it")
	}
	for _, member := range document.Root().Members() {
		r.checkSetting(member)
	}
}

func (r *Review) reject(at jsonfile.Value, what, next string) {
	r.Incompatible = append(r.Incompatible, at.Problem(ignoresFile+what, next))
}

func (r *Review) expect(v jsonfile.Value, ok bool, wanted string) {
	if !ok {
		r.reject(v, "the value of "+rawjson.Quote(v.Key), "make it "+wanted)
	}
}

func (r *Review) checkSetting(v jsonfile.Value) {
	switch v.Key {
	case "$schema":
		r.expect(v, v.IsString(), "a string")
	case "debugLog", "permissionReviewLog", "yoloMode", "doublePressToConfirm":
		r.expect(v, v.IsBool(), "true or false")
	case "toolInputPreviewMaxLength", "toolTextSummaryMaxLength":
		r.expect(v, v.IsNumber() && v.Num >= 1 && v.Num == math.Trunc(v.Num), "a whole number above 0")
	case "piInfrastructureReadPaths":
		r.expect(v, v.IsArray() && every(v.Items(), isName), "a list of paths")
	case "shellTools":
		r.expect(v, v.IsObject() && every(v.Members(), isShellTool), `a map from tools to {"commandArgument": name}`)
	case "permission":
		r.expect(v, v.IsObject(), "a map")
		for _, surface := range v.Members() {
			r.checkSurface(surface)
		}
	default:
		r.UnknownKeys = append(r.UnknownKeys, v.Problem(ignoresFile+"the key "+rawjson.Quote(v.Key), "remove it, unless your version knows it"))
	}
}

func (r *Review) checkSurface(surface jsonfile.Value) {
	r.checkName(surface)
	r.expect(surface, surface.IsObject() || isPlainAction(surface), "allow, ask or deny, in lower case")
	for _, rule := range surface.Members() {
		r.checkName(rule)
		r.expect(rule, isPlainAction(rule) || isDenyWithReason(rule),
			`allow, ask or deny, in lower case, or {"action": "deny", "reason": at most 500 characters}`)
	}
}

func (r *Review) checkName(v jsonfile.Value) {
	if v.Key == "" {
		r.reject(v, "an empty key", "remove it")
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
