package client

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// Errors to test for with [errors.Is]. An error that the server answered with
// is a [*jsonrpc.Error].
var (
	// ErrSignIn says that [Login] is needed. The connection stays usable, and
	// takes up the new token by itself.
	ErrSignIn = oauth.ErrSignIn
	// ErrTimeout says that a request ran past [config.Endpoint.RequestTimeout].
	ErrTimeout = errors.New("timed out")
	// ErrClosed says that [Client.Close] was called.
	ErrClosed = errors.New("the connection was closed")
)

// maxErrorData is how much of an error's data is shown.
const maxErrorData = 2000

// explained is an error whose text is safe to show. It unwraps to its cause.
type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }

// explain prepares an error for callers of the package: it adds the server's error data
// and the next step, and redacts secrets.
func explain(s config.Endpoint, err error) error {
	_, done := errors.AsType[*explained](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	refused := challengeIn(err).Refused
	switch {
	case err == nil, done:
		return err
	case errors.Is(err, ErrSignIn), refused && s.OAuth != nil:
		return &explained{fmt.Sprintf("%v; run: extension-settings mcp login %s", ErrSignIn, printable.ShellArgument(s.Name)), ErrSignIn}
	case refused:
		err = fmt.Errorf("%w; check the token or headers in the server's configuration", err)
	case untrusted:
		err = fmt.Errorf("%w; %w", err, certificateAdvice(s.CAFiles))
	}
	text := s.Redact(strings.TrimPrefix(err.Error(), jsonrpc.ErrClosed.Error()+": "))
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		clean := &jsonrpc.Error{Code: answer.Code, Message: s.Redact(answer.Message)}
		if data := []byte(s.Redact(string(answer.Data))); json.Valid(data) {
			clean.Data = data
		}
		if data := describeData(answer); data != "" {
			text += "\n" + printable.Truncate(printable.Block(s.Redact(data)), maxErrorData)
		}
		err = clean
	}
	return &explained{text, err}
}

// describeData returns an error's data as text. Of a URL elicitation, it
// returns the pages that the user has to visit.
func describeData(answer *jsonrpc.Error) string {
	data := gjson.ParseBytes(answer.Data)
	var pages []string
	for _, asked := range data.Get("elicitations").Array() {
		if page := asked.Get("url").Str; page != "" {
			pages = append(pages, strings.TrimSpace("Open "+page+" and then try again. "+asked.Get("message").Str))
		}
	}
	if pages != nil {
		return strings.Join(pages, "\n")
	}
	text := data.String()
	if text == "{}" || strings.Contains(answer.Message, text) {
		return ""
	}
	return text
}
