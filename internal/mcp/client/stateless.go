package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// statelessVersion is the revision of MCP that has no sessions. Each request identifies
// the client, and a server that needs input returns a result that asks for it.
const statelessVersion = "2026-07-28"

// maxRounds bounds how often one request may come back for input.
const maxRounds = 32

func (c *Client) discover(ctx context.Context) error {
	result, err := c.callStateless(ctx, request{method: "server/discover"})
	if err != nil {
		return err
	}
	if isGateway(result) {
		return errGateway
	}
	versions := gjson.GetBytes(result, "supportedVersions")
	if !slices.ContainsFunc(versions.Array(), func(v gjson.Result) bool { return v.Str == statelessVersion }) {
		return fmt.Errorf("the server does not speak MCP %s, only %.200s", statelessVersion, versions.Raw)
	}
	s := newSession(result, statelessVersion, true)
	c.session.Store(s)
	announces := func(list string) bool { return s.capabilities.Get(list + ".listChanged").Bool() }
	if announces("tools") || announces("resources") || announces("prompts") {
		go c.subscribe()
	}
	return nil
}

func (c *Client) callStateless(ctx context.Context, r request) (json.RawMessage, error) {
	const prefix = "io.modelcontextprotocol/"
	r.meta = r.meta.
		With(prefix+"protocolVersion", rawjson.Quote(statelessVersion)).
		With(prefix+"clientCapabilities", c.capabilities(statelessVersion)).
		With(prefix+"clientInfo", c.clientInfo())
	if _, ok := c.link.(*remote.Streamable); ok {
		header, err := c.headerFor(ctx, r)
		if err != nil {
			return nil, err
		}
		ctx = remote.Stateless(ctx, header)
	}
	return c.conn.Call(ctx, r.method, r.params())
}

// sendStateless continues a request for as long as the server asks for input.
func (c *Client) sendStateless(ctx context.Context, r request) (json.RawMessage, error) {
	first := slices.Clip(r.members)
	for range maxRounds {
		result, err := c.callStateless(ctx, r)
		if err != nil {
			return nil, err
		}
		switch kind := gjson.GetBytes(result, "resultType"); {
		case kind.Type == gjson.Null, kind.Str == "complete":
			return result, nil
		case kind.Str != "input_required":
			// It may stand for work that has only begun, so it must not pass for a result.
			return nil, fmt.Errorf("the server answered with the unknown resultType %.100s; the call may have run", kind.Raw)
		}
		r.members, err = c.withInput(ctx, first, r.caller, gjson.ParseBytes(result))
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the server still asks for input after %d rounds", maxRounds)
}

// withInput answers the input requests in a result, and returns the params with which to
// repeat the request.
func (c *Client) withInput(ctx context.Context, members rawjson.Object, caller Caller, result gjson.Result) (rawjson.Object, error) {
	var answers rawjson.Object
	for key, asked := range result.Get("inputRequests").ForEach {
		answer, err := c.answer(ctx, caller, asked.Get("method").Str, []byte(asked.Get("params").Raw))
		if err != nil {
			return nil, err
		}
		answers = answers.With(key.Str, string(answer))
	}
	state := result.Get("requestState")
	if answers == nil && state.Type == gjson.Null {
		return nil, errors.New("the server is busy; try again later")
	}
	if answers != nil {
		members = members.With("inputResponses", answers.String())
	}
	if state.Type != gjson.Null {
		members = members.With("requestState", state.Raw)
	}
	return members, nil
}

// subscribe keeps a request open on which the server announces list changes.
func (c *Client) subscribe() {
	r := request{method: "subscriptions/listen"}
	for delay := time.Second; ; delay = min(2*delay, time.Minute) {
		r.members = rawjson.Object{}.With(
			"notifications",
			`{"toolsListChanged":true,"resourcesListChanged":true,"promptsListChanged":true}`,
		)
		opened := time.Now()
		if _, err := c.callStateless(c.life, r); isAnswer(err) {
			return
		}
		if time.Since(opened) > delay {
			delay = time.Second
		}
		select {
		case <-time.After(delay):
			c.listChanged() // a change in the gap went unannounced
		case <-c.life.Done():
			return
		}
	}
}
