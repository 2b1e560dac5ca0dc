package mcpperm

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A Subject is what a decision is about: a [Tool], a [PiTool], a [Call] or an [Invocation].
type Subject interface {
	resolve(*Policy) operation
}

// A Tool is a call to a tool whose true server and name are known. Neither is
// trimmed or split. Prefer it to a [Call], whose names have to be guessed at.
type Tool struct {
	Server string
	Name   string
}

func (t Tool) resolve(*Policy) operation { return toolCall(t.Server, t.Name) }

// An Invocation is a subject with what the conditions of rules look at. Where a
// condition needs something that is not known, an allow does not count and a
// restriction asks.
type Invocation struct {
	Subject
	// Arguments are the call's, as a JSON object. Nil means that they are not known.
	Arguments json.RawMessage
	// Hints are the tool's annotations, such as readOnlyHint. Nil means that they are not known.
	Hints map[string]bool
	// Folders returns those from which the server takes a relative path. By
	// default that is the project.
	Folders func() []string

	// Resource says that the tool reads one resource, which pi-mcp-adapter names differently.
	Resource bool
	// Alias is the name that a model calls the tool by, if it has one.
	Alias string
	// FormCounts has, for each original or sanitized name among the server's
	// tools, how many go by it. It keeps an allow from reaching two of them.
	FormCounts map[string]int
}

func (i Invocation) resolve(p *Policy) operation {
	op := i.Subject.resolve(p)
	op.tool.Alias, op.tool.Hints, op.tool.FormCounts, op.tool.Resource = i.Alias, i.Hints, i.FormCounts, i.Resource
	if i.Arguments != nil {
		op.arguments = newArguments(i.Arguments, i.Folders, p.workspace)
	}
	return op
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

func (c Call) resolve(p *Policy) operation { return c.operation(p.servers) }

func (c Call) operation(servers *names.Servers) operation {
	server := strings.TrimSpace(c.Server)
	if tool := strings.TrimSpace(c.Tool); tool != "" {
		return guessTool(modeTool, tool, server, servers)
	}
	if connect := strings.TrimSpace(c.Connect); connect != "" {
		return operation{mode: modeConnect, tool: names.Tool{Server: connect}}
	}
	if describe := strings.TrimSpace(c.Describe); describe != "" {
		return guessTool(modeDescribe, describe, server, servers)
	}
	if query := strings.TrimSpace(c.Search); query != "" {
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

// A PiTool is a call to one of Pi's own MCP tools, whose true server is known.
//
// Pi sanitizes a tool's name, and where it is then too long or like another,
// cuts it and adds a hash. The true name is recovered from the hash where it
// can be. Otherwise the call is asked about if a stricter rule might match it.
type PiTool struct {
	Server string
	Name   string // as Pi has it: mcp__server__tool
}

func (t PiTool) resolve(p *Policy) operation {
	name := names.ParsePiName(t.Server, t.Name)
	op := toolCall(t.Server, name.Tool)
	op.reference, op.sanitized = t.Name, true
	if !name.Hashed {
		return op
	}
	op.hashed, op.cut = name.Tool, name.Cut
	for _, guess := range append(namesInRules(p, name.Stem), names.Unsanitized(name.Stem)...) {
		if tool := (names.Tool{Server: t.Server, Name: guess}); tool.HasHashedName(t.Name) {
			op.tool, op.sanitized = tool, false
			return op
		}
	}
	op.lookalikes = []string{name.Stem}
	if name.Cut {
		op.lookalikes = append(op.lookalikes, continuations(p, t.Server, name.Stem)...)
	}
	return op
}

// namesInRules returns the ends of patterns that start, once sanitized, with stem.
func namesInRules(p *Policy, stem string) []string {
	var tools []string
	for m := range p.matchers() {
		if m.wildcard || !strings.Contains(names.Sanitize(m.pattern), stem) {
			continue
		}
		for start := range m.pattern {
			if tool := m.pattern[start:]; strings.HasPrefix(names.Sanitize(tool), stem) {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}

// continuations returns, for each rule that does not allow, a tool that starts
// with stem and ends as the rule would have it.
func continuations(p *Policy, server, stem string) []string {
	var tools []string
	for m := range p.matchers() {
		if m.Action == Allow || namesAnother(p.servers, m.pattern, server) {
			continue
		}
		pattern := m.sanitized
		if start := strings.Index(pattern, stem); start >= 0 {
			tools = append(tools, fillWildcards(pattern[start:]))
		}
		if start := strings.IndexAny(pattern, names.Wildcards); start >= 0 {
			open := pattern[start:]
			tools = append(tools, stem+fillWildcards(open[strings.IndexByte(open, ':')+1:]))
		}
	}
	return tools
}
