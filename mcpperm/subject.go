package mcpperm

import (
	"cmp"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A Subject is what a decision is about: a [Tool], a [PiTool] or a [Call].
type Subject interface {
	resolve(*Policy) operation
}

// A Tool is a call to a tool whose true server and name are known. Neither is
// trimmed or split. Prefer it to a [Call], whose names have to be guessed at.
type Tool struct {
	Server string
	Name   string
}

func (t Tool) resolve(*Policy) operation {
	return operation{mode: modeTool, server: t.Server, tool: t.Name}
}

// A Call is the input of pi-mcp-adapter's "mcp" tool. Fields are trimmed, and
// the first that is not empty decides what the call does. With none, it asks
// for the status.
type Call struct {
	Tool     string `json:"tool,omitempty"`     // calls a tool, named in any spelling
	Connect  string `json:"connect,omitempty"`  // connects to a server
	Describe string `json:"describe,omitempty"` // describes a tool
	Search   string `json:"search,omitempty"`   // searches for tools
	Server   string `json:"server,omitempty"`   // lists a server's tools, or narrows one of the above
}

// Targets returns the names that rules are matched against for call, the most
// specific first, given the names of the configured servers. A [Decision] has
// these and then "mcp".
func Targets(call Call, servers []string) []string {
	list := call.operation(newServerList(servers)).targets()
	return list.Slice()
}

func (c Call) resolve(p *Policy) operation { return c.operation(p.servers) }

func (c Call) operation(servers *serverList) operation {
	server := strings.TrimSpace(c.Server)
	if tool := strings.TrimSpace(c.Tool); tool != "" {
		return onTool(modeTool, tool, server, servers)
	}
	if connect := strings.TrimSpace(c.Connect); connect != "" {
		return operation{mode: modeConnect, server: connect}
	}
	if describe := strings.TrimSpace(c.Describe); describe != "" {
		return onTool(modeDescribe, describe, server, servers)
	}
	if query := strings.TrimSpace(c.Search); query != "" {
		return operation{mode: modeSearch, server: server, query: query}
	}
	if server != "" {
		return operation{mode: modeList, server: server}
	}
	return operation{mode: modeStatus}
}

// onTool finds the server and the tool's own name in a reference to a tool.
func onTool(mode mode, reference, server string, servers *serverList) operation {
	if qualifier, tool, ok := cutNames(reference, ":"); ok {
		return operation{mode: mode, server: cmp.Or(server, qualifier), tool: tool, reference: reference}
	}
	if server != "" {
		return operation{mode: mode, server: server, tool: reference}
	}
	if server, tool, ok := cutPiName(reference, servers); ok {
		return operation{mode: mode, server: server, tool: tool, reference: reference, sanitized: true}
	}
	if server, tool, ok := servers.cutPrefix(reference, "__", "_"); ok {
		return operation{mode: mode, server: server, tool: tool, reference: reference}
	}
	return operation{mode: mode, tool: reference, suffixServers: servers.suffixesOf(reference)}
}

func cutPiName(reference string, servers *serverList) (server, tool string, ok bool) {
	rest, ok := strings.CutPrefix(reference, names.PiPrefix)
	if !ok {
		return "", "", false
	}
	if server, tool, ok = servers.cutPrefix(rest, "__"); ok {
		return server, tool, true
	}
	return cutNames(rest, "__")
}

// cutNames splits text at the first separator, if that leaves a name on each side.
func cutNames(text, separator string) (before, after string, ok bool) {
	before, after, _ = strings.Cut(text, separator)
	before, after = strings.TrimSpace(before), strings.TrimSpace(after)
	return before, after, before != "" && after != ""
}
