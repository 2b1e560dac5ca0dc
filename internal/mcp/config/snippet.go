package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// ParseSnippet returns the servers in JSON as READMEs print it: a whole file of
// any client, a map of servers, or one entry, with or without the outer braces
// and a code fence. A name that is given picks one of several, or names the only one.
func ParseSnippet(name, text string) ([]NamedEntry, error) {
	text = strings.TrimSpace(text)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		_, fenced, _ = strings.Cut(fenced, "\n")
		text = strings.TrimSpace(strings.TrimSuffix(fenced, "```"))
	}
	if strings.HasPrefix(text, `"`) {
		text = "{" + text + "\n}"
	}
	document, err := jsonfile.Parse("the snippet", []byte(text))
	if err != nil {
		return nil, err
	}
	servers := document.Root()
	if isDefinition(servers) {
		name = cmp.Or(name, servers.Get("name").Str)
		if name == "" {
			return nil, errors.New("the snippet does not name its server; give a name before it")
		}
		entry := rawjson.ParseObject(servers.Raw)
		entry.Take("name")
		return []NamedEntry{{name, entry.String()}}, nil
	}
	for _, key := range []string{"mcp", "mcpServers", "mcp-servers", "servers"} {
		if inner := servers.Get(key); inner.IsObject() && !isDefinition(inner) {
			servers = inner
		}
	}
	var entries []NamedEntry
	for _, server := range servers.Members() {
		if isDefinition(server) {
			entries = append(entries, NamedEntry{server.Key, server.Raw})
		}
	}
	named := slices.IndexFunc(entries, func(e NamedEntry) bool { return e.Name == name })
	switch {
	case len(entries) == 0:
		return nil, errors.New(`the snippet has no server; one needs a "command" or a "url"`)
	case name == "":
		return entries, nil
	case named >= 0:
		return entries[named : named+1], nil
	case len(entries) == 1:
		return []NamedEntry{{name, entries[0].JSON}}, nil
	}
	return nil, fmt.Errorf("the snippet has %d servers, and none is called %q; name one of them, or none to add all", len(entries), name)
}

// isDefinition tells an entry from a map of servers, one of which may be called "url".
func isDefinition(v jsonfile.Value) bool {
	return slices.ContainsFunc(members(v), func(field jsonfile.Value) bool { return isAddressKey(field) && !field.IsObject() })
}
