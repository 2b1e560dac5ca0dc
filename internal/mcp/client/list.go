package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// maxPages, with the limit on a list's size, ends a list that never would.
const maxPages = 10000

// ListTools returns the tools of every page, each as it came.
func (c *Client) ListTools(ctx context.Context) ([]json.RawMessage, error) {
	// Some servers have tools without saying so.
	tools, err := c.list(ctx, "tools")
	if isAnswer(err) && !c.offers("tools") {
		return nil, nil
	}
	if err == nil && c.needsMirrors() {
		c.mirrors.Store(findMirrors(tools))
	}
	return tools, err
}

// ListResources returns the resources of every page, each as it came.
func (c *Client) ListResources(ctx context.Context) ([]json.RawMessage, error) {
	if !c.offers("resources") {
		return nil, nil
	}
	return c.list(ctx, "resources")
}

func (c *Client) offers(capability string) bool {
	return c.session.Load().capabilities.Get(capability).Type != gjson.Null
}

func (c *Client) list(ctx context.Context, kind string) ([]json.RawMessage, error) {
	var items []json.RawMessage
	r, seen, size := request{method: kind + "/list"}, map[string]bool{}, 0
	for len(seen) < maxPages && size <= jsonrpc.MaxMessage {
		page, err := c.request(ctx, r)
		if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code == jsonrpc.CodeMethodNotFound && size == 0 {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		cursor := gjson.GetBytes(page, "nextCursor")
		if seen[cursor.Raw] { // the server ignores cursors, and this page is a repeat
			return items, nil
		}
		items = appendObjects(items, gjson.GetBytes(page, kind))
		if cursor.String() == "" {
			return items, nil
		}
		r.members, seen[cursor.Raw], size = rawjson.Object{}.With("cursor", cursor.Raw), true, size+len(page)
	}
	return nil, fmt.Errorf("the list of %s is longer than 10,000 pages or 64 MiB", kind)
}

func appendObjects(items []json.RawMessage, list gjson.Result) []json.RawMessage {
	for _, item := range list.ForEach {
		if item.IsObject() {
			items = append(items, []byte(item.Raw))
		}
	}
	return items
}
