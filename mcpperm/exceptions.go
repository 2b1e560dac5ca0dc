package mcpperm

import (
	"slices"
	"strings"
)

// DeniesServer reports whether the server is denied as a whole, with no rule
// that could let one of its tools through. There is then no need to start it.
func (p *Policy) DeniesServer(server string) bool {
	if !p.Denies(server, anyName) {
		return false
	}
	letsThrough := func(m *matcher) bool {
		return slices.ContainsFunc(typicalTools(m, server), func(tool string) bool { return !p.Denies(server, tool) })
	}
	return !slices.ContainsFunc(p.layers(), func(l *layer) bool {
		byServer := l.plain().exceptionsAmong(p.servers)
		return slices.ContainsFunc(byServer[server], letsThrough) || slices.ContainsFunc(byServer[""], letsThrough)
	})
}

// exceptions are a layer's rules that do not deny, by the server that they name
// or else under "". A listing asks about every server, and each need not try them all.
type exceptions struct {
	servers  *serverList
	byServer map[string][]*matcher
}

func (x *index) exceptionsAmong(servers *serverList) map[string][]*matcher {
	if last := x.exceptions.Load(); last != nil && last.servers == servers {
		return last.byServer
	}
	byServer := map[string][]*matcher{}
	for i := range x.matchers {
		if m := &x.matchers[i]; m.Action != Deny {
			owner := servers.owner(m.Pattern)
			byServer[owner] = append(byServer[owner], m)
			// As in namesAnother, a server that is not configured can still be named.
			if qualifier, _, _ := strings.Cut(m.Pattern, ":"); owner != "" && qualifier != owner {
				byServer[qualifier] = append(byServer[qualifier], m)
			}
		}
	}
	x.exceptions.Store(&exceptions{servers, byServer})
	return byServer
}
