package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/version"
)

// sessionVersions are the revisions that open with initialize, the newest first.
var sessionVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// discoverTimeout is for older servers, which may never answer a method that they do not know.
const discoverTimeout = 3 * time.Second

// A session is what the handshake agreed on.
type session struct {
	instructions string
	capabilities gjson.Result
	version      string // that we asked for
	stateless    bool
}

func newSession(result json.RawMessage, version string, stateless bool) *session {
	answer := gjson.ParseBytes(result)
	return &session{
		instructions: answer.Get("instructions").Str,
		capabilities: answer.Get("capabilities"),
		version:      version,
		stateless:    stateless,
	}
}

func firstVersion(server config.Endpoint) string {
	return cmp.Or(server.ProtocolVersion, sessionVersions[0])
}

// handshake opens with initialize. If that is rejected it tries a revision that
// the server names, and then the stateless one.
func (c *Client) handshake(ctx context.Context) error {
	if c.server.Stateless {
		return c.discover(ctx)
	}
	err := c.initialize(ctx, firstVersion(c.server))
	if !isRejection(err) {
		return err
	}
	timeout := discoverTimeout
	if c.server.Command == "" {
		timeout = fallbackTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if other := otherVersion(err, firstVersion(c.server)); other != "" {
		if again := c.initialize(ctx, other); again == nil || needsSignIn(again) {
			return again
		}
	}
	if again := c.discover(ctx); again == nil || needsSignIn(again) {
		return again
	}
	return fmt.Errorf("initialize was rejected: %w", err)
}

// isRejection reports whether the server refused initialize itself, so that another
// protocol version is worth trying.
func isRejection(err error) bool {
	status, ok := errors.AsType[*remote.StatusError](err)
	if ok && !status.Rejected() {
		return false
	}
	if ok && status.Code == http.StatusBadRequest {
		return true
	}
	return isAnswer(err)
}

// otherVersion returns the newest revision that a rejection names, apart from
// the rejected one. Servers list them in the message or in any part of the data.
func otherVersion(rejection error, rejected string) string {
	text := rejection.Error()
	if answer, ok := errors.AsType[*jsonrpc.Error](rejection); ok {
		text += answer.Message + string(answer.Data)
	}
	for _, version := range sessionVersions {
		if version != rejected && strings.Contains(text, version) {
			return version
		}
	}
	return ""
}

func (c *Client) clientInfo() string {
	return `{"name":"extension-settings","version":` + rawjson.Quote(version.String()) + `}`
}

func (c *Client) initialize(ctx context.Context, version string) error {
	params := `{"protocolVersion":` + rawjson.Quote(version) +
		`,"capabilities":` + c.capabilities(version) +
		`,"clientInfo":` + c.clientInfo() + `}`
	result, err := c.conn.Call(ctx, "initialize", []byte(params))
	if err != nil {
		return err
	}
	if isGateway(result) {
		return errGateway
	}
	// Tools and resources are alike in every revision, so any will do.
	streamable, _ := c.link.(*remote.Streamable)
	if streamable != nil {
		streamable.BeginSession(cmp.Or(gjson.GetBytes(result, "protocolVersion").Str, version))
	}
	if err := c.conn.Notify(ctx, "notifications/initialized", nil); err != nil {
		return err
	}
	s := newSession(result, version, false)
	if streamable != nil {
		streamable.Listen(func() {
			ctx, cancel := context.WithTimeout(c.life, fallbackTimeout)
			defer cancel()
			_, _ = c.renewIfLost(ctx, s, false) // After a failure, the next request tries again.
		})
	}
	c.session.Store(s)
	return nil
}

// renewIfLost is called when the server has rejected a request of session s with an HTTP
// status. It reports whether s was lost and has been replaced.
//
// MCP specifies 404 for a lost session, and then certain is true. Some servers use other
// statuses, which they also use for unrelated errors. In that case the session counts as
// lost only if the server rejects a ping too.
func (c *Client) renewIfLost(ctx context.Context, s *session, certain bool) (bool, error) {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if current := c.session.Load(); current != s {
		return current != nil, nil
	}
	if !certain && !c.rejectsPing(ctx) {
		return false, nil
	}
	if err := c.initialize(ctx, s.version); err != nil {
		return false, fmt.Errorf("the server has lost the session, and a new one failed: %w", err)
	}
	c.listChanged()
	return true, nil
}

func (c *Client) rejectsPing(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	_, err := c.conn.Call(ctx, "ping", nil)
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code == jsonrpc.CodeMethodNotFound {
		return false
	}
	status, ok := errors.AsType[*remote.StatusError](err)
	return ok && status.Rejected()
}
