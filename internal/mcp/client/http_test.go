package client

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/textproto"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// intercept stands before a server, and hands the requests that wanted picks to a handler.
func intercept(t *testing.T, behind config.Endpoint, wanted func(r *http.Request, m gjson.Result) http.HandlerFunc) config.Endpoint {
	target, _ := url.Parse(strings.TrimSuffix(behind.URL, "/mcp"))
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	behind.URL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if handler := wanted(r, gjson.ParseBytes(body)); handler != nil {
			handler(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}) + "/mcp"
	return behind
}

func reply(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func bearer(token string) textproto.MIMEHeader {
	return textproto.MIMEHeader{"authorization": {"Bearer " + token}}
}

func TestEitherTransportIsFoundWhateverTheTypeSays(t *testing.T) {
	for _, flag := range []string{"-sse", "-json"} {
		for _, saysSSE := range []bool{false, true} {
			server := listening(t, flag, "-token", "t0ken")
			server.SSE, server.Header = saysSSE, bearer("t0ken")
			if got := text(t, connect(t, server, Options{}), "echo", `{"text":"hi"}`, Caller{}); got != "hi" {
				t.Errorf("%s: echo = %q", flag, got)
			}
		}
	}
}

func TestErrorsOfConnecting(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	for address, want := range map[string]string{
		gone.URL:                                 "cannot reach 127.0.0.1",
		"example.test":                           "not an http:// or https:// address",
		serve(t, http.NotFound):                  "HTTP 404 Not Found: 404 page not found",
		serve(t, reply(200, "text/html", "<p>")): "a web page, not MCP",
		serve(t, reply(503, "text/plain", "down\nfor now")):                                         "HTTP 503 Service Unavailable: down for now",
		serve(t, reply(401, "text/plain", "bad s3cret")):                                            "bad ***; check the token",
		serve(t, reply(400, "application/json", `{"error":{"code":1,"message":"no key: s3cret"}}`)): "no key: ***",
	} {
		server := config.Endpoint{URL: address + "/mcp?key=hidden", Redact: strings.NewReplacer("s3cret", "***").Replace}
		_, err := Connect(t.Context(), server, Options{})
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hidden") {
			t.Errorf("the URL is in %q", err)
		}
	}
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other origin got %v", r.Header) })
	for want, handler := range map[string]http.HandlerFunc{
		"it redirects to " + other: http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP,
		"to another origin":        reply(200, "text/event-stream", "event: endpoint\ndata: "+other+"\n\n"),
	} {
		server := config.Endpoint{URL: serve(t, handler), Header: textproto.MIMEHeader{"X-Api-Key": {"k"}}, SSE: want == "to another origin"}
		_, err := Connect(t.Context(), server, Options{})
		wantError(t, err, want)
	}

	server := intercept(t, listening(t, "-token", "t0ken"), func(r *http.Request, _ gjson.Result) http.HandlerFunc {
		if r.URL.Path == "/mcp" {
			return nil
		}
		return http.RedirectHandler("/mcp", http.StatusTemporaryRedirect).ServeHTTP
	})
	server.URL, server.Header = server.URL+"/", bearer("t0ken")
	connect(t, server, Options{})
}

func TestACallThatMayHaveRunIsNeverPostedAgain(t *testing.T) {
	for want, fault := range map[string]http.HandlerFunc{
		"HTTP 502":              reply(502, "text/html", "<h1>"),
		"the call may have run": reply(200, "text/event-stream", `data: {"jsonrpc":"2.0","id":2,"resu`),
		"failed: EOF":           func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		var posts atomic.Int32
		c := connect(t, intercept(t, listening(t), func(_ *http.Request, m gjson.Result) http.HandlerFunc {
			if m.Get("params.name").Str != "pay" {
				return nil
			}
			posts.Add(1)
			return fault
		}), Options{})
		_, err := c.CallTool(t.Context(), "pay", nil, Caller{})
		if wantError(t, err, want); posts.Load() != 1 || text(t, c, "echo", `{"text":"on"}`, Caller{}) != "on" {
			t.Errorf("%s: posted %d times", want, posts.Load())
		}
	}
}

func TestABrokenStreamIsResumed(t *testing.T) {
	const answer = "data: {\"jsonrpc\":\"2.0\",\"id\":2,\ndata: \"result\":{\"content\":[{\"text\":\"late\"}]}}\n\n"
	c := connect(t, intercept(t, listening(t), func(r *http.Request, m gjson.Result) http.HandlerFunc {
		if m.Get("method").Str == "tools/call" {
			return reply(200, "text/event-stream", "id: e1\nretry: 1\ndata:\n\nid: e2\n"+answer[:20])
		} else if r.Header.Get("Last-Event-ID") == "e1" {
			return reply(200, "text/event-stream", answer)
		}
		return nil
	}), Options{})
	if got := text(t, c, "slow", "", Caller{}); got != "late" {
		t.Errorf("got %q", got)
	}
}

func TestAnExpiredSessionIsRenewedOnce(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	remote := mcptest.Listen("-log", log)
	t.Cleanup(remote.Close)
	c := connect(t, config.Endpoint{URL: remote.URL}, Options{})
	text(t, c, "roots", "", Caller{}) // which needs the listening stream to be open
	remote.ForgetSessions()
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { text(t, c, "echo", "", Caller{}) })
	}
	calls.Wait()
	if len(mcptest.Events(log, "initialize")) != 2 || len(mcptest.Events(log, "tools/call echo")) != 8 {
		t.Errorf("the server saw %q", mcptest.Events(log, ""))
	}
}

func TestARemoteServerThatGoesAwayEndsTheConnection(t *testing.T) {
	for flag, want := range map[string]string{"-sse": "ended its stream", "-json": "cannot reach"} {
		remote := mcptest.Listen(flag)
		c := connect(t, config.Endpoint{URL: remote.URL}, Options{})
		remote.Close()
		<-c.Done()
		wantError(t, c.Err(), want)
	}
}
