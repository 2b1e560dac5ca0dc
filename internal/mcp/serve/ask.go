package serve

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

const methodElicit = "elicitation/create"

// elicit passes a server's question on to the client.
func (s *session) elicit(ctx context.Context, _ string, params json.RawMessage) (json.RawMessage, error) {
	return s.conn.Call(ctx, methodElicit, params)
}

// ask asks for permission with a form. Accepting it as it stands allows the call once.
func (s *session) ask(ctx context.Context, question mcpperm.Question) (mcpperm.Answer, error) {
	var choices []mcpperm.Choice
	var labels []string
	for _, option := range question.Options {
		choices, labels = append(choices, option.Choice), append(labels, option.Label)
	}
	type reply struct {
		Action  string         `json:"action"`
		Content mcpperm.Answer `json:"content"`
	}
	got, err := jsonrpc.Call[reply](ctx, s.conn, methodElicit, object{
		"message": question.Title + "\n" + question.Detail,
		"requestedSchema": object{"type": "object", "properties": object{
			"choice": object{"type": "string", "title": "Answer", "enum": choices, "enumNames": labels, "default": mcpperm.Once},
			"reason": object{"type": "string", "title": "If no, a reason for the model"},
		}},
	})
	if err != nil || got.Action != "accept" {
		return mcpperm.Answer{Choice: mcpperm.No, Reason: got.Content.Reason}, err
	}
	got.Content.Choice = cmp.Or(got.Content.Choice, mcpperm.Once)
	return got.Content, nil
}
