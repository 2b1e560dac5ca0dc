package jsonrpc

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// The error codes that JSON-RPC defines.
const (
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// An Error is a call's failure as it travels between peers.
type Error struct {
	Code    int64           `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Errorf returns an [*Error] with a formatted message.
func Errorf(code int64, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

func encodeError(err error) json.RawMessage {
	if e, ok := errors.AsType[*Error](err); ok {
		if raw, err := Marshal(e); err == nil && len(raw) <= MaxMessage {
			return raw
		}
	}
	raw, _ := Marshal(Errorf(CodeInternal, "%.1000000v", err)) // a number and a string always encode
	return raw
}

// ParseError reads the "error" member of an answer, even one that is a bare
// string or has no message.
func ParseError(raw []byte) *Error {
	value := gjson.ParseBytes(raw)
	e := &Error{Code: value.Get("code").Int(), Message: value.Get("message").String()}
	if data := value.Get("data"); data.Exists() {
		e.Data = []byte(data.Raw)
	}
	if e.Message == "" {
		e.Message = value.String()
	}
	return e
}
