package client

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A pendingRequest is a request that has not been answered yet.
type pendingRequest struct {
	token  uint64
	caller Caller
	limit  time.Duration
	timer  *time.Timer // nil if there is no limit
	cancel context.CancelCauseFunc
}

// pending keeps the requests' time limits, and finds their callers for the server.
type pendingRequests struct {
	mu        sync.Mutex
	lastToken uint64
	byToken   map[uint64]*pendingRequest
	questions map[*question]bool // that the user is being asked
}

type question struct{ withdraw context.CancelFunc }

func (fs *pendingRequests) begin(ctx context.Context, limit time.Duration, caller Caller) (context.Context, *pendingRequest) {
	ctx, cancel := context.WithCancelCause(ctx)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byToken == nil {
		fs.byToken, fs.questions = map[uint64]*pendingRequest{}, map[*question]bool{}
	}
	fs.lastToken++
	f := &pendingRequest{token: fs.lastToken, caller: caller, limit: limit, cancel: cancel}
	fs.byToken[f.token] = f
	if limit > 0 {
		f.timer = time.AfterFunc(limit, func() { fs.expire(f) })
	}
	return ctx, f
}

func (fs *pendingRequests) end(f *pendingRequest) {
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

func (fs *pendingRequests) expire(f *pendingRequest) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if len(fs.questions) == 0 { // or else the answer restarts the timer
		f.cancel(fmt.Errorf("%w: no answer or progress for %v; the server's \"timeout\" sets this limit", ErrTimeout, f.limit))
	}
}

func (f *pendingRequest) restart() {
	if f.timer != nil {
		f.timer.Reset(f.limit)
	}
}

func (fs *pendingRequests) progress(params json.RawMessage) {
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
func (fs *pendingRequests) latestCaller() Caller {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	latest := &pendingRequest{}
	for _, f := range fs.byToken {
		if f.caller.Elicit != nil && f.token > latest.token {
			latest = f
		}
	}
	return latest.caller
}

// pause suspends the time limits for a question. The context ends early if no
// request is left for the question to be about.
func (fs *pendingRequests) pause(ctx context.Context) (_ context.Context, resume func()) {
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
