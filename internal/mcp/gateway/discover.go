package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Patience is how long after its start a server is waited for by a caller that
// can do without it.
const Patience = 5 * time.Second

// retryPatience is that for a server which has failed before.
const retryPatience = time.Second

// A Gap is a server whose tools are missing from an answer.
type Gap struct {
	Server string
	Err    error // nil if it is still starting
}

func (g Gap) String() string {
	if g.Err != nil {
		return g.Err.Error()
	}
	return fmt.Sprintf("MCP server %q is still starting, so its tools are missing", g.Server)
}

// Discover lists those of the caller's servers that have no listing. One that
// is slow to start goes on in the background.
func (g *Gateway) Discover(ctx context.Context, caller Caller) []Gap {
	pending := g.startListings(g.reachable(caller))
	pending.await(ctx, Patience)
	return pending.gaps()
}

// AwaitDirect waits for the listings of the servers with direct tools, until
// each has had so much time since its start. It does not retry a failure.
func (g *Gateway) AwaitDirect(ctx context.Context, caller Caller, limit time.Duration) {
	g.startListings(slices.DeleteFunc(g.reachable(caller), func(s *server) bool {
		return !s.definition.Load().HasDirectTools() || s.status().Err != nil
	})).await(ctx, limit)
}

// readings are those that an answer depends on.
type readings []*reading

func (g *Gateway) startListings(servers []*server) readings {
	var pending readings
	for _, s := range servers {
		// A cached listing serves while its server is on its way up.
		if status := s.status(); status.Listing != nil && status.State != Connected {
			if g.started.Load() {
				s.renewIfStale()
			}
		} else if r := s.read(); r != nil {
			pending = append(pending, r)
		}
	}
	return pending
}

func (rs readings) await(ctx context.Context, limit time.Duration) {
	for _, r := range rs {
		deadline := r.began.Add(limit)
		if r.retry {
			deadline = r.began.Add(retryPatience)
		}
		limited, cancel := context.WithDeadline(ctx, deadline)
		_ = r.wait(limited) // The outcome is among the gaps.
		cancel()
	}
}

func (rs readings) done() bool {
	return !slices.ContainsFunc(rs, func(r *reading) bool { return !isClosed(r.done) })
}

func (rs readings) firstTries() readings {
	return slices.DeleteFunc(slices.Clone(rs), func(r *reading) bool { return r.retry })
}

func (rs readings) gaps() []Gap {
	var gaps []Gap
	for _, r := range rs {
		gap := Gap{Server: r.server.name}
		if isClosed(r.done) {
			gap.Err = r.server.explain(r.err)
		}
		if r.server.offers() == nil {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
