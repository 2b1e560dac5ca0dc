package client

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/textproto"
	"net/url"
	"os"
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
		"the server redirects to " + other: http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP,
		"to another origin":                reply(200, "text/event-stream", "event: endpoint\ndata: "+other+"\n\n"),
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

// fault returns a JSON-RPC error with this status and id.
func fault(status int, id, message string) http.HandlerFunc {
	return reply(status, "application/json", `{"jsonrpc":"2.0","id":`+id+`,"error":{"code":-32000,"message":"`+message+`"}}`)
}

func TestARejectedCallIsRepeatedOnlyIfItWasNotRead(t *testing.T) {
	for _, test := range []struct {
		status         int
		byID, restarts bool
		posts          int32
	}{
		{400, false, true, 2},
		{410, false, true, 2},
		{404, false, true, 2},
		{400, true, true, 1},
		{404, true, true, 1},
		{400, true, false, 1},
		{400, false, false, 1},
		{404, true, false, 1},
		{429, false, false, 1},
	} {
		var posts, sessions atomic.Int32
		c := connect(t, intercept(t, listening(t), func(r *http.Request, m gjson.Result) http.HandlerFunc {
			paying := m.Get("params.name").Str == "pay"
			if paying {
				posts.Add(1)
			} else if m.Get("method").Str == "initialize" {
				sessions.Add(1)
				return nil
			}
			if r.Method != http.MethodPost || sessions.Load() > 1 || posts.Load() == 0 || !paying && !test.restarts {
				return nil
			}
			id := "null"
			if test.byID {
				id = m.Get("id").Raw
			}
			return func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Retry-After", "0")
				fault(test.status, id, "bad session id")(w, r)
			}
		}), Options{})
		_, err := c.CallTool(t.Context(), "pay", nil, Caller{})
		if posts.Load() != test.posts || (err == nil) != (test.posts == 2) {
			t.Errorf("%+v: posted %d times, and ended with %v", test, posts.Load(), err)
		}
		if text(t, c, "echo", `{"text":"on"}`, Caller{}) != "on" || (sessions.Load() == 2) != test.restarts {
			t.Errorf("%+v: %d sessions", test, sessions.Load())
		}
	}
}

func TestASessionThatIsLostBetweenCallsIsRenewed(t *testing.T) {
	var streams, sessions atomic.Int32
	changed := make(chan bool, 1)
	connect(t, intercept(t, listening(t), func(r *http.Request, m gjson.Result) http.HandlerFunc {
		switch {
		case m.Get("method").Str == "initialize":
			sessions.Add(1)
		case r.Method == http.MethodGet && streams.Add(1) == 1:
			return reply(200, "text/event-stream", "retry: 1\n\n")
		case streams.Load() > 0 && sessions.Load() == 1:
			return fault(400, "null", "Server not initialized")
		}
		return nil
	}), Options{OnListChanged: func() { changed <- true }})
	if <-changed; sessions.Load() != 2 {
		t.Errorf("%d sessions", sessions.Load())
	}
}

func TestACookieGoesBackToItsOriginAlone(t *testing.T) {
	balanced := intercept(t, listening(t), func(r *http.Request, _ gjson.Result) http.HandlerFunc {
		if r.Header.Get("Cookie") == "node=2" {
			return nil
		} else if r.Header.Get("Cookie") != "" {
			t.Errorf("another origin's cookie came: %s", r.Header.Get("Cookie"))
		}
		return redirectWithCookie("node=2", "/mcp")
	})
	c := connect(t, config.Endpoint{URL: serve(t, redirectWithCookie("first=1", balanced.URL))}, Options{})
	if got := text(t, c, "echo", `{"text":"hi"}`, Caller{}); got != "hi" {
		t.Errorf("echo = %q", got)
	}
}

func redirectWithCookie(cookie, address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", cookie)
		http.Redirect(w, r, address, http.StatusTemporaryRedirect)
	}
}

func TestABusyServerIsWaitedForWhenConnecting(t *testing.T) {
	for retryAfter, want := range map[string]string{"0": "", "Mon, 01 Jan 2001 00:00:00 GMT": "", "3600": "try again in 1h0m0s"} {
		var requests atomic.Int32
		c, err := Connect(t.Context(), intercept(t, listening(t), func(*http.Request, gjson.Result) http.HandlerFunc {
			if requests.Add(1) > 2 {
				return nil
			}
			return func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}), Options{})
		if err == nil {
			c.Close()
		}
		if want != "" {
			wantError(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", retryAfter, err)
		}
	}
}

func TestAPrivateCertificateAuthority(t *testing.T) {
	g := guard(t)
	target, _ := url.Parse(strings.TrimSuffix(g.URL, "/mcp"))
	proxy := mcptest.Proxy(target)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/oauth-authorization-server" {
			fmt.Fprintf(w, `{"issuer":"https://%s","authorization_endpoint":"%s/a","token_endpoint":"https://%[1]s/t","registration_endpoint":"https://%[1]s/r",`+
				`"code_challenge_methods_supported":["S256"]}`, r.Host, target)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	g.server.URL = front.URL + "/mcp"
	_, err := Connect(t.Context(), g.server, g.options)
	wantError(t, err, "unknown authority", `"caFile"`)

	ca := filepath.Join(t.TempDir(), "ca.pem")
	g.server.CAFiles = []string{ca + ".old", ca}
	_, err = Connect(t.Context(), g.server, g.options)
	wantError(t, err, "ca.pem.old does not exist")

	_ = os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600)
	g.login(t)
	text(t, connect(t, g.server, g.options), "echo", "", Caller{})
}

func TestARevisionThatTheServerSupportsIsAskedFor(t *testing.T) {
	for rejection, pinned := range map[string]string{
		`"message":"no","data":{"supported":["2024-11-05","2025-03-26"],"requested":"2025-11-25"}`: "",
		`"message":"2025-11-25 is not one of 2025-03-26, 2024-11-05"`:                              "",
		`"message":"no"`: "2025-03-26",
	} {
		for _, status := range []int{200, 400} {
			server := intercept(t, listening(t), func(_ *http.Request, m gjson.Result) http.HandlerFunc {
				if m.Get("method").Str != "initialize" || m.Get("params.protocolVersion").Str == "2025-03-26" {
					return nil
				}
				return reply(status, "application/json", `{"jsonrpc":"2.0","id":`+m.Get("id").Raw+`,"error":{"code":-32602,`+rejection+`}}`)
			})
			server.ProtocolVersion = pinned
			if got := connect(t, server, Options{}).session.Load().version; got != "2025-03-26" {
				t.Errorf("%s: asked for %s", rejection, got)
			}
		}
	}
}

func TestAnErrorsDataIsShownWithoutSecrets(t *testing.T) {
	for data, want := range map[string]string{
		`{"elicitations":[{"mode":"url","url":"https:\/\/x.test\/pay?k=s3cret","message":"Add a card."}]}`: "no\nOpen https://x.test/pay?k=*** and then try again. Add a card.",
		`{"field":"id","key":"s3cret"}`: "no\n" + `{"field":"id","key":"***"}`,
		`"with s3\u0063ret"`:            "no\nwith ***",
		`null`:                          "no",
		`""`:                            "no",
	} {
		server := intercept(t, listening(t), func(_ *http.Request, m gjson.Result) http.HandlerFunc {
			if m.Get("method").Str != "tools/call" {
				return nil
			}
			return reply(200, "application/json", `{"jsonrpc":"2.0","id":`+m.Get("id").Raw+`,"error":{"code":-32042,"message":"no","data":`+data+`}}`)
		})
		server.Redact = strings.NewReplacer("s3cret", "***").Replace
		if _, err := connect(t, server, Options{}).CallTool(t.Context(), "pay", nil, Caller{}); fmt.Sprint(err) != want {
			t.Errorf("%s: the error is %q", data, err)
		}
	}
}
