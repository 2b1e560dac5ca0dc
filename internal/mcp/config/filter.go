package config

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
)

// A serverFilter picks servers by one of name, command line and URL.
type serverFilter struct {
	at      policy.Rule
	name    string
	command []string
	url     string
}

// allowedServers are the only servers that a program may use.
type allowedServers struct {
	at      policy.Rule
	filters []serverFilter
}

func filtersByName(rules []policy.Rule) []serverFilter {
	var filters []serverFilter
	for _, rule := range rules {
		filters = append(filters, serverFilter{at: rule, name: rule.Pattern})
	}
	return filters
}

func (f serverFilter) matches(s *Server) bool {
	r := resolver{server: s}
	switch {
	case f.command != nil && s.Transport == Stdio:
		program, args := r.commandLine()
		expanded := append([]string{program}, args...)
		written := append([]string{s.connection.Command}, s.connection.Args...)
		return slices.Equal(f.command, expanded) || slices.Equal(f.command, written)
	case f.url != "" && s.Transport != Stdio:
		return matchesURL(f.url, r.url())
	}
	return strings.EqualFold(f.name, s.Name)
}

// matchesURL keeps a wildcard in the host from matching a path. A pattern with no path matches any.
func matchesURL(pattern, address string) bool {
	split := func(text string) (origin, path string) {
		scheme, rest, _ := strings.Cut(text, "://")
		host, path, _ := strings.Cut(rest, "/")
		return strings.ToLower(scheme + "://" + host), path
	}
	wantedOrigin, wantedPath := split(pattern)
	origin, path := split(address)
	return pattern == "*" || names.Match(wantedOrigin, origin) && (wantedPath == "" || names.Match(wantedPath, path))
}

// admits reports whether the file's list of allowed servers lets the server
// through. Claude Code joins its files' lists, but a project that is not
// trusted adds nothing to another's.
func (c *Config) admits(f *file, s *Server) bool {
	filters := slices.Clone(f.allowed.filters)
	for _, other := range c.files {
		if f.dialect.layout == claudeSettings && other.dialect.layout == claudeSettings && other.allowed != nil && c.counts(other) {
			filters = append(filters, other.allowed.filters...)
		}
	}
	// A name is not enough once the list says how a server of this kind is reached.
	byName := func(filter serverFilter) bool { return filter.name != "" }
	byAddress := func(filter serverFilter) bool {
		if s.Transport == Stdio {
			return filter.command != nil
		}
		return filter.url != ""
	}
	if slices.ContainsFunc(filters, byAddress) {
		filters = slices.DeleteFunc(filters, byName)
	}
	return slices.ContainsFunc(filters, func(filter serverFilter) bool { return filter.matches(s) })
}
