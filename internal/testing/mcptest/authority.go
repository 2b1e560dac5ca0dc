package mcptest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

// An authority is an authorization server that approves every sign-in. Its
// codes and refresh tokens work once. It logs "register" and "token GRANT".
type authority struct {
	server       *server
	accessTokens sync.Map
	grants       sync.Map // by refresh token, or by code and PKCE challenge
}

func newAuthority(s *server) *authority { return &authority{server: s} }

// guard refuses in plain text and with no challenge, the least that servers do.
func (a *authority) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if _, known := a.accessTokens.Load(token); a.server.oauth && !known || a.server.token != "" && token != a.server.token {
			http.Error(w, "Unauthorized "+token, http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func (a *authority) route(mux *http.ServeMux) {
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, `{"issuer":"%s","authorization_endpoint":"%[1]s/a","token_endpoint":"%[1]s/t","registration_endpoint":"%[1]s/r",`+
			`"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, "http://"+r.Host)
	})
	mux.HandleFunc("POST /r", func(w http.ResponseWriter, r *http.Request) {
		a.server.logf("register")
		metadata, _ := io.ReadAll(r.Body)
		writeJSON(w, http.StatusCreated, `{"client_id":%q,"redirect_uris":%s}`, rand.Text(), gjson.GetBytes(metadata, "redirect_uris").Raw)
	})
	mux.HandleFunc("GET /a", a.authorize)
	mux.HandleFunc("POST /t", a.issue)
}

func (a *authority) authorize(w http.ResponseWriter, r *http.Request) {
	code := rand.Text()
	a.grants.Store(code+r.FormValue("code_challenge"), true)
	back := url.Values{"code": {code}, "state": {r.FormValue("state")}}
	http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (a *authority) issue(w http.ResponseWriter, r *http.Request) {
	a.server.logf("token %s", r.FormValue("grant_type"))
	grant := r.FormValue("refresh_token")
	if grant == "" {
		grant = r.FormValue("code") + oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	}
	if _, valid := a.grants.LoadAndDelete(grant); !valid {
		writeJSON(w, http.StatusBadRequest, `{"error":"invalid_grant"}`)
		return
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	a.accessTokens.Store(access, true)
	a.grants.Store(refresh, true)
	writeJSON(w, http.StatusOK, `{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":3600}`, access, refresh)
}

func writeJSON(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, format, args...)
}

// Approve plays a browser on another machine: it visits an authorization page
// that approves at once, and returns the address that it is sent on to.
func Approve(page string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, page, nil) //nolint:noctx // The test's own time limit applies.
	if err != nil {
		return "", err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	return response.Header.Get("Location"), response.Body.Close()
}

// Browse plays a browser on this machine: it approves, and follows the redirect.
func Browse(page string) error {
	back, err := Approve(page)
	if err == nil {
		_, err = Approve(back)
	}
	return err
}
