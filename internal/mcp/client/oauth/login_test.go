package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource"
	issuerPath   = "/.well-known/oauth-authorization-server"
	endpoints    = `"issuer":"ORIGIN","authorization_endpoint":"ORIGIN/a?kept=1","token_endpoint":"ORIGIN/t","registration_endpoint":"ORIGIN/r"`
)

// A site serves documents by path, with ORIGIN standing for its own address.
type site struct {
	*Account
	page, tokenRequest url.Values
}

func newSite(t *testing.T, settings config.OAuth, documents map[string]string) *site {
	s := &site{}
	usual := map[string]string{
		issuerPath: "{" + endpoints + "}",
		"/r":       `{"client_id":"registered"}`,
		"/t":       `{"access_token":"granted","refresh_token":"again"}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _ = r.ParseForm(); r.URL.Path == "/t" {
			id, secret, _ := r.BasicAuth()
			s.tokenRequest = r.PostForm
			s.tokenRequest.Set("basic", id+":"+secret)
		}
		w.Header().Set("Content-Type", "application/json")
		document := cmp.Or(documents[r.URL.Path], usual[r.URL.Path])
		if document == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, strings.ReplaceAll(document, "ORIGIN", "http://"+r.Host))
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL + "/mcp?key=hidden")
	settings.MetadataURL = strings.ReplaceAll(settings.MetadataURL, "ORIGIN", server.URL)
	s.Account = NewAccount(pi.Dirs{Agent: t.TempDir()}, "site", address, settings)
	return s
}

// login pastes an address with this query and the right state.
func (s *site) login(ctx context.Context, challenge Challenge, query string) error {
	challenge.Refused = true
	return s.Login(ctx, challenge, Prompt{
		Show: func(page string) { u, _ := url.Parse(page); s.page = u.Query() },
		Paste: func(context.Context, string) (string, error) {
			return "?state=" + s.page.Get("state") + "&" + query, nil
		},
	})
}

func TestSettingsShapeTheSignIn(t *testing.T) {
	for _, test := range []struct {
		settings  config.OAuth
		documents map[string]string
		page      string // what the page's query must hold
		token     string // and the token request
	}{
		{config.OAuth{}, nil, "kept=1&client_id=registered&code_challenge_method=S256&resource=ORIGIN/mcp", "client_id=registered&code=c&basic=:"},
		{config.OAuth{ClientID: "mine", ClientSecret: "s3cret"}, nil, "client_id=mine", "basic=mine:s3cret"},
		{config.OAuth{Params: map[string]string{"audience": "api", "response_type": "token"}}, nil, "audience=api&response_type=code", ""},
		{config.OAuth{RedirectURL: "https://app.test/back"}, nil, "redirect_uri=https://app.test/back", "redirect_uri=https://app.test/back"},
		{config.OAuth{MetadataURL: "ORIGIN/right"}, map[string]string{issuerPath: "[", "/right": "{" + endpoints + "}"}, "kept=1", ""},
		{config.OAuth{}, map[string]string{resourcePath: `{"resource":"ORIGIN","scopes_supported":["a","b"]}`}, "scope=a b&resource=ORIGIN", "resource=ORIGIN"},
		{config.OAuth{Scope: "own"}, map[string]string{resourcePath: `{"resource":"ORIGIN/","scopes_supported":["a"]}`}, "scope=own", ""},
	} {
		s := newSite(t, test.settings, test.documents)
		if err := s.login(t.Context(), Challenge{}, "code=c"); err != nil {
			t.Errorf("%+v: %v", test, err)
		}
		for want, got := range map[string]url.Values{test.page: s.page, test.token: s.tokenRequest} {
			parts, _ := url.ParseQuery(strings.ReplaceAll(want, "ORIGIN", s.origin()))
			for name := range parts {
				if got.Get(name) != parts.Get(name) {
					t.Errorf("%+v: %s is %q", test, name, got.Get(name))
				}
			}
		}
		if saved, _ := os.ReadFile(s.store.file.Path); strings.Contains(string(saved), "s3cret") || strings.Contains(string(saved), "hidden") {
			t.Errorf("the file holds %s", saved)
		}
	}
}

func TestSignInsThatMustFail(t *testing.T) {
	for _, test := range []struct{ path, document, query, want string }{
		{resourcePath, `{"resource":"https://other.test/mcp"}`, "code=c", "for another server"},
		{resourcePath, `{"resource":"ORIGIN/mc"}`, "code=c", "for another server"},
		{issuerPath, `{` + endpoints + `,"issuer":"https://other.test"}`, "code=c", "does not match"},
		{issuerPath, `{` + endpoints + `,"authorization_endpoint":"file://localhost/x"}`, "code=c", "needs HTTPS"},
		{issuerPath, `{` + endpoints + `,"code_challenge_methods_supported":["plain"]}`, "code=c", "PKCE"},
		{issuerPath, `{` + endpoints + `,"registration_endpoint":""}`, "code=c", "set oauth.clientId"},
		{issuerPath, `{` + endpoints + `,"authorization_response_iss_parameter_supported":true}`, "code=c", "names the issuer"},
		{"/r", `{"client_id":7,"client_secret":"s3cret"}`, "code=c", "cannot register a client"},
		{"/t", `{"error":"invalid_grant","error_description":"s3cret is used"}`, "code=s3cret", "invalid_grant ([secret] is used)"},
		{"", "", "code=c&iss=https://other.test", "names the issuer"},
		{"", "", "error=access_denied", "was refused: access_denied"},
	} {
		s := newSite(t, config.OAuth{}, map[string]string{test.path: test.document})
		got := fmt.Sprint(s.login(t.Context(), Challenge{}, test.query))
		if token, _ := s.Token(t.Context()); token != "" || !strings.Contains(got, test.want) || strings.Contains(got, "s3cret") {
			t.Errorf("%+v: %s", test, got)
		}
	}
}

func TestPlainHTTPIsOnlyBetweenLocalPrograms(t *testing.T) {
	for pair, allowed := range map[[2]string]bool{
		{"http://localhost:1", "http://[::1]:2"}:   true,
		{"https://mcp.test", "https://auth.test"}:  true,
		{"https://mcp.test", "http://127.0.0.1:2"}: false,
		{"http://localhost:1", "http://auth.test"}: false,
	} {
		server, _ := url.Parse(pair[0])
		target, _ := url.Parse(pair[1])
		if err := (guard{server}).check(target); (err == nil) != allowed {
			t.Errorf("%q: %v", pair, err)
		}
	}
}

func TestAWantedScopeIsAddedAtTheNextSignIn(t *testing.T) {
	s := newSite(t, config.OAuth{}, nil)
	_ = s.login(t.Context(), Challenge{Scope: "read"}, "code=c")
	if _, err := s.Renew(t.Context(), "granted", Challenge{NeedsScope: true, Scope: "write"}); !errors.Is(err, ErrSignIn) {
		t.Errorf("the error is %v", err)
	}
	if token, _ := s.Token(t.Context()); token != "granted" {
		t.Errorf("the token is now %q", token)
	}
	if _ = s.login(t.Context(), Challenge{}, "code=c"); s.page.Get("scope") != "read write" {
		t.Errorf("asked for %q", s.page.Get("scope"))
	}
}

func TestAClientThatActsForItselfNeedsNoPerson(t *testing.T) {
	s := newSite(t, config.OAuth{ClientCredentials: true, ClientID: "robot", ClientSecret: "s"}, nil)
	token, err := s.Renew(t.Context(), "", Challenge{Refused: true})
	if token != "granted" || s.tokenRequest.Get("grant_type") != "client_credentials" {
		t.Errorf("got %q, %v for %v", token, err, s.tokenRequest)
	}
}

func TestTheRedirectAddress(t *testing.T) {
	for configured, want := range map[string]string{
		"":                           "http://127.0.0.1:/callback",
		"http://localhost/cb":        "http://localhost:/cb",
		"http://localhost:{port}/cb": "http://localhost:/cb",
	} {
		back, err := listen(config.OAuth{RedirectURL: configured}, "state")
		if err != nil {
			t.Fatal(err)
		}
		u, _ := url.Parse(back.url)
		if strings.Replace(back.url, ":"+u.Port(), ":", 1) != want || u.Port() == "" {
			t.Errorf("%q became %s", configured, back.url)
		}
		if _, err := listen(config.OAuth{RedirectURL: back.url}, "state"); err == nil || !strings.Contains(err.Error(), "callbackPort") {
			t.Errorf("a second listener: %v", err)
		}
		back.close()
	}
}
