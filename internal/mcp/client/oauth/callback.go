package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

// A callback receives the browser's redirect, by itself or pasted.
type callback struct {
	url     string
	state   string
	server  *http.Server // nil if the address is not on this machine
	answers chan url.Values
}

func listen(settings config.OAuth, state string) (*callback, error) {
	c := &callback{url: cmp.Or(settings.RedirectURL, "http://127.0.0.1/callback"), state: state, answers: make(chan url.Values, 1)}
	u, err := url.Parse(strings.Replace(c.url, ":{port}", "", 1))
	if err != nil {
		return nil, fmt.Errorf("the redirect address is not a URL: %w", err)
	}
	if u.Scheme != "http" || !isLoopback(u) {
		return c, nil
	}
	host := strings.Replace(u.Hostname(), "localhost", "127.0.0.1", 1)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, cmp.Or(u.Port(), strconv.Itoa(settings.CallbackPort))))
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser: %w; end what uses that port, or change oauth.callbackPort", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	u.Host = net.JoinHostPort(u.Hostname(), port)
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestTimeout}
	c.url = u.String()
	go c.server.Serve(listener) //nolint:errcheck // It always ends with an error, at close.
	return c, nil
}

func (c *callback) close() {
	if c.server != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_ = c.server.Shutdown(ctx) // lets the browser have its page
		_ = c.server.Close()
	}
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if fault := c.accept(r.URL.Query()); fault != "" {
		http.Error(w, fault, http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, "You can close this page and go back to the terminal.\n")
}

// accept takes a redirect, or says what is wrong with it. A wrong redirect does not end
// the sign-in, because any web page could send one.
func (c *callback) accept(query url.Values) (fault string) {
	switch {
	case !query.Has("code") && !query.Has("error"):
		return "That address has no code. Use the whole address that the browser ended on, even if its page did not load."
	case query.Get("state") != c.state:
		return "That address belongs to another sign-in."
	}
	select {
	case c.answers <- query:
	default:
	}
	return ""
}

func (c *callback) await(ctx context.Context, prompt Prompt) (url.Values, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		switch err := c.askForPaste(ctx, prompt); {
		case errors.Is(err, io.EOF) && c.server == nil:
			cancel(errors.New("this server's redirect address has to be pasted, and none was"))
		case err != nil && !errors.Is(err, io.EOF):
			cancel(err)
		}
	}()
	select {
	case answer := <-c.answers:
		return answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *callback) askForPaste(ctx context.Context, prompt Prompt) error {
	if prompt.Paste == nil {
		return io.EOF
	}
	for fault := ""; ctx.Err() == nil; {
		pasted, err := prompt.Paste(ctx, fault)
		if err != nil {
			return err
		}
		address, _, _ := strings.Cut(strings.Trim(pasted, " \t\r\n\"'<>"), "#")
		query, _ := url.ParseQuery(address[strings.IndexByte(address, '?')+1:])
		fault = c.accept(query)
		if fault == "" {
			break
		}
	}
	return nil
}
