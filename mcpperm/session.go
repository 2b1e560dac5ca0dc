package mcpperm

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

	mu      sync.RWMutex
	granted map[Grant]bool
}

func newSession() *session {
	return &session{turn: make(chan struct{}, 1), granted: map[Grant]bool{}}
}

// ApproveForSession grants a server's tool, or all of the server if tool is empty.
func (m *Manager) ApproveForSession(server, tool string) {
	if tool == "" {
		m.session.grant(Grant{Server: server})
	} else {
		m.session.grant(toolCall(server, tool).grant())
	}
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

func (s *session) grant(grant Grant) {
	s.mu.Lock()
	s.granted[grant] = true
	s.mu.Unlock()
	s.changed.Notify()
}

func (s *session) approves(op operation) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.granted[op.grant()] || op.tool.Server != "" && s.granted[Grant{Server: op.tool.Server}]
}
