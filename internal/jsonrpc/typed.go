package jsonrpc

import (
	"context"
	"encoding/json"
	"fmt"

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
		params, err := unmarshal[P](request.Params)
		if err != nil {
			return nil, Errorf(CodeInvalidParams, "invalid params for %s: %v", request.Method, err)
		}
		result, err := f(ctx, params)
		if err != nil {
			return nil, err
		}
		return Marshal(result)
	}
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
	if raw, err = c.Call(ctx, method, raw); err != nil {
		return result, err
	}
	if result, err = unmarshal[R](raw); err != nil {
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

func unmarshal[T any](raw json.RawMessage) (v T, err error) {
	if raw != nil {
		err = json.Unmarshal(raw, &v)
	}
	return v, err
}
