package config

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A nameList is one of the adapter's lists of names and globs. Plain names are
// looked up, since mcp stats --promote can make it as long as the server's tools.
type nameList struct {
	written []string
	plain   map[string]bool
	globs   []string
}

func newNameList(written []string) nameList {
	list := nameList{written: written, plain: make(map[string]bool, len(written))}
	for _, pattern := range written {
		if names.HasWildcard(pattern) {
			list.globs = append(list.globs, pattern)
		} else {
			list.plain[pattern] = true
		}
	}
	return list
}

func (l nameList) has(name string) bool {
	return l.plain[name] || slices.ContainsFunc(l.globs, func(glob string) bool { return names.Match(glob, name) })
}
