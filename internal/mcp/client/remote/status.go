package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
)

// A StatusError is an HTTP response that is not the answer that was asked for.
type StatusError struct {
	Code      int
	Challenge oauth.Challenge
	detail    string
	inner     error // the JSON-RPC error in the body, if there is one
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.detail != "" {
		text += fmt.Sprintf(": %.300s", e.detail)
	}
	return text
}

func (e *StatusError) Unwrap() error { return e.inner }

func (l *link) statusError(response *http.Response, token string) *StatusError {
	var body []byte
	if kind := mediaType(response); kind != "text/html" && kind != typeEvents {
		body, _ = io.ReadAll(io.LimitReader(response.Body, 64<<10))
	}
	e := l.describe(response.StatusCode, oauth.Redact(string(body), token))
	e.Challenge = oauth.ChallengeOf(response)
	return e
}

func (l *link) describe(code int, body string) *StatusError {
	e := &StatusError{Code: code, detail: body}
	if json.Valid([]byte(body)) && gjson.Get(body, "error.code").Type == gjson.Number {
		e.inner = jsonrpc.ParseError([]byte(gjson.Get(body, "error").Raw))
		e.detail = e.inner.Error()
	}
	// Before it is shortened, which could cut a secret in two.
	e.detail = strings.Join(strings.Fields(l.Redact(e.detail)), " ")
	return e
}
