package mcpperm

import (
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A rank says how much a matching rule covers. A higher one is broader.
type rank int

const (
	rankOneTool rank = iota + 1
	rankSomeTools
	rankServer
	rankToolAnywhere
	rankMode
	rankEverything
)

// madeUp names a server or a tool that nobody has heard of, so only a wildcard
// matches it. It is too long for a row of "?" to match by chance.
const madeUp = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

var madeUpSpellings = sync.OnceValue(func() []string { return names.AppendSpellings(nil, madeUp, madeUp) })

// names are everything that rules are compared with for one operation.
type nameSet struct {
	op        operation // sanitized, where rules are
	targets   []string
	spellings []string

	// Only a rule with a wildcard needs these, so they are made on demand.
	toolAnywhere, anyToolOnServer []string
}

func newNames(op operation) nameSet {
	if op.sanitized {
		op.server, op.tool = names.SanitizePattern(op.server), names.SanitizePattern(op.tool)
		op.reference = names.SanitizePattern(op.reference)
	}
	list := op.targets()
	list.Add(everyCall)
	return nameSet{op: op, targets: list.targets, spellings: op.spellingsOn(newServerName(op.server))}
}

func (n *nameSet) matchedBy(m *matcher) bool {
	if m.ToolRule && n.op.mode != modeTool {
		return false
	}
	return m.matchesTarget(n.targets...) || m.matchesAny(n.spellings)
}

// rank returns the broadest rank that fits a rule that matches.
func (n *nameSet) rank(m *matcher) rank {
	switch {
	case m.catchAll:
		return rankEverything
	case m.matchesTarget(string(n.op.mode)):
		return rankMode
	case n.coversToolAnywhere(m):
		return rankToolAnywhere
	case n.coversServer(m):
		return rankServer
	case m.wildcard:
		return rankSomeTools
	}
	return rankOneTool
}

func (n *nameSet) coversToolAnywhere(m *matcher) bool {
	for _, name := range []string{n.op.tool, n.op.unprefixed(), n.op.query} {
		if name != n.op.server && m.matchesTarget(name) {
			return true
		}
	}
	if m.wildcard && n.toolAnywhere == nil {
		n.toolAnywhere = n.op.spellingsOn(serverName{madeUp, madeUp})
	}
	return m.matchesAny(n.toolAnywhere)
}

func (n *nameSet) coversServer(m *matcher) bool {
	server := n.op.server
	if server == "" {
		return false
	}
	if m.matchesTarget(server) || m.matchesTarget(connectPrefix+server, serverPrefix+server) {
		return true
	}
	if m.wildcard && n.anyToolOnServer == nil {
		n.anyToolOnServer = names.Spellings(server, madeUp)
	}
	return m.matchesAny(n.anyToolOnServer)
}
