// Package remote carries MCP's messages over HTTP, byte for byte: streamable
// HTTP, and the older HTTP with server-sent events.
//
// Headers and tokens go to the server's own origin and no other. A tool call is
// posted again only after the server has refused its token. No error holds the
// server's URL, which may have a key in it.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
)

// An Endpoint says where a server is and how to be let in.
type Endpoint struct {
	URL       *url.URL
	Header    http.Header
	Transport *http.Transport
	Account   *oauth.Account      // nil to send no token of ours
	Redact    func(string) string // removes secrets from what the server says
}

// A link is what the two transports share: requests out, and messages in.
type link struct {
	Endpoint
	client *http.Client
	inbox  chan received
	life   context.Context
	end    context.CancelCauseFunc
}

type received struct {
	text []byte
	err  error
}

func newLink(endpoint Endpoint) *link {
	l := &link{Endpoint: endpoint, inbox: make(chan received)}
	l.client = &http.Client{Transport: endpoint.Transport, Jar: &originJar{}, CheckRedirect: l.checkRedirect}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// Receive implements [jsonrpc.Transport].
func (l *link) Receive() ([]byte, error) {
	select {
	case m := <-l.inbox:
		return m.text, m.err
	case <-l.life.Done():
		return nil, context.Cause(l.life)
	}
}

func (l *link) deliver(text []byte, err error) {
	select {
	case l.inbox <- received{text, err}:
	case <-l.life.Done():
	}
}

func (l *link) close() {
	l.end(io.EOF)
	l.client.CloseIdleConnections()
	if l.Account != nil {
		l.Account.Wait()
	}
}

// A request is one HTTP request, before it has credentials.
type request struct {
	method  string
	url     *url.URL
	header  http.Header
	message jsonrpc.Message // to post
}

// The limits on waiting for a server that is busy.
const (
	maxBusyRetries  = 3
	longestBusyWait = 30 * time.Second
)

// do returns a response only if its status is one of success. When the server
// says to come back shortly it does so, but never with a tool call: the status
// may come from a service that the tool has already used.
func (l *link) do(ctx context.Context, r request) (*http.Response, error) {
	for retries := 0; ; retries++ {
		response, err := l.withToken(ctx, r)
		status, ok := errors.AsType[*StatusError](err)
		if !ok || status.retryAfter == 0 || status.retryAfter > longestBusyWait || retries == maxBusyRetries || r.message.Method == "tools/call" {
			return response, err
		}
		select {
		case <-time.After(status.retryAfter):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (l *link) withToken(ctx context.Context, r request) (*http.Response, error) {
	if l.Account == nil {
		return l.attempt(ctx, r, "")
	}
	token, err := l.Account.Token(ctx)
	if err != nil {
		return nil, err
	}
	response, err := l.attempt(ctx, r, token)
	if status, ok := errors.AsType[*StatusError](err); ok && status.Challenge.Refused {
		if token, err = l.Account.Renew(ctx, token, status.Challenge); err != nil {
			return nil, err
		}
		return l.attempt(ctx, r, token)
	}
	return response, err
}

func (l *link) attempt(ctx context.Context, r request, token string) (*http.Response, error) {
	var body []byte
	if r.method == http.MethodPost {
		body = r.message.Append(nil)
	}
	out, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, l.failure(err)
	}
	out.Header.Set("User-Agent", "extension-settings")
	for name, values := range l.Header {
		out.Header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	out.Host = out.Header.Get("Host")
	maps.Copy(out.Header, r.header)
	if token != "" {
		out.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := l.client.Do(out)
	if err != nil {
		return nil, l.failure(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, l.statusError(r, response, token)
	}
	return response, nil
}

// failure describes an error of the network. A server that cannot even be dialled
// has gone, which ends the link.
func (l *link) failure(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && !errors.Is(err, context.Canceled) {
		err = fmt.Errorf("cannot reach %s: %w", l.URL.Host, op.Err)
		l.end(err)
		return err
	}
	return fmt.Errorf("the request to %s failed: %w", l.URL.Host, err)
}

func (l *link) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	private := len(l.Header) > 0 || first.Header.Get("Authorization") != "" || first.URL.Scheme == "https" && next.URL.Scheme != "https"
	switch {
	case len(via) > 5:
		return errors.New("too many redirects")
	case next.Method != first.Method, private && !oauth.SameOrigin(next.URL, l.URL):
		return fmt.Errorf("the server redirects to %s://%s%s; if you trust that address, make it the server's url", next.URL.Scheme, next.URL.Host, next.URL.Path)
	}
	next.Header.Del("Referer")
	return nil
}

func mediaType(response *http.Response) string {
	name, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return strings.ToLower(name)
}
