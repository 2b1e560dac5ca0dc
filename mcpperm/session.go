package mcpperm

import (
	"sync"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
)

// A session remembers what the person has approved, and lets one question be
// open at a time.
type session struct {
	// turn is full while a question is open.
	turn chan struct{}

	mu       sync.RWMutex
	approved map[approval]bool
	// changed is notified whenever an answer may have settled other calls.
	changed broadcast.Signal
}

// An approval covers one mode on one server and tool. With only a server, it
// covers all of that server.
type approval struct {
	mode         mode
	server, tool string
}

func newSession() *session {
	return &session{turn: make(chan struct{}, 1), approved: map[approval]bool{}}
}

// ApproveForSession turns ask into allow for a server's tool, or for all of the
// server if tool is empty, for as long as the manager lives. It lifts no deny.
func (m *Manager) ApproveForSession(server, tool string) {
	if tool == "" {
		m.session.approve(approval{server: server})
	} else {
		m.session.approve(approval{modeTool, server, tool})
	}
}

func (s *session) approve(a approval) {
	s.mu.Lock()
	s.approved[a] = true
	s.mu.Unlock()
	s.changed.Notify()
}

func (s *session) approves(op operation) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.approved[approval{op.mode, op.server, op.tool}] || op.server != "" && s.approved[approval{server: op.server}]
}
