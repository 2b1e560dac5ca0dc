package pi

import (
	"slices"
	"strings"
)

// Args holds the flags of Pi's command line that affect this product. An extension needs
// them while Pi loads, before Pi exposes any flag's value.
type Args struct {
	Approval     Approval
	MCPConfig    string
	NoMCP        bool
	NoExtensions bool     // Pi loads only Extensions
	Extensions   []string // the values of -e
	NoSession    bool
	ExcludeTools []string
	// Tools are the only tools that Pi keeps, beside those with MCP names. It is
	// nil if Pi keeps all, and empty after --no-tools.
	Tools []string
	// RemovedTools are the tools that --tools -NAME removes.
	RemovedTools   []string
	NoBuiltInTools bool
}

// ParseArgs parses Pi's arguments, without the program's name.
func ParseArgs(args []string) Args {
	var parsed Args
	var tools []string
	var noTools bool
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		value := func() string {
			i++
			if i < len(args) {
				return args[i]
			}
			return ""
		}
		switch args[i] {
		case "--approve", "-a":
			parsed.Approval = Approved
		case "--no-approve", "-na":
			parsed.Approval = NotApproved
		case "--no-mcp":
			parsed.NoMCP = true
		case "--no-extensions", "-ne":
			parsed.NoExtensions = true
		case "--extension", "-e":
			parsed.Extensions = append(parsed.Extensions, value())
		case "--no-session":
			parsed.NoSession = true
		case "--exclude-tools", "-xt":
			parsed.ExcludeTools = splitList(value())
		case "--tools", "-t":
			tools = splitList(value())
		case "--no-tools", "-nt":
			noTools = true
		case "--no-builtin-tools", "-nbt":
			parsed.NoBuiltInTools = true
		case "--mcp-config":
			parsed.MCPConfig = value()
		default:
			if path, ok := strings.CutPrefix(args[i], "--mcp-config="); ok {
				parsed.MCPConfig = path
			}
		}
	}
	parsed.Tools, parsed.RemovedTools = selectTools(tools, noTools)
	return parsed
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// selectTools interprets the entries of --tools. Plain names form an allowlist. +NAME
// and -NAME change Pi's default tools instead, and form an allowlist only after
// --no-tools.
func selectTools(entries []string, noTools bool) (allowed, removed []string) {
	hasSign := func(entry string) bool { return entry[0] == '+' || entry[0] == '-' }
	if entries != nil && !slices.ContainsFunc(entries, hasSign) {
		return entries, nil
	}
	if noTools {
		allowed = []string{}
	}
	for _, entry := range entries {
		if entry[0] == '-' {
			removed = append(removed, entry[1:])
		} else if noTools {
			allowed = append(allowed, strings.TrimPrefix(entry, "+"))
		}
	}
	return allowed, removed
}
