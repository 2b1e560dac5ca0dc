package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
)

// A reading is one attempt to read a server's lists.
type reading struct {
	server *server
	began  time.Time
	// retry says that the server has failed before, so that little is to be hoped for.
	retry bool
	done  chan struct{} // closed when err is set
	err   error
}

// offers returns the server's listing, or nil if none is known.
func (s *server) offers() *catalog.Listing {
	s.loading.Do(func() {
		cached := s.gateway.cache.Load(s.definition.Load())
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listing = cached
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing
}

func (s *server) outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outdated = true
}

// read returns the reading that brings the listing up to date, or nil if it is.
func (s *server) read() *reading {
	known := s.offers() != nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading == nil && (!known || s.outdated) {
		s.startReading()
	}
	return s.reading
}

// reread waits for a listing that is read now, or that is being read.
func (s *server) reread(ctx context.Context) error {
	s.mu.Lock()
	if s.reading == nil {
		s.startReading()
	}
	r := s.reading
	s.mu.Unlock()
	return r.wait(ctx)
}

func (r *reading) wait(ctx context.Context) error {
	if r == nil {
		return nil
	}
	if err := await(ctx, r.done); err != nil {
		return err
	}
	return r.err
}

// renewIfStale reads an old listing again in the background. A lazy server
// that was started only for that is stopped again.
func (s *server) renewIfStale() {
	if listing := s.offers(); listing == nil || !listing.Stale() {
		return
	}
	s.renewing.Do(func() {
		s.gateway.tasks.start(func() { _ = s.renew(s.life) }) // The old listing stays in use.
	})
}

func (s *server) renew(ctx context.Context) error {
	err := s.reread(ctx)
	lazy := s.definition.Load().Lifecycle == config.Lazy
	s.hangUpIf(func(c *connection) bool { return lazy && !c.called })
	return err
}

// startReading reads the lists in the background. Its caller holds the lock.
func (s *server) startReading() {
	r := &reading{server: s, began: time.Now(), retry: !s.retryAt.IsZero(), done: make(chan struct{})}
	s.reading = r
	s.gateway.tasks.start(func() {
		r.err = s.readLists()
		s.mu.Lock()
		s.reading = nil
		if r.err != nil {
			s.outdated = false
		} else if s.outdated && s.connection != nil { // It changed again meanwhile.
			s.follow(s.life, s.connection)
		}
		s.mu.Unlock()
		close(r.done)
		s.gateway.changed.Notify()
	})
}

func (s *server) readLists() error {
	c, err := s.acquire(s.life, false)
	if err != nil {
		return err
	}
	defer s.release(c)
	s.mu.Lock()
	s.outdated = false
	s.mu.Unlock()

	listing, err := s.list(c)
	if err != nil {
		s.listingFailed(c, err)
		return err
	}
	s.publish(listing)
	return nil
}

func (s *server) list(c *connection) (*catalog.Listing, error) {
	tools, err := c.client.ListTools(s.life)
	if err != nil {
		return nil, fmt.Errorf("listing its tools: %w", err)
	}
	var resources []json.RawMessage
	if s.definition.Load().ExposeResources {
		if resources, err = c.client.ListResources(s.life); err != nil && len(tools) == 0 {
			return nil, fmt.Errorf("listing its resources: %w", err)
		} else if err != nil && s.life.Err() == nil {
			s.gateway.options.Report(s.explain(fmt.Errorf("its resources are left out: %w", err)))
		}
	}
	return catalog.NewListing(c.client.Instructions(), tools, resources, c.client.Redact), nil
}

// publish puts a listing in force and in the cache. One that brings no news is
// saved only often enough to keep the cache from going stale.
func (s *server) publish(listing *catalog.Listing) {
	old := s.offers()
	if old != nil && listing.ListedAt.Sub(old.ListedAt) < 24*time.Hour &&
		old.Instructions == listing.Instructions && reflect.DeepEqual(old.Offers, listing.Offers) {
		return
	}
	s.gateway.changeCatalog(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listing = listing
	})
	if err := s.gateway.cache.Save(s.definition.Load(), listing); err != nil {
		s.gateway.options.Report(s.explain(fmt.Errorf("its tools were not cached: %w", err)))
	}
}

// listingFailed counts as a failed start, unless the connection serves calls.
func (s *server) listingFailed(c *connection, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != c || s.life.Err() != nil || errors.Is(err, client.ErrClosed) || c.called && s.listing != nil {
		return
	}
	c.hangUp(errHungUp)
	s.connection = nil
	s.failed(err)
}
