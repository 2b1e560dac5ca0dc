package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A guarded is a server that needs a sign-in, and a user who has none yet.
type guarded struct {
	*mcptest.Remote
	server  config.Endpoint
	options Options
	log     string
}

func guard(t *testing.T, flags ...string) *guarded {
	g := &guarded{options: Options{Dirs: pi.Dirs{Agent: t.TempDir()}}, log: filepath.Join(t.TempDir(), "log")}
	g.Remote = mcptest.Listen(append(flags, "-oauth", "-log", g.log)...)
	t.Cleanup(g.Close)
	g.server = config.Endpoint{Name: "fake", URL: g.URL, OAuth: &config.OAuth{}}
	return g
}

func browser(t *testing.T) Prompt {
	return Prompt{Show: func(page string) {
		if err := mcptest.Browse(page); err != nil {
			t.Error(err)
		}
	}}
}

func (g *guarded) login(t *testing.T) {
	t.Helper()
	if err := Login(t.Context(), g.server, g.options, browser(t)); err != nil {
		t.Fatal(err)
	}
}

func (g *guarded) wantSignedOut(t *testing.T, server config.Endpoint) {
	t.Helper()
	_, err := Connect(t.Context(), server, g.options)
	if want := "needs sign-in; run: extension-settings mcp login " + server.Name; !errors.Is(err, ErrSignIn) || err.Error() != want {
		t.Errorf("the error is %v", err)
	}
}

func (g *guarded) tokenFile(t *testing.T) (path, content string) {
	t.Helper()
	paths, _ := filepath.Glob(g.options.Dirs.Own("sign-in/*/tokens.json").Path)
	if len(paths) != 1 {
		t.Fatalf("token files: %q", paths)
	}
	data, _ := os.ReadFile(paths[0])
	return paths[0], string(data)
}

func TestSignInLastsUntilLogoutAndIsForOneNameAndURL(t *testing.T) {
	for _, flag := range []string{"-json", "-sse", "-stateless"} {
		g := guard(t, flag)
		g.wantSignedOut(t, g.server)
		g.login(t)
		text(t, connect(t, g.server, g.options), "echo", "", Caller{})
		g.wantSignedOut(t, config.Endpoint{Name: "other", URL: g.URL, OAuth: &config.OAuth{}})
		g.wantSignedOut(t, config.Endpoint{Name: "fake", URL: g.URL + "?other", OAuth: &config.OAuth{}})

		path, content := g.tokenFile(t)
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode() != 0o600 || gjson.Get(content, "version").Int() != 1 {
			t.Errorf("the file has mode %v and holds %s", info.Mode(), content)
		}
		for _, want := range []bool{true, false} {
			if had, err := Logout(g.server, g.options); had != want || err != nil {
				t.Errorf("logout = %v, %v", had, err)
			}
		}
		g.wantSignedOut(t, g.server)
	}
}

func TestSignInByPasting(t *testing.T) {
	g := guard(t)
	var pastes, retries []string
	err := Login(t.Context(), g.server, g.options, Prompt{
		Show: func(page string) {
			back, _ := mcptest.Approve(page)
			pastes = []string{page, strings.Replace(back, "state=", "state=x", 1), " '" + back + "'\r\n"}
		},
		Paste: func(_ context.Context, retry string) (string, error) {
			retries = append(retries, retry)
			return pastes[len(retries)-1], nil
		},
	})
	if err != nil || len(retries) != 3 || !strings.Contains(retries[1], "has no code") || !strings.Contains(retries[2], "another sign-in") {
		t.Fatalf("%v after %q", err, retries)
	}
	connect(t, g.server, g.options)
}

func TestConnectionsShareASingleUseRefreshToken(t *testing.T) {
	g := guard(t)
	g.login(t)
	var clients []*Client
	for range 4 {
		clients = append(clients, connect(t, g.server, g.options))
	}
	for round := 1; round <= 3; round++ {
		g.ExpireTokens()
		var calls sync.WaitGroup
		for _, c := range append(clients, clients...) {
			calls.Go(func() { text(t, c, "echo", "", Caller{}) })
		}
		calls.Wait()
		if len(mcptest.Events(g.log, "token refresh_token")) != round || len(mcptest.Events(g.log, "tools/call")) != 8*round {
			t.Fatalf("the server saw %q", mcptest.Events(g.log, ""))
		}
	}
}

func TestATokenThatIsDueIsRefreshedBeforeUse(t *testing.T) {
	g := guard(t)
	g.login(t)
	path, content := g.tokenFile(t)
	_ = os.WriteFile(path, regexp.MustCompile(`("refreshAt": ")\d+`).ReplaceAll([]byte(content), []byte("${1}2000")), 0o600)
	connect(t, g.server, g.options)
	if got := mcptest.Events(g.log, "token refresh_token"); len(got) != 1 {
		t.Errorf("refreshed %d times", len(got))
	}
}

func TestOnlyAFinalRefusalSignsOut(t *testing.T) {
	g := guard(t)
	var refusal atomic.Pointer[http.HandlerFunc]
	g.server = intercept(t, g.server, func(r *http.Request, _ gjson.Result) http.HandlerFunc {
		if handler := refusal.Load(); handler != nil && r.URL.Path == "/t" {
			return *handler
		}
		return nil
	})
	g.login(t)
	c := connect(t, g.server, g.options)
	_, content := g.tokenFile(t)

	g.ExpireTokens()
	refusal.Store(new(reply(503, "application/json", `{"error":"busy","error_description":"with `+gjson.Get(content, "refreshToken").Str+`"}`)))
	_, err := c.ListTools(t.Context())
	wantError(t, err, "gave no token: busy (with [secret])")
	refusal.Store(nil)
	text(t, c, "echo", "", Caller{})

	g.ExpireTokens()
	refusal.Store(new(reply(400, "application/json", `{"error":"invalid_grant"}`)))
	if _, err := c.ListTools(t.Context()); !errors.Is(err, ErrSignIn) {
		t.Errorf("the error is %v", err)
	}
	refusal.Store(nil)
	g.login(t)
	text(t, c, "echo", "", Caller{})
}

func TestADamagedTokenFileIsReplacedAndANewerOneKept(t *testing.T) {
	g := guard(t)
	g.login(t)
	path, content := g.tokenFile(t)
	_ = os.WriteFile(path, []byte(content[:len(content)/2]), 0o600)
	g.wantSignedOut(t, g.server)
	g.login(t)

	const newer = `{"version":2,"client":7}`
	_ = os.WriteFile(path, []byte(newer), 0o600)
	wantError(t, Login(t.Context(), g.server, g.options, browser(t)), "newer version")
	_, err := Logout(g.server, g.options)
	wantError(t, err, "newer version")
	if _, content = g.tokenFile(t); content != newer {
		t.Errorf("the file holds %s", content)
	}
}

func TestAServerThatAsksForNoSignIn(t *testing.T) {
	server := listening(t)
	server.OAuth = &config.OAuth{}
	wantError(t, Login(t.Context(), server, Options{Dirs: pi.Dirs{Agent: t.TempDir()}}, Prompt{}), "does not ask for a sign-in")
}

func TestAServerThatRepeatsTheTokenDoesNotGetItShown(t *testing.T) {
	g := guard(t)
	g.login(t)
	_, content := g.tokenFile(t)
	c, token := connect(t, g.server, g.options), gjson.Get(content, "accessToken")
	_, err := c.CallTool(t.Context(), "reject", []byte(`{"text":`+token.Raw+`}`), Caller{})
	wantError(t, err, "[secret]")
	if got := c.Redact("db://rows?token=" + token.Str); got != "db://rows?token=[secret]" {
		t.Errorf("a listing would hold %s", got)
	}
}

func TestASignInMadeWithPiIsUsedAndNeverChanged(t *testing.T) {
	g := guard(t)
	g.server.Name = "my-db"
	g.login(t)
	path, ours := g.tokenFile(t)
	_ = os.Remove(path)
	token := gjson.Get(ours, "accessToken")
	piFile := g.options.Dirs.Global("mcp-auth.json")
	entry := fmt.Sprintf(`{"serverUrl":%q,"tokens":{"access_token":%s,"refresh_token":%s},"tokensExpireAt":1}`, g.URL, token.Raw, gjson.Get(ours, "refreshToken").Raw)
	content := fmt.Sprintf(`{"mcp__my_db|%s":%s}`, g.URL, entry)
	_ = piFile.Write(content)

	c := connect(t, g.server, g.options)
	if got := c.Redact(token.Str); got != "[secret]" {
		t.Errorf("the token shows as %s", got)
	}
	g.wantSignedOut(t, config.Endpoint{Name: "other", URL: g.URL, OAuth: &config.OAuth{}})
	g.wantSignedOut(t, config.Endpoint{Name: "my-db", URL: g.URL + "?other", OAuth: &config.OAuth{}})

	for _, want := range []bool{true, false} {
		if had, err := Logout(g.server, g.options); had != want || err != nil {
			t.Errorf("logout = %v, %v", had, err)
		}
		g.wantSignedOut(t, g.server)
	}

	_ = os.Remove(path)
	connect(t, g.server, g.options)
	g.ExpireTokens()
	g.wantSignedOut(t, g.server)
	if after, _ := piFile.Read(); after.Content != content || mcptest.Events(g.log, "token refresh_token") != nil {
		t.Errorf("Pi's file holds %s, and the server saw %q", after.Content, mcptest.Events(g.log, "token"))
	}
}

func TestWhichOfPisSignInsLast(t *testing.T) {
	home := testbed.NewHome(t)
	home.Write(".pi/agent/mcp.json", `{"mcpServers":{
		"lasting":{"url":"https://A.test:443"}, "expiring":{"url":"https://b.test/mcp"}, "older":{"url":"https://c.test/mcp"},
		"unfinished":{"url":"https://d.test/mcp"}, "none":{"url":"https://b.test/mcp"}, "local":{"command":"x"}}}`)
	home.Write(".pi/agent/mcp-auth.json", `{
		"mcp__lasting|https://a.test/": {"serverUrl":"https://a.test/","tokens":{"access_token":"t"}},
		"mcp__expiring|https://b.test/mcp": {"serverUrl":"https://b.test/mcp","tokens":{"access_token":"t"},"tokensExpireAt":1},
		"https://c.test/mcp": {"serverUrl":"https://c.test/mcp","tokens":{"access_token":"t"}},
		"mcp__unfinished|https://d.test/mcp": {"serverUrl":"https://d.test/mcp","codeVerifier":"v"}}`)
	testbed.SetHome(t, home.Dir)
	dirs := pi.Dirs{Agent: home.Agent, Project: home.Project}
	lasting, expiring := PiSignIns(dirs, config.Load(workspace.In(dirs, pi.FlagApproval(false, true))).Servers)
	if got := fmt.Sprint(lasting, expiring); got != "[lasting older] [expiring]" {
		t.Errorf("got %s", got)
	}
}
