package catalog

import (
	"slices"
	"strings"
	"unicode"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/search"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// bestMatches is how many tools a query in words finds.
const bestMatches = 5

// Found is the answer to a query.
type Found struct {
	Tools   []*Tool
	Named   int      // how many of the first tools the query names
	Unknown []string // the selected names that no visible tool has
}

// Search finds, among the visible tools, every one that a query names, and the
// best matches for it until there are five. "select:a,b" finds only those named.
func (c *Catalog) Search(query string, visible func(*Tool) bool) Found {
	if selection, ok := Selection(query); ok {
		return c.selected(selection, visible)
	}
	found := Found{Tools: c.mentioned(query, visible)}
	found.Named = len(found.Tools)
	for _, position := range c.index().Rank(query) {
		if len(found.Tools) >= bestMatches {
			break
		}
		if t := c.Tools[position]; !slices.Contains(found.Tools, t) && visible(t) {
			found.Tools = append(found.Tools, t)
		}
	}
	return found
}

// quotes are what a model may put around a name.
const quotes = "\"'`[]() \t\r\n"

// Selection returns the names in a query of the form "select:a,b".
func Selection(query string) (selection []string, ok bool) {
	keyword, list, ok := strings.Cut(query, ":")
	if !ok || !strings.EqualFold(strings.Trim(keyword, quotes), "select") {
		return nil, false
	}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.Trim(name, quotes)
		if name != "" {
			selection = append(selection, name)
		}
	}
	return selection, true
}

func (c *Catalog) selected(selection []string, visible func(*Tool) bool) Found {
	var found Found
	for _, entry := range selection {
		if tools := c.matchName(entry, visible, true); len(tools) > 0 {
			found.Tools = append(found.Tools, tools...)
			continue
		}
		// A tool's name may have spaces, so only now are they taken for commas.
		for name := range strings.FieldsSeq(entry) {
			tools := c.matchName(name, visible, true)
			if len(tools) == 0 {
				found.Unknown = append(found.Unknown, name)
			}
			found.Tools = append(found.Tools, tools...)
		}
	}
	found.Tools = distinct(found.Tools)
	found.Named = len(found.Tools)
	return found
}

// mentioned returns the tools whose names are words of the query. In a sentence,
// a name that is also a plain word, such as "search", is left to the ranking.
func (c *Catalog) mentioned(query string, visible func(*Tool) bool) []*Tool {
	var all, unmistakable []*Tool
	onlyNames := true
	for word := range strings.FieldsFuncSeq(query, func(r rune) bool { return strings.ContainsRune(",|+;", r) || unicode.IsSpace(r) }) {
		word = strings.Trim(word, quotes+".;?")
		if word == "and" || word == "or" {
			continue
		}
		plain := !strings.ContainsAny(word, "_-.:/") && (word == "" || !strings.ContainsFunc(word[1:], unicode.IsUpper))
		// Most queries are plain words, and need not pay for the index of spellings.
		if plain && (!onlyNames || !slices.ContainsFunc(c.Tools, func(t *Tool) bool { return t.OriginalName == word })) {
			onlyNames = false
			continue
		}
		tools := c.matchName(word, visible, strings.Contains(word, "."))
		tools = tools[:min(len(tools), bestMatches)]
		if len(tools) == 0 && strings.Contains(word, "/") { // A slash may be part of a name, or stand between two.
			tools = c.mentioned(strings.ReplaceAll(word, "/", " "), visible)
		}
		all = append(all, tools...)
		onlyNames = onlyNames && len(tools) > 0
		if !plain {
			unmistakable = append(unmistakable, tools...)
		}
	}
	if onlyNames {
		return distinct(all)
	}
	return distinct(unmistakable)
}

func distinct(tools []*Tool) []*Tool {
	seen := make(map[*Tool]bool, len(tools))
	return slices.DeleteFunc(tools, func(t *Tool) bool {
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
}

// matchName returns the visible tools that name refers to. It tries, in order: the tool's
// name in the catalog; its name on its server or in another program; and, if loosely is
// set, names that differ only in case and punctuation.
func (c *Catalog) matchName(name string, visible func(*Tool) bool, loosely bool) []*Tool {
	if t := c.byName[name]; t != nil && visible(t) {
		return []*Tool{t}
	}
	candidates := c.byLetters()[letters(name)]
	if names.EndsInHash(name) {
		candidates = c.Tools
		loosely = false
	}
	var exact, similar []*Tool
	for _, t := range candidates {
		switch identity := t.Identity(); {
		case t.OriginalName == name, identity.HasHashedName(name), slices.Contains(identity.Spellings(c.servers), name):
			exact = append(exact, t)
		case loosely && letters(t.OriginalName) != "":
			similar = append(similar, t)
		}
	}
	hidden := func(t *Tool) bool { return !visible(t) }
	if len(exact) > 0 {
		return slices.DeleteFunc(exact, hidden)
	}
	return slices.DeleteFunc(similar, hidden)
}

// letters returns a name in lower case without punctuation, which is the same for all
// its spellings.
func letters(name string) string { return strings.ToLower(strings.Join(names.Words(nil, name), "")) }

// serverLetters returns the letters of each prefix that a server's tool names can have.
func serverLetters(servers *names.Servers, server string) []string {
	var prefixes []string
	for _, form := range servers.Forms(server) {
		prefixes = names.AppendNew(prefixes, letters(form), letters(names.PiPrefix+form))
	}
	return prefixes
}

func (c *Catalog) indexByLetters() map[string][]*Tool {
	index := make(map[string][]*Tool, 3*len(c.Tools))
	var source *Source
	var prefixes []string
	for _, t := range c.Tools {
		if t.Source != source {
			source = t.Source
			prefixes = append(serverLetters(c.servers, t.Server.Name), "")
		}
		name := letters(t.OriginalName)
		for _, prefix := range prefixes {
			index[prefix+name] = append(index[prefix+name], t)
		}
	}
	return index
}

// IsQualified reports whether a name leaves no doubt about its server, as
// db:query and db__query do. db_query could be the name of any server's tool.
func IsQualified(servers *names.Servers, name string) bool {
	server := servers.Guess(name).Server
	if server == "" {
		return false
	}
	hasKnownServer := strings.Contains(name, ":") && slices.Contains(servers.Names(), server)
	return hasKnownServer || strings.Contains(name, "__")
}

// StartsWithServer reports whether a name starts with that of the server, in any spelling.
func StartsWithServer(servers *names.Servers, name, server string) bool {
	if IsQualified(servers, name) {
		owner := servers.Guess(name).Server
		return owner == server || letters(owner) == letters(server)
	}
	return slices.ContainsFunc(serverLetters(servers, server), func(prefix string) bool {
		return strings.HasPrefix(letters(name), prefix)
	})
}

func (c *Catalog) newIndex() *search.Index {
	documents := make([]search.Document, len(c.Tools))
	var source *Source
	var server string
	for i, t := range c.Tools {
		if t.Source != source {
			source = t.Source
			server = t.Server.Name + " " + pool.Status{Server: t.Server, Listing: t.Listing}.Summary()
		}
		documents[i] = search.Document{Name: t.OriginalName, Description: t.Description, Server: server}
	}
	return search.NewIndex(documents)
}
