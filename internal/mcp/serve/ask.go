package serve

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const methodElicit = "elicitation/create"

// An elicitor sends the params of elicitation/create to the client, and returns its result.
type elicitor func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)

// hasForms reports whether a client's capabilities include elicitation by form. A client
// that names no mode supports forms. A client may also support only URLs.
func hasForms(capabilities string) bool {
	elicitation := gjson.Get(capabilities, "elicitation")
	return elicitation.IsObject() && (elicitation.Get("form").Exists() || !elicitation.Get("url").Exists())
}

// askable returns the caller with two ways to ask the client a question: ours for the
// gateway's own questions, and theirs for the servers' questions.
func askable(caller gateway.Caller, capabilities string, ours, theirs elicitor) gateway.Caller {
	caller.Prompter = prompt.NewQueue(ours)
	caller.Elicit = func(ctx context.Context, _ string, params json.RawMessage) (json.RawMessage, error) {
		if gjson.GetBytes(params, "mode").Str == "url" && !gjson.Get(capabilities, "elicitation.url").Exists() {
			params = asForm(params)
			answer, err := theirs(ctx, params)
			return rawjson.Object{}.With("action", rawjson.Quote(gjson.GetBytes(answer, "action").Str)).Bytes(), err
		}
		return theirs(ctx, params)
	}
	return caller
}

// asForm rewrites a request to visit a page for a client that supports only forms.
func asForm(params json.RawMessage) json.RawMessage {
	page := gjson.GetBytes(params, "url").Str
	message := gjson.GetBytes(params, "message").Str + "\nIf you trust this address, open it in your browser: " + page
	return rawjson.Object{}.
		With("message", rawjson.Quote(message)).
		With("requestedSchema", `{"type":"object","properties":{}}`).
		Bytes()
}

// Ask sends a question to the client as a form. Accepting the form unchanged chooses the
// first option.
func (elicit elicitor) Ask(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
	var values, labels []string
	fields := object{}
	for _, option := range question.Options {
		if option.FollowUp == "" {
			values = append(values, option.Value)
			labels = append(labels, option.Label)
		} else {
			fields["reason"] = object{"type": "string", "title": "If no, a reason for the model"}
		}
	}
	fields["choice"] = object{"type": "string", "title": "Answer", "enum": values, "enumNames": labels, "default": values[0]}
	params, err := jsonrpc.Marshal(object{
		"message":         question.Title + "\n" + question.Detail,
		"requestedSchema": object{"type": "object", "properties": fields},
	})
	if err != nil {
		return prompt.Answer{}, err
	}
	raw, err := elicit(ctx, params)
	if err != nil {
		return prompt.Answer{}, err
	}
	var reply struct {
		Action  string `json:"action"`
		Content struct {
			Choice string `json:"choice"`
			Reason string `json:"reason"`
		} `json:"content"`
	}
	if err := json.Unmarshal(raw, &reply); err != nil || reply.Action != "accept" {
		return prompt.Answer{}, cmp.Or(err, prompt.ErrDismissed)
	}
	return prompt.Answer{Value: cmp.Or(reply.Content.Choice, values[0]), Text: reply.Content.Reason}, nil
}
