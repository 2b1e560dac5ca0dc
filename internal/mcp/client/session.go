package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/version"
)

const (
	sessionVersion = "2025-11-25"
	// Elicitation is always offered, so that a server lists the same tools
	// whoever connects; with nobody to ask, a question is cancelled.
	// discoverTimeout is for older servers, which may never answer a method that they do not know.
	discoverTimeout = 3 * time.Second
)

// A session is what the handshake agreed on.
type session struct {
	instructions string
	capabilities gjson.Result
	stateless    bool
}

func newSession(result json.RawMessage, stateless bool) *session {
	said := gjson.ParseBytes(result)
	return &session{instructions: said.Get("instructions").Str, capabilities: said.Get("capabilities"), stateless: stateless}
}

func (c *Client) handshake(ctx context.Context) error {
	if c.server.Stateless {
		return c.discover(ctx)
	}
	err := c.initialize(ctx)
	status, _ := errors.AsType[*remote.StatusError](err)
	if rejected := isAnswer(err) || status != nil && status.Code == http.StatusBadRequest; !rejected || needsSignIn(err) {
		return err
	}
	timeout := discoverTimeout
	if c.server.Command == "" {
		timeout = fallbackTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if again := c.discover(ctx); again == nil || needsSignIn(again) {
		return again
	}
	return fmt.Errorf("initialize was rejected: %w", err)
}

func (c *Client) clientInfo() string {
	return `{"name":"extension-settings","version":` + rawjson.Quote(version.String()) + `}`
}

func (c *Client) initialize(ctx context.Context) error {
	params := `{"protocolVersion":"` + sessionVersion + `","capabilities":` + c.capabilities() + `,"clientInfo":` + c.clientInfo() + `}`
	result, err := c.conn.Call(ctx, "initialize", []byte(params))
	if err != nil {
		return err
	}
	// Tools and resources are alike in every revision, so any will do.
	streamable, _ := c.link.(*remote.Streamable)
	if streamable != nil {
		streamable.BeginSession(cmp.Or(gjson.GetBytes(result, "protocolVersion").Str, sessionVersion))
	}
	if err := c.conn.Notify(ctx, "notifications/initialized", nil); err != nil {
		return err
	}
	if streamable != nil {
		streamable.Listen()
	}
	c.session.Store(newSession(result, false))
	return nil
}

// renew starts a session in place of one that has expired, unless another call has.
func (c *Client) renew(ctx context.Context, expired *session) error {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if c.session.Load() != expired {
		return nil
	}
	if err := c.initialize(ctx); err != nil {
		return err
	}
	c.listChanged()
	return nil
}
