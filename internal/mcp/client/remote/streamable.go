package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
)

const (
	headerSession = "Mcp-Session-Id"
	headerVersion = "Mcp-Protocol-Version"
	// closeTimeout bounds what is done only for the server's sake.
	closeTimeout = time.Second
)

// A Streamable is the streamable HTTP transport: each message is posted, and
// answered with JSON or with a stream of events.
type Streamable struct {
	*link

	mu            sync.Mutex
	session       http.Header // what every request says after initialize
	offeredID     string      // by the answer to initialize
	stopListening context.CancelFunc
}

// NewStreamable returns the transport. It sends nothing yet.
func NewStreamable(endpoint Endpoint) *Streamable {
	return &Streamable{link: newLink(endpoint), session: http.Header{}, stopListening: func() {}}
}

type headerKey struct{}

// Stateless returns the context for a call that belongs to no session, and is
// posted with these headers instead.
func Stateless(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, headerKey{}, header)
}

// BeginSession is called with the version that initialize has agreed on.
func (s *Streamable) BeginSession(version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session = http.Header{headerVersion: {version}}
	if s.offeredID != "" {
		s.session.Set(headerSession, s.offeredID)
	}
}

// HasSession reports whether the server named a session in its answer to initialize.
func (s *Streamable) HasSession() bool { return s.sessionHeader().Get(headerSession) != "" }

func (s *Streamable) sessionHeader() http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.session)
}

// Send implements [jsonrpc.Transport]. For a call it returns once the answer is delivered.
func (s *Streamable) Send(ctx context.Context, m jsonrpc.Message) error {
	extra, stateless := ctx.Value(headerKey{}).(http.Header)
	if stateless && !m.IsCall() {
		return nil // a cancellation, which ending the call's request has already said
	}
	// The request outlives an answered call for a moment: cutting it short
	// would cost the next call a new connection.
	posting, cancel := context.WithCancel(s.life)
	defer context.AfterFunc(ctx, cancel)()
	response, err := s.post(posting, m, extra) //nolint:bodyclose // Discard closes it, below.
	if err != nil {
		cancel()
		return err
	}
	if m.IsCall() && response.StatusCode != http.StatusAccepted {
		err = s.readAnswer(posting, m, response)
	}
	go func() {
		defer cancel()
		defer time.AfterFunc(closeTimeout, cancel).Stop()
		discard(response)
	}()
	return err
}

func (s *Streamable) post(ctx context.Context, m jsonrpc.Message, extra http.Header) (*http.Response, error) {
	opening := m.Method == "initialize"
	header := http.Header{"Content-Type": {typeJSON}, "Accept": {typeJSON + ", " + typeEvents}}
	if !opening {
		maps.Copy(header, s.sessionHeader())
	}
	maps.Copy(header, extra)
	response, err := s.do(ctx, request{http.MethodPost, s.URL, header, m})
	if err == nil && opening {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopListening()
		s.offeredID = response.Header.Get(headerSession)
	}
	return response, err
}

func (s *Streamable) readAnswer(ctx context.Context, call jsonrpc.Message, response *http.Response) error {
	switch mediaType(response) {
	case typeEvents:
		return s.follow(ctx, call, response.Body)
	case "text/html":
		return &StatusError{Code: response.StatusCode, detail: "a web page, not MCP"}
	}
	text, err := jsonrpc.ReadMessage(response.Body)
	if err != nil {
		return fmt.Errorf("cannot read the answer: %w", err)
	}
	if !call.AnsweredBy(text) {
		return s.describe(response.StatusCode, string(text[:min(len(text), maxErrorBody)]))
	}
	s.deliver(text, nil)
	return nil
}

// relayUntilAnswer returns [io.EOF] if the stream ends first.
func (s *Streamable) relayUntilAnswer(call jsonrpc.Message, body io.Reader, at *position) error {
	for events := newEventReader(body, at); ; {
		text, err := events.next()
		if errors.Is(err, jsonrpc.ErrTooLarge) {
			return jsonrpc.ErrTooLarge
		} else if err != nil {
			return io.EOF
		}
		answered := call.AnsweredBy(text)
		if s.deliver(text, nil); answered {
			return nil
		}
	}
}

// Close ends the session, at the server too.
func (s *Streamable) Close() {
	defer s.close()
	if header := s.sessionHeader(); header.Get(headerSession) != "" && s.life.Err() == nil {
		s.end(io.EOF)
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		if response, err := s.do(ctx, request{method: http.MethodDelete, url: s.URL, header: header}); err == nil {
			discard(response)
		}
	}
}
