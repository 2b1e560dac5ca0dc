package mcpperm

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A mode is a kind of call. Its value is the mode's own target.
type mode string

const (
	modeTool     mode = "mcp_call"
	modeConnect  mode = "mcp_connect"
	modeDescribe mode = "mcp_describe"
	modeSearch   mode = "mcp_search"
	modeList     mode = "mcp_list"
	modeStatus   mode = "mcp_status"
)

const (
	everyCall     = "mcp" // the last target of every decision
	connectPrefix = "mcp_connect_"
	serverPrefix  = "mcp_server_"
)

// isDiscoveryTarget reports whether pattern is a target of a mode that calls no tool.
func isDiscoveryTarget(pattern string) bool {
	return slices.Contains([]mode{modeConnect, modeDescribe, modeSearch, modeList, modeStatus}, mode(pattern)) ||
		strings.HasPrefix(pattern, connectPrefix) || strings.HasPrefix(pattern, serverPrefix)
}

// An operation is a subject whose names have been worked out.
type operation struct {
	mode   mode
	server string // empty if it is not known
	tool   string // the tool's own name
	query  string

	// reference is the name that the caller used, where that is more than tool.
	reference string
	// suffixServers are the servers whose names end a tool that has no other.
	suffixServers []string
	// sanitized says that Pi made the name, so rules must be sanitized to match it.
	sanitized bool
	// hashed is the tool's part of a name to which Pi added a hash.
	hashed string
	// lookalikes are other tools that the hashed name may stand for.
	lookalikes []string
}

// on returns the same operation on another server.
func (op operation) on(server string) operation {
	op.server, op.suffixServers = server, nil
	return op
}

// likelyServer returns the server, or else the best guess at it, if there is one.
func (op operation) likelyServer() string {
	if len(op.suffixServers) > 0 {
		return op.suffixServers[0]
	}
	return op.server
}

// unprefixed returns the tool's name less the server's, where it repeats that.
func (op operation) unprefixed() string {
	if rest, ok := strings.CutPrefix(op.tool, op.server); ok && op.server != "" && strings.HasPrefix(rest, "_") {
		return rest[1:]
	}
	return ""
}

func (op operation) targets() TargetList {
	list := TargetList{targets: make([]string, 0, 8)}
	switch op.mode {
	case modeTool, modeDescribe:
		op.addToolNames(&list)
	case modeConnect:
		list.Add(connectPrefix+op.server, op.server)
	default:
		if op.server != "" {
			list.Add(serverPrefix+op.server, op.server)
		}
		list.Add(op.query)
	}
	list.Add(string(op.mode))
	return list
}

func (op operation) addToolNames(list *TargetList) {
	if op.server == "" {
		for _, server := range op.suffixServers {
			list.Add(server+"_"+op.tool, server+":"+op.tool, server)
		}
		list.Add(op.tool)
		return
	}
	list.Add(op.server+"_"+op.tool, op.server+":"+op.tool)
	unprefixed := op.unprefixed()
	if unprefixed != "" {
		list.Add(op.server + ":" + unprefixed)
	}
	list.Add(op.server, op.tool, unprefixed, op.reference)
}

// spellingsOn returns the names that the tool would have on server: its usual
// spellings, those of its name without a repeated prefix, and Pi's own.
func (op operation) spellingsOn(server serverName) []string {
	if server.configured == "" || op.tool == "" {
		return nil
	}
	spellings := make([]string, 0, 9)
	for _, tool := range []string{op.tool, op.unprefixed(), op.hashed} {
		if tool == "" {
			continue
		}
		spellings = names.AppendSpellings(spellings, server.configured, tool)
		if server.sanitized != server.configured {
			spellings = names.AppendSpellings(spellings, server.sanitized, tool)
		}
	}
	if inPi := names.Sanitize(op.tool); inPi != op.tool {
		spellings = append(spellings, names.PiPrefix+server.sanitized+"__"+inPi)
	}
	return spellings
}

// String names the operation, to follow "allow".
func (op operation) String() string {
	tool := op.tool
	if op.server != "" {
		tool = op.server + ":" + op.tool
	}
	switch {
	case op.mode == modeTool:
		return "the call to " + tool
	case op.mode == modeDescribe:
		return "describing " + tool
	case op.mode == modeConnect:
		return "connecting to " + op.server
	case op.mode == modeList:
		return "listing " + op.server
	case op.mode == modeStatus:
		return "showing the status of the MCP servers"
	case op.server != "":
		return "searching " + op.server
	}
	return "searching the MCP servers"
}

// narrowestPattern returns the pattern by which a rule names little but this operation.
func (op operation) narrowestPattern() string {
	switch {
	case op.mode == modeTool:
		return op.server + ":" + op.tool
	case op.mode == modeConnect:
		return connectPrefix + op.server
	case op.mode == modeList, op.mode == modeSearch && op.server != "":
		return serverPrefix + op.server
	}
	return string(op.mode)
}
