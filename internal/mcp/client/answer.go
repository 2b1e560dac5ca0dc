package client

import (
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// handlers returns the handlers for the requests that a server may send to its client.
func (c *Client) handlers() map[string]jsonrpc.Handler {
	answer := func(ctx context.Context, r *jsonrpc.Request) (json.RawMessage, error) {
		return c.answer(ctx, c.pending.latestCaller(), r.Method, r.Params)
	}
	return map[string]jsonrpc.Handler{"ping": answer, "roots/list": answer, "elicitation/create": answer}
}

func (c *Client) answer(ctx context.Context, caller Caller, method string, params json.RawMessage) (json.RawMessage, error) {
	switch method {
	case "ping":
		return []byte("{}"), nil
	case "roots/list":
		c.gaveRoots.Store(true)
		return roots(c.server.Roots), nil
	case "elicitation/create":
		return c.elicit(ctx, caller, params)
	}
	return nil, jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "the server asks for %.100q, which is not supported", method)
}

// rootsDelay is how long a server gets to take up its roots.
const rootsDelay = 200 * time.Millisecond

// awaitRoots holds the first call back until a program that asks for its roots as it starts has
// taken them up. Until then server-filesystem works in the folders of its arguments, or in none.
func (c *Client) awaitRoots() {
	if len(c.server.Roots) == 0 || c.server.Command == "" || c.session.Load().stateless {
		return
	}
	ctx, cancel := context.WithTimeout(c.life, time.Second) // A crude server may never answer.
	defer cancel()
	_, _ = c.conn.Call(ctx, "ping", nil) // Whatever the answer is, the request for the roots comes before it.
	if c.conn.IsServing("roots/list") || c.gaveRoots.Load() {
		time.Sleep(rootsDelay) // MCP has no message for when the server is done.
	}
}

func roots(folders []string) json.RawMessage {
	var roots []string
	for _, folder := range folders {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")}
		root := rawjson.Object{}.
			With("uri", rawjson.Quote(uri.String())).
			With("name", rawjson.Quote(filepath.Base(folder)))
		roots = append(roots, root.String())
	}
	return []byte(`{"roots":` + rawjson.Array(roots) + `}`)
}

// capabilities always offers elicitation, so that a server lists the same tools
// whoever connects. With nobody to ask, a question is cancelled.
func (c *Client) capabilities(version string) string {
	const firstWithModes = "2025-11-25"
	elicitation := `"elicitation":{}`
	if version >= firstWithModes {
		elicitation = `"elicitation":{"form":{},"url":{}}`
	}
	if len(c.server.Roots) == 0 {
		return "{" + elicitation + "}"
	}
	return `{"roots":{},` + elicitation + "}"
}

func (c *Client) elicit(ctx context.Context, caller Caller, params json.RawMessage) (json.RawMessage, error) {
	if caller.Elicit == nil {
		return []byte(`{"action":"cancel"}`), nil
	}
	ctx, resume := c.pending.pause(ctx)
	defer resume()
	result, err := caller.Elicit(ctx, params)
	if err != nil {
		return nil, err
	}
	return withDefaults(result, gjson.GetBytes(params, "requestedSchema.properties")), nil
}

// withDefaults fills in the fields that an accepted answer leaves out.
func withDefaults(result json.RawMessage, fields gjson.Result) json.RawMessage {
	answer := gjson.ParseBytes(result)
	given := answer.Get("content").Map()
	var content rawjson.Object
	for name, field := range fields.ForEach {
		if fallback := field.Get("default"); fallback.Type != gjson.Null && !given[name.Str].Exists() {
			content = content.With(name.Str, fallback.Raw)
		}
	}
	if content == nil || answer.Get("action").Str != "accept" {
		return result
	}
	content = membersOf(answer.Get("content"), "", content)
	return membersOf(answer, "content", nil).With("content", content.String()).Bytes()
}

// membersOf returns to with the members of from added, skipping the member named except.
func membersOf(from gjson.Result, except string, to rawjson.Object) rawjson.Object {
	if from.IsObject() {
		for name, value := range from.ForEach {
			if except == "" || name.Str != except {
				to = to.With(name.Str, value.Raw)
			}
		}
	}
	return to
}
