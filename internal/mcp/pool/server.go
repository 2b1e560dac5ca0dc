package pool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// failFastFor is how long after a failed start calls get its error at once.
const failFastFor = 30 * time.Second

// A Server is one configured server that is on, connected or not.
type Server struct {
	pool       *Pool
	name       string
	definition atomic.Pointer[config.Server]
	life       context.Context
	end        context.CancelCauseFunc
	starting   sync.Once
	renewing   sync.Once  // of a stale listing
	loading    sync.Once  // of the cached listing
	updating   sync.Mutex // held while the next listing is made and saved

	mu          sync.Mutex
	connection  *connection // nil unless one is open or opening
	last        *connection // the latest, which may still be closing
	failure     error       // why it last failed to start, to list or to stay up
	retryAt     time.Time   // until then, a use returns failure at once
	listing     *Listing
	listedAt    time.Time                 // when it was last found to be right
	inherit     *Listing                  // the predecessor's listing, used if the cache has none
	inherited   bool                      // the listing is the predecessor's
	reads       map[client.Kind]*listRead // the latest of each
	subscribers map[*subscriber]bool
	stoppedIdle bool     // it was stopped while idle, and no caller has been told
	outdated    bool     // the listing is to be read again
	refresh     *Refresh // nil unless the listing is being read
}

// A connection is one attempt to reach a server, and its time of use.
type connection struct {
	disconnect context.CancelCauseFunc
	closed     chan struct{} // when its processes have gone

	ready  chan struct{} // closed when the next two are set
	client Conn
	err    error

	logs atomic.Pointer[logListener] // whose level the server has been told

	// The server's lock guards the rest.
	users     int
	listed    bool // the server's listing was read on this connection
	called    bool // by someone, and not only listed
	idleSince time.Time
	idle      *time.Timer
}

var (
	errRedefined    = errors.New("the server was switched off or redefined")
	errDisconnected = errors.New("the server was disconnected")
)

func newServer(p *Pool, definition *config.Server) *Server {
	s := &Server{pool: p, name: definition.Name, reads: map[client.Kind]*listRead{}, subscribers: map[*subscriber]bool{}}
	s.definition.Store(definition)
	s.life, s.end = context.WithCancelCause(p.life)
	return s
}

// redefined gives s a new definition. If the change needs a new connection, it returns a
// successor, which connects only after s has stopped. The successor uses the listing of
// s until it has read its own, so that no tool goes missing meanwhile.
func (s *Server) redefined(next *config.Server) *Server {
	if old := s.Definition(); old.Hash() == next.Hash() && old.Lifecycle == next.Lifecycle && old.RequestTimeout == next.RequestTimeout {
		s.definition.Store(next)
		return s
	}
	successor := newServer(s.pool, next)
	if listing := s.Listing(); listing != nil {
		successor.inherit = listing.with(func(l *Listing) {
			if !next.ExposeResources {
				l.ResourceLists = ResourceLists{}
			}
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	successor.last = s.last
	return successor
}

// Name returns the server's name.
func (s *Server) Name() string { return s.name }

// Definition returns what the configuration says of the server now.
func (s *Server) Definition() *config.Server { return s.definition.Load() }

// acquire returns an open connection, which cannot go idle until it is released.
// Concurrent callers share one attempt to connect, which goes on even if ctx ends.
func (s *Server) acquire(ctx context.Context, toCall bool) (*connection, error) {
	c, err := s.join(toCall)
	if err != nil {
		return nil, err
	}
	err = broadcast.Wait(ctx, c.ready)
	if err == nil {
		err = c.err
	}
	if err != nil {
		s.release(c)
		return nil, err
	}
	return c, nil
}

func (s *Server) join(toCall bool) (*connection, error) {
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

func (s *Server) release(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	timeout := s.Definition().IdleTimeout
	if c.users > 0 || timeout == 0 || s.connection != c {
		return
	}
	c.idleSince = time.Now()
	if c.idle == nil {
		c.idle = time.AfterFunc(timeout, func() { s.stopIfIdle(c) })
	} else {
		c.idle.Reset(timeout)
	}
}

// stopIfIdle ends a connection that nobody has used for the timeout now in force.
func (s *Server) stopIfIdle(c *connection) {
	s.disconnectIf(func(open *connection) bool {
		timeout := s.Definition().IdleTimeout
		if open != c || c.users > 0 || timeout == 0 {
			return false
		}
		if left := timeout - time.Since(c.idleSince); left > 0 {
			c.idle.Reset(left)
			return false
		}
		s.stoppedIdle = s.stoppedIdle || c.called
		return true
	})
}

// TakeIdleStop reports, once, that the server was stopped for being idle after it had been called.
func (s *Server) TakeIdleStop() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stopped := s.stoppedIdle
	s.stoppedIdle = false
	return stopped
}

// disconnectIf ends the connection, if there is one and it meets the condition.
func (s *Server) disconnectIf(condition func(*connection) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.connection; c != nil && condition(c) {
		c.disconnect(errDisconnected)
		s.connection = nil
		s.pool.changed.Notify()
	}
}

// reset ends any connection, and forgets any failure.
func (s *Server) reset() {
	s.disconnectIf(func(*connection) bool { return true })
	s.setFailure(nil)
}

func (s *Server) setFailure(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.failure != nil {
		s.failure = err
		s.retryAt = time.Time{}
		s.pool.changed.Notify()
	}
}

// failed records a failed start. Its caller holds the lock. A sign-in may come
// from another process at any moment, so that failure is not cached.
func (s *Server) failed(err error) {
	s.failure = err
	if !errors.Is(err, client.ErrSignIn) {
		s.retryAt = time.Now().Add(failFastFor)
	}
}

// Explain names the server in an error, if there is one.
func (s *Server) Explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("MCP server %q: %w", s.name, err)
}

// A State is where a server stands, in words for a person.
type State string

// The states of a server that is on.
const (
	Idle        State = "idle" // it starts when it is needed
	Starting    State = "starting"
	Connected   State = "connected"
	Failed      State = "failed"
	NeedsSignIn State = "needs sign-in"
)

// A Status is one server at one moment.
type Status struct {
	Server  *config.Server
	Listing *Listing // nil if none is known
	State   State
	Err     error // for Failed and NeedsSignIn
	// StoppedIdle says that an Idle server was in use, and has lost whatever it held.
	StoppedIdle bool
}

// Status returns where the server stands.
func (s *Server) Status() Status {
	status := Status{Server: s.Definition(), Listing: s.Listing(), State: Idle}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(s.failure, client.ErrSignIn):
		status.State = NeedsSignIn
		status.Err = s.failure
	case s.connection != nil && isClosed(s.connection.ready):
		status.State = Connected
	case s.connection != nil:
		status.State = Starting
	case s.failure != nil:
		status.State = Failed
		status.Err = s.failure
	default:
		status.StoppedIdle = s.stoppedIdle
	}
	return status
}

// Summary is one line on what the server offers, or "".
func (s Status) Summary() string {
	const longest = 200
	text := s.Server.Description
	if text == "" && s.Listing != nil {
		text = s.Listing.Instructions
	}
	return printable.FirstLine(strings.TrimLeft(text, "# \r\n"), longest)
}

// Busy reports whether the server is being started or listed.
func (s *Server) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refresh != nil || s.connection != nil && !isClosed(s.connection.ready)
}

// Use connects if need be, and runs use on the connection, which cannot go idle
// meanwhile. An error from use that asks for a sign-in becomes the server's state.
func (s *Server) Use(ctx context.Context, use func(Conn) error) error {
	c, err := s.acquire(ctx, true)
	if err != nil {
		return err
	}
	defer s.release(c)
	s.setLogLevel(ctx, c)
	err = use(c.client)
	s.mu.Lock()
	neededSignIn := errors.Is(s.failure, client.ErrSignIn)
	s.mu.Unlock()
	if errors.Is(err, client.ErrSignIn) || err == nil && neededSignIn {
		s.setFailure(err)
	}
	return err
}

// FindTool returns a tool's definition, or nil. It reads the listing again
// before it gives up, so call it within [Server.Use].
func (s *Server) FindTool(ctx context.Context, name string) (*ToolDefinition, error) {
	find := func() (tool *ToolDefinition, callable bool) {
		tool = s.Listing().Find(name)
		return tool, tool != nil && tool.Callable()
	}
	_, known := find()
	s.mu.Lock()
	needed := s.needsReading()
	inherited := s.inherited
	s.mu.Unlock()
	// A pool that was started lists every new connection anyway.
	stale := !s.pool.started.Load() && s.Listing().Stale()
	if !known || needed || stale {
		if err := s.reread(ctx); err != nil && (!known || inherited) {
			return nil, err
		}
	}
	var err error
	_, known = find()
	switch {
	case known:
	case strings.HasPrefix(name, PromptPrefix):
		err = s.awaitList(ctx, client.Prompts)
	case strings.HasPrefix(name, "get_"):
		err = s.awaitList(ctx, client.Resources)
	}
	tool, _ := find()
	return tool, err
}
