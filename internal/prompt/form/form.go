// Package form puts a server's question (MCP's elicitation) to a person, one
// field at a time, through any interface that can offer a choice and read a line.
//
// The person sees which server asks, and nothing is sent that they did not
// agree to. Answers have the types and bounds that the server asked for. Every
// text that is shown is safe for a terminal.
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
	title := printable.Block(fmt.Sprintf("MCP server %q asks: %.2000s", server, params.Get("message").Str))
	if url := params.Get("url").Str; url != "" {
		title += "\n" + printable.Line(url)
	}
	fields := fieldsOf(params.Get("requestedSchema"))
	options := []string{"Answer", "Decline"}
	if len(fields) == 0 {
		options[0] = "Accept"
	}
	if chosen, err := prompt.Select(ctx, p, title, options); err != nil || chosen != 0 {
		return reply{Action: "decline"}, err
	}
	content := map[string]any{}
	for _, f := range fields {
		value, err := f.ask(ctx, p)
		if err != nil {
			return reply{}, err
		}
		if value != nil {
			content[f.name] = value
		}
	}
	return reply{"accept", content}, nil
}
