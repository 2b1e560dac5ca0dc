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

// pendingRequests tracks the requests in flight. It enforces their time limits, and
// routes the server's progress and questions to their callers.
type pendingRequests struct {
	mu        sync.Mutex
	lastToken uint64
	byToken   map[uint64]*pendingRequest
	questions map[*question]bool // the dialogs that are open
}

type question struct{ withdraw context.CancelFunc }

func (p *pendingRequests) begin(ctx context.Context, limit time.Duration, caller Caller) (context.Context, *pendingRequest) {
	ctx, cancel := context.WithCancelCause(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byToken == nil {
		p.byToken = map[uint64]*pendingRequest{}
		p.questions = map[*question]bool{}
	}
	p.lastToken++
	r := &pendingRequest{token: p.lastToken, caller: caller, limit: limit, cancel: cancel}
	p.byToken[r.token] = r
	if limit > 0 {
		r.timer = time.AfterFunc(limit, func() { p.expire(r) })
	}
	return ctx, r
}

func (p *pendingRequests) end(r *pendingRequest) {
	r.cancel(nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.timer != nil {
		r.timer.Stop()
	}
	delete(p.byToken, r.token)
	if len(p.byToken) == 0 {
		for q := range p.questions {
			q.withdraw()
		}
	}
}

func (p *pendingRequests) expire(r *pendingRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.questions) == 0 { // While a dialog is open nothing expires; closing it restarts the timer.
		r.cancel(fmt.Errorf("%w: no answer or progress for %v; the server's \"timeout\" sets this limit", ErrTimeout, r.limit))
	}
}

func (r *pendingRequest) restart() {
	if r.timer != nil {
		r.timer.Reset(r.limit)
	}
}

func (p *pendingRequests) progress(params json.RawMessage) {
	token := gjson.GetBytes(params, "progressToken").Uint()
	p.mu.Lock()
	r := p.byToken[token]
	if r != nil {
		r.restart()
	}
	p.mu.Unlock()
	if r != nil && r.caller.Progress != nil {
		r.caller.Progress(params)
	}
}

// latestCaller returns the newest caller that can answer a question. MCP does not say
// which request a question belongs to, so this is the best guess.
func (p *pendingRequests) latestCaller() Caller {
	p.mu.Lock()
	defer p.mu.Unlock()
	latest := &pendingRequest{}
	for _, r := range p.byToken {
		if r.caller.Elicit != nil && r.token > latest.token {
			latest = r
		}
	}
	return latest.caller
}

// pause suspends the time limits for a question. The context ends early if no
// request is left for the question to be about.
func (p *pendingRequests) pause(ctx context.Context) (_ context.Context, resume func()) {
	ctx, withdraw := context.WithCancel(ctx)
	q := &question{withdraw}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.questions[q] = true
	if len(p.byToken) == 0 {
		withdraw()
	}
	return ctx, func() {
		withdraw()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.questions, q)
		for _, r := range p.byToken {
			r.restart()
		}
	}
}
