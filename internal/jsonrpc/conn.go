// Package jsonrpc is a two-way JSON-RPC 2.0 peer that relays params and
// results byte for byte.
//
// Calls run in parallel and may be answered in any order. A notification is
// handled before any message that follows it. Cancelling a call's context
// cancels its handler's context at the other end, through MCP's
// notifications/cancelled, and a cancelled call is not answered.
//
// Neither a bad message nor a panic in a handler ends a connection. A message
// without "jsonrpc":"2.0" is skipped. A message that is malformed, larger than
// [MaxMessage] or nested deeper than [MaxDepth] fails its own call and no other.
// So every raw value that comes out of this package is valid JSON within those
// limits. A raw value that goes in must be valid JSON, may span lines, and must
// not be modified afterwards.
package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// maxServing bounds the calls being handled at once. Beyond it, reading waits.
const maxServing = 4096

// ErrClosed fails the calls that a connection can no longer answer.
var ErrClosed = errors.New("the connection is closed")

// Options configures a connection. The zero value handles no method.
type Options struct {
	// Calls has the handlers of calls, by method. Each runs in a goroutine of
	// its own, and must return soon after its context ends.
	Calls map[string]Handler
	// Notifications has the listeners, by method. Nothing is read while one
	// runs, so it must not wait for a call on the same connection.
	Notifications map[string]Listener
	// Linger is how long handlers may go on after the end of input, for a peer
	// that writes its calls, closes its side and then reads the answers.
	Linger time.Duration
}

// A Transport carries whole messages.
type Transport interface {
	// Receive returns the next message, which the caller then owns. It is not
	// called concurrently. Any error but a [*TooLongError] ends the connection.
	Receive() ([]byte, error)
	// Send may be called concurrently. It returns when ctx ends, if not before.
	// An error fails only the call that was being sent.
	Send(ctx context.Context, m Message) error
}

// A Conn is one end of a connection. It is safe for concurrent use.
type Conn struct {
	transport Transport
	options   Options

	input    context.Context // ends when nothing more will be received
	endInput context.CancelCauseFunc
	serving  context.Context // the parent of every handler's context
	endServe context.CancelFunc
	slots    chan struct{}
	handlers sync.WaitGroup
	batch    []string // the rest of a batch; it belongs to the goroutine that reads

	mu       sync.Mutex
	lastID   uint64
	outgoing map[uint64]chan<- answer
	incoming map[string]*Request
}

// New returns a connection that exchanges one message a line over r and w.
// Nothing is read before [Conn.Run], and closing r and w is left to the caller.
func New(r io.Reader, w io.Writer, options Options) *Conn {
	return Over(Stream(r, w), options)
}

// Over is like [New] for any transport.
func Over(transport Transport, options Options) *Conn {
	c := &Conn{
		transport: transport,
		options:   options,
		slots:     make(chan struct{}, maxServing),
		outgoing:  map[uint64]chan<- answer{},
		incoming:  map[string]*Request{},
	}
	c.input, c.endInput = context.WithCancelCause(context.Background())
	return c
}

// Run serves until the input or ctx ends. It then fails the unanswered calls
// with [ErrClosed], cancels the handlers and waits for them. It returns nil
// unless reading failed. It must be called once.
func (c *Conn) Run(ctx context.Context) error {
	c.serving, c.endServe = context.WithCancel(ctx)
	defer c.endServe()
	go c.receive()
	select {
	case <-c.input.Done():
	case <-ctx.Done():
	}
	c.mu.Lock() // no handler starts after this
	c.endInput(ErrClosed)
	c.mu.Unlock()

	defer time.AfterFunc(c.options.Linger, c.endServe).Stop()
	c.handlers.Wait()
	if err := context.Cause(c.input); err != ErrClosed { //nolint:errorlint // a read error wraps it
		return err
	}
	return nil
}

func (c *Conn) receive() {
	for c.input.Err() == nil {
		m, err := c.next()
		switch {
		case errors.Is(err, io.EOF):
			c.endInput(ErrClosed)
		case err != nil:
			c.endInput(fmt.Errorf("%w: %w", ErrClosed, err))
		case m.isAnswer():
			c.deliver(m)
		case m.isNotification():
			c.listen(m)
		case m.isCall():
			ctx, request := c.register(m)
			if request == nil {
				return
			}
			go c.serve(ctx, request, m.fault)
		}
	}
}

func (c *Conn) next() (envelope, error) {
	if len(c.batch) > 0 {
		item := c.batch[0]
		c.batch = c.batch[1:]
		return open([]byte(item)), nil
	}
	text, err := c.transport.Receive()
	if err == nil {
		c.batch = batchIn(text)
		if len(c.batch) > 0 {
			return c.next()
		}
		return open(text), nil
	}
	if long, ok := errors.AsType[*TooLongError](err); ok {
		return recoverEnvelope(long.head, long.tail, ErrTooLarge), nil
	}
	return envelope{}, err
}

func (c *Conn) listen(m envelope) {
	if m.fault != nil {
		return
	}
	defer func() { _ = recover() }() // A notification has nobody to tell, and must not end the other calls.
	if m.method == methodCancelled {
		c.cancelIncoming(m.params)
	} else if listener := c.options.Notifications[m.method]; listener != nil {
		listener(m.params)
	}
}

// Notify sends a notification. Params may be nil.
func (c *Conn) Notify(ctx context.Context, method string, params json.RawMessage) error {
	return c.send(ctx, Message{Method: method, Body: params})
}

func (c *Conn) send(ctx context.Context, m Message) error {
	if len(m.Body) > MaxMessage {
		return ErrTooLarge
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.transport.Send(ctx, m)
}
