package serve

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// An invocation is the params of tools/call, or the arguments of CallTool.
type invocation struct {
	name                     string
	arguments, progressToken gjson.Result
}

// readInvocation takes the last of two equal keys, as JavaScript does.
func readInvocation(params gjson.Result) invocation {
	var in invocation
	for key, value := range params.ForEach {
		switch key.Str {
		case "name":
			in.name = value.Str
		case "arguments":
			in.arguments = value
		case "_meta":
			in.progressToken = value.Get("progressToken")
		}
	}
	return in
}

func (s *session) call(ctx context.Context, request *jsonrpc.Request) (json.RawMessage, error) {
	in := readInvocation(gjson.ParseBytes(request.Params))
	if in.name == "" {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, `tools/call needs a "name"`)
	}
	call := gateway.Call{Progress: s.relayProgress(ctx, in.progressToken), Proxy: in.name == names.CallTool}
	if call.Proxy {
		in = readInvocation(in.arguments)
	}
	if in.name == names.SearchTool {
		return s.search(ctx, request, in.arguments.Get("query").Str), nil
	}
	answer, err := s.forward(ctx, in, call)
	if err == nil {
		return s.gateway.Guard().Apply(answer.Encoded()), nil
	}
	if refusal, ok := errors.AsType[*mcpperm.Refusal](err); ok && refusal.Hint != "" {
		s.options.Tell(refusal.Hint)
	}
	return s.gateway.Guard().Apply(result.Error(err.Error())), nil
}

func (s *session) forward(ctx context.Context, in invocation, call gateway.Call) (_ gateway.Result, err error) {
	switch {
	case in.name == "":
		return gateway.Result{}, errors.New(`CallTool needs a "name"`)
	case in.arguments.IsObject():
		call.Arguments = []byte(in.arguments.Raw)
	case call.Proxy && gateway.CheckArguments([]byte(in.arguments.Str)) == nil: // Models like to quote nested JSON.
		call.Arguments = []byte(in.arguments.Str)
	case in.arguments.Type != gjson.Null:
		return gateway.Result{}, errors.New(`"arguments" must be a JSON object`)
	}
	caller := s.caller()
	if call.Target, err = s.gateway.Resolve(ctx, caller, in.name); err != nil {
		return gateway.Result{}, err
	}
	return s.gateway.Call(ctx, caller, call)
}

// relayProgress passes a server's progress on under the client's own token.
func (s *session) relayProgress(ctx context.Context, token gjson.Result) func(json.RawMessage) {
	if token.Type == gjson.Null {
		return nil
	}
	return func(params json.RawMessage) {
		if params, err := sjson.SetRawBytes(params, "progressToken", []byte(token.Raw)); err == nil {
			_ = s.conn.Notify(ctx, "notifications/progress", params) // Progress may be lost.
		}
	}
}
