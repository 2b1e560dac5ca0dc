package policy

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

// An operation is a call whose names have been worked out.
type operation struct {
	mode mode
	// tool has only a server for a mode that names no tool, and none if that is not known.
	tool  names.Tool
	query string
	// arguments is nil if they are not known.
	arguments *arguments
	// bestCase assumes that anything unknown has the value that lets the call through.
	bestCase bool
	// These are copied from the [Call].
	external, ownSwitches, allDeclared bool

	// reference is the name that the caller used, where that is more than the tool's.
	reference string
	// suffixServers are the servers whose names end a tool that has no other.
	suffixServers []string
	// guessed says that the tool's name was read from an alias, and may have been sanitized.
	guessed bool
	// sanitized says that Pi made the name, so rules must be sanitized to match it.
	sanitized bool
	// pi is the name that Pi gave the tool, if that ends in a hash.
	pi names.PiName
}

// on returns the same operation on another server.
func (op operation) on(server string) operation {
	op.tool.Server = server
	op.suffixServers = nil
	return op
}

// Targets returns the names that rules are matched against, the most specific
// first, given the configured servers. A [Decision] has
// these and then "mcp".
func Targets(input Input, servers *names.Servers) []string {
	return input.operation(servers).targets().Slice()
}

// A TargetList keeps targets in the order in which they were first added.
// The zero value is an empty list.
type TargetList struct {
	targets []string
}

// Add appends each target that is neither empty nor in the list already.
func (l *TargetList) Add(targets ...string) { l.targets = names.AppendNew(l.targets, targets...) }

// Slice returns a copy of the targets.
func (l *TargetList) Slice() []string { return slices.Clone(l.targets) }

func (op operation) targets() *TargetList {
	list := &TargetList{targets: make([]string, 0, 8)}
	server := op.tool.Server
	switch op.mode {
	case modeTool, modeDescribe:
		op.addToolNames(list)
	case modeConnect:
		list.Add(connectPrefix+server, server)
	default:
		if server != "" {
			list.Add(serverPrefix+server, server)
		}
		list.Add(op.query)
	}
	list.Add(string(op.mode))
	return list
}

func (op operation) addToolNames(list *TargetList) {
	server := op.tool.Server
	tool := op.tool.Name
	if server == "" {
		for _, server := range op.suffixServers {
			list.Add(server+"_"+tool, server+":"+tool, server)
		}
		list.Add(tool)
		return
	}
	list.Add(server+"_"+tool, server+":"+tool)
	unprefixed := op.tool.Unprefixed()
	if unprefixed != "" {
		list.Add(server + ":" + unprefixed)
	}
	list.Add(server, tool, unprefixed, op.reference)
}

// String names the operation, to follow "allow".
func (op operation) String() string {
	tool := op.tool.Name
	if op.tool.Server != "" {
		tool = op.tool.Server + ":" + op.tool.Name
	}
	switch {
	case op.mode == modeTool:
		return "the call to " + tool
	case op.mode == modeDescribe:
		return "describing " + tool
	case op.mode == modeConnect:
		return "connecting to " + op.tool.Server
	case op.mode == modeList:
		return "listing " + op.tool.Server
	case op.mode == modeStatus:
		return "showing the status of the MCP servers"
	case op.tool.Server != "":
		return "searching " + op.tool.Server
	}
	return "searching the MCP servers"
}

// narrowestPattern returns the most specific pattern with which a rule can name this
// operation.
func (op operation) narrowestPattern() string {
	switch {
	case op.mode == modeTool:
		return op.tool.Server + ":" + op.tool.Name
	case op.mode == modeConnect:
		return connectPrefix + op.tool.Server
	case op.mode == modeList, op.mode == modeSearch && op.tool.Server != "":
		return serverPrefix + op.tool.Server
	}
	return string(op.mode)
}
