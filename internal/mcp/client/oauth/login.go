package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
)

const loginTimeout = 10 * time.Minute

// A Prompt is how a sign-in talks to the person.
type Prompt struct {
	// Show is given the page on which to approve. It must not wait for that.
	Show func(page string)
	// Paste, if set, asks for the address that the browser ended on, in case it
	// runs on another machine. Its context ends when the browser gets through.
	// After a wrong address it is called again, with the reason. If it returns
	// io.EOF the browser is still awaited; any other error ends the sign-in.
	Paste func(ctx context.Context, retry string) (string, error)
}

// Login signs in and saves the tokens. If it fails, the old ones stay.
func (a *Account) Login(ctx context.Context, challenge Challenge, prompt Prompt) error {
	if a.settings.ClientCredentials {
		_, err := a.signInAsClient(ctx, challenge)
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("the sign-in was not approved within 10 minutes"))
	defer cancel()
	found, err := a.discover(ctx, challenge)
	if err != nil {
		return err
	}
	back, err := listen(a.settings, rand.Text())
	if err != nil {
		return err
	}
	defer back.close()

	l := login{Account: a, found: found, back: back, verifier: oauth2.GenerateVerifier(), scope: a.scope(found, challenge)}
	// Alone, offline_access would displace the server's default scopes.
	if l.scope != "" && slices.Contains(found.scopes, "offline_access") {
		l.scope = joinScopes(l.scope, "offline_access")
	}
	return l.run(ctx, prompt)
}

// A login is one run of the authorization code grant, with PKCE.
type login struct {
	*Account
	found    discovery
	back     *callback
	client   client
	verifier string
	scope    string
}

func (l *login) run(ctx context.Context, prompt Prompt) (err error) {
	if err := l.checkPKCE(); err != nil {
		return err
	}
	l.client, err = l.chooseClient(ctx, l.found, l.back.url, l.scope)
	if err != nil {
		return err
	}
	page, err := l.page()
	if err != nil {
		return err
	}
	prompt.Show(page)
	answer, err := l.back.await(ctx, prompt)
	if err != nil {
		return err
	}
	if err := l.check(answer); err != nil {
		return err
	}
	granted, err := l.grant(ctx, &l.client, url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {answer.Get("code")},
		"code_verifier": {l.verifier},
		"redirect_uri":  {l.back.url},
	})
	if err != nil {
		return err
	}
	return l.store.replace(record{Client: l.client, tokens: granted, Scope: l.scope})
}

// checkPKCE refuses a server that may ignore the challenge, which would let a stolen code be used.
func (l *login) checkPKCE() error {
	switch methods := l.found.challengeMethods; {
	case slices.Contains(methods, "S256"):
		return nil
	case len(methods) > 0:
		return errors.New("the authorization server does not support PKCE with S256")
	case l.settings.MetadataURL != "": // The user vouches for it.
		return nil
	}
	return fmt.Errorf("the authorization server does not say that it supports PKCE; if you know that it does, set oauth.authServerMetadataUrl to %q", l.found.metadataURL)
}

func (l *login) page() (string, error) {
	page, err := url.Parse(l.found.authorizationURL)
	if err == nil {
		err = guard{server: l.server}.check(page)
	}
	if err != nil {
		return "", fmt.Errorf("the authorization page cannot be opened: %w", err)
	}
	query := page.Query()
	for name, value := range l.settings.Params {
		query.Set(name, value)
	}
	for name, value := range map[string]string{
		"response_type":         "code",
		"client_id":             l.client.ID,
		"redirect_uri":          l.back.url,
		"state":                 l.back.state,
		"code_challenge":        oauth2.S256ChallengeFromVerifier(l.verifier),
		"code_challenge_method": "S256",
		"resource":              l.resource(l.client),
		"scope":                 l.scope,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	page.RawQuery = query.Encode()
	return page.String(), nil
}

// check makes sure that the code comes from the issuer that will be sent it (RFC 9207).
func (l *login) check(answer url.Values) error {
	if issuer := answer.Get("iss"); issuer != l.found.issuer && (issuer != "" || l.found.namesIssuer) {
		return fmt.Errorf("the answer names the issuer %q, not %q", issuer, l.found.issuer)
	}
	if answer.Has("error") {
		return fmt.Errorf("the sign-in was refused: %.300s%s", describeError(answer.Get("error"), answer.Get("error_description")), adviceFor(answer.Get("error")))
	}
	return nil
}
