package policy

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Call is what a decision is about.
type Call struct {
	// Tool is the tool, with all that is known of it. Its server and its name are
	// the true ones, unless Input or PiName takes their place.
	Tool names.Tool
	// Input is for a tool that is known only by some name, and for calls that run no tool.
	Input *Input
	// PiName is the name of one of Pi's own MCP tools on Tool.Server. Pi sanitizes the
	// name. If the result is too long or collides with another, Pi cuts it and adds a hash.
	PiName string

	// Arguments are a JSON object. Nil means that they are not known.
	Arguments json.RawMessage
	// Description is the tool's. It is only shown.
	Description string
	// Resources are the tools of the listed resources that this call reads by URI.
	// What restricts one of them restricts this call too.
	Resources []names.Tool
	// ResourcesUnknown marks a read by URI on a server whose resources are not known.
	ResourcesUnknown bool

	// External marks a call that another extension sends.
	External bool
	// OwnSwitches says that the extension has files of its own, which decide whether a server is on.
	OwnSwitches bool
	// AllDeclared says that, without a schema, every argument counts as one that the tool declares.
	AllDeclared bool
}

// An Input is the input of pi-mcp-adapter's "mcp" tool. Fields are trimmed, and
// the first that is not empty decides what the call does. With none, it asks
// for the status.
type Input struct {
	Tool     string `json:"tool,omitempty"`     // calls a tool, named in any spelling
	Connect  string `json:"connect,omitempty"`  // connects to a server
	Describe string `json:"describe,omitempty"` // describes a tool
	Search   string `json:"search,omitempty"`   // searches for tools
	Server   string `json:"server,omitempty"`   // lists a server's tools, or narrows one of the above
}

// resolve works out the names of a call.
func (p *Policy) resolve(call Call) operation {
	op := operation{mode: modeTool, tool: call.Tool}
	switch {
	case call.Input != nil:
		op = call.Input.operation(p.configuration.Spellings)
		call.Tool.Server = op.tool.Server
		call.Tool.Name = op.tool.Name
		op.tool = call.Tool
	case call.PiName != "":
		op = p.resolvePiName(call.Tool, call.PiName)
	}
	op.external = call.External
	op.ownSwitches = call.OwnSwitches
	op.allDeclared = call.AllDeclared
	if call.Tool.Resource != "" {
		// The tool of a resource takes no arguments, and conditions see its URI in their place.
		op.tool.Schema = []byte(ReaderSchema)
		call.Arguments = ReaderArguments(call.Tool.Resource)
	}
	if call.Arguments != nil {
		op.arguments = newArguments(call.Arguments, p.configuration.Servers[op.tool.Server].Folders, p.workspace)
	}
	return op
}

// ReadResource is the original name of the tool that reads a resource by its
// URI. Pi's own MCP has the same, so one rule holds for both.
const ReadResource = "read_mcp_resource"

// ReaderSchema is the input schema of [ReadResource].
const ReaderSchema = `{"type":"object","properties":{"uri":{"type":"string"}}}`

// ReaderArguments returns the arguments with which [ReadResource] reads a URI.
func ReaderArguments(uri string) json.RawMessage {
	return rawjson.Object{}.With("uri", rawjson.Quote(uri)).Bytes()
}

func (in Input) operation(servers *names.Servers) operation {
	server := strings.TrimSpace(in.Server)
	if tool := strings.TrimSpace(in.Tool); tool != "" {
		return guessTool(modeTool, tool, server, servers)
	}
	if connect := strings.TrimSpace(in.Connect); connect != "" {
		return operation{mode: modeConnect, tool: names.Tool{Server: connect}}
	}
	if describe := strings.TrimSpace(in.Describe); describe != "" {
		return guessTool(modeDescribe, describe, server, servers)
	}
	if query := strings.TrimSpace(in.Search); query != "" {
		return operation{mode: modeSearch, tool: names.Tool{Server: server}, query: query}
	}
	if server != "" {
		return operation{mode: modeList, tool: names.Tool{Server: server}}
	}
	return operation{mode: modeStatus}
}

// guessTool finds the server and the original name in a reference to a tool.
func guessTool(mode mode, reference, server string, servers *names.Servers) operation {
	if t, ok := servers.Split(reference); ok {
		t.Server = cmp.Or(server, t.Server)
		return operation{mode: mode, tool: t, reference: reference}
	}
	if server != "" {
		return operation{mode: mode, tool: names.Tool{Server: server, Name: reference}}
	}
	t := servers.Guess(reference)
	if t.Server == "" {
		return operation{mode: mode, tool: t, guessed: true, suffixServers: servers.Ending(reference)}
	}
	return operation{mode: mode, tool: t, reference: reference, guessed: true, sanitized: strings.HasPrefix(reference, names.PiPrefix)}
}

// resolvePiName resolves a name that Pi's own MCP made, without guessing the original.
// If the name has a hash, each tool name written in a rule is hashed in turn, and a name
// with the same hash is the original.
func (p *Policy) resolvePiName(tool names.Tool, piName string) operation {
	name := names.ParsePiName(tool.Server, piName)
	tool.Name = name.Tool
	op := operation{mode: modeTool, tool: tool, reference: piName, sanitized: true}
	if !name.Hashed {
		return op
	}
	op.pi = name
	for _, candidate := range append(p.namesInRules(tool.Server, name.Stem), name.Stem) {
		tool.Name = candidate
		if tool.HasHashedName(piName) {
			return operation{mode: modeTool, tool: tool, reference: piName, pi: names.PiName{Tool: name.Tool}}
		}
	}
	return op
}

// namesInRules returns the ends of patterns that start, once sanitized, with stem.
func (p *Policy) namesInRules(server, stem string) []string {
	patterns := p.patterns()
	for _, r := range p.restrictionsOn(server, false) {
		patterns = append(patterns, r.index().patterns...)
	}
	var tools []string
	for _, rule := range patterns {
		if rule.wildcard || !strings.Contains(names.Sanitize(rule.written), stem) {
			continue
		}
		for start := range rule.written {
			if tool := rule.written[start:]; strings.HasPrefix(names.Sanitize(tool), stem) {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}
