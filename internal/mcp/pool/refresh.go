package pool

import (
	"context"
	"errors"
	"time"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// shortestTTL is how long a listing is used whose server gives it a lifetime of zero.
const shortestTTL = time.Second

// A Refresh is one attempt to read a server's lists.
type Refresh struct {
	Server *Server
	Began  time.Time
	// Retry says that the server has failed before, so it will probably fail again.
	Retry bool
	done  chan struct{} // closed when err is set
	err   error
}

// Listing returns the server's listing, or nil if none is known.
func (s *Server) Listing() *Listing {
	s.loading.Do(func() {
		cached := s.pool.cache.load(s.Definition())
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case cached != nil:
			s.listing = cached
			s.listedAt = cached.ListedAt
		case s.inherit != nil:
			s.listing = s.inherit
			s.inherited = true
		}
		s.inherit = nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing
}

func (s *Server) outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outdated = true
}

// needsReading reports whether the listing must be read again before its next use:
// it is from an earlier definition, or the time that the server gave it has passed.
// Its caller holds the lock.
func (s *Server) needsReading() bool {
	l := s.listing
	expired := l != nil && isPositive(l.TTL) && time.Since(s.listedAt) > *l.TTL
	return s.inherited || expired
}

// Refresh returns the refresh that brings the listing up to date, or nil if it is.
func (s *Server) Refresh() *Refresh {
	known := s.Listing() != nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refresh == nil && (!known || s.outdated || s.needsReading()) {
		s.startRefresh()
	}
	return s.refresh
}

// reread waits for a listing that is read now, or that is being read.
func (s *Server) reread(ctx context.Context) error {
	s.mu.Lock()
	if s.refresh == nil {
		s.startRefresh()
	}
	r := s.refresh
	s.mu.Unlock()
	return r.Wait(ctx)
}

// ListLive makes the listing that of the running server, and starts the server if
// need be. The cache may have the hints and schemas of an older version.
func (s *Server) ListLive(ctx context.Context) error {
	// A reading that is under way may belong to an earlier connection, or be outdated already.
	const attempts = 3
	for range attempts {
		if s.IsLive() {
			return nil
		}
		if err := s.reread(ctx); err != nil {
			return err
		}
	}
	return nil
}

// IsLive reports whether the listing is that of the running server, as it is now.
func (s *Server) IsLive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connection != nil && s.connection.listed && s.refresh == nil && !s.outdated && !s.needsReading()
}

// Wait returns the outcome, unless ctx ends first. A nil Refresh has succeeded.
func (r *Refresh) Wait(ctx context.Context) error {
	if r == nil {
		return nil
	}
	if err := broadcast.Wait(ctx, r.done); err != nil {
		return err
	}
	return r.err
}

// renewIfStale reads an old listing again in the background.
func (s *Server) renewIfStale() {
	if listing := s.Listing(); listing == nil || !listing.Stale() {
		return
	}
	s.renewing.Do(func() {
		s.pool.tasks.start(func() { _ = s.Renew(s.life) }) // The old listing stays in use.
	})
}

// Renew reads the listing again. A lazy server that was started only for that is stopped again.
func (s *Server) Renew(ctx context.Context) error {
	err := s.reread(ctx)
	lazy := s.Definition().Lifecycle == config.Lazy
	s.pool.tasks.start(func() {
		for _, kind := range []client.Kind{client.Resources, client.Templates, client.Prompts} {
			_ = s.awaitList(s.life, kind) // A failure has been reported.
		}
		s.disconnectIf(func(c *connection) bool { return lazy && !c.called })
	})
	return err
}

// startRefresh reads the lists in the background. Its caller holds the lock.
func (s *Server) startRefresh() {
	r := &Refresh{Server: s, Began: time.Now(), Retry: !s.retryAt.IsZero(), done: make(chan struct{})}
	s.refresh = r
	s.pool.tasks.start(func() {
		r.err = s.readLists()
		s.mu.Lock()
		s.refresh = nil
		if r.err != nil {
			s.outdated = false
		} else if s.outdated && s.connection != nil { // It changed again meanwhile.
			s.refreshAfterChange(s.life, s.connection)
		}
		s.mu.Unlock()
		close(r.done)
		s.pool.changed.Notify()
	})
}

// listingFailed treats a failure to list as a failure to start, and ends the connection.
// A connection that serves calls from an earlier listing is kept.
func (s *Server) listingFailed(c *connection, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gone := s.last != c || s.life.Err() != nil || errors.Is(err, client.ErrClosed)
	servesCalls := c.called && s.listing != nil
	if gone || servesCalls {
		return
	}
	c.disconnect(errDisconnected)
	s.connection = nil
	s.failed(err)
}

// Done reports whether the refresh has ended, and then its error.
func (r *Refresh) Done() (bool, error) {
	if !isClosed(r.done) {
		return false, nil
	}
	return true, r.err
}

// RefreshIfNeeded is [Server.Refresh] for a caller that can do with a cached
// listing, which serves while the server is not connected.
func (s *Server) RefreshIfNeeded() *Refresh {
	status := s.Status()
	s.mu.Lock()
	// A listing with a lifetime of zero is read again only from a server that is running.
	// Otherwise every search would start the server.
	expiresAtOnce := status.Listing != nil && status.Listing.TTL != nil && *status.Listing.TTL == 0
	if status.State == Connected && expiresAtOnce && time.Since(s.listedAt) > shortestTTL {
		s.outdated = true
	}
	needed := s.needsReading()
	s.mu.Unlock()
	if needed || status.Listing == nil || status.State == Connected {
		return s.Refresh()
	}
	if s.pool.started.Load() {
		s.renewIfStale()
	}
	return nil
}

// Reconnect ends the connection, opens another, and lists the server again.
func (s *Server) Reconnect(ctx context.Context) error {
	s.reset()
	s.mu.Lock()
	interrupted := s.refresh
	s.mu.Unlock()
	if interrupted.Wait(ctx) != nil {
		s.setFailure(nil)
	}
	return s.reread(ctx)
}
