package jsonrpc

import (
	"context"
	"encoding/json"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Marshal encodes v as the body of a message.
func Marshal(v any) (json.RawMessage, error) {
	text, err := rawjson.Marshal(v)
	return json.RawMessage(text), err
}

// Handle makes a [Handler] of a function with typed params and result.
func Handle[P, R any](f func(context.Context, P) (R, error)) Handler {
	return func(ctx context.Context, request *Request) (json.RawMessage, error) {
		params, err := ParamsOf[P](request)
		if err != nil {
			return nil, err
		}
		result, err := f(ctx, params)
		if err != nil {
			return nil, err
		}
		return Marshal(result)
	}
}

// ParamsOf decodes the params of a call.
func ParamsOf[P any](request *Request) (P, error) {
	params, err := unmarshal[P](request.Params)
	if err != nil {
		return params, Errorf(CodeInvalidParams, "invalid params for %s: %v", request.Method, err)
	}
	return params, nil
}

// Listen makes a [Listener] of a function with typed params. A notification
// whose params do not fit is skipped.
func Listen[P any](f func(P)) Listener {
	return func(raw json.RawMessage) {
		if params, err := unmarshal[P](raw); err == nil {
			f(params)
		}
	}
}

// Call is [Conn.Call] with typed params and result.
func Call[R any](ctx context.Context, c *Conn, method string, params any) (result R, err error) {
	raw, err := marshalParams(params)
	if err != nil {
		return result, err
	}
	raw, err = c.Call(ctx, method, raw)
	if err != nil {
		return result, err
	}
	result, err = unmarshal[R](raw)
	if err != nil {
		return result, fmt.Errorf("invalid result of %s: %w", method, err)
	}
	return result, nil
}

// Notify is [Conn.Notify] with typed params.
func Notify(ctx context.Context, c *Conn, method string, params any) error {
	raw, err := marshalParams(params)
	if err != nil {
		return err
	}
	return c.Notify(ctx, method, raw)
}

func marshalParams(params any) (json.RawMessage, error) {
	if params == nil {
		return nil, nil
	}
	return Marshal(params)
}

// lenient makes json/v2 accept what encoding/json accepts. It needs one pass over the
// input, where encoding/json needs two.
var lenient = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func unmarshal[T any](raw json.RawMessage) (v T, err error) {
	if raw != nil {
		err = jsonv2.Unmarshal(raw, &v, lenient)
	}
	return v, err
}
