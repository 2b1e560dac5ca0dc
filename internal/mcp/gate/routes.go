package gate

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Route is a way by which a call reaches a server.
type Route string

const (
	routePiTool     Route = "piTool"     // Server is the real name, and Tool is Pi's name
	routePiResource Route = "piResource" // Tool is one of Pi's resource tools
	routeAdapter    Route = "adapter"    // Server and Tool are the real names
	routeProxy      Route = "proxy"      // Arguments are the input of the adapter's "mcp" tool
	routeName       Route = "name"       // nothing is known but Tool
)

// A Call is a call that the bridge holds back until it has a verdict.
type Call struct {
	Route     Route           `json:"route"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Siblings has, by Pi's name, the names of the arguments of each of the server's tools.
	Siblings map[string][]string `json:"siblings"`
	// Schema, Hints and Description are the tool's, where Pi has them.
	Schema      json.RawMessage `json:"schema"`
	Hints       map[string]bool `json:"hints"`
	Description string          `json:"description"`
	// Servers lists Pi's servers, for a call that reaches them all.
	Servers []string `json:"servers"`
	// Reported says that the adapter will report a tool call with its true names.
	Reported bool `json:"reported"`
	// Deferrable says that the bridge can come back before the model sees the result.
	Deferrable bool `json:"deferrable"`
}

// requests returns what must be allowed for the call to go ahead.
func (g *Gate) requests(cfg *config.Config, c Call) ([]policy.Call, error) {
	request := policy.Call{Tool: names.Tool{Hints: c.Hints, Schema: c.Schema}, Arguments: c.Arguments, Description: c.Description}
	switch c.Route {
	case routePiTool:
		request.PiName = c.Tool
		request.Tool.Server = c.Server
		request.Tool.Alias = c.Tool
		request.Tool.Siblings = c.siblings()
	case routeAdapter:
		request.Tool, request.Resources = g.adapter.Get().identify(c.Server, c.Tool)
		request.Tool.Hints = c.Hints
	case routeName:
		request.Input = &policy.Input{Tool: c.Tool}
	case routePiResource:
		return c.resourceRequests(cfg), nil
	case routeProxy:
		return c.proxyRequests(), nil
	default:
		return nil, errors.New("the call came by an unknown route")
	}
	return []policy.Call{request}, nil
}

func (c Call) siblings() *names.Siblings {
	var tools []names.Tool
	for name, arguments := range c.Siblings {
		var properties rawjson.Object
		for _, argument := range arguments {
			properties = append(properties, rawjson.Member{Key: argument, Value: "{}"})
		}
		schema := rawjson.Object{}.With("properties", properties.String())
		tools = append(tools, names.Tool{Name: names.ParsePiName(c.Server, name).Tool, Schema: schema.Bytes()})
	}
	return names.NewSiblings(tools)
}

func (c Call) resourceRequests(cfg *config.Config) []policy.Call {
	server := strings.TrimFunc(c.argument("server"), isJavaScriptSpace)
	if c.Tool == policy.ReadResource {
		tool := names.Tool{Server: server, Name: c.Tool, Hints: map[string]bool{"readOnlyHint": true}, Schema: []byte(policy.ReaderSchema)}
		return []policy.Call{{Tool: tool, Arguments: c.Arguments, ResourcesUnknown: true}}
	}
	servers := names.AppendNew(nil, server)
	if server == "" {
		// With no server Pi lists them all, and one that has only resources shows in no tool.
		servers = names.AppendNew(nil, c.Servers...)
		for _, server := range cfg.Servers {
			if server.Enabled && server.Origin.Import == "" {
				servers = names.AppendNew(servers, server.Name)
			}
		}
	}
	requests := make([]policy.Call, len(servers))
	for i, server := range servers {
		requests[i] = policy.Call{Input: &policy.Input{Server: server}, Arguments: c.Arguments}
	}
	return requests
}

// argument returns a string argument by its exact key, as JavaScript would.
func (c Call) argument(key string) string {
	return gjson.GetBytes(c.Arguments, key).Str
}

// isJavaScriptSpace covers all that Pi trims from a server's name before it looks that up.
func isJavaScriptSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

// proxyRequests follows the order in which the adapter looks at its input.
func (c Call) proxyRequests() []policy.Call {
	call := &policy.Input{Server: c.argument("server")}
	switch action := c.argument("action"); {
	case slices.Contains([]string{"install", "auth-start", "auth-complete"}, action):
		call.Connect = cmp.Or(call.Server, c.argument("url"), action)
	case action == "ui-messages":
		call.Server = ""
	case c.argument("tool") != "" && c.Reported:
		return nil
	case cmp.Or(c.argument("tool"), c.argument("connect"), c.argument("describe")) != "":
		call.Tool = c.argument("tool")
		call.Connect = c.argument("connect")
		call.Describe = c.argument("describe")
	case c.argument("instructions") != "":
		call.Server = c.argument("instructions")
	default:
		call.Search = c.argument("search")
	}
	if call.Tool == "" {
		return []policy.Call{{Input: call, Arguments: c.Arguments}}
	}
	// The tool's own arguments are in "args", as an object or as JSON text.
	arguments := cmp.Or(gjson.GetBytes(c.Arguments, "args").String(), "{}")
	return []policy.Call{{Input: call, Arguments: []byte(arguments)}}
}
