package jsonrpc

import (
	"context"
	"encoding/json"
	"strconv"
	"time"
)

const (
	methodCancelled = "notifications/cancelled"
	// cancelTimeout bounds the effort to tell a peer that has stopped reading.
	cancelTimeout = 5 * time.Second
)

type answer struct {
	result json.RawMessage
	err    error
}

// Call sends a call once and returns its result. Params may be nil. The error
// is an [*Error] if the peer answered with one, and the cause of ctx if that
// ended first.
func (c *Conn) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if c.input.Err() != nil {
		return nil, context.Cause(c.input)
	}
	answered := make(chan answer, 1)
	n := c.expect(answered)
	defer c.forget(n)

	id := strconv.AppendUint(nil, n, 10)
	err := c.send(ctx, Message{ID: id, Method: method, Body: params})
	if err == nil {
		select {
		case a := <-answered:
			return a.result, a.err
		case <-c.input.Done():
			err = context.Cause(c.input)
		case <-ctx.Done():
		}
	}
	switch {
	case len(answered) > 0:
		a := <-answered
		return a.result, a.err
	case ctx.Err() == nil:
		return nil, err
	case method != "initialize": // which MCP forbids cancelling
		c.cancelOutgoing(ctx, id)
	}
	return nil, context.Cause(ctx)
}

func (c *Conn) expect(answered chan<- answer) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.outgoing[c.lastID] = answered
	return c.lastID
}

func (c *Conn) forget(n uint64) chan<- answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.outgoing[n]
	delete(c.outgoing, n)
	return answered
}

func (c *Conn) deliver(m envelope) {
	n, _ := strconv.ParseUint(string(m.answerID()), 10, 64)
	if answered := c.forget(n); answered != nil {
		answered <- m.answer()
	}
}

// cancelOutgoing tells the peer that a call is no longer wanted. It waits a
// moment, so that the notice is out even if the caller exits next, but no
// longer, since the peer may be stuck.
func (c *Conn) cancelOutgoing(ctx context.Context, id []byte) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	go func() {
		defer done()
		_ = c.Notify(ctx, methodCancelled, []byte(`{"requestId":`+string(id)+`}`))
	}()
	select {
	case <-ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
}
