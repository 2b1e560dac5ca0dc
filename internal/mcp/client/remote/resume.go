package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

const (
	defaultRetry = 500 * time.Millisecond
	shortestWait = 10 * time.Millisecond
	longestWait  = 30 * time.Second
	// maxResumes is how often in a row a call's stream may fail to reopen.
	maxResumes = 3
)

var errLostAnswer = errors.New("the connection broke before the server answered; the call may have run")

// follow reads a call's stream of events up to the answer. If the stream
// breaks, it asks for the rest; it never posts the call again.
func (s *Streamable) follow(ctx context.Context, call jsonrpc.Message, body io.Reader) error {
	var at position
	err := s.relayUntilAnswer(call, body, &at)
	for failures := 0; errors.Is(err, io.EOF); {
		if at.lastID == "" || failures == maxResumes || !at.wait(ctx, failures) {
			return errLostAnswer
		}
		rest, openErr := s.resume(ctx, at)
		if failures++; openErr == nil {
			failures, err = 0, s.relayUntilAnswer(call, rest, &at)
			_ = rest.Close()
		}
	}
	return err
}

func (s *Streamable) resume(ctx context.Context, at position) (io.ReadCloser, error) {
	header := s.sessionHeader()
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	return s.openStream(ctx, header)
}

// wait sleeps for as long as the server asked, doubled for each failure, and
// reports whether ctx is still alive.
func (p position) wait(ctx context.Context, failures int) bool {
	delay := max(cmp.Or(p.retry, defaultRetry), shortestWait) << min(failures, 8)
	select {
	case <-time.After(min(delay, max(p.retry, longestWait))):
		return true
	case <-ctx.Done():
		return false
	}
}

// Listen keeps a stream open for what the server says unasked, if it offers
// one. It waits a moment for that, since what is said before is lost. If the
// server rejects a stream that it used to offer, Listen calls rejected.
func (s *Streamable) Listen(rejected func()) {
	ctx, cancel := context.WithCancel(s.life)
	s.mu.Lock()
	s.stopListening = cancel
	s.mu.Unlock()
	tried := make(chan struct{})
	go s.listen(ctx, sync.OnceFunc(func() { close(tried) }), rejected)
	select {
	case <-tried:
	case <-time.After(100 * time.Millisecond):
	}
}

func (s *Streamable) listen(ctx context.Context, tried, rejected func()) {
	var at position
	for failures, offered := 0, false; ; failures++ {
		body, err := s.resume(ctx, at)
		tried()
		status, refused := errors.AsType[*StatusError](err)
		switch {
		case err == nil:
			opened := time.Now()
			s.relay(newEventReader(body, &at))
			_ = body.Close()
			if offered = true; time.Since(opened) > time.Second {
				failures = 0
			}
		case refused && offered && status.Rejected():
			at.lastID = ""
			rejected()
		case refused && !offered && status.Code < http.StatusInternalServerError:
			return
		default:
			at.lastID = "" // the server may no longer have that event
		}
		if !at.wait(ctx, failures) {
			return
		}
	}
}
