package serve

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

func (s *session) callTool(ctx context.Context, r *request) (json.RawMessage, error) {
	if r.text("name") == "" {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, `tools/call needs a "name"`)
	}
	answer, err := s.runTool(ctx, r)
	if err != nil {
		return s.gateway.Guard().Apply(ctx, result.Error(err.Error()), result.Delivery{Reader: s.reader}), nil
	}
	if !r.stateless {
		answer = result.WithObjectContent(answer)
	}
	return answer, nil
}

// input returns the call that a request makes, by a tool's name or through CallTool.
func (r *request) input() (gateway.CallInput, error) {
	name := r.text("name")
	arguments := r.params.Get("arguments")
	switch {
	case name == names.CallTool:
		return gateway.ParseCall(arguments)
	case rawjson.IsObject(arguments):
		return gateway.CallInput{Name: name, Arguments: rawjson.Bytes(arguments)}, nil
	case arguments == "" || arguments == "null":
		return gateway.CallInput{Name: name, Arguments: []byte("{}")}, nil
	}
	return gateway.CallInput{}, errors.New(`"arguments" must be a JSON object`)
}

func (s *session) runTool(ctx context.Context, r *request) (json.RawMessage, error) {
	input, err := r.input()
	if err != nil {
		return nil, err
	}
	switch input.Name {
	case names.SearchTool:
		return s.search(ctx, r, gjson.GetBytes(input.Arguments, "query").Str)
	case names.ReadResult:
		text, err := s.gateway.Guard().Read(ctx, input.Arguments, s.reader)
		return result.FromText(text), err
	}
	call := gateway.Call{Name: input.Name, Arguments: input.Arguments, Proxy: r.text("name") == names.CallTool}
	answer, err := s.call(ctx, r, call)
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		answer.Raw = result.Error(err.Error())
	} else if err != nil {
		return nil, err
	}
	raw, delivery := answer.ForGuard(s.reader, input.Filter)
	encoded := s.gateway.Guard().Apply(ctx, raw, delivery)
	if answer.Tool == nil {
		return encoded, nil
	}
	s.noteLinks(answer.Tool.Server.Name, answer.Raw)
	return s.withAdvice(encoded, call, answer), nil
}

// withAdvice adds to a result the tool's schema, if the call failed because of its
// arguments, and the server's instructions, if the model has not seen them yet.
func (s *session) withAdvice(encoded json.RawMessage, call gateway.Call, answer gateway.Result) json.RawMessage {
	t := answer.Tool
	if call.Proxy && result.IsError(answer.Raw) {
		if explanation := gateway.ExplainFailure(t, call.Arguments); explanation != "" {
			encoded = result.WithText(encoded, explanation)
		}
	}
	if s.isNew(t.Server.Name) && gateway.Instructions(t) != "" {
		encoded = result.WithText(encoded, gateway.Instructions(t))
	}
	return encoded
}

// call makes a call through the gateway. If the call is refused, only the user is told
// how to allow it.
func (s *session) call(ctx context.Context, r *request, call gateway.Call) (gateway.Result, error) {
	call.Progress = r.progress
	answer, err := s.gateway.Call(ctx, r.caller, call)
	s.explainRefusal(err)
	return answer, err
}

func (s *session) explainRefusal(err error) {
	if hint := policy.HintOf(err); hint != "" {
		s.options.Tell(hint)
	}
}

func (s *session) search(ctx context.Context, r *request, query string) (json.RawMessage, error) {
	if strings.TrimSpace(query) == "" {
		return nil, gateway.ErrNoQuery
	}
	return result.FromText(s.gateway.Search(ctx, r.caller, query).Answer(s.isNew)), nil
}
