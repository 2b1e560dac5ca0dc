// Package names knows the ways in which an MCP tool's name is spelled, and
// matches names against wildcard patterns.
//
// Matching never backtracks: no pattern takes longer than its own length times
// that of the name.
package names

import (
	"strings"
	"unicode/utf16"
)

// PiPrefix starts the name that Pi gives to each of its own MCP tools, as in
// mcp__server__tool.
const PiPrefix = "mcp__"

// Sanitize replaces every character but ASCII letters, digits and "_" with
// "_", as Pi does in the names of its MCP tools.
func Sanitize(name string) string { return sanitize(name, "") }

// SanitizePattern is [Sanitize] for a pattern or a target: it keeps "*", "?"
// and ":".
func SanitizePattern(pattern string) string { return sanitize(pattern, "*?:") }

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

// Spellings returns the names under which a server's tool is known: S:T, S_T,
// S__T and mcp__S__T, with the server as given and, where that differs,
// sanitized.
func Spellings(server, tool string) []string {
	spellings := AppendSpellings(make([]string, 0, 8), server, tool)
	if sanitized := Sanitize(server); sanitized != server {
		spellings = AppendSpellings(spellings, sanitized, tool)
	}
	return spellings
}

// AppendSpellings appends the four spellings with the server only as given.
func AppendSpellings(spellings []string, server, tool string) []string {
	inPi := PiPrefix + server + "__" + tool
	return append(spellings, server+":"+tool, server+"_"+tool, inPi[len(PiPrefix):], inPi)
}
