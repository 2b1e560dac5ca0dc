package names

import (
	"cmp"
	"slices"
	"strings"
)

// A Server is a configured server's name, and the prefix of its tools' aliases.
type Server struct {
	Name   string
	Prefix string // empty for none
}

// Servers finds the server that a name or a pattern refers to. It never changes, and is
// safe for concurrent use.
type Servers struct {
	list     []Server // the longest name first
	prefixes map[string]string
	forms    map[string][]string
	// Two servers may have the same sanitized name, as my-db and my_db do. These maps then
	// have the server whose real name that is.
	bySpelling, byPrefix map[string]string
}

// NewServers returns the set of servers. Blank and repeated names are dropped.
func NewServers(servers []Server) *Servers {
	s := &Servers{prefixes: map[string]string{}, bySpelling: map[string]string{}, byPrefix: map[string]string{}}
	for _, server := range servers {
		server.Name = strings.TrimSpace(server.Name)
		if _, repeated := s.prefixes[server.Name]; server.Name != "" && !repeated {
			s.list = append(s.list, server)
			s.prefixes[server.Name] = server.Prefix
		}
	}
	slices.SortFunc(s.list, func(a, b Server) int { return cmp.Or(len(b.Name)-len(a.Name), strings.Compare(a.Name, b.Name)) })
	// A real name wins over a sanitized name, and that wins over a prefix, so the loops
	// run from the weakest claim to the strongest.
	for _, server := range slices.Backward(s.list) {
		s.bySpelling[server.Prefix] = server.Name
		s.byPrefix[server.Prefix] = server.Name
	}
	for _, server := range slices.Backward(s.list) {
		s.bySpelling[Sanitize(server.Name)] = server.Name
	}
	for _, server := range s.list {
		s.bySpelling[server.Name] = server.Name
		if strings.TrimPrefix(server.Prefix, PiPrefix) == server.Name {
			s.byPrefix[server.Prefix] = server.Name
		}
	}
	delete(s.bySpelling, "")
	s.forms = make(map[string][]string, len(s.list))
	for _, server := range s.list {
		s.forms[server.Name] = s.Forms(server.Name)
	}
	return s
}

// ServersNamed returns the servers with the given names, each with the default prefix.
func ServersNamed(names ...string) *Servers {
	servers := make([]Server, len(names))
	for i, name := range names {
		servers[i] = Server{Name: name, Prefix: PrefixServer.Of(strings.TrimSpace(name))}
	}
	return NewServers(servers)
}

// Names returns the servers' names, the longest first.
func (s *Servers) Names() []string {
	names := make([]string, len(s.list))
	for i, server := range s.list {
		names[i] = server.Name
	}
	return names
}

// Prefix returns a server's prefix, or the default for one that is not configured.
func (s *Servers) Prefix(server string) string {
	if prefix, ok := s.prefixes[server]; ok {
		return prefix
	}
	return PrefixServer.Of(server)
}

// Forms returns the names under which a server is shown with any toolPrefix, so that a
// change of toolPrefix lifts no restriction. The short name is left out if another
// server has it. The receiver may be nil. Do not change the result.
func (s *Servers) Forms(server string) []string {
	if s != nil && s.forms[server] != nil {
		return s.forms[server]
	}
	forms := AppendNew(make([]string, 0, 2), server, Sanitize(server), sanitizeAlias(server), PrefixServer.Of(server))
	short := shortName(server)
	if short != server && (s == nil || cmp.Or(s.bySpelling[short], server) == server) {
		forms = AppendNew(forms, short, Sanitize(short), PrefixShort.Of(server))
	}
	return forms
}

// Owner returns the server that a pattern names, and the part of the pattern
// that is about its tools, which is empty for the server itself. The server is
// empty if the pattern names none. One that is not configured can still be
// named before a colon.
func (s *Servers) Owner(pattern string) (server, tools string) {
	if t, ok := s.Split(pattern); ok && !HasWildcard(t.Server) {
		if owner, whole := s.bySpelling[pattern]; whole {
			return owner, ""
		}
		return cmp.Or(s.bySpelling[t.Server], t.Server), t.Name
	}
	pattern = strings.TrimPrefix(pattern, PiPrefix)
	for end := len(pattern); end > 0; end = strings.LastIndexAny(pattern[:end], "_:") {
		if owner, ok := s.bySpelling[pattern[:end]]; ok {
			return owner, strings.TrimPrefix(pattern[min(end+1, len(pattern)):], "_")
		}
	}
	return "", ""
}

// Split reads SERVER:TOOL. It takes the longest configured name that fits, since
// a server's name may hold a colon, and otherwise the first colon.
func (s *Servers) Split(reference string) (Tool, bool) {
	for end := strings.LastIndexByte(reference, ':'); end > 0; end = strings.LastIndexByte(reference[:end], ':') {
		if _, ok := s.prefixes[reference[:end]]; ok {
			return Tool{Server: reference[:end], Name: reference[end+1:]}, end+1 < len(reference)
		}
	}
	return cut(reference, ":")
}

func cut(text, separator string) (Tool, bool) {
	server, name, _ := strings.Cut(text, separator)
	t := Tool{Server: strings.TrimSpace(server), Name: strings.TrimSpace(name)}
	return t, t.Server != "" && t.Name != ""
}

// Guess returns the tool that a name most likely stands for, where no listing
// can say. Its server is empty if the name starts with none.
func (s *Servers) Guess(name string) Tool {
	if t, ok := s.Split(name); ok {
		return t
	}
	if rest, ok := strings.CutPrefix(name, PiPrefix); ok {
		if t, ok := s.cutServer(rest, "__"); ok {
			return t
		}
		if t, ok := cut(rest, "__"); ok {
			return t
		}
	}
	if t, ok := s.cutServer(name, "__", "_"); ok {
		return t
	}
	return Tool{Name: name}
}

// cutServer splits text after the longest spelling of a server that one of the separators follows.
func (s *Servers) cutServer(text string, separators ...string) (Tool, bool) {
	for end := strings.LastIndexByte(text, '_'); end > 0; end = strings.LastIndexByte(text[:end], '_') {
		server, ok := s.bySpelling[text[:end]]
		for _, separator := range separators {
			if name, found := strings.CutPrefix(text[end:], separator); ok && found && name != "" {
				return Tool{Server: server, Name: name}, true
			}
		}
	}
	return Tool{}, false
}

// Ending returns the servers whose names end name, after a "_".
func (s *Servers) Ending(name string) []string {
	var servers []string
	for _, server := range s.list {
		if rest, ok := strings.CutSuffix(name, server.Name); ok && strings.HasSuffix(rest, "_") {
			servers = append(servers, server.Name)
		}
	}
	return servers
}
