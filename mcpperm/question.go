package mcpperm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// An Asker puts a question to a person, and gives up when ctx is done. A
// manager runs one at a time.
type Asker func(ctx context.Context, question Question) (Answer, error)

// ErrNobodyToAsk is what an [Asker] returns when it finds that no person is there.
var ErrNobodyToAsk = errors.New("nobody is there to ask")

// A Choice is one of the answers to a question.
type Choice string

// The choices. Any that was not offered counts as No.
const (
	Once           Choice = "once"
	ForSession     Choice = "session"
	Always         Choice = "always"    // for this tool
	AlwaysReadOnly Choice = "read-only" // for the server's read-only tools
	AlwaysServer   Choice = "server"
	No             Choice = "no"
)

// An Option is a choice as it is offered.
type Option struct {
	Choice Choice `json:"choice"`
	Label  string `json:"label"`
}

// A Question asks whether a call may go ahead. Its text is safe for a terminal.
type Question struct {
	// Title is one line, which names the agent, the server and the tool.
	Title string `json:"title"`
	// Detail has every argument in full, the tool's description and hints, and
	// why the question is asked. It can be longer than a screen.
	Detail string `json:"detail"`
	// Options start with Once and end with No.
	Options []Option `json:"options"`

	Decision Decision `json:"-"`
}

// An Answer is a person's reply to a question.
type Answer struct {
	Choice Choice `json:"choice"`
	// Reason is what the model is told of a No.
	Reason string `json:"reason,omitempty"`
}

func (e evaluation) question() Question {
	who := ""
	if e.request.Agent != "" {
		who = " for the agent " + e.request.Agent
	}
	shorten := e.policy.workspace.Env.ShortenHome
	q := Question{
		Title:    printable.Line("Allow " + e.op.String() + who + "?"),
		Detail:   showArguments(e.request.Arguments) + e.showHints() + printable.Line("Asked because "+shorten(e.decision.Reason)),
		Options:  []Option{{Once, "Allow once"}},
		Decision: e.decision,
	}
	if e.decision.Broken == nil {
		q.Options = append(q.Options, Option{ForSession, "Allow for this session"})
	}
	labels := map[Choice]string{
		Always:         "Always allow " + e.op.narrowestPattern(),
		AlwaysReadOnly: "Always allow the read-only tools of " + e.op.tool.Server,
		AlwaysServer:   "Always allow all tools of " + e.op.tool.Server,
	}
	saves := false
	for _, choice := range []Choice{Always, AlwaysReadOnly, AlwaysServer} {
		if _, ok := e.ruleFor(choice); ok {
			q.Options, saves = append(q.Options, Option{choice, printable.Line(labels[choice])}), true
		}
	}
	if saves {
		q.Detail += printable.Block("\n\"Always\" saves a rule in " + shorten(configFile(e.policy.workspace.Dirs, e.request.scope()).RealPath()))
	}
	// The description comes last, so that a server cannot push anything out of sight with it.
	const longestDescription = 1000
	if description := strings.Join(strings.Fields(e.request.Description), " "); description != "" {
		q.Detail += "\n" + printable.Line("The server describes it: "+printable.Truncate(description, longestDescription))
	}
	q.Options = append(q.Options, Option{No, "No"})
	return q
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

func (e evaluation) showHints() string {
	switch hints := e.op.tool.Hints; {
	case hints == nil:
		return ""
	case names.ReadOnly(hints):
		return "The server marks it read-only.\n"
	case names.Destructive(hints):
		return "It may change or destroy data.\n"
	}
	return "It may change data. The server marks it not destructive.\n"
}
