// Package names owns every spelling of an MCP server or tool, and the patterns
// that match them.
//
// A tool has one identity, its server and its original name. Everything else is
// derived here: the name that a model sees, the names under which Pi, Claude
// Code and pi-mcp-adapter show it, and the way back from any of those. A
// restriction that is compared with [Tool.Spellings] and [Tool.HasHashedName]
// therefore holds under all of them.
package names

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

// PiPrefix starts the name that Pi gives to each of its own MCP tools, as in
// mcp__server__tool.
const PiPrefix = "mcp__"

// A Tool is a tool's identity, with what its server's listing says about it.
type Tool struct {
	Server string
	// Name is the original name, which the server knows it by.
	Name string

	// The rest is empty while the server's tools are not known.

	// Alias is the name that a model calls it by.
	Alias string
	// Hints are the server's annotations. They are not nil for a listed tool.
	Hints map[string]bool
	// Schema is the JSON Schema of its arguments, or nil if that is not known.
	Schema []byte
	// Resource is the URI of the resource that it reads, if it reads just one.
	Resource string
	// Siblings are all the tools of its server, or nil if they are not known.
	Siblings *Siblings
}

// Siblings are the tools of one server at one moment. They are safe for concurrent use.
type Siblings struct {
	Tools []Tool
	// Memo keeps what a caller has worked out from all the tools, so that
	// deciding on each of them does not take quadratic time.
	Memo sync.Map

	// formCounts says how many tools have each of the [Forms].
	formCounts map[string]int
}

// NewSiblings indexes the tools of one server. It ignores their Server field.
func NewSiblings(tools []Tool) *Siblings {
	s := &Siblings{Tools: tools, formCounts: make(map[string]int, len(tools))}
	for _, t := range tools {
		for _, form := range Forms(t.Name) {
			s.formCounts[form]++
		}
	}
	return s
}

// String returns SERVER:TOOL.
func (t Tool) String() string { return t.Server + ":" + t.Name }

// ReadOnly reports whether hints mark a tool as one that changes nothing.
func ReadOnly(hints map[string]bool) bool { return hints["readOnlyHint"] }

// Destructive reports whether a tool may destroy data. MCP assumes so unless the hints
// say otherwise.
func Destructive(hints map[string]bool) bool {
	destructive, marked := hints["destructiveHint"]
	return !ReadOnly(hints) && (destructive || !marked)
}

// DescribeHints returns "read-only", "destructive", "writes" or "no hints".
func DescribeHints(hints map[string]bool) string {
	switch {
	case len(hints) == 0:
		return "no hints"
	case ReadOnly(hints):
		return "read-only"
	case Destructive(hints):
		return "destructive"
	}
	return "writes"
}

// Forms returns a tool's original name, and the sanitized names that Pi, the gateway and
// other programs make of it.
func Forms(name string) []string {
	sanitized := Sanitize(name)
	if sanitized == name {
		return []string{name}
	}
	return AppendNew([]string{name}, sanitized, sanitizeAlias(name), strings.ReplaceAll(name, ".", "_"))
}

// Shares reports whether another tool of the server also goes by form.
func (t Tool) Shares(form string) bool {
	if t.Siblings == nil {
		return false
	}
	count := t.Siblings.formCounts[form]
	return count > 1 || count == 1 && !slices.Contains(Forms(t.Name), form)
}

// AdapterName returns what pi-mcp-adapter calls the tool of a resource, or "" for any other tool.
func (t Tool) AdapterName() string {
	if rest, ok := strings.CutPrefix(t.Name, "get_"); ok && t.Resource != "" {
		return "read_" + rest
	}
	return ""
}

// Unprefixed returns the tool's name less its server's, as wipe for db_wipe on
// db. It is empty if the name does not start with the server's.
func (t Tool) Unprefixed() string {
	if rest, ok := strings.CutPrefix(t.Name, t.Server); ok && t.Server != "" && strings.HasPrefix(rest, "_") {
		return rest[1:]
	}
	return ""
}

// Spellings returns the tool's alias, and every name that includes its server, under any
// toolPrefix. A name with a hash is included only if the plain name is too long.
// Otherwise a pattern such as db__get_* would match db__get_1a2b3c, which is the tool
// "get".
func (t Tool) Spellings(servers *Servers) []string {
	spellings := make([]string, 0, 8)
	for _, server := range servers.Forms(t.Server) {
		for _, form := range Forms(t.Name) {
			spellings = AppendSpellings(spellings, server, form)
		}
	}
	if t.MayBeShortened() {
		for _, prefix := range prefixes(t.Server) {
			if len(plainAlias(prefix, t.Name)) > maxAlias {
				spellings = append(spellings, t.hashedAlias(prefix, ""))
			}
		}
	}
	return AppendNew(spellings, t.Alias)
}

// MayBeShortened reports whether the tool's alias is too long under some prefix.
// Sanitizing never makes a name longer in bytes.
func (t Tool) MayBeShortened() bool {
	return len(PiPrefix)+len(t.Server)+len("__")+len(t.Name) > maxAlias
}

// AppendSpellings appends S:T, S_T, S__T and mcp__S__T.
func AppendSpellings(spellings []string, server, tool string) []string {
	inPi := PiPrefix + server + "__" + tool
	return append(spellings, server+":"+tool, server+"_"+tool, inPi[len(PiPrefix):], inPi)
}

// AppendNew appends each name that is neither empty nor in the list already.
func AppendNew(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// Sanitize replaces every character but ASCII letters, digits and "_" with
// "_", as Pi does in the names of its MCP tools.
func Sanitize(name string) string { return sanitize(name, "") }

// SanitizePattern is [Sanitize] for a pattern or a target. It keeps "*", "?" and
// the first ":", which ends the server's part.
func SanitizePattern(pattern string) string {
	afterServer := strings.IndexByte(pattern, ':') + 1
	return sanitize(pattern[:afterServer], "*?:") + sanitize(pattern[afterServer:], Wildcards)
}

// sanitizeAlias also keeps "-", which every model provider accepts.
func sanitizeAlias(name string) string { return sanitize(name, "-") }

func sanitize(text, keep string) string {
	clean := 0
	for clean < len(text) && isWordCharacter(rune(text[clean])) {
		clean++
	}
	if clean == len(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	out.WriteString(text[:clean])
	for _, r := range text[clean:] {
		if !isWordCharacter(r) && !strings.ContainsRune(keep, r) {
			// JavaScript replaces UTF-16 units, so an emoji becomes two.
			out.WriteString("__"[:utf16.RuneLen(r)])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isWordCharacter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_'
}
