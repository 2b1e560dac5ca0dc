package mcpperm

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A layer is what one scope's file says. It never changes once it is made.
type layer struct {
	scope Scope
	file  string

	rules    []Rule // the mcp rules, then the tool rules
	fallback *Rule
	yolo     *bool

	// broken says why the file cannot be understood.
	broken *Problem
	// mistakes are faults that leave the file's meaning clear.
	mistakes []Problem

	plain, sanitized func() *index
	// present is false for a file that says nothing, or is not there.
	present bool
	// opensDiscovery says that an mcp rule allows something.
	opensDiscovery bool
	// strictest is the strictest action of any rule.
	strictest Action
}

func configLayer(scope Scope, document *jsonfile.Document, err error) *layer {
	l := &layer{scope: scope, file: document.Path()}
	if err != nil {
		l.broken = new(problem.From(err))
	}
	l.checkUnread(document.Root())
	if permission := document.Get("permission"); permission.Exists() {
		l.readPermission(jsonNode(permission, policyDepth))
	}
	if yolo := document.Get("yoloMode"); yolo.Exists() {
		l.yolo = new(yolo.IsBool() && yolo.Bool())
		if !yolo.IsBool() {
			l.mistakes = append(l.mistakes, yolo.Problem(`"yoloMode" is `+yolo.Kind()+", so it counts as false", "write true or false"))
		}
	}
	return l.finish()
}

func agentLayer(scope Scope, definition agentfile.Definition, err error) *layer {
	l := &layer{scope: scope, file: definition.Path}
	if err != nil {
		l.broken = new(problem.From(err))
	}
	if misspelled := frontMatterNode(definition.Front.Get("permissions"), policyDepth); misspelled.restrictsMCP() {
		l.breakAt(misspelled, "is not read", `rename it "permission"`)
	}
	if permission := definition.Front.Get("permission"); permission.Kind != agentfile.Missing && permission.Kind != agentfile.Null {
		l.readPermission(frontMatterNode(permission, policyDepth))
	}
	return l.finish()
}

func (l *layer) readPermission(permission node) {
	if !permission.isMap {
		l.breakAt(permission, "is "+permission.kind, `make it a map, such as {"mcp": {"*": "ask"}}`)
		return
	}
	if fallback, found := permission.get("*"); found {
		l.fallback = new(l.rule("*", fallback))
	}
	if mcp, found := permission.get("mcp"); found {
		l.readMCP(mcp)
	}
	for _, member := range permission.members {
		if member.key != "*" && member.key != "mcp" {
			l.readBesideMCP(member)
		}
	}
}

// readBesideMCP reads a tool rule. A map is one of pi-permission-system's
// surfaces, and counts only where it holds back a tool that could be a server's:
// that extension no longer sees the tool by that name once the gateway has it.
func (l *layer) readBesideMCP(member node) {
	action, isMap := member, !member.isOneAction()
	if isMap {
		var found bool
		if action, found = member.get("*"); !found || !maySpellTool(member.key) {
			return
		}
	}
	if rule := l.rule(member.key, action); !isMap || rule.Action != Allow {
		rule.ToolRule, rule.OnlyTightens = true, isMap
		l.rules = append(l.rules, rule)
	}
}

// maySpellTool leaves out the names that no server's tool has, and those of
// pi-permission-system's own surfaces.
func maySpellTool(key string) bool {
	return strings.ContainsAny(key, "_:") && !strings.HasPrefix(key, "external_directory") && !strings.HasPrefix(key, "path_")
}

func (l *layer) readMCP(mcp node) {
	switch {
	case mcp.isOneAction():
		l.rules = append(l.rules, l.rule("*", mcp))
	case mcp.isMap:
		for _, member := range mcp.members {
			l.rules = append(l.rules, l.rule(member.key, member))
		}
	default:
		l.breakAt(mcp, "is "+mcp.kind, "make it an action, or a map from patterns to actions")
	}
}

func (l *layer) breakAt(value node, fault, next string) {
	l.broken = &Problem{File: l.file, Line: value.line, Message: strconv.Quote(value.key) + " " + fault, Next: next}
}

// rule reads an action or {action, reason}. Anything else denies, and is reported.
func (l *layer) rule(pattern string, value node) Rule {
	rule := Rule{Pattern: pattern, Scope: l.scope, File: l.file, Line: value.line}
	if err := checkLength(pattern); err != nil {
		l.broken = new(rule.problem(err.Error(), "shorten it"))
		rule.Pattern = ""
	}
	if action, found := value.get("action"); found {
		reason, _ := value.get("reason")
		value, rule.Reason = action, reason.text
	}
	if err := rule.Action.UnmarshalText([]byte(value.text)); err != nil {
		mistake := err.Error()
		if !value.isText {
			mistake = "the action is " + value.kind
		}
		rule.Reason = mistake + ", so it counts as deny"
		l.mistakes = append(l.mistakes, rule.problem(strconv.Quote(rule.Pattern)+": "+rule.Reason, "write allow, ask or deny"))
	}
	return rule
}

// finish works out what follows from the rules.
func (l *layer) finish() *layer {
	l.present = len(l.rules) > 0 || l.fallback != nil || l.yolo != nil || len(l.problems()) > 0
	l.opensDiscovery = slices.ContainsFunc(l.rules, func(r Rule) bool { return r.Action == Allow && !r.ToolRule })
	l.strictest = Allow
	for _, rule := range l.rules {
		l.strictest = min(l.strictest, rule.Action)
	}
	l.plain = sync.OnceValue(func() *index { return newIndex(l.rules, false) })
	l.sanitized = sync.OnceValue(func() *index { return newIndex(l.rules, true) })
	return l
}

func (l *layer) inProject() bool { return l.scope == Project || l.scope == ProjectAgent }

func (l *layer) mayDeny() bool {
	return l.strictest == Deny || l.fallback != nil && l.fallback.Action == Deny
}

func (l *layer) problems() []Problem {
	if l.broken == nil {
		return l.mistakes
	}
	return append([]Problem{*l.broken}, l.mistakes...)
}

func (l *layer) index(sanitized bool) *index {
	if sanitized {
		return l.sanitized()
	}
	return l.plain()
}

// withLast returns the layer as it would be with rule as its last mcp rule.
func (l *layer) withLast(rule Rule) *layer {
	changed := *l
	firstToolRule := slices.IndexFunc(l.rules, func(r Rule) bool { return r.ToolRule })
	if firstToolRule < 0 {
		firstToolRule = len(l.rules)
	}
	changed.rules = slices.Insert(slices.Clone(l.rules), firstToolRule, rule)
	return changed.finish()
}
