package names

import "strings"

// maxGuesses keeps the search for an original name to about a millisecond.
const maxGuesses = 4096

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
		parsed.Stem, parsed.Hashed, parsed.Cut = head[min(len(prefix), len(head)):], true, len(name) == maxAlias
	}
	return parsed
}

// Unsanitized returns names that sanitize to stem, by the separators that tools use.
func Unsanitized(stem string) []string {
	const separators = "_-./"
	words := strings.Split(stem, "_")
	names := words[:1]
	for _, word := range words[1:] {
		if len(names)*len(separators) > maxGuesses {
			return []string{stem, strings.ReplaceAll(stem, "_", "-"), strings.ReplaceAll(stem, "_", ".")}
		}
		var longer []string
		for _, name := range names {
			for _, separator := range separators {
				longer = append(longer, name+string(separator)+word)
			}
		}
		names = longer
	}
	return names
}
