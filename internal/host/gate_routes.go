package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// A route is a way by which a call reaches a server.
type route string

const (
	routePiTool     route = "piTool"     // Server is true, and Tool is Pi's name
	routePiResource route = "piResource" // Tool is one of Pi's resource tools
	routeAdapter    route = "adapter"    // Server and Tool are true
	routeProxy      route = "proxy"      // Arguments are the input of the adapter's "mcp" tool
	routeName       route = "name"       // nothing is known but Tool
)

// A gatedCall is a call that the bridge holds back until it has a verdict.
type gatedCall struct {
	circumstances
	Route     route           `json:"route"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Servers are those that Pi has, for a call that reaches them all.
	Servers []string `json:"servers"`
	// Reported says that the adapter will report a tool call with its true names.
	Reported bool `json:"reported"`
	// Deferrable says that the bridge can come back before the model sees the result.
	Deferrable bool `json:"deferrable"`
}

// subjects returns what must be allowed for the call to go ahead.
func (c gatedCall) subjects(configured *config.Config) ([]mcpperm.Subject, error) {
	switch c.Route {
	case routePiTool:
		return []mcpperm.Subject{mcpperm.PiTool{Server: c.Server, Name: c.Tool}}, nil
	case routeAdapter:
		return []mcpperm.Subject{mcpperm.Tool{Server: c.Server, Name: c.Tool}}, nil
	case routePiResource:
		return c.resourceSubjects(configured), nil
	case routeProxy:
		return c.proxySubjects(), nil
	case routeName:
		return []mcpperm.Subject{mcpperm.Call{Tool: c.Tool}}, nil
	}
	return nil, errors.New("the call came by an unknown route")
}

// argument returns a string argument by its exact key, as JavaScript would.
func (c gatedCall) argument(key string) string {
	return gjson.GetBytes(c.Arguments, key).Str
}

func (c gatedCall) resourceSubjects(configured *config.Config) []mcpperm.Subject {
	server := strings.TrimFunc(c.argument("server"), isJavaScriptSpace)
	if c.Tool == "read_mcp_resource" {
		return []mcpperm.Subject{mcpperm.Tool{Server: server, Name: c.Tool}}
	}
	if server != "" {
		return []mcpperm.Subject{mcpperm.Call{Server: server}}
	}
	// With no server Pi lists them all, and one that has only resources shows in no tool.
	var servers mcpperm.TargetList
	servers.Add(c.Servers...)
	for _, server := range configured.Servers {
		if server.Enabled && server.Origin.Import == "" {
			servers.Add(server.Name)
		}
	}
	var subjects []mcpperm.Subject
	for _, server := range servers.Slice() {
		subjects = append(subjects, mcpperm.Call{Server: server})
	}
	return subjects
}

// isJavaScriptSpace covers all that Pi trims from a server's name before it looks that up.
func isJavaScriptSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

// proxySubjects follows the order in which the adapter looks at its input.
func (c gatedCall) proxySubjects() []mcpperm.Subject {
	call := mcpperm.Call{Server: c.argument("server")}
	switch action := c.argument("action"); {
	case slices.Contains([]string{"install", "auth-start", "auth-complete"}, action):
		call.Connect = cmp.Or(call.Server, c.argument("url"), action)
	case action == "ui-messages":
		call.Server = ""
	case c.argument("tool") != "" && c.Reported:
		return nil
	case cmp.Or(c.argument("tool"), c.argument("connect"), c.argument("describe")) != "":
		call.Tool, call.Connect, call.Describe = c.argument("tool"), c.argument("connect"), c.argument("describe")
	case c.argument("instructions") != "":
		call.Server = c.argument("instructions")
	default:
		call.Search = c.argument("search")
	}
	return []mcpperm.Subject{call}
}
