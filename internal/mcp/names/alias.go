package names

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
	ReadResult = "ReadResult"
)

const (
	// maxAlias is the longest tool name that every model provider accepts.
	maxAlias = 64
	// minPrefix is how much of a long prefix is sure to stay in a shortened name.
	minPrefix = 20

	hashLength   = 6
	piHashLength = 8
)

// A PrefixMode is a value of toolPrefix.
type PrefixMode string

// The prefix modes.
const (
	PrefixServer PrefixMode = "server"
	PrefixShort  PrefixMode = "short"
	PrefixNone   PrefixMode = "none"
	PrefixMCP    PrefixMode = "mcp" // as Pi names its own MCP tools
)

// Of returns what stands before "__" in the aliases of a server's tools.
func (m PrefixMode) Of(server string) string {
	switch m {
	case PrefixNone:
		return ""
	case PrefixShort:
		return startWithLetter(Sanitize(shortName(server)))
	case PrefixMCP:
		return PiPrefix + Sanitize(server)
	default:
		return startWithLetter(Sanitize(server))
	}
}

func prefixes(server string) []string {
	return []string{PrefixServer.Of(server), PrefixShort.Of(server), PrefixMCP.Of(server), ""}
}

func shortName(server string) string {
	if cut := len(server) - len("-mcp"); cut > 0 && strings.EqualFold(server[cut:], "-mcp") {
		return server[:cut]
	}
	return server
}

// startWithLetter puts "_" before a name that starts with a digit or "-". Some providers
// refuse such a name.
func startWithLetter(name string) string {
	if name != "" && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// IsBuiltIn reports whether Pi or the gateway has a tool of that name, or
// permission extensions take it for one.
func IsBuiltIn(name string) bool {
	switch name {
	case SearchTool, CallTool, ReadResult, "read", "write", "edit", "bash", "powershell", "grep", "find", "ls",
		"codemode", "tool_search", "mcp", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource":
		return true
	}
	return false
}

// plainAlias returns the alias that a tool gets unless the alias is too long or taken.
func plainAlias(prefix, name string) string {
	switch {
	case prefix == "":
		return startWithLetter(sanitizeAlias(name))
	case strings.HasPrefix(prefix, PiPrefix):
		return prefix + "__" + Sanitize(name)
	}
	return prefix + "__" + sanitizeAlias(name)
}

// hashedAlias returns the alias of a tool whose plain alias is too long or taken. It
// depends only on the tool and the prefix. The prefix is shortened before the tool's
// name is, because the name tells a model more. Under Pi's prefix, the alias is the one
// that Pi would make.
func (t Tool) hashedAlias(prefix, salt string) string {
	length := piHashLength
	if !strings.HasPrefix(prefix, PiPrefix) {
		length = hashLength
		room := maxAlias - len("_") - hashLength - len("__") - len(sanitizeAlias(t.Name))
		prefix = prefix[:min(len(prefix), max(room, minPrefix))]
	}
	alias := plainAlias(prefix, t.Name)
	return alias[:min(len(alias), maxAlias-len("_")-length)] + "_" + hash(t.Server+"\x00"+t.Name+salt, length)
}

func hash(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:length/2])
}

// EndsInHash reports whether name could be one that was given a hash.
func EndsInHash(name string) bool {
	_, digits := cutHash(name)
	return len(digits) == hashLength || len(digits) == piHashLength
}

func cutHash(name string) (head, digits string) {
	head = strings.TrimRight(name, "0123456789abcdef")
	if head, ok := strings.CutSuffix(head, "_"); ok {
		return head, name[len(head)+1:]
	}
	return name, ""
}

// HasHashedName reports whether name is what the gateway, under any toolPrefix,
// or Pi calls the tool when its plain name is too long or taken.
func (t Tool) HasHashedName(name string) bool {
	return EndsInHash(name) && slices.ContainsFunc(prefixes(t.Server), func(prefix string) bool {
		return t.hashedAlias(prefix, "") == name
	})
}

// Aliases returns the name that a model calls each tool by. Every alias is
// distinct, fits [A-Za-z_][A-Za-z0-9_-]{0,63}, and is none of reserved.
//
// An alias that starts with a server's prefix depends on that server's tools
// alone, so it means the same tool whichever other servers have been listed.
func (s *Servers) Aliases(tools []Tool, reserved []string) []string {
	claims := make(map[string][]int, len(tools))
	for i, t := range tools {
		prefix := s.Prefix(t.Server)
		plain := plainAlias(prefix, t.Name)
		if s.ownsPrefixOf(t.Server, plain) {
			claims[plain] = append(claims[plain], i)
		}
	}
	aliases := make([]string, len(tools))
	taken := make(map[string]bool, len(tools))
	for _, name := range reserved {
		taken[name] = true
	}
	for plain, claimants := range claims {
		// If several tools sanitize to one alias, it goes to the tool whose name needed no
		// change. The result must not depend on the order of the tools.
		if len(claimants) > 1 {
			claimants = slices.DeleteFunc(claimants, func(i int) bool { return !strings.HasSuffix(plain, tools[i].Name) })
		}
		available := len(plain) <= maxAlias && !IsBuiltIn(plain) && !taken[plain]
		if len(claimants) == 1 && available {
			aliases[claimants[0]] = plain
			taken[plain] = true
		}
	}
	for i, t := range tools {
		for salt := ""; aliases[i] == ""; salt += "+" {
			if alias := t.hashedAlias(s.Prefix(t.Server), salt); !taken[alias] {
				aliases[i] = alias
				taken[alias] = true
			}
		}
	}
	return aliases
}

// MayHaveAlias reports whether alias could be that of one of the server's tools.
func (s *Servers) MayHaveAlias(server, alias string) bool {
	prefix := s.Prefix(server)
	if EndsInHash(alias) {
		return strings.HasPrefix(alias, prefix[:min(len(prefix), minPrefix)])
	}
	return s.ownsPrefixOf(server, alias)
}

// ownsPrefixOf reports whether an alias starts with the server's prefix, and with
// no longer prefix of another server.
func (s *Servers) ownsPrefixOf(server, alias string) bool {
	owner := s.prefixOwner(alias)
	return owner == server || owner == "" && s.Prefix(server) == ""
}

// CutAlias splits an alias into its server and the rest. The rest is the tool's original
// name only if sanitizing changed nothing.
func (s *Servers) CutAlias(alias string) (Tool, bool) {
	server := s.prefixOwner(alias)
	name := strings.TrimPrefix(alias, s.Prefix(server)+"__")
	return Tool{Server: server, Name: name}, server != "" && name != ""
}

// prefixOwner returns the server with the longest prefix that starts alias.
func (s *Servers) prefixOwner(alias string) string {
	for end := len(alias); ; end++ {
		end = strings.LastIndex(alias[:end], "__")
		if end <= 0 {
			return ""
		}
		if server, ok := s.byPrefix[alias[:end]]; ok {
			return server
		}
	}
}

// ResourceTool returns the original name of the tool that reads a resource. If uri is
// not empty, the name ends in a hash of it, to tell two resources of one name apart.
func ResourceTool(resource, uri string) string {
	words := Words(nil, resource)
	if len(words) == 0 || words[0][0] <= '9' {
		words = slices.Insert(words, 0, "resource")
	}
	if uri != "" {
		words = append(words, hash(uri, hashLength))
	}
	return "get_" + strings.ToLower(strings.Join(words, "_"))
}

// Words appends the runs of ASCII letters and digits in name. Sanitizing keeps letters
// and digits, so all forms of a name have the same words.
func Words(words []string, name string) []string {
	start := 0
	for i := range len(name) + 1 {
		if i < len(name) && name[i] != '_' && isWordCharacter(rune(name[i])) {
			continue
		}
		if start < i {
			words = append(words, name[start:i])
		}
		start = i + 1
	}
	return words
}

// UnsharedAlias returns the tool's plain alias, or "" if the alias could also stand for
// another tool or another server.
func (s *Servers) UnsharedAlias(t Tool) string {
	prefix := s.Prefix(t.Server)
	alias := plainAlias(prefix, t.Name)
	form := strings.TrimPrefix(alias, prefix+"__")
	isAnotherTools := form != t.Name && t.Shares(form)
	if s.prefixOwner(alias) != t.Server || isAnotherTools {
		return ""
	}
	return alias
}
