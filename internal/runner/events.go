package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Charge is the cost of one model response, as pi.appendUsage takes it.
type Charge struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Usage    json.RawMessage `json:"usage"`
	Note     string          `json:"note"`
}

// A response is what one of the model's messages said, and how it ended.
type response struct{ text, stopReason, failure string }

func (x *exchange) observe(event gjson.Result) {
	switch event.Get("type").Str {
	case "message_end":
		message := event.Get("message")
		x.charge(message)
		if message.Get("role").Str == "assistant" {
			x.hear(message)
		}
	case "compaction_end":
		x.charge(event.Get("result"))
	case "entry_appended":
		if entry := event.Get("entry"); entry.Get("type").Str == "usage" {
			x.charge(entry)
		}
	case "turn_start":
		x.show("thinking")
	case "tool_execution_start":
		x.seeCall(describeCall(event.Get("toolName").Str, event.Get("args")))
	case "auto_retry_start":
		x.show("retrying: " + printable.Truncate(event.Get("errorMessage").Str, longestDetail))
	case "extension_ui_request":
		x.relayDialog(event)
	}
}

func (x *exchange) show(detail string) { x.update(func() { x.child.Detail = detail }) }

func (x *exchange) seeCall(call string) {
	const kept = 10
	x.update(func() {
		x.child.Detail, x.run.calls = call, append(x.run.calls, call)
		x.run.calls = x.run.calls[max(0, len(x.run.calls)-kept):]
	})
}

// charge passes on the usage of anything that has some.
func (x *exchange) charge(spender gjson.Result) {
	usage := spender.Get("usage")
	tokens, cost := usage.Get("totalTokens").Int(), usage.Get("cost.total").Float()
	if tokens == 0 && cost == 0 {
		return
	}
	x.update(func() { x.child.Tokens, x.child.Cost = x.child.Tokens+tokens, x.child.Cost+cost })
	status := x.run.plan.status
	provider, model, _ := strings.Cut(status.Model, "/")
	x.options.Charge(Charge{
		Provider: cmp.Or(spender.Get("provider").Str, provider), Model: cmp.Or(spender.Get("model").Str, model),
		Usage: json.RawMessage(usage.Raw), Note: status.Agent,
	})
}

func (x *exchange) hear(message gjson.Result) {
	heard := response{textOf(message), message.Get("stopReason").Str, message.Get("errorMessage").Str}
	x.update(func() {
		if heard.text != "" {
			x.run.said = append(x.run.said, heard.text)
		}
		// After a question, all that can come is the request that was cut off.
		if x.run.question == "" || heard.stopReason == "toolUse" {
			x.run.last = heard
		}
	})
}

// textOf returns a message's text, without its thinking and its calls.
func textOf(message gjson.Result) string {
	content := message.Get("content")
	parts := []string{content.Str}
	for _, block := range content.Get(`#(type=="text")#.text`).Array() {
		parts = append(parts, block.Str)
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

const longestDetail = 200

// describeCall names a tool and the first text among its arguments.
func describeCall(tool string, arguments gjson.Result) string {
	for _, argument := range arguments.ForEach {
		if argument.Str != "" {
			return tool + " " + strings.Join(strings.Fields(printable.Truncate(argument.Str, longestDetail)), " ")
		}
	}
	return tool
}

// outcome says how a run ended, given what its exchange returned.
func (r *run) outcome(err error, limit int) (State, string) {
	switch {
	case errors.Is(err, errInterrupted), errors.Is(err, errClosed):
		return Stopped, err.Error()
	case err != nil:
		return Failed, err.Error()
	case r.question != "":
		return Asking, ""
	case r.limited:
		return Partial, fmt.Sprintf("it reached its limit of %d turns", limit)
	}
	switch r.last.stopReason {
	case "":
		return Failed, "the model never answered"
	case "error":
		return Failed, cmp.Or(r.last.failure, "the model's request failed")
	case "aborted":
		return Failed, "one of its extensions aborted the run"
	case "length":
		return Partial, "its answer reached the model's output limit"
	}
	return Completed, ""
}
