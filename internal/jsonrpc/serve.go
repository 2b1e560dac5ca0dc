package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

// A Handler answers a call. A nil result is sent as null. If the error wraps an
// [*Error], the peer gets its code; any other error is sent as [CodeInternal].
type Handler func(ctx context.Context, request *Request) (json.RawMessage, error)

// A Listener receives a notification's params, which may be nil.
type Listener func(params json.RawMessage)

// A Request is a call from the peer.
type Request struct {
	Method string
	Params json.RawMessage // nil if there are none

	id     json.RawMessage
	cancel context.CancelCauseFunc
}

// ID returns the call's id as the peer wrote it.
func (r *Request) ID() json.RawMessage { return r.id }

// errWithdrawn is the cause of a handler's context when the peer cancels.
var errWithdrawn = withdrawn{}

type withdrawn struct{}

func (withdrawn) Error() string { return "the caller cancelled" }
func (withdrawn) Unwrap() error { return context.Canceled }

// register records an incoming call. It runs before the next message is read, because
// that message may cancel the call. The request is nil if the connection has ended.
func (c *Conn) register(m envelope) (context.Context, *Request) {
	c.slots <- struct{}{}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.input.Err() != nil {
		return nil, nil
	}
	ctx, cancel := context.WithCancelCause(c.serving)
	request := &Request{Method: m.method, Params: m.params, id: m.id, cancel: cancel}
	c.incoming[string(m.id)] = request
	c.handlers.Add(1)
	return ctx, request
}

// IsServing reports whether a call of the method has come in, and its handler has yet to finish.
func (c *Conn) IsServing(method string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, request := range c.incoming {
		if request.Method == method {
			return true
		}
	}
	return false
}

func (c *Conn) release(request *Request) {
	request.cancel(nil)
	c.mu.Lock()
	if c.incoming[string(request.id)] == request {
		delete(c.incoming, string(request.id))
	}
	c.mu.Unlock()
	<-c.slots
	c.handlers.Done()
}

func (c *Conn) serve(ctx context.Context, request *Request, fault error) {
	defer c.release(request)
	result, err := c.handle(ctx, request, fault)
	if len(result) > MaxMessage {
		err = ErrTooLarge
	}
	reply := Message{ID: request.id, Body: result}
	if err != nil {
		reply.Body = encodeError(err)
		reply.Failed = true
	}
	if !errors.Is(context.Cause(ctx), errWithdrawn) {
		_ = c.send(c.serving, reply) // It fails only if the peer has gone.
	}
}

func (c *Conn) handle(ctx context.Context, request *Request, fault error) (_ json.RawMessage, err error) {
	defer func() {
		// Other calls, servers and subagents live in this process too.
		if cause := recover(); cause != nil {
			err = Errorf(CodeInternal, "%.100s failed because of a bug in extension-settings: %v", request.Method, cause)
		}
	}()
	if fault != nil {
		return nil, Errorf(CodeInvalidRequest, "%v", fault)
	}
	handler := c.options.Calls[request.Method]
	if handler == nil {
		return nil, Errorf(CodeMethodNotFound, "unknown method %.100q", request.Method)
	}
	return handler(ctx, request)
}

func (c *Conn) cancelIncoming(params json.RawMessage) {
	id := gjson.GetBytes(params, "requestId").Raw
	c.mu.Lock()
	defer c.mu.Unlock()
	if request := c.incoming[id]; request != nil {
		request.cancel(errWithdrawn)
	}
}
