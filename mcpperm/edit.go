package mcpperm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// maxReason is the most that pi-permission-system accepts, in UTF-16 units.
const maxReason = 500

func reasonLength(reason string) int { return len(utf16.Encode([]rune(reason))) }

// AddRule makes rule the last mcp rule of its scope, which is Global or
// Project, and returns it with its file and line. A rule with the same pattern
// gives way to it; a deny with no reason keeps that rule's. Nothing else in the
// file changes, and one that cannot be understood is left as it is.
func (m *Manager) AddRule(rule Rule) (Rule, error) {
	if err := checkRule(rule); err != nil {
		return Rule{}, err
	}
	var added Rule
	err := jsonfile.Update(configFile(m.dirs, rule.Scope), func(document *jsonfile.Document) (err error) {
		added, err = addRule(document, rule)
		return err
	})
	if err != nil {
		return Rule{}, err
	}
	m.session.changed.Notify()
	return added, nil
}

// checkRule refuses what would make pi-permission-system drop the whole file.
func checkRule(rule Rule) error {
	switch {
	case rule.Scope != Global && rule.Scope != Project, rule.ToolRule:
		return errors.New("only an mcp rule of the global or the project scope can be added")
	case rule.Pattern == "", rule.Pattern != strings.TrimSpace(rule.Pattern):
		return fmt.Errorf("the pattern %q is empty or has space around it; write one such as db, db:read or 'db:read_*'", rule.Pattern)
	case !utf8.ValidString(rule.Pattern), !utf8.ValidString(rule.Reason):
		return errors.New("the pattern or the reason is not UTF-8")
	case rule.Reason != "" && rule.Action != Deny:
		return errors.New("only a deny can have a reason")
	case reasonLength(rule.Reason) > maxReason:
		return fmt.Errorf("the reason has %d characters; shorten it to %d", reasonLength(rule.Reason), maxReason)
	}
	return checkLength(rule.Pattern)
}

func addRule(document *jsonfile.Document, rule Rule) (Rule, error) {
	if broken := configLayer(rule.Scope, document, nil).broken; broken != nil {
		return Rule{}, *broken
	}
	if mcp := document.Get("permission", "mcp"); mcp.Exists() && jsonNode(mcp, 1).isOneAction() {
		if err := document.Set(`{"*":`+mcp.Raw+`}`, "permission", "mcp"); err != nil {
			return Rule{}, err
		}
	}
	path := []string{"permission", "mcp", rule.Pattern}
	if old := jsonNode(document.Get(path...), 1); rule.Action == Deny && rule.Reason == "" {
		reason, _ := old.get("reason")
		rule.Reason = reason.text
	}
	// JavaScript keeps a repeated key in its first place, so only the very last may stay.
	written := slices.Collect(document.Get("permission", "mcp").Written())
	if slices.IndexFunc(written, func(v jsonfile.Value) bool { return v.Key == rule.Pattern }) < len(written)-1 {
		document.Delete(path...)
	}
	err := document.Set(rule.value(), path...)
	rule.File, rule.Line = document.Path(), document.Get(path...).Line()
	return rule, err
}

// value returns the JSON that stands after the rule's pattern.
func (r Rule) value() string {
	action := rawjson.Quote(r.Action.String())
	if r.Reason == "" {
		return action
	}
	return `{"action":` + action + `,"reason":` + rawjson.Quote(r.Reason) + `}`
}
