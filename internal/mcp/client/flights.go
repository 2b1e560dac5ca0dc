package client

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A flight is a request that has not been answered yet.
type flight struct {
	token  uint64
	caller Caller
	limit  time.Duration
	timer  *time.Timer // nil if there is no limit
	cancel context.CancelCauseFunc
}

// flights keeps the requests' time limits, and finds their callers for the server.
type flights struct {
	mu        sync.Mutex
	lastToken uint64
	byToken   map[uint64]*flight
	questions map[*question]bool // that the user is being asked
}

type question struct{ withdraw context.CancelFunc }

func (fs *flights) begin(ctx context.Context, limit time.Duration, caller Caller) (context.Context, *flight) {
	ctx, cancel := context.WithCancelCause(ctx)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byToken == nil {
		fs.byToken, fs.questions = map[uint64]*flight{}, map[*question]bool{}
	}
	fs.lastToken++
	f := &flight{token: fs.lastToken, caller: caller, limit: limit, cancel: cancel}
	fs.byToken[f.token] = f
	if limit > 0 {
		f.timer = time.AfterFunc(limit, func() { fs.expire(f) })
	}
	return ctx, f
}

func (fs *flights) end(f *flight) {
	f.cancel(nil)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.timer != nil {
		f.timer.Stop()
	}
	delete(fs.byToken, f.token)
	if len(fs.byToken) == 0 {
		for q := range fs.questions {
			q.withdraw()
		}
	}
}

func (fs *flights) expire(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if len(fs.questions) == 0 { // or else the answer restarts the timer
		f.cancel(fmt.Errorf("%w: no answer or progress for %v; the server's \"timeout\" sets this limit", ErrTimeout, f.limit))
	}
}

func (f *flight) restart() {
	if f.timer != nil {
		f.timer.Reset(f.limit)
	}
}

func (fs *flights) progress(params json.RawMessage) {
	token := gjson.GetBytes(params, "progressToken").Uint()
	fs.mu.Lock()
	f := fs.byToken[token]
	if f != nil {
		f.restart()
	}
	fs.mu.Unlock()
	if f != nil && f.caller.Progress != nil {
		f.caller.Progress(params)
	}
}

// latestCaller returns the caller most likely to be the subject of a question,
// which MCP does not tie to a request.
func (fs *flights) latestCaller() Caller {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	latest := &flight{}
	for _, f := range fs.byToken {
		if f.caller.Elicit != nil && f.token > latest.token {
			latest = f
		}
	}
	return latest.caller
}

// pause suspends the time limits for a question. The context ends early if no
// request is left for the question to be about.
func (fs *flights) pause(ctx context.Context) (_ context.Context, resume func()) {
	ctx, withdraw := context.WithCancel(ctx)
	q := &question{withdraw}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.questions[q] = true; len(fs.byToken) == 0 {
		withdraw()
	}
	return ctx, func() {
		withdraw()
		fs.mu.Lock()
		defer fs.mu.Unlock()
		delete(fs.questions, q)
		for _, f := range fs.byToken {
			f.restart()
		}
	}
}
