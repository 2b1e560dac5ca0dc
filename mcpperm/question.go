package mcpperm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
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
	Once       Choice = "once"
	ForSession Choice = "session"
	Always     Choice = "always"
	No         Choice = "no"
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
	// Detail shows the arguments, and says why the question is asked.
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

func newQuestion(request Request, op operation, d Decision, lasting string) Question {
	who := ""
	if request.Agent != "" {
		who = " for the agent " + request.Agent
	}
	q := Question{
		Title:    printable.Line("Allow " + op.String() + who + "?"),
		Detail:   showArguments(request.Arguments) + printable.Line("Asked because "+d.Reason),
		Options:  []Option{{Once, "Allow once"}},
		Decision: d,
	}
	if d.Broken == nil {
		q.Options = append(q.Options, Option{ForSession, "Allow for this session"})
	}
	if lasting != "" {
		q.Options = append(q.Options, Option{Always, printable.Line("Always allow " + lasting)})
	}
	q.Options = append(q.Options, Option{No, "No"})
	return q
}

// A dialog has to fit on a screen. Lines are cut one by one, so that a long
// value cannot push the arguments after it out of sight.
const (
	maxShownLines = 20
	maxShownWidth = 300
)

// showArguments returns a line for each argument, and says what it leaves out.
func showArguments(arguments json.RawMessage) string {
	object := gjson.ParseBytes(arguments)
	if !object.IsObject() {
		return ""
	}
	var shown strings.Builder
	count := 0
	for name, value := range object.ForEach {
		if count++; count <= maxShownLines {
			shown.WriteString("  " + printable.Line(clip(name.Str+": "+compact(value.Raw))) + "\n")
		}
	}
	if count > maxShownLines {
		fmt.Fprintf(&shown, "  … and %d more arguments\n", count-maxShownLines)
	}
	return shown.String()
}

func compact(raw string) string {
	var compacted bytes.Buffer
	if json.Compact(&compacted, []byte(raw)) != nil {
		return raw
	}
	return compacted.String()
}

// clip keeps both ends of a long line, since either may be what matters.
func clip(line string) string {
	characters := []rune(line)
	hidden := len(characters) - maxShownWidth
	if hidden <= 0 {
		return line
	}
	const head = maxShownWidth * 2 / 3
	return fmt.Sprintf("%s … %d more characters … %s", string(characters[:head]), hidden, string(characters[head+hidden:]))
}
