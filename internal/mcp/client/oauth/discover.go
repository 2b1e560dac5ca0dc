package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// A Challenge is what a server said when it refused a request. The zero value
// means that it has refused none.
type Challenge struct {
	Refused     bool
	NeedsScope  bool // the token is good, but not for this
	Scope       string
	MetadataURL string
}

// ChallengeOf returns the challenge in a response.
func ChallengeOf(response *http.Response) Challenge {
	c := Challenge{Refused: response.StatusCode == http.StatusUnauthorized}
	if !c.Refused && response.StatusCode != http.StatusForbidden {
		return c
	}
	offers, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, offer := range offers {
		if offer.Scheme == "bearer" {
			c.NeedsScope = offer.Params["error"] == "insufficient_scope"
			c.Scope, c.MetadataURL = offer.Params["scope"], offer.Params["resource_metadata"]
		}
	}
	c.Refused = c.Refused || c.NeedsScope
	return c
}

// A discovery says where and for what to sign in.
type discovery struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string // that the resource advertises
}

func (a *Account) discover(ctx context.Context, challenge Challenge) (discovery, error) {
	resource, err := a.describeResource(ctx, challenge)
	if err != nil {
		return discovery{}, fmt.Errorf("cannot find out how to sign in: %w", err)
	}
	issuer := a.origin()
	if len(resource.AuthorizationServers) > 0 {
		issuer = strings.TrimSuffix(resource.AuthorizationServers[0], "/")
	}
	found := discovery{resource: resource.Resource, scopes: resource.ScopesSupported}
	if found.AuthServerMeta, err = a.describeIssuer(ctx, issuer); err != nil {
		return discovery{}, fmt.Errorf("cannot read the authorization server's metadata: %w; oauth.authServerMetadataUrl can name the right document", err)
	}
	if found.AuthServerMeta != nil {
		return found, nil
	}
	if !challenge.Refused {
		return discovery{}, errors.New("the server does not ask for a sign-in")
	}
	// Before 2025-06-18, a server with no metadata had these paths.
	found.AuthServerMeta = &oauthex.AuthServerMeta{
		Issuer:                issuer,
		AuthorizationEndpoint: issuer + "/authorize",
		TokenEndpoint:         issuer + "/token",
		RegistrationEndpoint:  issuer + "/register",
	}
	return found, nil
}

func (a *Account) origin() string { return a.server.Scheme + "://" + a.server.Host }

// describeResource reads the server's metadata (RFC 9728). Discovery does not
// use the SDK's readers, which reject servers that MCP's earlier revisions
// allow, those that name their origin as the resource, and private addresses.
func (a *Account) describeResource(ctx context.Context, challenge Challenge) (oauthex.ProtectedResourceMetadata, error) {
	root := a.origin() + "/.well-known/oauth-protected-resource"
	ownPath := root + strings.TrimSuffix(a.server.EscapedPath(), "/")
	for _, address := range []string{cmp.Or(challenge.MetadataURL, ownPath), ownPath, root} {
		var resource oauthex.ProtectedResourceMetadata
		switch err := a.getDocument(ctx, address, &resource); {
		case errors.Is(err, errNoDocument), err == nil && resource.Resource == "":
			continue
		case err != nil:
			return resource, err
		case !covers(resource.Resource, a.server):
			// A token for that resource must not be handed to this server.
			return resource, fmt.Errorf("the server's metadata is for another server, %q", resource.Resource)
		}
		return resource, nil
	}
	// The query is left out, since it may hold a key.
	return oauthex.ProtectedResourceMetadata{Resource: a.origin() + a.server.EscapedPath()}, nil
}

// covers reports whether a resource is the server or a path above it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && SameOrigin(u, server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// describeIssuer reads an authorization server's metadata (RFC 8414, or OpenID
// Connect's), and returns nil if it publishes none.
func (a *Account) describeIssuer(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	if a.settings.MetadataURL != "" {
		var configured oauthex.AuthServerMeta
		return &configured, a.getDocument(ctx, a.settings.MetadataURL, &configured)
	}
	u, err := url.Parse(issuer)
	if err != nil {
		return nil, err
	}
	const own, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin, path := u.Scheme+"://"+u.Host, u.EscapedPath()
	for _, address := range slices.Compact([]string{origin + own + path, origin + openID + path, origin + path + openID}) {
		var meta oauthex.AuthServerMeta
		switch err := a.getDocument(ctx, address, &meta); {
		case errors.Is(err, errNoDocument), err == nil && meta.TokenEndpoint == "":
			continue
		case err != nil:
			return nil, err
		case !a.isIssuer(meta.Issuer, issuer):
			return nil, fmt.Errorf("its issuer %q does not match %q", meta.Issuer, issuer)
		}
		return &meta, nil
	}
	return nil, nil
}

// isIssuer lets a server that signs its users in itself do so under any path,
// as it could before 2025-06-18.
func (a *Account) isIssuer(claimed, expected string) bool {
	return strings.TrimSuffix(claimed, "/") == expected || expected == a.origin() && strings.HasPrefix(claimed, expected+"/")
}

// scope chooses the least that will do: what the user set, or else what the
// server asked for, or else what it advertises.
func (a *Account) scope(found discovery, challenge Challenge) string {
	r, _ := a.store.read() // saving reports the same error
	scope := cmp.Or(a.settings.Scope, challenge.Scope, strings.Join(found.scopes, " "))
	if challenge.NeedsScope {
		scope += " " + challenge.Scope
	}
	return joinScopes(scope, r.WantedScope)
}
