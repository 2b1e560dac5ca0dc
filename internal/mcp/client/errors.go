package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// Errors to test for with [errors.Is]. An error that the server answered with
// is a [*jsonrpc.Error].
var (
	// ErrSignIn says that [Login] is needed. The connection stays usable, and
	// takes up the new token by itself.
	ErrSignIn = oauth.ErrSignIn
	// ErrTimeout says that a request ran past [Server.RequestTimeout].
	ErrTimeout = errors.New("timed out")
	// ErrClosed says that [Client.Close] was called.
	ErrClosed = errors.New("the connection was closed")
)

// A worded error has a text of its own, and another's identity.
type worded struct {
	text  string
	cause error
}

func (e *worded) Error() string { return e.text }
func (e *worded) Unwrap() error { return e.cause }

// explain makes an error fit to leave the package: it adds the next step and
// takes out the secrets.
func explain(s config.Endpoint, err error) error {
	status, _ := errors.AsType[*remote.StatusError](err)
	refused := status != nil && status.Challenge.Refused
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrSignIn), refused && s.OAuth != nil:
		return fmt.Errorf("%w; run: extension-settings mcp login %s", ErrSignIn, printable.ShellArgument(s.Name))
	case refused:
		err = fmt.Errorf("%w; check the token or headers in the server's configuration", err)
	}
	text := s.Redact(strings.TrimPrefix(err.Error(), jsonrpc.ErrClosed.Error()+": "))
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		clean := &jsonrpc.Error{Code: answer.Code, Message: s.Redact(answer.Message)}
		if data := []byte(s.Redact(string(answer.Data))); json.Valid(data) {
			clean.Data = data
		}
		err = clean
	}
	return &worded{text, err}
}
