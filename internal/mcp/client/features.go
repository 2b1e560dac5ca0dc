package client

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Offers reports whether the server has declared a capability, such as
// "prompts" or "resources.subscribe".
func (c *Client) Offers(capability string) bool {
	declared := c.session.Load().capabilities.Get(capability).Type
	return declared != gjson.Null && declared != gjson.False
}

// GetPrompt returns the result of prompts/get as it came. The arguments are a valid JSON object.
func (c *Client) GetPrompt(ctx context.Context, name string, arguments json.RawMessage, caller Caller) (json.RawMessage, error) {
	members := rawjson.Object{}.With("name", rawjson.Quote(name)).With("arguments", rawjson.String(arguments))
	return c.request(ctx, request{method: "prompts/get", name: name, members: members, caller: caller})
}

// Request sends a request that runs nothing and asks nobody, such as
// completion/complete, and returns its result as it came.
func (c *Client) Request(ctx context.Context, method string, params rawjson.Object) (json.RawMessage, error) {
	return c.request(ctx, request{method: method, members: params})
}
