package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// The pause before a keep-alive server is connected again doubles from shortestPause
// to longestPause. It starts over once a connection has lasted for longestPause.
const (
	shortestPause = 250 * time.Millisecond
	longestPause  = time.Minute
)

// changeDelay is how long to wait after a server says that its lists have changed.
// Servers announce each tool as they add it, so more changes often follow.
const changeDelay = 50 * time.Millisecond

// start connects or lists the server, if its definition asks for that when a session
// starts.
func (s *Server) start(mayStart func() bool) {
	if !s.neededAtStart() {
		s.renewIfStale()
		return
	}
	s.starting.Do(func() {
		s.outdate()
		s.Refresh()
		if s.Definition().Lifecycle == config.KeepAlive {
			s.pool.tasks.start(func() { s.keepAlive(mayStart) })
		}
	})
}

func (s *Server) neededAtStart() bool {
	definition := s.Definition()
	return definition.Lifecycle != config.Lazy || definition.HasDirectTools() && !s.hasOwnListing()
}

func (s *Server) hasOwnListing() bool {
	known := s.Listing() != nil
	s.mu.Lock()
	defer s.mu.Unlock()
	return known && !s.inherited
}

// keepAlive connects again whenever the connection ends or cannot be had.
func (s *Server) keepAlive(mayStart func() bool) {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		if mayStart() {
			s.holdConnection()
		}
		if time.Since(began) > longestPause {
			pause = shortestPause
		}
		if !sleep(s.life, pause) {
			return
		}
		s.mu.Lock()
		s.retryAt = time.Time{}
		s.mu.Unlock()
	}
}

func (s *Server) holdConnection() {
	if c, err := s.acquire(s.life, false); err == nil {
		<-c.closed
		s.release(c)
	}
}

// open starts a connection. Its caller holds the lock.
func (s *Server) open() {
	ctx, disconnect := context.WithCancelCause(s.life)
	c := &connection{disconnect: disconnect, ready: make(chan struct{}), closed: make(chan struct{})}
	previous := s.last
	s.connection = c
	s.last = c
	s.pool.changed.Notify()
	s.pool.tasks.start(func() {
		defer close(c.closed)
		defer disconnect(nil)
		if previous != nil {
			<-previous.closed // Two copies of a server would compete for its port or its lock.
		}
		s.run(ctx, c)
	})
}

// run is the whole life of a connection.
func (s *Server) run(ctx context.Context, c *connection) {
	changed := make(chan struct{}, 1)
	onListChanged := func() {
		s.outdate()
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	c.client, c.err = s.connect(ctx, onListChanged)
	s.opened(ctx, c)
	if c.err != nil {
		return
	}
	for {
		select {
		case <-changed:
			s.refreshAfterChange(ctx, c)
		case <-c.client.Done():
			s.dropped(c, c.client.Err())
			return
		case <-ctx.Done():
			s.dropped(c, nil)
			c.client.Close()
			return
		}
	}
}

func (s *Server) connect(ctx context.Context, onListChanged func()) (Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	definition := s.Definition()
	tooSlow := fmt.Errorf("the server did not start within %v; \"startupTimeoutMs\" sets this limit", definition.StartupTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, definition.StartupTimeout, tooSlow)
	defer cancel()
	return s.pool.options.Connect(ctx, definition, onListChanged)
}

// opened records the outcome of an attempt to connect, and wakes its waiters. In a
// started pool, a new connection is listed again, since the server may have been
// upgraded.
func (s *Server) opened(ctx context.Context, c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.pool.changed.Notify()
	defer close(c.ready)
	switch {
	case s.connection != c:
	case c.err == nil:
		s.failure = nil
		s.retryAt = time.Time{}
		if s.pool.started.Load() && s.refresh == nil {
			s.outdated = true
			s.startRefresh()
		}
	default:
		s.connection = nil
		if ctx.Err() == nil {
			s.failed(c.err)
		}
	}
}

// dropped notes the end of a connection. The next use opens another at once.
func (s *Server) dropped(c *connection, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.idle != nil {
		c.idle.Stop()
	}
	if s.connection == c {
		s.connection = nil
		s.failure = cause
		s.pool.changed.Notify()
	}
}

// refreshAfterChange reads the lists again after the server has said that they changed.
func (s *Server) refreshAfterChange(ctx context.Context, c *connection) {
	s.pool.tasks.start(func() {
		if !sleep(ctx, changeDelay) {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.connection == c && s.outdated && s.refresh == nil {
			s.startRefresh()
		}
	})
}
