package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
)

// A StatusError is an HTTP response that is not the answer that was asked for.
type StatusError struct {
	Code      int
	Challenge oauth.Challenge
	// Answered says that the body answers the request by its id, so the server has read it.
	Answered bool
	// UnknownSession says that this is MCP's own way of ending a session.
	UnknownSession bool

	retryAfter time.Duration // zero unless the server is busy and says for how long
	detail     string
	inner      error // the JSON-RPC error in the body, if there is one
}

// Rejected reports whether the server found fault with the request or its
// session, as opposed to being busy, broken or in want of a token.
func (e *StatusError) Rejected() bool {
	temporary := e.Code == http.StatusRequestTimeout || e.Code == http.StatusTooManyRequests
	return e.Code >= http.StatusBadRequest && e.Code < http.StatusInternalServerError && !temporary && !e.Challenge.Refused
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.detail != "" {
		text += fmt.Sprintf(": %.300s", e.detail)
	}
	if e.retryAfter >= time.Second {
		text += fmt.Sprintf("; try again in %v", e.retryAfter.Round(time.Second))
	}
	return text
}

func (e *StatusError) Unwrap() error { return e.inner }

func (l *link) statusError(r request, response *http.Response, token string) *StatusError {
	body := errorBody(response)
	e := l.describe(response.StatusCode, oauth.Redact(string(body), token))
	e.Challenge, e.retryAfter = oauth.ChallengeOf(response), retryAfter(response)
	// A body that was cut short may have had the id at its end.
	e.Answered = r.message.IsCall() && (r.message.AnsweredBy(body) || len(body) >= maxErrorBody)
	e.UnknownSession = e.Code == http.StatusNotFound && r.header.Get(headerSession) != "" && !e.Answered
	return e
}

const (
	maxErrorBody     = 64 << 10
	errorBodyTimeout = 5 * time.Second
)

// errorBody returns the start of a body, or the first event of a stream.
func errorBody(response *http.Response) (body []byte) {
	// What cannot be read in a moment is left out; the status says enough.
	defer time.AfterFunc(errorBodyTimeout, func() { _ = response.Body.Close() }).Stop()
	switch limited := io.LimitReader(response.Body, maxErrorBody); mediaType(response) {
	case "text/html":
	case typeEvents:
		body, _ = newEventReader(limited, &position{}).next()
	default:
		body, _ = io.ReadAll(limited)
	}
	return body
}

func retryAfter(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, shortestWait)
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), shortestWait)
	}
	return 0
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
