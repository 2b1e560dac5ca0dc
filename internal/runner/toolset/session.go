package toolset

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// Options give a run's tools in the terms of Pi's createAgentSession.
type Options struct {
	// Tools, unless nil, and ExcludeTools are as Pi's flags of those names.
	Tools        []string `json:"tools"`
	ExcludeTools []string `json:"excludeTools"`
	// ActiveTools, unless nil, are the tools to start with.
	ActiveTools []string `json:"activeTools"`
	// ActivateAll is for a child that has only the tools written for it. Pi leaves
	// deferred tools inactive even then.
	ActivateAll bool `json:"activateAll"`
	MCP         bool `json:"mcp"` // it may call some MCP tool
}

// anyMCPTool matches the names that Pi and the gateway give to MCP tools.
const anyMCPTool = "*__*"

// Options returns the options of a session that has the set, and the tools in own.
func (s Set) Options(own ...string) Options {
	args := s.parent.Args
	searches := s.inherits || s.hasFinder
	// Under a list that has no tool to search with, the child needs MCP only for the tools that it starts with.
	canFind := searches && (args.Tools == nil || slices.ContainsFunc(s.Active, func(name string) bool { return slices.Contains(finders(), name) }))
	mayCallMCP := canFind && !s.disallowed.mcp.DeniesAll("*") || len(s.Unlisted) > 0
	allowed := []string{}
	for _, tool := range s.known {
		if s.Allows(tool) {
			allowed = append(allowed, tool.Name)
			mayCallMCP = mayCallMCP || tool.Server != ""
		}
	}
	o := Options{
		ExcludeTools: slices.Concat(launchingTools(), args.ExcludeTools, s.Excluded, s.agent.DisallowedTools),
		MCP:          mayCallMCP && !args.NoMCP,
	}
	if !s.inherits || !s.parent.Absent {
		o.ActiveTools = slices.Concat(s.Active, own)
	}
	switch {
	case s.inherits && args.Tools != nil:
		o.Tools = names.AppendNew(slices.Clone(args.Tools), slices.Concat(s.Active, own)...)
		if slices.ContainsFunc(s.Active, searchesInPi) { // The restrictions keep them within the parent's list.
			o.Tools = append(o.Tools, anyMCPTool)
		}
	case s.inherits && !s.agent.ReadOnly:
	case searches: // The list keeps out a tool that only the child registers, which may write.
		o.Tools = slices.Concat(allowed, own, []string{anyMCPTool})
	default:
		// Pi's own MCP tools survive a list unless one of its entries starts like them.
		o.Tools = slices.Concat(s.Active, own, []string{names.PiPrefix})
		o.ActivateAll = true
	}
	if !s.inherits && len(s.Unlisted) > 0 {
		// Pi's own MCP lists a server's tools only in the child.
		for _, name := range s.agent.Tools {
			name = strings.TrimPrefix(mcpSpelling(name), names.PiPrefix)
			name = names.PiPrefix + names.SanitizePattern(strings.ReplaceAll(name, ":", "__"))
			o.Tools = append(o.Tools, name, name+"__*")
		}
	}
	if o.Tools != nil { // The gateway registers it when a child without CallTool first gets a large result.
		o.Tools = append(o.Tools, names.ReadResult)
	}
	return o
}

// searchesInPi is true of the tools through which a model reaches MCP tools that Pi holds but has
// not activated. pi-mcp-adapter's "mcp" calls the servers without Pi.
func searchesInPi(tool string) bool { return tool != "mcp" && slices.Contains(finders(), tool) }
