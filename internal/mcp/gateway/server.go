package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
)

// failFastFor is how long after a failed start calls get its error at once.
const failFastFor = 30 * time.Second

// A server is one configured server that is on, connected or not.
type server struct {
	gateway    *Gateway
	name       string
	definition atomic.Pointer[config.Server]
	life       context.Context
	end        context.CancelCauseFunc
	starting   sync.Once
	renewing   sync.Once // of a stale listing
	loading    sync.Once // of the cached listing

	mu         sync.Mutex
	connection *connection // nil unless one is open or opening
	last       *connection // the latest, which may still be closing
	failure    error       // why it last failed to start, to list or to stay up
	retryAt    time.Time   // until when a use fails with that
	listing    *catalog.Listing
	outdated   bool     // the listing is to be read again
	reading    *reading // nil unless the listing is being read
}

// A connection is one attempt to reach a server, and its time of use.
type connection struct {
	hangUp context.CancelCauseFunc
	closed chan struct{} // when its processes have gone

	ready  chan struct{} // closed when the next two are set
	client conn
	err    error

	// The server's lock guards the rest.
	users     int
	called    bool // by someone, and not only listed
	idleSince time.Time
	idle      *time.Timer
}

var (
	errRetired = errors.New("it was switched off or defined anew")
	errHungUp  = errors.New("it was disconnected")
)

func newServer(g *Gateway, definition *config.Server) *server {
	s := &server{gateway: g, name: definition.Name}
	s.definition.Store(definition)
	s.life, s.end = context.WithCancelCause(g.life)
	return s
}

// redefined returns s with a new definition or, if that calls for a new
// connection, a successor that connects only after s has gone.
func (s *server) redefined(next *config.Server) *server {
	if old := s.definition.Load(); old.Hash() == next.Hash() && old.Lifecycle == next.Lifecycle && old.RequestTimeout == next.RequestTimeout {
		s.definition.Store(next)
		return s
	}
	successor := newServer(s.gateway, next)
	s.mu.Lock()
	defer s.mu.Unlock()
	successor.last = s.last
	return successor
}

func (s *server) retire() { s.end(errRetired) }

// acquire returns an open connection, which cannot go idle until it is released.
// Callers share one attempt, and the end of ctx does not end it.
func (s *server) acquire(ctx context.Context, toCall bool) (*connection, error) {
	c, err := s.join(toCall)
	if err != nil {
		return nil, err
	}
	if err = await(ctx, c.ready); err == nil {
		err = c.err
	}
	if err != nil {
		s.release(c)
		return nil, err
	}
	return c, nil
}

func (s *server) join(toCall bool) (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connection == nil {
		if time.Now().Before(s.retryAt) {
			return nil, s.failure
		}
		s.open()
	}
	s.connection.users++
	s.connection.called = s.connection.called || toCall
	return s.connection, nil
}

func (s *server) release(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	timeout := s.definition.Load().IdleTimeout
	if c.users > 0 || timeout == 0 || s.connection != c {
		return
	}
	c.idleSince = time.Now()
	if c.idle == nil {
		c.idle = time.AfterFunc(timeout, func() {
			s.hangUpIf(func(open *connection) bool { return open == c && c.users == 0 && time.Since(c.idleSince) >= timeout })
		})
	} else {
		c.idle.Reset(timeout)
	}
}

// hangUpIf ends the connection, if there is one and it meets the condition.
func (s *server) hangUpIf(condition func(*connection) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.connection; c != nil && condition(c) {
		c.hangUp(errHungUp)
		s.connection = nil
		s.gateway.changed.Notify()
	}
}

// reset ends any connection, and forgets any failure.
func (s *server) reset() {
	s.hangUpIf(func(*connection) bool { return true })
	s.setFailure(nil)
}

func (s *server) setFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.failure != nil {
		s.failure, s.retryAt = err, time.Time{}
		s.gateway.changed.Notify()
	}
}

// failed records a failed start. Its caller holds the lock. A sign-in may come
// from another process at any moment, so the want of one is not remembered.
func (s *server) failed(err error) {
	s.failure = err
	if !errors.Is(err, client.ErrSignIn) {
		s.retryAt = time.Now().Add(failFastFor)
	}
}

// explain names the server in an error, if there is one.
func (s *server) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("MCP server %q: %w", s.name, err)
}
