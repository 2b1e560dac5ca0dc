package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// The pause before a keep-alive server is connected again doubles between
// these, and starts over once a connection has lasted the longer one.
const (
	shortestPause = 250 * time.Millisecond
	longestPause  = time.Minute
)

// gatherChanges is how long a change of a server's lists waits for more, since
// servers announce each tool as they add it.
const gatherChanges = 50 * time.Millisecond

// start does, once, what the server's definition asks for at the start.
func (s *server) start() {
	if !s.neededAtStart() {
		s.renewIfStale()
		return
	}
	s.starting.Do(func() {
		s.outdate()
		s.read()
		if s.definition.Load().Lifecycle == config.KeepAlive {
			s.gateway.tasks.start(s.keepAlive)
		}
	})
}

func (s *server) neededAtStart() bool {
	definition := s.definition.Load()
	return definition.Lifecycle != config.Lazy || definition.HasDirectTools() && s.offers() == nil
}

// keepAlive connects again whenever the connection ends or cannot be had.
func (s *server) keepAlive() {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		if slices.Contains(s.gateway.reachable(Caller{}), s) {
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

func (s *server) holdConnection() {
	if c, err := s.acquire(s.life, false); err == nil {
		<-c.closed
		s.release(c)
	}
}

// open starts a connection. Its caller holds the lock.
func (s *server) open() {
	ctx, hangUp := context.WithCancelCause(s.life)
	c := &connection{hangUp: hangUp, ready: make(chan struct{}), closed: make(chan struct{})}
	previous := s.last
	s.connection, s.last = c, c
	s.gateway.changed.Notify()
	s.gateway.tasks.start(func() {
		defer close(c.closed)
		defer hangUp(nil)
		if previous != nil {
			<-previous.closed // Two of one server would compete for its port or its lock.
		}
		s.run(ctx, c)
	})
}

// run is the whole life of a connection.
func (s *server) run(ctx context.Context, c *connection) {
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
			s.follow(ctx, c)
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

func (s *server) connect(ctx context.Context, onListChanged func()) (conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	definition := s.definition.Load()
	tooSlow := fmt.Errorf("it did not start within %v; \"startupTimeoutMs\" sets this limit", definition.StartupTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, definition.StartupTimeout, tooSlow)
	defer cancel()
	return s.gateway.options.connect(ctx, definition, onListChanged)
}

// opened makes the outcome of an attempt known. In a gateway that lasts, a new
// connection is listed again, since the server may have been upgraded.
func (s *server) opened(ctx context.Context, c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.gateway.changed.Notify()
	defer close(c.ready)
	switch {
	case s.connection != c:
	case c.err == nil:
		s.failure, s.retryAt = nil, time.Time{}
		if s.gateway.started.Load() && s.reading == nil {
			s.outdated = true
			s.startReading()
		}
	default:
		s.connection = nil
		if ctx.Err() == nil {
			s.failed(c.err)
		}
	}
}

// dropped notes the end of a connection. The next use opens another at once.
func (s *server) dropped(c *connection, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.idle != nil {
		c.idle.Stop()
	}
	if s.connection == c {
		s.connection, s.failure = nil, cause
		s.gateway.changed.Notify()
	}
}

// follow reads the lists again after the server has said that they changed.
func (s *server) follow(ctx context.Context, c *connection) {
	s.gateway.tasks.start(func() {
		if !sleep(ctx, gatherChanges) {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.connection == c && s.outdated && s.reading == nil {
			s.startReading()
		}
	})
}
