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
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource"
	issuerPath   = "/.well-known/oauth-authorization-server"
	endpoints    = `"issuer":"ORIGIN","authorization_endpoint":"ORIGIN/a?kept=1","token_endpoint":"ORIGIN/t","registration_endpoint":"ORIGIN/r",` +
		`"code_challenge_methods_supported":["S256"]`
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
		_ = r.ParseForm()
		if r.URL.Path == "/t" {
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
	s.Account = NewAccount(pi.Dirs{Agent: t.TempDir()}, "site", address, settings, http.DefaultTransport)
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
		{config.OAuth{Resource: "api://x"}, map[string]string{resourcePath: `{"resource":"api://x"}`}, "resource=api://x", "resource=api://x"},
		{config.OAuth{MetadataURL: "ORIGIN" + issuerPath}, map[string]string{issuerPath: `{"code_challenge_methods_supported":null,` + endpoints + "}"}, "kept=1", ""},
		{config.OAuth{NoResource: true}, nil, "resource=", "resource="},
		{config.OAuth{}, map[string]string{resourcePath: `{"resource":"ORIGIN","scopes_supported":"a b","bearer_methods_supported":7}`}, "scope=a b", ""},
		{config.OAuth{}, map[string]string{issuerPath: `{"ui_locales_supported":"en","jwks_uri":null,"scopes_supported":{},` + endpoints + `}`}, "kept=1", ""},
		{config.OAuth{}, map[string]string{"/r": `{"client_id":"c","client_id_issued_at":"today","scope":["a"]}`}, "client_id=c", ""},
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
		{issuerPath, `{"issuer":"https://other.test",` + endpoints + `}`, "code=c", "does not match"},
		{issuerPath, `{"authorization_endpoint":"file://localhost/x",` + endpoints + `}`, "code=c", "needs HTTPS"},
		{issuerPath, `{"code_challenge_methods_supported":["plain"],` + endpoints + `}`, "code=c", "PKCE"},
		{issuerPath, `{"code_challenge_methods_supported":null,` + endpoints + `}`, "code=c", "does not say that it supports PKCE"},
		{issuerPath, `{"registration_endpoint":"",` + endpoints + `}`, "code=c", "set oauth.clientId"},
		{issuerPath, `{"authorization_response_iss_parameter_supported":true,` + endpoints + `}`, "code=c", "names the issuer"},
		{"/r", `{"client_id":7,"client_secret":"s3cret"}`, "code=c", "cannot register a client"},
		{"/t", `{"error":"invalid_grant","error_description":"s3cret is used"}`, "code=s3cret", "invalid_grant ([secret] is used)"},
		{"", "", "code=c&iss=https://other.test", "names the issuer"},
		{"/t", `{"error":"invalid_target"}`, "code=c", "set oauth.resource"},
		{"", "", "error=invalid_target", "set oauth.resource"},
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
		if err := (guard{server: server}).check(target); (err == nil) != allowed {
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
	_ = s.login(t.Context(), Challenge{}, "code=c")
	if s.page.Get("scope") != "read write" {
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

func TestATokensLifeMayBeOfAnyType(t *testing.T) {
	for answer, expires := range map[string]bool{
		`{"access_token":"t","expires_in":3599.5}`:                    true,
		`{"access_token":"t","expires_in":"3600","scope":["a"]}`:      true,
		`{"access_token":"t","expires_in":1e30}`:                      true,
		`access_token=t&expires_in=3600`:                              true,
		`{"access_token":"t","expires_in":null,"refresh_token":null}`: false,
		`{"access_token":"t","expires_in":"never"}`:                   false,
	} {
		s := newSite(t, config.OAuth{}, map[string]string{"/t": answer})
		err := s.login(t.Context(), Challenge{}, "code=c")
		r, _ := s.store.read()
		if err != nil || r.AccessToken != "t" || r.RefreshAt.IsZero() == expires || expires && time.Until(r.RefreshAt) < 50*time.Minute {
			t.Errorf("%s: %+v, %v", answer, r.tokens, err)
		}
	}
}

func TestTheMethodThatAServerAcceptsIsFoundAndKept(t *testing.T) {
	for _, want := range []string{methodBasic, methodPost, methodBasicWithID} {
		requests := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests++
			_, secret, _ := r.BasicAuth()
			used := methodBasic
			if r.PostFormValue("client_secret") == "s3cret" {
				used = methodPost
			} else if secret == "s3cret" && r.PostFormValue("client_id") == "mine" {
				used = methodBasicWithID
			}
			if used != want {
				http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
				return
			}
			_, _ = io.WriteString(w, `{"access_token":"t","refresh_token":"r"}`)
		}))
		defer server.Close()
		s := newSite(t, config.OAuth{ClientID: "mine", ClientSecret: "s3cret"}, map[string]string{issuerPath: `{"token_endpoint":"` + server.URL + `",` + endpoints + `}`})
		err := s.login(t.Context(), Challenge{}, "code=c")
		requests = 0
		if token, again := s.Renew(t.Context(), "t", Challenge{}); err != nil || token != "t" || requests != 1 {
			t.Errorf("%s: %v, then %v after %d requests", want, err, again, requests)
		}
	}
}

func TestChallenges(t *testing.T) {
	want := Challenge{Refused: true, Scope: "a b", MetadataURL: "https://x.test/m?q=1"}
	for _, header := range []string{
		`Bearer resource_metadata="https://x.test/m?q=1", scope="a b"`,
		`Bearer error="invalid_token" resource_metadata="https://x.test/m?q=1" scope="a b"`,
		`bearer Scope = "a b",resource_metadata=https://x.test/m?q=1`,
		`Basic scope="no", Bearer error_description="a \", Basic b", scope="a b", resource_metadata="https://x.test/m?q=1", DPoP scope="no"`,
	} {
		if got := ChallengeOf(&http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": {header}}}); got != want {
			t.Errorf("%s: %+v", header, got)
		}
	}
}

func TestAConfiguredClientStaysWithItsIssuer(t *testing.T) {
	for _, forItself := range []bool{false, true} {
		documents := map[string]string{issuerPath + "/other": `{"issuer":"ORIGIN/other",` + endpoints + "}"}
		documents["/moved"] = `{"resource":"ORIGIN","authorization_servers":["ORIGIN/other"]}`
		s := newSite(t, config.OAuth{ClientID: "mine", ClientSecret: "s3cret", ClientCredentials: forItself}, documents)
		moved := Challenge{MetadataURL: s.origin() + "/moved"}
		assert.NoError(t, s.login(t.Context(), Challenge{}, "code=c"))

		s.tokenRequest = nil
		if err := s.login(t.Context(), moved, "code=c"); !strings.Contains(fmt.Sprint(err), "mcp logout site") || s.tokenRequest != nil {
			t.Errorf("at another issuer: %v, after sending %v", err, s.tokenRequest)
		}
		_, err := s.Logout()
		assert.NoError(t, err)
		assert.NoError(t, s.login(t.Context(), moved, "code=c"))
	}
}
