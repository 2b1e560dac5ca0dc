package pool

// This file reads a server's lists. Its tools come first. Its resources,
// templates and prompts are read beside one another, and each joins the listing
// when it arrives, so one that is slow or hangs holds nothing else up.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
)

// otherListsWait is how long the tools wait for the other lists, so that most
// servers' listings appear in one piece.
const otherListsWait = time.Second

// A listRead is one reading of a list other than the tools.
type listRead struct {
	kind       client.Kind
	connection *connection
	began      time.Time

	arrived chan struct{} // closed when the next three are set
	list    client.List
	err     error
	ended   time.Time

	applied chan struct{} // closed when the listing has the outcome
}

// readLists connects, reads the tools, and puts a new listing in force. Until another
// list has arrived, the listing keeps the old one of that kind.
func (s *Server) readLists() error {
	c, err := s.acquire(s.life, false)
	if err != nil {
		return err
	}
	defer s.release(c)
	s.mu.Lock()
	s.outdated = false
	s.mu.Unlock()

	tools, err := c.client.List(s.life, client.Tools)
	if err != nil {
		err = fmt.Errorf("listing the tools: %w", err)
		s.listingFailed(c, err)
		return err
	}
	listing := NewListing(c.client.Instructions(), tools.Items, nil, c.client.Redact)
	hasResources := s.Definition().ExposeResources && c.client.Offers("resources")
	arrived, late := s.readOtherLists(c, hasResources)
	for _, r := range arrived {
		defer close(r.applied)
	}
	for _, r := range arrived {
		if r.kind == client.Resources && r.err != nil && len(tools.Items) == 0 {
			s.listingFailed(c, r.err)
			s.applyLater(late)
			return r.err
		}
	}
	s.update(true, func(old *Listing) *Listing {
		if !s.hasOwnListing() { // An earlier definition's URIs may hold secrets that are not this server's.
			old = nil
		}
		return listing.with(func(l *Listing) {
			l.TTL = tools.TTL
			l.Partial = hasResources
			if old != nil && c.client.Offers("prompts") {
				l.Prompts = old.Prompts
			}
			if old != nil && old.HasResources && hasResources {
				l.ResourceLists = old.ResourceLists
			}
			l.HasResources = hasResources
			for _, r := range arrived {
				r.applyTo(l)
			}
		})
	})
	s.mu.Lock()
	c.listed = true
	s.mu.Unlock()
	s.applyLater(late)
	return nil
}

// readOtherLists starts to read each list that is not being read already. It waits for
// at most otherListsWait, and returns the reads that ended in time and the rest.
func (s *Server) readOtherLists(c *connection, hasResources bool) (arrived, late []*listRead) {
	var kinds []client.Kind
	if hasResources {
		kinds = append(kinds, client.Resources, client.Templates)
	}
	if c.client.Offers("prompts") {
		kinds = append(kinds, client.Prompts)
	}
	var started []*listRead
	s.mu.Lock()
	for _, kind := range kinds {
		last := s.reads[kind]
		ended := last != nil && isClosed(last.arrived)
		underWay := last != nil && !ended && last.connection == c
		if !underWay {
			started = append(started, s.startRead(c, kind, ended && last.err != nil))
		}
	}
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(s.life, otherListsWait)
	defer cancel()
	for _, r := range started {
		if isClosed(r.arrived) || broadcast.Wait(ctx, r.arrived) == nil {
			arrived = append(arrived, r)
		} else {
			late = append(late, r)
		}
	}
	return arrived, late
}

// startRead reads a list in the background. Its caller holds the lock.
func (s *Server) startRead(c *connection, kind client.Kind, failedBefore bool) *listRead {
	r := &listRead{kind: kind, connection: c, began: time.Now(), arrived: make(chan struct{}), applied: make(chan struct{})}
	s.reads[kind] = r
	c.users++
	s.pool.tasks.start(func() {
		defer s.release(c)
		defer close(r.arrived)
		r.list, r.err = c.client.List(s.life, kind)
		r.ended = time.Now()
		if r.err == nil {
			return
		}
		r.err = fmt.Errorf("listing the %s: %w", kind, r.err)
		s.mu.Lock()
		connected := s.connection == c
		s.mu.Unlock()
		if connected && !failedBefore && s.life.Err() == nil {
			s.pool.options.Report(s.Explain(r.err))
		}
	})
	return r
}

func (s *Server) applyLater(reads []*listRead) {
	for _, r := range reads {
		s.pool.tasks.start(func() {
			defer close(r.applied)
			<-r.arrived
			s.edit(r.applyTo)
		})
	}
}

// applyTo puts the list into a listing. After a failure, what was known stays.
func (r *listRead) applyTo(l *Listing) {
	if r.err != nil {
		return
	}
	redact := redactInProse(r.connection.client.Redact)
	switch r.kind {
	case client.Resources:
		l.setResources(r.list.Items, redact)
	case client.Templates:
		l.setTemplates(r.list.Items, redact)
	case client.Prompts:
		l.setPrompts(r.list.Items, redact)
	}
	// The shortest lifetime counts. SDKs send 0 where their user has set none, so 0 does not.
	if ttl := r.list.TTL; isPositive(ttl) && (!isPositive(l.TTL) || *ttl < *l.TTL) {
		l.TTL = ttl
	}
	r.list = client.List{}
}

func isPositive(ttl *time.Duration) bool { return ttl != nil && *ttl > 0 }

// edit changes the lists of the listing in force, if there is one.
func (s *Server) edit(change func(*Listing)) {
	s.update(false, func(old *Listing) *Listing {
		if old == nil {
			return nil
		}
		return old.with(change)
	})
}

// update replaces the listing with the result of next, and saves it in the cache. An
// unchanged listing is saved only once a day, or when the server has given it a lifetime
// that now starts again.
func (s *Server) update(hasNewTools bool, next func(old *Listing) *Listing) {
	s.updating.Lock()
	defer s.updating.Unlock()
	old := s.Listing()
	listing := next(old)
	if listing == nil {
		return
	}
	changed := !listing.sameOffer(old) || listing.ListedAt.Sub(old.ListedAt) > 24*time.Hour
	s.mu.Lock()
	wasInherited := s.inherited
	if changed {
		s.listing = listing
		s.pool.changed.Notify()
	}
	if hasNewTools {
		s.listedAt = listing.ListedAt
		s.inherited = false
	}
	save := !s.inherited && (changed || wasInherited || hasNewTools && isPositive(listing.TTL))
	s.mu.Unlock()
	if !save {
		return
	}
	if err := s.pool.cache.save(s.Definition(), listing); err != nil {
		s.pool.options.Report(s.Explain(fmt.Errorf("the tools were not cached: %w", err)))
	}
}

// awaitList waits for the latest reading of a list, if there has been one, and returns its error.
func (s *Server) awaitList(ctx context.Context, kind client.Kind) error {
	s.mu.Lock()
	r := s.reads[kind]
	s.mu.Unlock()
	if r == nil {
		return nil
	}
	if err := broadcast.Wait(ctx, r.applied); err != nil {
		return err
	}
	return r.err
}

// ListResources brings all of the listing's resources up to date, however long
// that takes. A list is trusted for ten times as long as it took to read, so
// that a slow one is not read for every call.
func (s *Server) ListResources(ctx context.Context) error {
	s.mu.Lock()
	r := s.reads[client.Resources]
	fresh := r != nil && r.connection == s.connection && !s.outdated && r.isRecent()
	s.mu.Unlock()
	if !fresh {
		if err := s.reread(ctx); err != nil {
			return err
		}
	}
	return s.awaitList(ctx, client.Resources)
}

// isRecent reports whether the read is under way, or succeeded a short time ago.
func (r *listRead) isRecent() bool {
	if !isClosed(r.arrived) {
		return true
	}
	took := r.ended.Sub(r.began)
	return r.err == nil && time.Since(r.ended) < 10*took
}

// ListAll reads every list again, and waits for the slow ones too.
func (s *Server) ListAll(ctx context.Context) error {
	if err := s.reread(ctx); err != nil {
		return err
	}
	return errors.Join(s.awaitList(ctx, client.Resources), s.awaitList(ctx, client.Templates), s.awaitList(ctx, client.Prompts))
}

// NoteLink records that a result has linked to a resource, so that the model is offered
// the tool that reads resources.
func (s *Server) NoteLink() {
	if l := s.Listing(); l.Reader() != nil && !l.Linked {
		s.edit(func(l *Listing) { l.Linked = true })
	}
}
