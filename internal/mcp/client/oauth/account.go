// Package oauth signs in to MCP servers and keeps the user signed in.
//
// Tokens belong to a server's name and URL together, and are kept in a file
// that only the user can read. They are refreshed under a lock on that file, so
// processes that share a single-use refresh token all stay signed in. No token,
// code or secret appears in an error. A sign-in made with Pi's own MCP is used
// for as long as its access token works, and is never changed.
//
// Servers' documents are read field by field, so that a fault in one that we do
// not need stops no sign-in.
package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// ErrSignIn says that the user must sign in, with [Account.Login].
var ErrSignIn = errors.New("needs sign-in")

// An Account is the sign-in to one server. It is safe for concurrent use.
type Account struct {
	server   *url.URL
	settings config.OAuth
	store    store
	pi       *textfile.Cache[piSignIn]
	http     *http.Client
	turn     chan struct{} // held during a refresh
}

// NewAccount returns the account for a server. It reads nothing yet.
func NewAccount(dirs pi.Dirs, name string, server *url.URL, settings config.OAuth, transport http.RoundTripper) *Account {
	return &Account{
		server:   server,
		settings: settings,
		store:    newStore(dirs, name, server),
		pi:       newPiSignIn(dirs, name, server),
		http:     newHTTPClient(server, transport),
		turn:     make(chan struct{}, 1),
	}
}

// Wait returns when no refresh is under way. To exit during one would lose the
// new refresh token after the old one is spent.
func (a *Account) Wait() {
	a.turn <- struct{}{}
	<-a.turn
}

// Token returns the access token, refreshed if it is due, or "" if there is
// none. It sees at once what other processes have done.
func (a *Account) Token(ctx context.Context) (string, error) {
	r, err := a.store.read()
	switch {
	case err != nil:
		return "", err
	case r.AccessToken == "" && !a.settings.ClientCredentials:
		return a.fromPi(r).accessToken, nil
	case r.RefreshAt.IsZero() || time.Now().Before(r.RefreshAt):
		return r.AccessToken, nil
	}
	if token, err := a.refresh(ctx, r.AccessToken); err == nil {
		return token, nil
	}
	return r.AccessToken, nil // it may still be good; the server will say
}

// Redact returns text without the access token, which servers repeat.
func (a *Account) Redact(text string) string {
	r, _ := a.store.read() // What cannot be read was not sent.
	return Redact(text, r.AccessToken, a.fromPi(r).accessToken)
}

// Redact returns text without the secrets, of which some may be empty.
func Redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}

// Renew returns a token to use in place of one that the server has rejected,
// which may be "".
func (a *Account) Renew(ctx context.Context, rejected string, challenge Challenge) (string, error) {
	switch {
	case a.settings.ClientCredentials:
		return a.signInAsClient(ctx, challenge)
	case challenge.NeedsScope:
		return "", a.rememberScope(challenge)
	}
	token, err := a.refresh(ctx, rejected)
	if errors.Is(err, ErrSignIn) {
		return "", a.rememberScope(challenge)
	}
	return token, err
}

// rememberScope saves the scope that the server asked for, so that the next sign-in
// requests it, even in another process. It returns ErrSignIn.
func (a *Account) rememberScope(challenge Challenge) error {
	if challenge.Scope != "" {
		// Without the note, the user is only asked again.
		_ = a.store.update(func(r *record) error {
			r.WantedScope = joinScopes(r.Scope, r.WantedScope, challenge.Scope)
			return nil
		})
	}
	return ErrSignIn
}

// refresh replaces a stale token, unless another process has done so already.
func (a *Account) refresh(ctx context.Context, stale string) (token string, err error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	// Once sent, the old refresh token is spent: the new one must be saved even
	// if the caller has lost interest, or the file has to be written again.
	ctx = context.WithoutCancel(ctx)
	var fresh *tokens
	err = a.store.update(func(r *record) error {
		if fresh == nil && r.AccessToken == stale {
			renewed, err := a.spendRefreshToken(ctx, r)
			if err != nil {
				return err
			}
			fresh = &renewed
		}
		if fresh != nil {
			r.tokens = *fresh
		}
		token = r.AccessToken
		return nil
	})
	if err == nil && token == "" {
		err = ErrSignIn
	}
	return token, err
}

// spendRefreshToken returns no tokens if the sign-in has ended for good.
func (a *Account) spendRefreshToken(ctx context.Context, r *record) (tokens, error) {
	if r.RefreshToken == "" {
		return tokens{}, ErrSignIn
	}
	fresh, err := a.grant(ctx, &r.Client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {r.RefreshToken}})
	if refusal, ok := errors.AsType[*refusal](err); ok && refusal.final() {
		return tokens{}, nil
	}
	return fresh, err
}

func (a *Account) signInAsClient(ctx context.Context, challenge Challenge) (string, error) {
	if a.settings.ClientID == "" {
		return "", errors.New("the client_credentials grant needs oauth.clientId")
	}
	found, err := a.discover(ctx, challenge)
	if err != nil {
		return "", err
	}
	client := a.configuredClient(found)
	form := url.Values{"grant_type": {"client_credentials"}}
	if scope := a.scope(found, challenge); scope != "" {
		form.Set("scope", scope)
	}
	granted, err := a.grant(ctx, &client, form)
	if err != nil {
		return "", err
	}
	return granted.AccessToken, a.store.replace(record{Client: client, tokens: granted})
}

// Logout forgets the tokens and the client, and reports whether there were tokens.
// A sign-in made with Pi stays in Pi's file, but is no longer used.
func (a *Account) Logout() (bool, error) {
	if a.pi.Get().accessToken == "" {
		return a.store.remove()
	}
	r, err := a.store.read()
	if err != nil {
		return false, err
	}
	hadTokens := r.AccessToken != "" || a.fromPi(r).accessToken != ""
	return hadTokens, a.store.replace(record{SignedOut: true})
}

func joinScopes(lists ...string) string {
	var scopes []string
	seen := map[string]bool{}
	for scope := range strings.FieldsSeq(strings.Join(lists, " ")) {
		if !seen[scope] {
			seen[scope] = true
			scopes = append(scopes, scope)
		}
	}
	return strings.Join(scopes, " ")
}
