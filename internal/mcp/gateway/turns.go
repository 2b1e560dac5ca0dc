package gateway

import (
	"context"
	"math"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A decision on a path holds only while the links on its way stay as they are. A model can
// send a move and a read together, so that the read is decided before the move and runs after it.
// So, of a server's calls that are decided by their paths, each that can write runs alone.

// allReaders is the weight of a call that runs alone.
const allReaders = math.MaxInt32

// pathTurns orders the calls of one server.
type pathTurns struct {
	running *semaphore.Weighted
	// writes counts the calls that could write, once they have ended.
	writes atomic.Uint64
}

func (g *Gateway) turnsOf(server string) *pathTurns {
	turns, known := g.turns.Load(server)
	if !known {
		turns, _ = g.turns.LoadOrStore(server, &pathTurns{running: semaphore.NewWeighted(allReaders)})
	}
	return turns.(*pathTurns)
}

// take waits for a call's turn. Call end when the server has answered.
func (t *pathTurns) take(ctx context.Context, tool names.Tool) (end func(), err error) {
	if names.ReadOnly(tool.Hints) {
		return func() { t.running.Release(1) }, t.running.Acquire(ctx, 1)
	}
	end = func() {
		t.writes.Add(1)
		t.running.Release(allReaders)
	}
	return end, t.running.Acquire(ctx, allReaders)
}
