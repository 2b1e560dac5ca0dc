package gateway

import (
	"context"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// The states of a server that a caller cannot reach. The others are the pool's.
const (
	Off    pool.State = "off"
	Denied pool.State = "denied" // as a whole, by the policy
	Hidden pool.State = "hidden" // as a whole, by its configuration
)

// Reachable reports whether a server in this state may be started.
func Reachable(state pool.State) bool { return state != Off && state != Denied && state != Hidden }

// Statuses returns the status of every server for the caller, by name.
func (g *Gateway) Statuses(caller Caller) []pool.Status {
	now := g.begin(caller)
	cfg := now.Config
	statuses := make([]pool.Status, len(cfg.Servers))
	for i, definition := range cfg.Servers {
		statuses[i].Server = definition
		switch s := g.pool.Server(definition.Name); {
		case s == nil:
			statuses[i].State = Off
		case now.DeniesServer(definition.Name):
			statuses[i].State = Denied
		case !now.MayStart(definition.Name):
			statuses[i].State = Hidden
		default:
			statuses[i] = s.Status()
		}
	}
	return statuses
}

// Starting returns the names of the servers that are being started or listed.
func (g *Gateway) Starting() []string {
	var starting []string
	for _, s := range g.pool.Servers() {
		if s.Busy() {
			starting = append(starting, s.Name())
		}
	}
	return starting
}

// reachable returns the servers that may have a tool for the caller.
func (g *Gateway) reachable(now snapshot) []*pool.Server {
	return slices.DeleteFunc(slices.Clone(g.pool.Servers()), func(s *pool.Server) bool { return !now.MayStart(s.Name()) })
}

// reach returns a server that may be started for the caller, or why there is none.
func (g *Gateway) reach(now snapshot, name string) (*pool.Server, error) {
	definition, err := now.Config.Server(name)
	s := g.pool.Server(name)
	switch {
	case err != nil:
		return nil, err
	case s == nil:
		return nil, authz.Unavailable("MCP server %q is switched off", name)
	case now.DeniesServer(name):
		return nil, authz.Unavailable("MCP server %q: the policy denies it as a whole", name)
	case !now.MayStart(definition.Name):
		return nil, authz.Unavailable("MCP server %q: its configuration hides all its tools", name)
	default:
		return s, nil
	}
}

// List waits for the listing of one server, however long that takes to start.
func (g *Gateway) List(ctx context.Context, caller Caller, name string) error {
	s, err := g.reach(g.begin(caller), name)
	if err != nil {
		return err
	}
	return s.Explain(s.Refresh().Wait(ctx))
}

// ListAll reads a server's tools, prompts and resources afresh, however long that takes.
func (g *Gateway) ListAll(ctx context.Context, caller Caller, name string) error {
	s, err := g.reach(g.begin(caller), name)
	if err != nil {
		return err
	}
	return s.Explain(s.ListAll(ctx))
}

// Reconnect ends a server's connection, opens another, and lists it again.
func (g *Gateway) Reconnect(ctx context.Context, caller Caller, name string) error {
	s, err := g.reach(g.begin(caller), name)
	if err != nil {
		return err
	}
	return s.Explain(s.Reconnect(ctx))
}

// Relist lists again, in parallel, the caller's servers for which chosen returns true.
// It waits for them and returns the failures.
func (g *Gateway) Relist(ctx context.Context, caller Caller, chosen func(pool.Status) bool) []Unavailable {
	servers := g.reachable(g.begin(caller))
	failures := make([]Unavailable, len(servers))
	var all sync.WaitGroup
	for i, s := range servers {
		if chosen(s.Status()) {
			all.Go(func() { failures[i] = Unavailable{s.Name(), s.Explain(s.Renew(ctx))} })
		}
	}
	all.Wait()
	return slices.DeleteFunc(failures, func(server Unavailable) bool { return server.Err == nil })
}
