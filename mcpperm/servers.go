package mcpperm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A serverList holds the configured servers, the longest name first, and of
// equally long ones the first in byte order.
type serverList struct {
	given   []string // what it was made from
	servers []serverName
	// bySpelling has each server under its name, and under its sanitized name
	// unless that is another's.
	bySpelling map[string]string
}

type serverName struct {
	configured, sanitized string
}

func newServerName(name string) serverName { return serverName{name, names.Sanitize(name)} }

func newServerList(names []string) *serverList {
	list := &serverList{given: slices.Clone(names)}
	for _, name := range names {
		if name = strings.TrimSpace(name); name != "" {
			list.servers = append(list.servers, newServerName(name))
		}
	}
	slices.SortFunc(list.servers, func(a, b serverName) int {
		return cmp.Or(len(b.configured)-len(a.configured), strings.Compare(a.configured, b.configured))
	})
	list.servers = slices.Compact(list.servers)
	list.bySpelling = make(map[string]string, len(list.servers))
	for _, server := range list.servers {
		if _, taken := list.bySpelling[server.sanitized]; !taken {
			list.bySpelling[server.sanitized] = server.configured
		}
		list.bySpelling[server.configured] = server.configured
	}
	return list
}

func (l *serverList) names() []string {
	names := make([]string, len(l.servers))
	for i, server := range l.servers {
		names[i] = server.configured
	}
	return names
}

// cutPrefix splits text into a server's name, one of the separators and a tool.
func (l *serverList) cutPrefix(text string, separators ...string) (server, tool string, ok bool) {
	for _, server := range l.servers {
		rest, ok := strings.CutPrefix(text, server.configured)
		if !ok {
			rest, ok = strings.CutPrefix(text, server.sanitized)
		}
		if !ok {
			continue
		}
		for _, separator := range separators {
			if tool, ok := strings.CutPrefix(rest, separator); ok && tool != "" {
				return server.configured, tool, true
			}
		}
	}
	return "", "", false
}

// suffixesOf returns the servers whose names end tool, after a "_".
func (l *serverList) suffixesOf(tool string) []string {
	var servers []string
	for _, server := range l.servers {
		if rest, ok := strings.CutSuffix(tool, server.configured); ok && strings.HasSuffix(rest, "_") {
			servers = append(servers, server.configured)
		}
	}
	return servers
}

// owner returns the server that pattern names, or "" if it names none. Of
// two that fit equally, such as a-b and a_b, it is the one written out.
func (l *serverList) owner(pattern string) string {
	pattern = strings.TrimPrefix(pattern, names.PiPrefix)
	for end := len(pattern); end > 0; end = strings.LastIndexAny(pattern[:end], "_:") {
		if owner, ok := l.bySpelling[pattern[:end]]; ok {
			return owner
		}
	}
	return ""
}

// find returns the server that name spells, or "" if there is none.
func (l *serverList) find(name string) string {
	if owner := l.owner(name); names.Sanitize(owner) == names.Sanitize(name) {
		return owner
	}
	return ""
}

// namesAnother reports whether pattern names a configured server other than
// server. One that is not configured can still be named beyond doubt.
func (l *serverList) namesAnother(pattern, server string) bool {
	if qualifier, _, _ := strings.Cut(pattern, ":"); qualifier == server {
		return false
	}
	owner := l.owner(pattern)
	return owner != "" && owner != server
}

// A serverFile is what an mcp.json says of the servers' names.
type serverFile struct {
	names  []string
	broken *Problem
}

// parseChosenServerFile is for a file that was asked for by name, and so must exist.
func parseChosenServerFile(document *jsonfile.Document, err error) serverFile {
	if err == nil && !document.Exists() {
		err = Problem{File: document.Path(), Message: "does not exist", Next: "check the path"}
	}
	return parseServerFile(document, err)
}

func parseServerFile(document *jsonfile.Document, err error) serverFile {
	if err != nil {
		return serverFile{broken: new(problem.From(err))}
	}
	servers := document.Get("mcpServers")
	if !servers.Exists() {
		servers = document.Get("mcp-servers")
	}
	var file serverFile
	for server := range servers.Written() {
		file.names = append(file.names, server.Key)
	}
	return file
}
