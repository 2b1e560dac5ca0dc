package policy

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// The values of the options of a permission question. Any that was not offered counts as No.
const (
	Once           = "once"
	ForSession     = "session"
	Always         = "always"    // for this tool
	AlwaysReadOnly = "read-only" // for the server's read-only tools
	AlwaysServer   = "server"
	No             = "no"
)

// question returns what to ask the person. Its text is safe for a terminal.
func (j judgement) question() prompt.Question {
	who := ""
	if j.policy.caller.Agent != "" {
		who = " for the agent " + j.policy.caller.Agent
	}
	ws := j.policy.workspace
	q := prompt.Question{
		Title:      printable.Line("Allow " + j.op.String() + who + "?"),
		Detail:     showArguments(j.call.Arguments) + showHints(j.op.tool.Hints) + printable.Line("Asked because "+ws.Env.ShortenHome(j.decision.Reason)),
		Permission: true,
	}
	offer := func(value, label string) {
		q.Options = append(q.Options, prompt.Option{Value: value, Label: printable.Line(label)})
	}
	offer(Once, "Allow once")
	if j.decision.Broken == nil {
		offer(ForSession, "Allow for this session")
	}
	labels := map[string]string{
		Always:         "Always allow " + j.op.narrowestPattern(),
		AlwaysReadOnly: "Always allow the read-only tools of " + j.op.tool.Server,
		AlwaysServer:   "Always allow all tools of " + j.op.tool.Server,
	}
	saves := false
	for _, choice := range []string{Always, AlwaysReadOnly, AlwaysServer} {
		if _, ok := j.ruleFor(choice); ok {
			offer(choice, labels[choice])
			saves = true
		}
	}
	if saves {
		q.Detail += printable.Block("\n\"Always\" saves a rule in " + ws.Env.ShortenHome(configFile(ws.Dirs, j.scope()).RealPath()))
	}
	// The description comes last, so that a server cannot push anything out of sight with it.
	const longestDescription = 1000
	if description := strings.Join(strings.Fields(j.call.Description), " "); description != "" {
		q.Detail += "\n" + printable.Line("The server describes it: "+printable.Truncate(description, longestDescription))
	}
	offer(No, "No")
	q.Options = append(q.Options, prompt.Option{Value: No, Label: "No, and tell the model why", FollowUp: "Why not? The model is told."})
	return q
}

// scope is where an answer of "always" is saved. For a server that other
// projects may define differently, that is the project.
func (j judgement) scope() Scope {
	if j.policy.configuration.Servers[j.op.tool.Server].OfProject {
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
	if choice == Always {
		name = j.op.narrowestPattern()
	}
	rule := Rule{Pattern: name, Action: Allow, Scope: j.scope()}
	if choice == AlwaysReadOnly {
		rule.Pattern += "(" + readOnly + ")"
	}
	if strings.ContainsAny(name, names.Wildcards+"()") || checkRule(rule) != nil || j.op.mode == modeTool && server == "" {
		return Rule{}, false
	}
	parsed := newPattern(&rule)
	serverIsKnown := j.op.mode == modeTool && !j.op.guessed && slices.Contains(j.policy.configuration.Spellings.Names(), server)
	if choice != Always && (!serverIsKnown || parsed.catchAll) || j.policy.wouldLiftDeny(parsed) {
		return Rule{}, false
	}
	return rule, j.policy.withRule(rule).Decide(j.call).Action == Allow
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
