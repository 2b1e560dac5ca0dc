// Package form puts a server's question (MCP's elicitation) to a person, one
// field at a time, through any interface that can offer a choice and read a line.
//
// The person sees which server asks and how far they have come, and can go
// back. Nothing is sent that they did not agree to. Answers have the types and
// bounds that the server asked for. Every text that is shown is safe for a terminal.
package form

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

type reply struct {
	Action  string         `json:"action"`
	Content map[string]any `json:"content,omitzero"`
}

// Fill answers the params of elicitation/create from a server.
func Fill(ctx context.Context, p prompt.Prompter, server string, params json.RawMessage) (json.RawMessage, error) {
	answer, err := fill(ctx, p, server, gjson.ParseBytes(params))
	if errors.Is(err, prompt.ErrDismissed) {
		answer = reply{Action: "cancel"}
	} else if err != nil {
		return nil, err
	}
	return jsonrpc.Marshal(answer)
}

func fill(ctx context.Context, p prompt.Prompter, server string, params gjson.Result) (reply, error) {
	message := printable.Block(params.Get("message").Str)
	opening := prompt.Question{
		Title:  printable.Line(fmt.Sprintf("MCP server %q asks: ", server)) + message,
		Detail: printable.Line(params.Get("url").Str),
	}
	fields := fieldsOf(params.Get("requestedSchema"))
	accept := "Answer"
	if len(fields) == 0 {
		accept = "Accept"
	}
	if params.Get("mode").Str == "url" { // The page is the server's choice, so only the person opens it.
		opening.Detail = "If you trust this address, open it in your browser:\n" + opening.Detail
		accept = "I have opened it"
	}
	// Step 0 is the opening question, and each field is a step after it.
	for step := 0; step <= len(fields); step++ {
		if step == 0 {
			if chosen, err := prompt.Select(ctx, p, opening, accept, "Decline"); err != nil || chosen != 0 {
				return reply{Action: "decline"}, err
			}
			opening.Expected = true
			continue
		}
		title := printable.Line(fmt.Sprintf("MCP server %q, question %d of %d", server, step, len(fields)))
		err := fields[step-1].ask(ctx, p, prompt.Question{Title: title, Expected: true, Back: true})
		if errors.Is(err, prompt.ErrBack) {
			step -= 2
		} else if err != nil {
			return reply{}, err
		}
	}
	content := map[string]any{}
	for _, f := range fields {
		if f.value != nil {
			content[f.name] = f.value
		}
	}
	return reply{"accept", content}, nil
}
