package policy

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
)

// A Grant is an approval that lasts as long as the manager. It turns ask into
// allow, and lifts no deny.
type Grant struct {
	Server string `json:"server"`
	// Tool is empty for all of the server, or for a mode that names no tool.
	Tool string `json:"tool,omitempty"`
	// Mode is the kind of call, such as mcp_call. It is empty for all of the server.
	Mode string `json:"mode,omitempty"`
}

func (op operation) grant() Grant { return Grant{op.tool.Server, op.tool.Name, string(op.mode)} }

// A session remembers the grants, and lets one question be open at a time.
type session struct {
	// turn is full while a question is open.
	turn chan struct{}
	// changed is notified whenever an answer may cover other calls too.
	changed broadcast.Signal

	mu sync.RWMutex
	// granted has, for each grant, the asks with conditions that it was given for.
	granted map[Grant][]string
}

func newSession() *session {
	return &session{turn: make(chan struct{}, 1), granted: map[Grant][]string{}}
}

// Grants returns this session's grants, by server and tool.
func (m *Manager) Grants() []Grant {
	m.session.mu.RLock()
	defer m.session.mu.RUnlock()
	return slices.SortedFunc(maps.Keys(m.session.granted), func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Mode, b.Mode))
	})
}

// Revoke takes a grant back.
func (m *Manager) Revoke(grant Grant) {
	m.session.mu.Lock()
	defer m.session.mu.Unlock()
	delete(m.session.granted, grant)
}

func (s *session) grant(grant Grant, asks ...string) {
	s.mu.Lock()
	s.granted[grant] = append(s.granted[grant], asks...)
	s.mu.Unlock()
	s.changed.Notify()
}

// approves reports whether a grant covers the call. A grant for a tool must also cover each
// ask with conditions, since approving a SELECT does not answer a rule that asks about DROP.
// A grant for a server covers no call that a rule singles out.
func (s *session) approves(j judgement) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, forServer := s.granted[Grant{Server: j.op.tool.Server}]
	if forServer && !j.singledOut {
		return true
	}
	givenFor, forTool := s.granted[j.op.grant()]
	uncovered := slices.ContainsFunc(j.asks, func(ask string) bool { return !slices.Contains(givenFor, ask) })
	return forTool && !uncovered
}
