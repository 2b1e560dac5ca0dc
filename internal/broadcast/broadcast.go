// Package broadcast wakes every goroutine that is waiting for a change.
package broadcast

import (
	"context"
	"sync"
)

// A Signal is like a [sync.Cond] that can be used in a select. The zero value
// is ready, and it is safe for concurrent use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next [Signal.Notify] closes. Take it before
// looking at the state that it guards, so that no change is missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify wakes everyone who is waiting.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Wait waits until c is closed. If ctx ends first, it returns the cause.
func Wait(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
