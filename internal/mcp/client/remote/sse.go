package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
)

// An SSE is the transport of MCP 2024-11-05: everything comes in on one stream
// of events, the first of which says where to post.
type SSE struct {
	*link
	postURL *url.URL
}

// OpenSSE opens the stream. The context bounds only that.
func OpenSSE(ctx context.Context, endpoint Endpoint) (*SSE, error) {
	s := &SSE{link: newLink(endpoint)}
	defer context.AfterFunc(ctx, s.close)()
	body, err := s.openStream(s.life, http.Header{})
	if err != nil {
		s.close()
		return nil, err
	}
	events := newEventReader(body, &position{})
	if s.postURL, err = s.awaitPostURL(events); err != nil {
		_ = body.Close()
		s.close()
		return nil, err
	}
	go func() {
		defer body.Close()
		s.relay(events)
		s.end(errors.New("the server ended its stream of events"))
	}()
	return s, nil
}

func (l *link) openStream(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header.Set("Accept", typeEvents)
	response, err := l.do(ctx, request{method: http.MethodGet, url: l.URL, header: header})
	if err != nil {
		return nil, err
	}
	if mediaType(response) != typeEvents {
		_ = response.Body.Close()
		return nil, &StatusError{Code: response.StatusCode, detail: "not a stream of events"}
	}
	return response.Body, nil
}

func (s *SSE) awaitPostURL(events *eventReader) (*url.URL, error) {
	for {
		data, err := events.next()
		if err != nil {
			return nil, errors.New("the server's stream of events ended before it said where to post")
		}
		if events.name != "endpoint" {
			continue
		}
		target, err := s.URL.Parse(string(bytes.TrimSpace(data)))
		if err != nil || !oauth.SameOrigin(target, s.URL) {
			return nil, errors.New("the server asks for messages to be posted to another origin")
		}
		return target, nil
	}
}

// Send implements [jsonrpc.Transport].
func (s *SSE) Send(ctx context.Context, m jsonrpc.Message) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	response, err := s.do(ctx, request{http.MethodPost, s.postURL, http.Header{"Content-Type": {typeJSON}}, m})
	if err == nil {
		discard(response)
	}
	return err
}

// Close ends the stream.
func (s *SSE) Close() { s.close() }

// discard reads a short body to its end, so that its connection is used again.
func discard(response *http.Response) {
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
}
