package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Dialog is a question from one of a child's extensions to a person.
type Dialog struct {
	Method  string   `json:"method"` // select, confirm, input or editor
	Title   string   `json:"title"`  // starts with the child's name
	Text    string   `json:"text"`   // the message, the placeholder or the text to edit
	Options []string `json:"options"`
}

// An Answer to a dialog. The zero value dismisses it.
type Answer struct {
	Value     *string `json:"value"`
	Confirmed bool    `json:"confirmed"`
}

// relayDialog always answers, since a child with a dialog open does not even abort.
func (x *exchange) relayDialog(request gjson.Result) {
	method, title := request.Get("method").Str, request.Get("title").Str
	if method != "select" && method != "confirm" && method != "input" && method != "editor" {
		return
	}
	dialog := Dialog{Method: method, Text: request.Get("message").Str + request.Get("placeholder").Str + request.Get("prefill").Str}
	for _, option := range request.Get("options").Array() {
		dialog.Options = append(dialog.Options, option.Str)
	}
	x.update(func() {
		dialog.Title, x.child.Detail = printable.Line(x.child.title())+" asks:\n"+title, "waiting for your answer"
		if x.options.Ask == nil {
			x.child.note(fmt.Sprintf("a dialog was refused, because nobody can answer here: %q", clip(title, longestDetail)))
		}
	})
	x.helpers.Go(func() {
		answer := x.ask(dialog, time.Duration(request.Get("timeout").Int())*time.Millisecond)
		x.show("thinking")
		x.send(answer.response(request.Get("id").Str))
	})
}

// ask shows one dialog at a time, and gives up when the child would.
func (x *exchange) ask(dialog Dialog, timeout time.Duration) Answer {
	if x.options.Ask == nil {
		return Answer{}
	}
	ctx := x.dialogs
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	select {
	case <-ctx.Done():
		return Answer{}
	case x.screen <- struct{}{}:
		defer func() { <-x.screen }()
	}
	answer, err := x.options.Ask(ctx, dialog)
	if err != nil {
		return Answer{}
	}
	return answer
}

func (a Answer) response(id string) map[string]any {
	response := map[string]any{"type": "extension_ui_response", "id": id}
	switch {
	case a.Value != nil:
		response["value"] = *a.Value
	case a.Confirmed:
		response["confirmed"] = true
	default:
		response["cancelled"] = true
	}
	return response
}
