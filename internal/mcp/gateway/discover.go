package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// StartupWait is how long an optional server is waited for, counted from its start.
const StartupWait = 5 * time.Second

// retryWait replaces StartupWait for a server that has failed before.
const retryWait = time.Second

// An Unavailable is a server whose tools are missing from an answer.
type Unavailable struct {
	Server string
	Err    error // nil if it is still starting
}

func (u Unavailable) String() string {
	if u.Err != nil {
		return u.Err.Error()
	}
	return fmt.Sprintf("MCP server %q is still starting, so its tools are missing", u.Server)
}

// Discover lists the tools of the caller's servers that have no listing yet. A slow
// server keeps starting in the background.
func (g *Gateway) Discover(ctx context.Context, caller Caller) []Unavailable {
	pending := startListings(g.reachable(g.begin(caller)))
	pending.await(ctx, StartupWait)
	return pending.unavailable()
}

// AwaitDirect waits for the listings of the servers with direct tools. Each server gets
// at most limit, counted from its start. A server that has failed is not retried.
func (g *Gateway) AwaitDirect(ctx context.Context, caller Caller, limit time.Duration) {
	startListings(slices.DeleteFunc(g.reachable(g.begin(caller)), func(s *pool.Server) bool {
		return !s.Definition().HasDirectTools() || s.Status().Err != nil
	})).await(ctx, limit)
}

// refreshes are the listings in progress that an answer depends on.
type refreshes []*pool.Refresh

func (rs refreshes) await(ctx context.Context, limit time.Duration) {
	for _, r := range rs {
		deadline := r.Began.Add(limit)
		if r.Retry {
			deadline = r.Began.Add(retryWait)
		}
		limited, cancel := context.WithDeadline(ctx, deadline)
		_ = r.Wait(limited) // The unavailable method reports failures.
		cancel()
	}
}

func (rs refreshes) firstTries() refreshes {
	return slices.DeleteFunc(slices.Clone(rs), func(r *pool.Refresh) bool { return r.Retry })
}

func startListings(servers []*pool.Server) refreshes {
	var pending refreshes
	for _, s := range servers {
		if r := s.RefreshIfNeeded(); r != nil {
			pending = append(pending, r)
		}
	}
	return pending
}

func (rs refreshes) done() bool {
	return !slices.ContainsFunc(rs, func(r *pool.Refresh) bool {
		done, _ := r.Done()
		return !done
	})
}

func (rs refreshes) unavailable() []Unavailable {
	var missing []Unavailable
	for _, r := range rs {
		if _, err := r.Done(); r.Server.Listing() == nil {
			missing = append(missing, Unavailable{r.Server.Name(), r.Server.Explain(err)})
		}
	}
	return missing
}
