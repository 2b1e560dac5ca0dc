// Package client is one connection to one MCP server, over stdio,
// streamable HTTP or SSE.
//
// Arguments, results and the items of lists pass through byte for byte. Calls
// run in parallel, and none is sent again unless the server has said that it
// did not take it. A server's processes end with the connection. An error
// names its cause and holds no secret; the caller adds the server's name.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// Options configures a Client.
type Options struct {
	Dirs pi.Dirs // tokens are in the agent directory
	// OnListChanged is called when the tools, resources or prompts may have
	// changed. It must not wait for a call on this connection.
	OnListChanged func()
	// OnNotification receives the server's log messages and its updates of
	// resources, without secrets. It must not wait for a call on this connection.
	OnNotification func(method string, params json.RawMessage)
}

// A Client is a connection. It is safe for concurrent use.
type Client struct {
	server  config.Endpoint
	options Options
	link    link
	conn    *jsonrpc.Conn
	pending pendingRequests

	session  atomic.Pointer[session]
	renewing sync.Mutex
	// offeredStateless says that the server has answered [Client.offerStateless].
	offeredStateless atomic.Bool
	mirrors          atomic.Pointer[mirrors]
	gaveRoots        atomic.Bool
	beforeFirstCall  sync.Once

	life context.Context
	end  context.CancelCauseFunc
	done chan struct{}
	err  error
}

// link is a transport that the client opened and must close.
type link interface {
	jsonrpc.Transport
	Close()
}

func newClient(server config.Endpoint, options Options, l link) *Client {
	c := &Client{server: server, options: options, link: l, done: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	listChanged := func(json.RawMessage) { c.listChanged() }
	c.conn = jsonrpc.Over(l, jsonrpc.Options{
		Calls: c.handlers(),
		Notifications: map[string]jsonrpc.Listener{
			"notifications/progress":               c.pending.progress,
			"notifications/tools/list_changed":     listChanged,
			"notifications/resources/list_changed": listChanged,
			"notifications/prompts/list_changed":   listChanged,
			"notifications/message":                c.forward("notifications/message"),
			"notifications/resources/updated":      c.forward("notifications/resources/updated"),
		},
	})
	go c.run()
	return c
}

func (c *Client) run() {
	c.end(c.conn.Run(c.life))
	c.link.Close()
	c.err = context.Cause(c.life)
	if child, ok := c.link.(*child); ok && !errors.Is(c.err, ErrClosed) {
		c.err = child.exitError(c.server.Redact)
	}
	close(c.done)
}

func (c *Client) listChanged() {
	c.mirrors.Store(nil)
	if c.options.OnListChanged != nil {
		c.options.OnListChanged()
	}
}

// forward returns a listener that passes notifications to OnNotification with secrets
// redacted. A notification is dropped if redaction leaves it invalid JSON.
func (c *Client) forward(method string) jsonrpc.Listener {
	return func(params json.RawMessage) {
		if c.options.OnNotification == nil {
			return
		}
		if clean := []byte(c.Redact(string(params))); json.Valid(clean) {
			c.options.OnNotification(method, clean)
		}
	}
}

// Instructions returns what the server says about how to use it.
func (c *Client) Instructions() string { return c.session.Load().instructions }

// Capabilities returns the server's capabilities as they came.
func (c *Client) Capabilities() json.RawMessage { return []byte(c.session.Load().capabilities.Raw) }

// Redact returns text without the server's secrets and its sign-in's token.
func (c *Client) Redact(text string) string { return c.server.Redact(text) }

// Done is closed when the connection has ended and its processes have gone.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err says why the connection has ended, or is nil until [Client.Done].
func (c *Client) Err() error {
	select {
	case <-c.done:
		return explain(c.server, c.err)
	default:
		return nil
	}
}

// Close fails the pending calls and ends the connection. It returns at [Client.Done].
func (c *Client) Close() {
	c.end(ErrClosed)
	<-c.done
}
