package client

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
)

// Over stateless HTTP, a request repeats parts of itself in headers for routers
// to read, and the server rejects it if they are missing. A tool's schema marks
// the arguments to repeat with "x-mcp-header".

// mirrors maps a tool's name, and then a header's name, to the gjson path of the
// argument that the header repeats.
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

// CheckHeaders returns an error if a tool's schema breaks the rules for
// "x-mcp-header", in which case MCP says not to offer the tool.
func CheckHeaders(tool json.RawMessage) error {
	if !bytes.Contains(tool, []byte("x-mcp-header")) {
		return nil
	}
	return checkHeaders(gjson.GetBytes(tool, "inputSchema"), 0, true, map[string]bool{})
}

// checkHeaders checks a schema and those within it. Only an argument, which is
// reached from the root through "properties" alone, may name a header.
func checkHeaders(schema gjson.Result, depth int, isArgument bool, seen map[string]bool) error {
	if depth > maxMirrorDepth || !schema.IsObject() {
		return nil
	}
	if header := schema.Get("x-mcp-header"); header.Exists() {
		name := strings.ToLower(header.Str)
		switch {
		case depth == 0 || !isArgument:
			return fmt.Errorf("x-mcp-header %.100s is not on an argument", header.Raw)
		case name == "" || strings.Trim(name, headerCharacters) != "":
			return fmt.Errorf("x-mcp-header %.100s is not a valid header name", header.Raw)
		case !fitsHeader(schema.Get("type")):
			return fmt.Errorf("x-mcp-header %.100s must be on a string, an integer or a boolean", header.Raw)
		case seen[name]:
			return fmt.Errorf("x-mcp-header %.100s is on two arguments", header.Raw)
		}
		seen[name] = true
	}
	for keyword, value := range schema.ForEach {
		for _, inner := range subschemas(keyword.Str, value) {
			if err := checkHeaders(inner, depth+1, isArgument && keyword.Str == "properties", seen); err != nil {
				return err
			}
		}
	}
	return nil
}

const headerCharacters = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

func fitsHeader(types gjson.Result) bool {
	names := slices.DeleteFunc(types.Array(), func(t gjson.Result) bool { return t.Str == "null" })
	return len(names) == 1 && slices.Contains([]string{"string", "integer", "boolean"}, names[0].Str)
}

func subschemas(keyword string, value gjson.Result) []gjson.Result {
	switch keyword {
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
		return value.Get("@values").Array()
	case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains":
		return value.Array()
	}
	return nil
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
