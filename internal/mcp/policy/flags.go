package policy

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// ToolsFlag returns what Pi's --tools and --no-tools forbid of MCP tools.
func ToolsFlag(args pi.Args) []*Restriction {
	source := Rule{Key: "--tools", Scope: CommandLine, ToolRule: true}
	var restrictions []*Restriction
	if ListsMCPTools(args) {
		restrictions = append(restrictions, Only(source, args.Tools...))
	}
	if len(args.RemovedTools) > 0 {
		restrictions = append(restrictions, NewRestriction(source.Each(Deny, args.RemovedTools...)...))
	}
	return restrictions
}

// ListsMCPTools reports whether --tools is meant for MCP tools too. Pi keeps them all under a list that names none.
func ListsMCPTools(args pi.Args) bool {
	mayNameMCPTool := func(entry string) bool {
		return strings.Contains(entry, "__") || strings.Contains(entry, ":") || names.HasWildcard(entry)
	}
	return args.Tools != nil && (len(args.Tools) == 0 || slices.ContainsFunc(args.Tools, mayNameMCPTool))
}
