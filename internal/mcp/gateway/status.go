package gateway

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
)

// A State is where a server stands, in words for a person.
type State string

// The states.
const (
	Off         State = "off"
	Denied      State = "denied" // as a whole, by the policy
	Hidden      State = "hidden" // as a whole, by its configuration
	Idle        State = "idle"   // it starts when it is needed
	Starting    State = "starting"
	Connected   State = "connected"
	Failed      State = "failed"
	NeedsSignIn State = "needs sign-in"
)

// Reachable reports whether a server in this state may be started.
func (s State) Reachable() bool { return s != Off && s != Denied && s != Hidden }

// A Status is one server at one moment. Its Listing is nil if none is known.
type Status struct {
	catalog.Source
	State State
	Err   error // for Failed and NeedsSignIn
}

// Statuses returns the status of every server for the caller, by name.
func (g *Gateway) Statuses(caller Caller) []Status {
	current, policy := g.setup.Load(), g.policy(caller)
	statuses := make([]Status, len(current.cfg.Servers))
	for i, definition := range current.cfg.Servers {
		statuses[i].Server = definition
		switch s := current.server(definition.Name); {
		case s == nil:
			statuses[i].State = Off
		case definition.AllHidden():
			statuses[i].State = Hidden
		case policy.DeniesServer(s.name):
			statuses[i].State = Denied
		default:
			statuses[i] = s.status()
		}
	}
	return statuses
}

func (s *server) status() Status {
	status := Status{Source: catalog.Source{Server: s.definition.Load(), Listing: s.offers()}, State: Idle}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(s.failure, client.ErrSignIn):
		status.State, status.Err = NeedsSignIn, s.failure
	case s.connection != nil && isClosed(s.connection.ready):
		status.State = Connected
	case s.connection != nil:
		status.State = Starting
	case s.failure != nil:
		status.State, status.Err = Failed, s.failure
	}
	return status
}

// Starting returns the names of the servers that are being started or listed.
func (g *Gateway) Starting() []string {
	var names []string
	for _, s := range g.setup.Load().servers {
		s.mu.Lock()
		if s.reading != nil || s.connection != nil && !isClosed(s.connection.ready) {
			names = append(names, s.name)
		}
		s.mu.Unlock()
	}
	return names
}

// reach returns a server that may be started for the caller, or why there is none.
func (g *Gateway) reach(caller Caller, name string) (*server, error) {
	s, err := g.setup.Load().enabled(name)
	switch {
	case err != nil:
		return nil, err
	case s.definition.Load().AllHidden():
		return nil, s.explain(unavailable{errors.New("its configuration hides all its tools")})
	case g.policy(caller).DeniesServer(name):
		return nil, s.explain(unavailable{errors.New("the policy denies it as a whole")})
	}
	return s, nil
}

// List waits for the listing of one server, however long that takes to start.
func (g *Gateway) List(ctx context.Context, caller Caller, name string) error {
	s, err := g.reach(caller, name)
	if err != nil {
		return err
	}
	return s.explain(s.read().wait(ctx))
}

// Reconnect ends a server's connection, opens another, and lists it again.
func (g *Gateway) Reconnect(ctx context.Context, caller Caller, name string) error {
	s, err := g.reach(caller, name)
	if err != nil {
		return err
	}
	s.reset()
	s.mu.Lock()
	interrupted := s.reading
	s.mu.Unlock()
	if interrupted.wait(ctx) != nil {
		s.setFailure(nil)
	}
	return s.explain(s.reread(ctx))
}

// Relist reads again, in parallel, those of the caller's listings that are
// chosen, and waits for them. It returns the failures.
func (g *Gateway) Relist(ctx context.Context, caller Caller, chosen func(Status) bool) []Gap {
	servers := g.reachable(caller)
	failures := make([]Gap, len(servers))
	var all sync.WaitGroup
	for i, s := range servers {
		if chosen(s.status()) {
			all.Go(func() { failures[i] = Gap{s.name, s.explain(s.renew(ctx))} })
		}
	}
	all.Wait()
	return slices.DeleteFunc(failures, func(gap Gap) bool { return gap.Err == nil })
}
