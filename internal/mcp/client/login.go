package client

import (
	"context"
	"errors"
	"time"

	"github.com/extensionsettings/extension-settings/internal/mcp/client/oauth"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/remote"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
)

// probeTimeout bounds the wait for a server to say how to sign in.
const probeTimeout = 30 * time.Second

// A Prompt is how [Login] talks to the person.
type Prompt = oauth.Prompt

// Login signs in to a server with OAuth. Every connection to it, in any
// process, uses the new token from its next request.
func Login(ctx context.Context, server config.Endpoint, options Options, prompt Prompt) error {
	d := newDialer(server, options)
	switch {
	case server.Command != "":
		return errors.New("only a server with a url has a sign-in")
	case server.OAuth == nil:
		return errors.New("the server's configuration gives it a token or switches OAuth off; remove that to sign in")
	}
	endpoint, err := d.endpoint()
	if err != nil {
		return err
	}
	challenge, err := d.requestChallenge(ctx, endpoint)
	if err == nil {
		err = endpoint.Account.Login(ctx, challenge, prompt)
	}
	return explain(d.server, err)
}

// requestChallenge asks without a token, to hear how the server wants us to sign in.
// Some servers let anyone connect, and refuse only what follows.
func (d dialer) requestChallenge(ctx context.Context, endpoint remote.Endpoint) (oauth.Challenge, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errors.New("the server did not answer within 30s"))
	defer cancel()
	endpoint.Account = nil
	c, err := d.connectRemote(ctx, endpoint)
	if err == nil {
		defer c.Close()
		_, err = c.send(ctx, request{method: "tools/list"})
	}
	if _, answered := errors.AsType[*remote.StatusError](err); answered || isAnswer(err) {
		return challengeIn(err), nil
	}
	return oauth.Challenge{}, err
}

// Logout forgets the sign-in to the server with this name and URL, and reports
// whether there was one. It needs no other field, and contacts nobody.
func Logout(server config.Endpoint, options Options) (bool, error) {
	if server.URL == "" {
		return false, nil
	}
	server.OAuth = &config.OAuth{}
	endpoint, err := newDialer(server, options).endpoint()
	if err != nil {
		return false, err
	}
	return endpoint.Account.Logout()
}

// PiSignIns returns the names of the servers that use a sign-in made with Pi's own MCP.
// A lasting sign-in keeps working. An expiring sign-in works until its access token
// expires, and then needs a [Login]. PiSignIns only reads files.
func PiSignIns(dirs pi.Dirs, servers []*config.Server) (lasting, expiring []string) {
	for _, server := range servers {
		address, err := server.URL()
		if server.Transport == config.Stdio || err != nil {
			continue
		}
		d := newDialer(config.Endpoint{Name: server.Name, URL: address, OAuth: &config.OAuth{}}, Options{Dirs: dirs})
		switch uses, expires := d.account.UsesPi(); {
		case uses && expires:
			expiring = append(expiring, server.Name)
		case uses:
			lasting = append(lasting, server.Name)
		}
	}
	return lasting, expiring
}
