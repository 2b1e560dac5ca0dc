package names

import "strings"

// A PiName is the name of one of Pi's own MCP tools, taken apart.
type PiName struct {
	// Tool is all that follows the server.
	Tool string
	// Stem is Tool without its hash. Hashed says that it seems to have one.
	Stem   string
	Hashed bool
	// Cut says that Pi may have left the end of the name out.
	Cut bool
}

// ParsePiName takes apart mcp__server__tool, given the true server.
func ParsePiName(server, name string) PiName {
	prefix := PrefixMCP.Of(server) + "__"
	parsed := PiName{Tool: strings.TrimPrefix(name, prefix)}
	if head, digits := cutHash(name); len(digits) == piHashLength {
		parsed.Stem = head[min(len(prefix), len(head)):]
		parsed.Hashed = true
		parsed.Cut = len(name) == maxAlias
	}
	return parsed
}
