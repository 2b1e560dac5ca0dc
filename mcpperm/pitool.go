package mcpperm

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A PiTool is a call to one of Pi's own MCP tools, whose true server is known.
//
// Pi sanitizes a tool's name, and where it is then too long or like another,
// cuts it and adds a hash. The true name is recovered from the hash where it
// can be. Otherwise the call is asked about if a stricter rule might match it.
type PiTool struct {
	Server string
	Name   string // as Pi has it: mcp__server__tool
}

const (
	maxPiName  = 64
	hashLength = 8
	// maxGuesses keeps the search for a true name to about a millisecond.
	maxGuesses = 4096
)

func (t PiTool) resolve(p *Policy) operation {
	prefix := names.PiPrefix + names.Sanitize(t.Server) + "__"
	op := operation{mode: modeTool, server: t.Server, tool: strings.TrimPrefix(t.Name, prefix), reference: t.Name, sanitized: true}
	head, hash, ok := cutHash(t.Name)
	if !ok {
		return op
	}
	op.hashed = op.tool
	stem := head[min(len(prefix), len(head)):]
	for _, tool := range append(namesInRules(p, stem), unsanitized(stem)...) {
		if sum := sha256.Sum256([]byte(t.Server + "\x00" + tool)); hex.EncodeToString(sum[:hashLength/2]) == hash {
			op.tool, op.sanitized = tool, false
			return op
		}
	}
	op.lookalikes = []string{stem}
	if len(t.Name) == maxPiName {
		op.lookalikes = append(op.lookalikes, continuations(p, t.Server, stem)...)
	}
	return op
}

func cutHash(name string) (head, hash string, ok bool) {
	last := strings.LastIndexByte(name, '_')
	hash = name[last+1:]
	if last < 0 || len(hash) != hashLength || strings.Trim(hash, "0123456789abcdef") != "" {
		return "", "", false
	}
	return name[:last], hash, true
}

// unsanitized returns names that sanitize to stem, by the separators that tools use.
func unsanitized(stem string) []string {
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
		if m.Action == Allow || p.servers.namesAnother(m.Pattern, server) {
			continue
		}
		pattern := names.SanitizePattern(m.pattern)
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
