package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// The gateway's own tools.
const (
	SearchTool = "ToolSearch"
	CallTool   = "CallTool"
)

// maxName is the longest tool name that every model provider accepts.
const maxName = 64

const suffixLength = len("_000000")

// isBuiltIn reports whether Pi or the gateway has a tool of that name, or
// permission extensions take it for another.
func isBuiltIn(name string) bool {
	switch name {
	case SearchTool, CallTool, "read", "write", "edit", "bash", "powershell", "grep", "find", "ls",
		"codemode", "tool_search", "mcp", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource":
		return true
	}
	return false
}

// Lead returns what the names of a server's tools start with, for its prefix.
func Lead(prefix string) string {
	if prefix == "" {
		return ""
	}
	return valid(prefix) + "__"
}

// MayName reports whether name could be that of a tool with the prefix.
func MayName(prefix, name string) bool {
	lead := Lead(prefix)
	return strings.HasPrefix(name, lead[:min(len(lead), maxLead)])
}

// maxLead is how much of a long prefix is sure to stay in a shortened name.
const maxLead = 20

// plainName is a tool's name when it fits and nothing else wants it.
func plainName(t *Tool) string { return Lead(t.Server.Prefix) + valid(t.Own) }

// suffixedName depends only on the tool and its server. A long prefix gives way
// before the tool's own name does, since that tells a model more.
func suffixedName(t *Tool, salt string) string {
	const room = maxName - suffixLength
	lead, own := Lead(t.Server.Prefix), valid(t.Own)
	if keep := max(room-len(own)-len("__"), maxLead); len(lead) > keep+len("__") {
		lead = lead[:keep] + "__"
	}
	name := lead + own
	return name[:min(len(name), room)] + suffix(t.Server.Name+"\x00"+t.Own+salt)
}

func suffix(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return "_" + hex.EncodeToString(sum[:suffixLength/2])
}

// name gives every tool a valid name of its own, and returns them by name.
func name(tools []*Tool, reserved []string) map[string]*Tool {
	claims := make(map[string][]*Tool, len(tools))
	for _, t := range tools {
		plain := plainName(t)
		claims[plain] = append(claims[plain], t)
	}
	byName := make(map[string]*Tool, len(tools))
	for plain, claimants := range claims {
		if t := winner(claimants); t != nil && len(plain) <= maxName && !isBuiltIn(plain) && !slices.Contains(reserved, plain) {
			t.Name, byName[plain] = plain, t
		}
	}
	for _, t := range tools {
		for salt := ""; t.Name == ""; salt += "+" {
			if suffixed := suffixedName(t, salt); byName[suffixed] == nil && !slices.Contains(reserved, suffixed) {
				t.Name, byName[suffixed] = suffixed, t
			}
		}
	}
	return byName
}

// winner returns the claimant that keeps a plain name: the only one, or the only
// one that is spelled that way. Otherwise none does, so that order plays no part.
func winner(claimants []*Tool) *Tool {
	if len(claimants) > 1 {
		claimants = slices.DeleteFunc(claimants, func(t *Tool) bool { return valid(t.Own) != t.Own })
	}
	if len(claimants) != 1 {
		return nil
	}
	return claimants[0]
}

func valid(name string) string {
	return strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == '-' {
			return r
		}
		return '_'
	}, name)
}

func resourceToolName(resource string) string {
	words := strings.FieldsFunc(resource, func(r rune) bool { return !isAlphanumeric(r) })
	if len(words) == 0 || words[0][0] <= '9' {
		words = slices.Insert(words, 0, "resource")
	}
	return "get_" + strings.ToLower(strings.Join(words, "_"))
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
