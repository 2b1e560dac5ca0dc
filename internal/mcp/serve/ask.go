package serve

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

const methodElicit = "elicitation/create"

// elicit passes a server's question on to the client.
func (s *session) elicit(ctx context.Context, _ string, params json.RawMessage) (json.RawMessage, error) {
	return s.conn.Call(ctx, methodElicit, params)
}

// ask puts a question to the client as a form. Accepting it as it stands chooses the first option.
func (s *session) ask(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
	var values, labels []string
	fields := object{}
	for _, option := range question.Options {
		if option.FollowUp == "" {
			values, labels = append(values, option.Value), append(labels, option.Label)
		} else {
			fields["reason"] = object{"type": "string", "title": "If no, a reason for the model"}
		}
	}
	fields["choice"] = object{"type": "string", "title": "Answer", "enum": values, "enumNames": labels, "default": values[0]}
	type reply struct {
		Action  string `json:"action"`
		Content struct {
			Choice string `json:"choice"`
			Reason string `json:"reason"`
		} `json:"content"`
	}
	got, err := jsonrpc.Call[reply](ctx, s.conn, methodElicit, object{
		"message":         question.Title + "\n" + question.Detail,
		"requestedSchema": object{"type": "object", "properties": fields},
	})
	if err != nil || got.Action != "accept" {
		return prompt.Answer{}, cmp.Or(err, prompt.ErrDismissed)
	}
	return prompt.Answer{Value: cmp.Or(got.Content.Choice, values[0]), Text: got.Content.Reason}, nil
}
