package policy

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The values of the options of a permission question. Any that was not offered counts as No.
const (
	Once             = "once"
	ForSession       = "session"        // for this tool
	ServerForSession = "server-session" // for all the server's tools
	Always           = "always"         // for this tool
	AlwaysInProject  = "project"        // for this tool, in this project
	AlwaysReadOnly   = "read-only"      // for the server's read-only tools
	AlwaysServer     = "server"
	No               = "no"
)

// question returns what to ask the person. Its text is safe for a terminal.
func (j judgement) question() prompt.Question {
	title := "Allow " + j.op.String()
	if j.policy.caller.Agent != "" {
		title += " for the agent " + j.policy.caller.Agent
	}
	options := j.options()
	ws := j.policy.workspace

	detail := showArguments(j.call.Arguments) + showHints(j.op.tool.Hints)
	detail += printable.Line(ws.Env.ShortenHome(j.whyAsked()))
	if slices.ContainsFunc(options, func(option prompt.Option) bool { return option.Value == Always }) {
		file := configFile(ws.Dirs, j.scope()).RealPath()
		detail += "\n" + printable.Line(`"Always" saves a rule in `+ws.Env.ShortenHome(file))
	}
	if slices.ContainsFunc(options, func(option prompt.Option) bool { return option.Value == AlwaysInProject }) {
		detail += `, or for "this project" in its .pi folder`
	}
	// The description comes last, so that a server cannot push anything out of sight with it.
	const longestDescription = 1000
	description := strings.Join(strings.Fields(j.call.Description), " ")
	if description != "" {
		detail += "\n" + printable.Line("The server describes it: "+printable.Truncate(description, longestDescription))
	}
	return prompt.Question{Title: printable.Line(title + "?"), Detail: detail, Options: options, Permission: true}
}

// options returns the answers that would take effect. The less common ones are
// unlisted, to keep the dialog short.
func (j judgement) options() []prompt.Option {
	tool := j.op.narrowestPattern()
	server := j.op.tool.Server
	all := []prompt.Option{
		{Value: Once, Label: "Allow once"},
		{Value: ForSession, Label: "Allow for this session"},
		{Value: Always, Label: "Always allow " + tool},
		{Value: AlwaysReadOnly, Label: "Always allow the read-only tools of " + server},
		{Value: AlwaysInProject, Label: "Always allow " + tool + " in this project", Unlisted: true},
		{Value: ServerForSession, Label: "Allow all tools of " + server + " for this session", Unlisted: true},
		{Value: AlwaysServer, Label: "Always allow all tools of " + server, Unlisted: true},
		{Value: No, Label: "No"},
		{Value: No, Label: "No, and tell the model why", FollowUp: "Why not? The model is told."},
	}
	var offered []prompt.Option
	for _, option := range all {
		if j.offers(option.Value) {
			option.Label = printable.Line(option.Label)
			offered = append(offered, option)
		}
	}
	return offered
}

func (j judgement) offers(choice string) bool {
	switch choice {
	case Once, No:
		return true
	case ForSession:
		return j.decision.Broken == nil
	case ServerForSession:
		return j.decision.Broken == nil && j.serverIsKnown() && !j.singledOut
	case AlwaysInProject:
		if j.scope() == Project { // "Always" is in this project already.
			return false
		}
	}
	_, ok := j.ruleFor(choice)
	return ok
}

// whyAsked is one sentence. It leaves out the rule's place where that is the user's own policy.
func (j judgement) whyAsked() string {
	d := j.decision
	switch {
	case d.By == ByDefault && d.Rule == nil:
		return "No rule allows this call."
	case d.By == ByRule && d.Rule != nil && d.Rule.Scope == Global && d.Reason == d.Rule.verdict():
		return "Your rule " + strconv.Quote(d.Rule.Pattern) + " says to ask."
	}
	return "Asked because " + d.Reason
}

func (j judgement) serverIsKnown() bool {
	configured := slices.Contains(j.policy.configuration.Spellings.Names(), j.op.tool.Server)
	return j.op.mode == modeTool && !j.op.guessed && configured
}

// scope is where an answer of "always" is saved. For a server that other
// projects may define differently, that is the project.
func (j judgement) scope() Scope {
	server, configured := j.policy.configuration.Servers[j.op.tool.Server]
	// Another extension may have found the server in a file of the project that we do not read.
	mayBeFromProject := j.op.external && !configured
	if server.OfProject || mayBeFromProject {
		return Project
	}
	return Global
}

// ruleFor returns the rule that an answer of "always" saves. There is none if
// the rule would not allow this call, would mean more than the answer says, or
// would let through anything that is denied now.
func (j judgement) ruleFor(choice string) (Rule, bool) {
	server := j.op.tool.Server
	name := server
	forOneTool := choice == Always || choice == AlwaysInProject
	if forOneTool {
		name = j.op.narrowestPattern()
	}
	rule := Rule{Pattern: name, Action: Allow, Scope: j.scope()}
	switch choice {
	case AlwaysReadOnly:
		rule.Pattern += "(" + readOnly + ")"
	case AlwaysInProject:
		rule.Scope = Project
	}
	serverUnknown := j.op.mode == modeTool && server == ""
	if serverUnknown || strings.ContainsAny(name, names.Wildcards+"()") || checkRule(rule) != nil {
		return Rule{}, false
	}
	parsed := newPattern(&rule)
	reachesOtherServers := !forOneTool && (!j.serverIsKnown() || parsed.catchAll)
	if reachesOtherServers || j.policy.wouldLiftDeny(parsed) {
		return Rule{}, false
	}
	return rule, j.policy.WouldAllow(rule, j.call)
}

// showArguments returns each argument whole. A text has its real line breaks,
// and a mark before each line, so that it cannot pose as another argument.
func showArguments(arguments json.RawMessage) string {
	var shown strings.Builder
	for name, value := range rawjson.Members(gjson.ParseBytes(bytes.TrimSpace(arguments))) {
		shown.WriteString("  " + printable.Exact(name) + ":")
		showValue(&shown, value, "    ")
	}
	return shown.String()
}

func showValue(shown *strings.Builder, value gjson.Result, indent string) {
	nested := len(indent) < 24 && strings.Contains(value.Raw, `\n`)
	switch {
	case value.Type == gjson.String && strings.Contains(value.Str, "\n"):
		shown.WriteString("\n")
		for line := range strings.SplitSeq(value.Str, "\n") {
			shown.WriteString(indent + "│ " + printable.Exact(line) + "\n")
		}
	case value.Type == gjson.JSON && nested:
		shown.WriteString("\n")
		for key, member := range value.ForEach {
			shown.WriteString(indent + printable.Exact(key.String()) + ":")
			showValue(shown, member, indent+"  ")
		}
	default:
		shown.WriteString(" " + printable.Exact(withoutEscapes(gjson.Get(value.Raw, "@ugly").Raw)) + "\n")
	}
}

// withoutEscapes rewrites the strings in JSON text with no more escapes than
// they need, so that "\u0044ROP" reads as the server will read it.
func withoutEscapes(text string) string {
	var plain strings.Builder
	for {
		start := strings.IndexByte(text, '"')
		if start < 0 {
			return plain.String() + text
		}
		literal := gjson.Parse(text[start:])
		plain.WriteString(text[:start] + rawjson.Quote(literal.Str))
		text = text[start+len(literal.Raw):]
	}
}

func showHints(hints map[string]bool) string {
	switch {
	case hints == nil:
		return ""
	case len(hints) == 0:
		return "The server gives no hints, so it may change or destroy data.\n"
	case names.ReadOnly(hints):
		return "The server marks it read-only.\n"
	case names.Destructive(hints):
		return "It may change or destroy data.\n"
	}
	return "It may change data. The server marks it not destructive.\n"
}
