package names

import "slices"

// A List is a list of tool names and patterns, such as excludeTools. The zero
// List was never written, and names no tool.
type List struct {
	written []string
	// Plain names are looked up, since a list can be as long as a server's tools.
	plain     map[string]bool
	globs     []string
	hasHashes bool
}

// NewList returns the list of written, which is nil for one that was never written.
func NewList(written []string) List {
	list := List{written: written, plain: make(map[string]bool, len(written))}
	for _, entry := range written {
		for _, pattern := range AppendNew(nil, entry, Clean(entry)) {
			if HasWildcard(pattern) {
				list.globs = append(list.globs, pattern)
			} else {
				list.plain[pattern], list.hasHashes = true, list.hasHashes || EndsInHash(pattern)
			}
		}
	}
	return list
}

// Written returns the entries. It is nil only for a list that was never written.
func (l List) Written() []string { return l.written }

// Has reports whether a list of one server's tools names t, in any spelling or
// by its name alone.
func (l List) Has(t Tool) bool {
	if len(l.written) == 0 {
		return false
	}
	if name := t.AdapterName(); name != "" && l.Has(Tool{Server: t.Server, Name: name}) {
		return true
	}
	return slices.ContainsFunc(Forms(t.Name), l.has) || l.HasQualified(t)
}

// HasQualified is [List.Has] for a list that also has Pi's own tools, in which
// "read" is not a server's tool of that name. In either, mcp__db is all of db.
func (l List) HasQualified(t Tool) bool {
	if len(l.written) == 0 {
		return false
	}
	var servers *Servers
	if slices.ContainsFunc(t.Spellings(servers), l.has) || l.plain[PiPrefix+t.Server] || l.plain[PrefixMCP.Of(t.Server)] {
		return true
	}
	return l.hasHashes && slices.ContainsFunc(prefixes(t.Server), func(prefix string) bool { return l.plain[t.hashedAlias(prefix, "")] })
}

// HasAllOf reports whether the list names every tool that the server could have.
func (l List) HasAllOf(server string) bool {
	return l.HasQualified(Tool{Server: server, Name: AnyName})
}

// AnyName stands for a name that nobody has heard of, so that only a wildcard
// matches it. It is too long for a row of "?" to match by chance, and no
// sanitizing changes it.
const AnyName = "Zq7Xk2Wv9Jr4Yh6Qz"

func (l List) has(name string) bool {
	return l.plain[name] || slices.ContainsFunc(l.globs, func(glob string) bool { return Match(glob, name) })
}
