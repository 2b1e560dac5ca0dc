package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// relayDialog always answers, since a child with a dialog open does not even abort.
func (x *exchange) relayDialog(request gjson.Result) {
	method, title := request.Get("method").Str, request.Get("title").Str
	question := prompt.Question{
		Detail: printable.Block(request.Get("message").Str), Multiline: method == "editor",
		Text: request.Get("placeholder").Str + request.Get("prefill").Str,
	}
	switch method {
	case "select":
		for _, option := range request.Get("options").Array() {
			question.Options = append(question.Options, prompt.Option{Value: option.Str, Label: printable.Line(option.Str)})
		}
	case "confirm":
		question.Options = []prompt.Option{{Value: "yes", Label: "Yes"}, {Value: "no", Label: "No"}}
	case "input", "editor":
	default:
		return
	}
	x.update(func() {
		question.Title, x.child.Detail = printable.Line(x.child.title())+" asks:\n"+printable.Block(title), "waiting for your answer"
		if x.options.Prompter == nil {
			x.child.note(fmt.Sprintf("a dialog was refused, because nobody can answer here: %q", printable.Truncate(title, longestDetail)))
		}
	})
	x.helpers.Go(func() {
		response := map[string]any{"type": "extension_ui_response", "id": request.Get("id").Str}
		switch answer, err := x.ask(question, time.Duration(request.Get("timeout").Int())*time.Millisecond); {
		case err != nil:
			response["cancelled"] = true
		case method == "confirm":
			response["confirmed"] = answer.Value == "yes"
		default:
			response["value"] = answer.Value + answer.Text
		}
		x.show("thinking")
		x.send(response)
	})
}

// ask gives up when the child would.
func (x *exchange) ask(question prompt.Question, timeout time.Duration) (prompt.Answer, error) {
	if x.options.Prompter == nil {
		return prompt.Answer{}, prompt.ErrDismissed
	}
	ctx := x.dialogs
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return x.options.Prompter.Ask(ctx, question)
}
