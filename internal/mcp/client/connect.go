package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// Connect starts or reaches a server and agrees on the protocol. The context
// bounds only that, and its cause is the error if it ends first.
func Connect(ctx context.Context, server config.Endpoint, options Options) (*Client, error) {
	d := newDialer(server, options)
	c, err := d.connect(ctx)
	return c, explain(d.server, err)
}

type dialer struct {
	server    config.Endpoint
	options   Options
	url       *url.URL // nil unless the server has a valid one
	transport *http.Transport
	account   *oauth.Account // nil if the server does not use OAuth
}

func newDialer(server config.Endpoint, options Options) dialer {
	if server.Redact == nil {
		server.Redact = func(text string) string { return text }
	}
	d := dialer{server: server, options: options}
	u, err := url.Parse(server.URL)
	isHTTP := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
	if isHTTP {
		d.url = u
		d.transport = newTransport(server.CAFiles)
	}
	if d.url != nil && server.OAuth != nil {
		account := oauth.NewAccount(options.Dirs, server.Name, d.url, *server.OAuth, d.transport)
		d.account = account
		d.server.Redact = func(text string) string { return server.Redact(account.Redact(text)) }
	}
	return d
}

func (d dialer) connect(ctx context.Context) (*Client, error) {
	if d.server.Command != "" {
		return d.connectChild(ctx)
	}
	endpoint, err := d.endpoint()
	if err != nil {
		return nil, err
	}
	return d.connectRemote(ctx, endpoint)
}

// connectChild starts a stdio server. If the server rejects initialize, it is started
// again with another protocol version, because some servers exit or stop answering after
// a rejection.
func (d dialer) connectChild(ctx context.Context) (*Client, error) {
	began := time.Now()
	c, err := d.start(ctx)
	if !isAnswer(err) || d.server.Stateless {
		return c, err
	}
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout+time.Since(began))
	defer cancel()
	d.server.ProtocolVersion = otherVersion(err, firstVersion(d.server))
	d.server.Stateless = d.server.ProtocolVersion == ""
	if c, again := d.start(ctx); again == nil {
		return c, nil
	}
	return nil, err
}

func (d dialer) start(ctx context.Context) (*Client, error) {
	child, err := startChild(ctx, d.server, d.options.Dirs)
	if err != nil {
		return nil, err
	}
	c, err := d.open(ctx, child)
	switch {
	case errors.Is(err, jsonrpc.ErrClosed):
		return nil, child.exitError(d.server.Redact)
	case err != nil:
		return nil, child.withStderr(err, d.server.Redact)
	}
	return c, nil
}

func (d dialer) open(ctx context.Context, l link) (*Client, error) {
	c := newClient(d.server, d.options, l)
	if err := c.handshake(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (d dialer) endpoint() (remote.Endpoint, error) {
	if d.url == nil {
		return remote.Endpoint{}, errors.New("the server's url is not an http:// or https:// address")
	}
	return remote.Endpoint{
		URL:       d.url,
		Header:    http.Header(d.server.Header),
		Transport: d.transport,
		Account:   d.account,
		Redact:    d.server.Redact,
	}, nil
}

// connectRemote tries the other transport when the first is turned away, since
// a URL does not say which it is and a "type" is often wrong.
func (d dialer) connectRemote(ctx context.Context, endpoint remote.Endpoint) (*Client, error) {
	first := d.connectStreamable
	second := d.connectSSE
	if d.server.SSE {
		first, second = second, first
	}
	c, err := first(ctx, endpoint)
	status, ok := errors.AsType[*remote.StatusError](err)
	mayBeWrongTransport := ok && !status.Challenge.Refused &&
		status.Code != http.StatusTooManyRequests && status.Code < http.StatusInternalServerError
	if !mayBeWrongTransport {
		return c, err
	}
	ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	c, again := second(ctx, endpoint)
	if again == nil || needsSignIn(again) {
		return c, again
	}
	return nil, fmt.Errorf(`%w; check the server's "url"`, err)
}

// fallbackTimeout bounds a second way of reaching a remote server, so that the
// error of the first is not hidden behind a wait.
const fallbackTimeout = 10 * time.Second

func (d dialer) connectStreamable(ctx context.Context, endpoint remote.Endpoint) (*Client, error) {
	return d.open(ctx, remote.NewStreamable(endpoint))
}

func (d dialer) connectSSE(ctx context.Context, endpoint remote.Endpoint) (*Client, error) {
	stream, err := remote.OpenSSE(ctx, endpoint)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	return d.open(ctx, stream)
}

// isAnswer reports whether the server itself answered with the error.
func isAnswer(err error) bool {
	_, ok := errors.AsType[*jsonrpc.Error](err)
	return ok
}

func needsSignIn(err error) bool {
	return errors.Is(err, ErrSignIn) || challengeIn(err).Refused
}

func challengeIn(err error) oauth.Challenge {
	if status, ok := errors.AsType[*remote.StatusError](err); ok {
		return status.Challenge
	}
	return oauth.Challenge{}
}
