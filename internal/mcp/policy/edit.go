package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// AddRule appends a rule to the mcp rules of its scope, which must be Global or Project.
// It returns the rule with its file and line.
//
// An existing rule with the same pattern is replaced, and a new deny without a reason
// keeps the old rule's reason. Nothing else in the file changes, and a file that cannot
// be parsed is left as it is.
func (m *Manager) AddRule(rule Rule) (Rule, error) {
	if err := checkRule(rule); err != nil {
		return Rule{}, err
	}
	var added Rule
	file := m.workspace.ForWriting(configFile(m.workspace.Dirs, rule.Scope))
	err := jsonfile.Update(file, func(document *jsonfile.Document) (err error) {
		added, err = addRule(document, rule)
		added.File = file.RealPath()
		added.Line = document.Get("permission", "mcp", added.Pattern).Line()
		return err
	})
	if err != nil {
		return Rule{}, err
	}
	m.acceptEdit(added, true)
	m.session.changed.Notify()
	return added, nil
}

// ErrNoSuchRule is in the error of [Manager.RemoveRule] for a rule that is not there.
var ErrNoSuchRule = errors.New("there is no rule")

// RemoveRule takes the rule with this pattern out of the Global or the Project
// scope, and returns it. That is an mcp rule or, if there is none, a tool rule.
// Nothing else in the file changes.
func (m *Manager) RemoveRule(scope Scope, pattern string) (Rule, error) {
	if scope != Global && scope != Project {
		return Rule{}, errors.New("only a rule of the global or the project scope can be removed; edit the agent's file")
	}
	var removed Rule
	file := m.workspace.ForWriting(configFile(m.workspace.Dirs, scope))
	err := jsonfile.Update(file, func(document *jsonfile.Document) error {
		rules := configLayer(scope, document, nil).rules
		mcp := document.Get("permission", "mcp")
		path := []string{"permission", pattern}
		switch {
		case mcp.Exists() && jsonNode(mcp, 1).isOneAction() && pattern == "*":
			path[1] = "mcp"
		case mcp.Get(pattern).Exists():
			path = []string{"permission", "mcp", pattern}
		case permsys.IsSurface(pattern) || pattern == "*": // pi-permission-system uses these keys too.
			rules = nil
		}
		i := slices.IndexFunc(rules, func(r Rule) bool { return r.Pattern == pattern })
		if i < 0 || !document.Get(path...).Exists() {
			return fmt.Errorf("%w %q in %s", ErrNoSuchRule, pattern, file.Path)
		}
		removed = rules[i]
		document.Delete(path...)
		return nil
	})
	if err != nil {
		return Rule{}, err
	}
	m.acceptEdit(removed, false)
	removed.File = file.RealPath()
	return removed, nil
}

// checkRule refuses what would make pi-permission-system drop the whole file.
func checkRule(rule Rule) error {
	switch {
	case rule.Scope != Global && rule.Scope != Project, rule.ToolRule:
		return errors.New("only an mcp rule of the global or the project scope can be added")
	case rule.Pattern == "", rule.Pattern != strings.TrimSpace(rule.Pattern):
		return fmt.Errorf("the pattern %q is empty or has space around it; write one such as db, db:read or db:read_*", rule.Pattern)
	case strings.HasPrefix(rule.Pattern, "'"): // cmd leaves single quotes in, and the rule would match nothing.
		return fmt.Errorf("the pattern %s starts with a quote; write it in double quotes or in none", rule.Pattern)
	case !utf8.ValidString(rule.Pattern), !utf8.ValidString(rule.Reason):
		return errors.New("the pattern or the reason is not UTF-8")
	case rule.Reason != "" && rule.Action != Deny:
		return errors.New("only a deny can have a reason")
	case permsys.Length(rule.Reason) > permsys.MaxReason:
		return fmt.Errorf("the reason has %d characters; shorten it to %d", permsys.Length(rule.Reason), permsys.MaxReason)
	}
	if _, _, err := parseKey(rule.Pattern, rule.Action); err != nil {
		return fmt.Errorf("the pattern %q cannot be read: %w", rule.Pattern, err)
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
	// The rule goes to the end. JavaScript would keep a repeated key in its first place.
	written := slices.Collect(document.Get("permission", "mcp").Written())
	at := slices.IndexFunc(written, func(v jsonfile.Value) bool { return v.Key == rule.Pattern })
	if at >= 0 && at < len(written)-1 && !keepsItsPlace(rule, written[at], written[at+1:]) {
		document.Delete(path...)
	}
	return rule, document.Set(rule.value(), path...)
}

// keepsItsPlace reports whether a rule turns a deny into an ask, with no later deny to make
// an exception to. Moving it to the end would only cancel the exceptions that follow it.
func keepsItsPlace(rule Rule, old jsonfile.Value, later []jsonfile.Value) bool {
	denies := func(v jsonfile.Value) bool { return v.Str != Allow.String() && v.Str != Ask.String() }
	isRepeated := slices.ContainsFunc(later, func(v jsonfile.Value) bool { return v.Key == rule.Pattern })
	return rule.Action == Ask && denies(old) && !isRepeated && !slices.ContainsFunc(later, denies)
}

// value returns the JSON that stands after the rule's pattern.
func (r Rule) value() string {
	action := rawjson.Quote(r.Action.String())
	if r.Reason == "" {
		return action
	}
	return `{"action":` + action + `,"reason":` + rawjson.Quote(r.Reason) + `}`
}
