package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Caller receives the server's messages while a request is pending. Both functions are
// optional, and get MCP's params unchanged.
type Caller struct {
	// Progress receives each notifications/progress, in order and before the
	// result. It must not wait for a call on this connection.
	Progress func(params json.RawMessage)
	// Elicit answers elicitation/create with MCP's result. Fields that an
	// accepted answer leaves out get their defaults.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
}

// CallTool calls a tool by the server's own name for it, and returns the
// result as it came. The arguments are a valid JSON object, or nil.
func (c *Client) CallTool(ctx context.Context, name string, arguments json.RawMessage, caller Caller) (json.RawMessage, error) {
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	r := request{method: "tools/call", name: name, arguments: arguments, caller: caller}
	r.members = rawjson.Object{}.With("name", rawjson.Quote(name)).With("arguments", rawjson.String(arguments))
	return c.request(ctx, r)
}

// ReadResource returns the result of resources/read as it came.
func (c *Client) ReadResource(ctx context.Context, uri string, caller Caller) (json.RawMessage, error) {
	return c.request(ctx, request{
		method: "resources/read", name: uri, members: rawjson.Object{}.With("uri", rawjson.Quote(uri)), caller: caller,
	})
}

type request struct {
	method    string
	name      string // of the tool or resource, if it is about one
	arguments json.RawMessage
	members   rawjson.Object // the params, except _meta
	meta      rawjson.Object
	caller    Caller
}

func (r request) params() json.RawMessage {
	if r.meta == nil {
		return r.members.Bytes()
	}
	return r.members.With("_meta", r.meta.String()).Bytes()
}

func (c *Client) request(ctx context.Context, r request) (json.RawMessage, error) {
	limited, pending := c.pending.begin(ctx, c.server.RequestTimeout, r.caller)
	defer c.pending.end(pending)
	if r.name != "" { // even with no listener, since progress extends the time limit
		r.meta = rawjson.Object{}.With("progressToken", strconv.FormatUint(pending.token, 10))
	}
	result, err := c.send(limited, r)
	if err != nil {
		return nil, explain(c.server, c.causeOf(ctx, err))
	}
	return result, nil
}

func (c *Client) send(ctx context.Context, r request) (json.RawMessage, error) {
	if r.name != "" {
		c.offerStateless(ctx)
		c.beforeFirstCall.Do(c.awaitRoots)
	}
	s := c.session.Load()
	if s.stateless {
		return c.sendStateless(ctx, r)
	}
	params := r.params()
	result, err := c.conn.Call(ctx, r.method, params)
	status, ok := errors.AsType[*remote.StatusError](err)
	if !ok || !status.Rejected() || errors.Is(err, jsonrpc.ErrClosed) {
		return result, err
	}
	renewed, renewErr := c.renewIfLost(ctx, s, status.UnknownSession)
	switch {
	case renewErr != nil:
		return nil, renewErr
	case !renewed:
		return nil, err
	case status.Answered && r.method == "tools/call":
		// The server has read the call, and so may have run it.
		return nil, fmt.Errorf("%w; a new session has been started, and the call was not repeated", err)
	}
	return c.conn.Call(ctx, r.method, params)
}

// offerStateless switches to the stateless revision of MCP if an HTTP server keeps no
// session and supports that revision. In earlier revisions such a server cannot ask a
// question or request the roots, because it cannot match our answer to its request.
// Listing needs neither, so only calls trigger the switch.
func (c *Client) offerStateless(ctx context.Context) {
	streamable, _ := c.link.(*remote.Streamable)
	if streamable == nil || c.server.ProtocolVersion != "" || c.offeredStateless.Load() {
		return
	}
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if c.offeredStateless.Load() || c.session.Load().stateless || streamable.HasSession() {
		return
	}
	limited, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	err := c.discover(limited) // After a failure the earlier revision stays.
	c.offeredStateless.Store(ctx.Err() == nil && !errors.Is(err, ErrSignIn))
}

// causeOf replaces a "connection closed" error with the reason why it closed.
func (c *Client) causeOf(ctx context.Context, err error) error {
	if !errors.Is(err, jsonrpc.ErrClosed) && c.life.Err() == nil {
		return err
	}
	c.end(err) // a server that has closed only its input is of no more use
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
