package client

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
)

// Over stateless HTTP, a request repeats parts of itself in headers for routers
// to read, and the server rejects it if they are missing. A tool's schema marks
// the arguments to repeat with "x-mcp-header".

// mirrors has, by tool and then by header, the gjson path of the argument.
type mirrors map[string]map[string]string

const maxMirrorDepth = 32

func (c *Client) needsMirrors() bool {
	_, overHTTP := c.link.(*remote.Streamable)
	return overHTTP && c.session.Load().stateless
}

func findMirrors(tools []json.RawMessage) *mirrors {
	found := mirrors{}
	for _, tool := range tools {
		paths := map[string]string{}
		collectMirrors(gjson.GetBytes(tool, "inputSchema"), nil, paths)
		found[gjson.GetBytes(tool, "name").Str] = paths
	}
	return &found
}

func collectMirrors(schema gjson.Result, path []string, into map[string]string) {
	if header := schema.Get("x-mcp-header").Str; header != "" && path != nil {
		into["Mcp-Param-"+header] = strings.Join(path, ".")
	}
	if len(path) < maxMirrorDepth {
		for name, property := range schema.Get("properties").ForEach {
			collectMirrors(property, append(path, gjson.Escape(name.Str)), into)
		}
	}
}

func (c *Client) headerFor(ctx context.Context, r request) (http.Header, error) {
	header := http.Header{"Mcp-Protocol-Version": {statelessVersion}, "Mcp-Method": {r.method}}
	if r.name != "" {
		header.Set("Mcp-Name", headerValue(r.name))
	}
	if r.arguments == nil {
		return header, nil
	}
	known := c.mirrors.Load()
	if known == nil {
		tools, err := c.ListTools(ctx)
		if err != nil {
			return nil, err
		}
		known = findMirrors(tools)
	}
	for name, path := range (*known)[r.name] {
		switch value := gjson.GetBytes(r.arguments, path); value.Type {
		case gjson.String, gjson.True, gjson.False:
			header.Set(name, headerValue(value.String()))
		case gjson.Number:
			header.Set(name, strconv.FormatInt(value.Int(), 10))
		case gjson.Null, gjson.JSON:
		}
	}
	return header, nil
}

// headerValue encodes text that a header could not carry as it is.
func headerValue(text string) string {
	const before, after = "=?base64?", "?="
	plain := text == strings.TrimSpace(text) && !strings.HasPrefix(text, before) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if plain {
		return text
	}
	return before + base64.StdEncoding.EncodeToString([]byte(text)) + after
}
