package policy

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// layer is the parsed policy file of one scope. It is immutable.
type layer struct {
	scope Scope
	file  string

	rules    []Rule // the mcp rules, then the tool rules
	fallback *Rule
	yolo     *bool

	// broken says why the file cannot be understood.
	broken *problem.Problem
	// problems are faults that leave the file's meaning clear.
	problems []problem.Problem

	index func() *index
	// present is false for a file that says nothing, or is not there.
	present bool
	// opensDiscovery says that an mcp rule allows something.
	opensDiscovery bool
	// strictest is the strictest action of any rule.
	strictest Action
}

func configLayer(scope Scope, document *jsonfile.Document, err error) *layer {
	l := &layer{scope: scope, file: document.Path()}
	if err == nil && !document.Exists() {
		err = textfile.CheckMissing(document.Path())
	}
	if err != nil {
		l.broken = new(problem.From(err))
	}
	l.checkUnread(document.Root())
	if permission := document.Get("permission"); permission.Exists() {
		l.readPermission(jsonNode(permission, policyDepth))
	}
	for block := range document.Root().Written() {
		l.readMisspelled(jsonNode(block, 0), "permission", func() { l.readPermission(jsonNode(block, policyDepth)) })
	}
	if yolo := document.Get("yoloMode"); yolo.Exists() {
		l.yolo = new(yolo.IsBool() && yolo.Bool())
		if !yolo.IsBool() {
			l.problems = append(l.problems, yolo.Problem(`"yoloMode" is `+yolo.Kind()+", so it counts as false", "write true or false"))
		}
	}
	return l.finish()
}

func agentLayer(scope Scope, definition agentfile.Definition, err error) *layer {
	l := &layer{scope: scope, file: definition.Path}
	if err != nil {
		l.broken = new(problem.From(err))
	}
	if permission := definition.Front.Get("permission"); permission.Kind != agentfile.Missing && permission.Kind != agentfile.Null {
		l.readPermission(frontMatterNode(permission, policyDepth))
	}
	for _, field := range definition.Front.Members() {
		block := func() node { return frontMatterNode(field, policyDepth) }
		l.readMisspelled(frontMatterNode(field, 0), "permission", func() { l.readPermission(block()) })
		switch key := normalKey(field.Key); {
		case key != "permission" && spelling.Resembles(key, "permission") && block().restrictsMCP():
			l.breakAt(block(), "is not read", `rename it "permission"`)
		case key == "mcp" && block().restricts():
			l.breakAt(block(), "is not read here", `indent it under "permission"`)
		}
	}
	return l.finish()
}

// normalKey returns a key as it was meant, whatever its case or its quotes.
func normalKey(key string) string { return strings.ToLower(names.Clean(key)) }

// readMisspelled reads a block whose key differs from wanted only in case or quotes. Its
// meaning is clear, so its restrictions apply, but it allows nothing.
func (l *layer) readMisspelled(block node, wanted string, read func()) {
	if block.key == wanted || normalKey(block.key) != wanted {
		return
	}
	l.problems = append(l.problems, problem.Problem{
		File: l.file, Line: block.line, Message: strconv.Quote(block.key) + " is misspelled, so only its restrictions count",
		Next: "rename it " + strconv.Quote(wanted),
	})
	before := len(l.rules)
	fallback := l.fallback
	read()
	added := slices.Clone(l.rules[before:])
	if l.fallback != fallback {
		added = append(added, *l.fallback)
	}
	l.rules = l.rules[:before]
	l.fallback = fallback
	for _, rule := range added {
		l.addRestriction(rule)
	}
}

func (l *layer) addRestriction(rule Rule) {
	if rule.Action != Allow {
		rule.OnlyTightens = true
		l.rules = append(l.rules, rule)
	}
}

func (l *layer) readPermission(permission node) {
	if !permission.isMap {
		l.breakAt(permission, "is "+permission.kind, `make it a map, such as {"mcp": {"*": "ask"}}`)
		return
	}
	if fallback, found := permission.get("*"); found {
		l.fallback = new(l.rule("*", fallback))
		if l.fallback.Action == Deny && l.scope.isAgent() {
			l.rules = append(l.rules, *l.fallback) // Otherwise any rule of a lower scope would get past it.
		}
	}
	if mcp, found := permission.get("mcp"); found {
		l.readMCP(mcp)
	}
	for _, member := range permission.members {
		switch key := normalKey(member.key); {
		case key == "*":
			l.readMisspelled(member, key, func() { l.rules = append(l.rules, l.rule(key, member)) })
		case key == "mcp":
			l.readMisspelled(member, key, func() { l.readMCP(member) })
		case slices.Contains([]string{"mcps", "mpc", "mcpservers", "mcp_servers", "mcp-servers"}, key) && member.restricts():
			l.breakAt(member, "is not read", `rename it "mcp"`)
		default:
			l.checkShape(member)
			l.readBesideMCP(member)
		}
	}
}

// checkShape refuses a member that would be read as a rule for a tool named "deny" or "tools".
func (l *layer) checkShape(member node) {
	if member.listsRestrictedTools() || !permsys.IsSurface(member.key) && member.groupsRules() {
		l.breakAt(member, "holds restrictions in a form that is not read", `write each directly under "mcp", as in "db:wipe": "deny"`)
	}
}

// readBesideMCP reads a key of "permission" other than "mcp" and "*". A single action is
// a tool rule. A map belongs to pi-permission-system, unless its key may be the name of
// a server or a tool. Then its restrictions apply here, because pi-permission-system
// does not see the gateway's tools under those names.
func (l *layer) readBesideMCP(member node) {
	if member.isOneAction() {
		rule := l.rule(member.key, member)
		rule.ToolRule = true
		if maySpellTool(member.key) {
			l.checkConditions(rule)
		}
		l.rules = append(l.rules, rule)
		return
	}
	if permsys.IsSurface(member.key) {
		return
	}
	for _, entry := range member.members {
		pattern := member.key
		if entry.key != "*" {
			pattern += ":" + entry.key
		}
		coversTool := entry.key == "*" && maySpellTool(member.key)
		if coversTool || entry.restricts() {
			rule := l.rule(pattern, entry)
			rule.ToolRule = true
			l.addRestriction(rule)
		}
	}
}

func (l *layer) readMCP(mcp node) {
	switch {
	case mcp.isOneAction():
		l.rules = append(l.rules, l.rule("*", mcp))
	case mcp.isMap:
		for _, member := range mcp.members {
			l.checkShape(member)
			rule := l.rule(member.key, member)
			l.checkConditions(rule)
			l.rules = append(l.rules, rule)
		}
	default:
		l.breakAt(mcp, "is "+mcp.kind, "make it an action, or a map from patterns to actions")
	}
}

func (l *layer) checkConditions(rule Rule) {
	if _, _, err := parseKey(rule.Pattern, rule.Action); err != nil {
		l.broken = new(rule.problem(strconv.Quote(rule.Pattern)+": "+err.Error(), "write it like db:run(read-only, owner=acme)"))
	}
}

// maySpellTool reports whether key could name an MCP tool together with its server, and
// is not one of pi-permission-system's own keys.
func maySpellTool(key string) bool {
	return strings.ContainsAny(key, "_:") && !permsys.IsSurface(key)
}

func (l *layer) breakAt(value node, fault, next string) {
	l.broken = &problem.Problem{File: l.file, Line: value.line, Message: strconv.Quote(value.key) + " " + fault, Next: next}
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
		value = action
		rule.Reason = reason.text
	}
	if err := rule.Action.UnmarshalText([]byte(value.text)); err != nil {
		cause := err.Error()
		if !value.isText {
			cause = "the action is " + value.kind
		}
		rule.Reason = cause + ", so it counts as deny"
		l.problems = append(l.problems, rule.problem(strconv.Quote(rule.Pattern)+": "+rule.Reason, "write allow, ask or deny"))
	}
	return rule
}

// finish computes the fields that are derived from the rules.
func (l *layer) finish() *layer {
	l.present = len(l.rules) > 0 || l.fallback != nil || l.yolo != nil || len(l.allProblems()) > 0
	l.opensDiscovery = slices.ContainsFunc(l.rules, func(r Rule) bool { return r.Action == Allow && !r.ToolRule })
	l.strictest = Allow
	for _, rule := range l.rules {
		l.strictest = min(l.strictest, rule.Action)
	}
	l.index = sync.OnceValue(func() *index { return newIndex(l.rules) })
	return l
}

func (l *layer) inProject() bool { return l.scope == Project || l.scope == ProjectAgent }

func (l *layer) mayDeny() bool {
	return l.strictest == Deny || l.fallback != nil && l.fallback.Action == Deny
}

func (l *layer) allProblems() []problem.Problem {
	if l.broken == nil {
		return l.problems
	}
	return append([]problem.Problem{*l.broken}, l.problems...)
}

// withLast returns the layer as it would be with rule as its last mcp rule.
func (l *layer) withLast(rule Rule) *layer {
	changed := *l
	firstToolRule := slices.IndexFunc(l.rules, func(r Rule) bool { return r.ToolRule || r.OnlyTightens })
	if firstToolRule < 0 {
		firstToolRule = len(l.rules)
	}
	changed.rules = slices.Insert(slices.Clone(l.rules), firstToolRule, rule)
	return changed.finish()
}

// checkUnread finds the slips that leave a whole block of rules unread: it is in
// the wrong place, or a later one of the same key hides it.
func (l *layer) checkUnread(root jsonfile.Value) {
	const misplaced, move = "is not read here, so its rules do not count", `rules go in {"permission": {"mcp": {…}}}`
	const repeated, merge = "is repeated, and only the last counts", "merge them"
	permission := root.Get("permission")
	for block := range root.Written() {
		switch key := normalKey(block.Key); {
		case key != "permission" && spelling.Resembles(key, "permission"):
			l.unread(block, node.restrictsMCP, misplaced, move)
		case key == "mcp":
			l.unread(block, node.restricts, misplaced, move)
		case block.Key == "permission" && block.Index != permission.Index:
			l.unread(block, node.restrictsMCP, repeated, merge)
		case key != "permission" && isStrayRule(jsonNode(block, 1)):
			l.unread(block, node.restricts, misplaced, move)
		}
	}
	mcp := permission.Get("mcp")
	for block := range permission.Written() {
		if block.Key == "mcp" && block.Index != mcp.Index {
			l.unread(block, node.restricts, repeated, merge)
		}
	}
}

// isStrayRule reports whether a key beside "permission" is a deny or an ask that may be for an MCP tool.
func isStrayRule(n node) bool {
	return n.isOneAction() && n.restricts() && !permsys.IsSurface(n.key) || n.listsRestrictedTools()
}

// unread reports a block that is not read. If the block would have restricted a call,
// the file counts as broken. Otherwise ignoring the block only makes the policy
// stricter.
func (l *layer) unread(block jsonfile.Value, restricts func(node) bool, fault, next string) {
	p := block.Problem(strconv.Quote(block.Key)+" "+fault, next)
	if l.broken == nil && restricts(jsonNode(block, policyDepth)) {
		l.broken = &p
	} else {
		l.problems = append(l.problems, p)
	}
}
