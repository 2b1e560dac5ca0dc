package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A discovery says where and for what to sign in.
type discovery struct {
	authServer
	resource       string
	resourceScopes []string
}

// An authServer is what we use of an authorization server's metadata.
type authServer struct {
	issuer, authorizationURL, tokenURL, registrationURL string
	scopes, authMethods, challengeMethods               []string
	readsClientMetadata, namesIssuer                    bool
	// metadataURL is where discovery found all this.
	metadataURL string
}

func parseAuthServer(metadata gjson.Result) authServer {
	return authServer{
		issuer:              metadata.Get("issuer").Str,
		authorizationURL:    metadata.Get("authorization_endpoint").Str,
		tokenURL:            metadata.Get("token_endpoint").Str,
		registrationURL:     metadata.Get("registration_endpoint").Str,
		scopes:              words(metadata.Get("scopes_supported")),
		authMethods:         words(metadata.Get("token_endpoint_auth_methods_supported")),
		challengeMethods:    words(metadata.Get("code_challenge_methods_supported")),
		readsClientMetadata: metadata.Get("client_id_metadata_document_supported").Bool(),
		namesIssuer:         metadata.Get("authorization_response_iss_parameter_supported").Bool(),
	}
}

// words reads a list of strings, or one string with spaces in its place.
func words(value gjson.Result) (list []string) {
	for _, item := range value.Array() {
		list = append(list, strings.Fields(item.Str)...)
	}
	return list
}

func (a *Account) discover(ctx context.Context, challenge Challenge) (discovery, error) {
	resource, err := a.describeResource(ctx, challenge)
	if err != nil {
		return discovery{}, fmt.Errorf("cannot find out how to sign in: %w", err)
	}
	issuer := a.origin()
	if named := words(resource.Get("authorization_servers")); len(named) > 0 {
		issuer = strings.TrimSuffix(named[0], "/")
	}
	// The URL's query is left out, since it may hold a key.
	found := discovery{resource: cmp.Or(resource.Get("resource").Str, a.origin()+a.server.EscapedPath()), resourceScopes: words(resource.Get("scopes_supported"))}
	found.authServer, err = a.describeIssuer(ctx, issuer)
	switch {
	case err != nil:
		return discovery{}, fmt.Errorf("cannot read the authorization server's metadata: %w; oauth.authServerMetadataUrl can name the right document", err)
	case found.tokenURL != "":
		return found, a.checkIssuer(found)
	case !challenge.Refused:
		return discovery{}, errors.New("the server does not ask for a sign-in")
	}
	// Before 2025-06-18, a server with no metadata had these paths, and had to support PKCE.
	found.authServer = authServer{issuer: issuer, authorizationURL: issuer + "/authorize", tokenURL: issuer + "/token", registrationURL: issuer + "/register"}
	found.challengeMethods = []string{"S256"}
	return found, a.checkIssuer(found)
}

func (a *Account) origin() string { return a.server.Scheme + "://" + a.server.Host }

// describeResource reads the server's metadata (RFC 9728), which is empty if it
// publishes none.
func (a *Account) describeResource(ctx context.Context, challenge Challenge) (gjson.Result, error) {
	root := a.origin() + "/.well-known/oauth-protected-resource"
	ownPath := root + strings.TrimSuffix(a.server.EscapedPath(), "/")
	for _, address := range slices.Compact([]string{cmp.Or(challenge.MetadataURL, ownPath), ownPath, root}) {
		metadata, err := a.getDocument(ctx, address)
		switch resource := metadata.Get("resource").Str; {
		case err != nil:
			return gjson.Result{}, err
		case resource == "":
			continue
		case resource != a.settings.Resource && !covers(resource, a.server):
			// A token for that resource must not be handed to this server.
			return gjson.Result{}, fmt.Errorf("the server's metadata is for another server, %q; if both are one service, set oauth.resource to that", resource)
		}
		return metadata, nil
	}
	return gjson.Result{}, nil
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
// Connect's), which is empty if it publishes none.
func (a *Account) describeIssuer(ctx context.Context, issuer string) (authServer, error) {
	if a.settings.MetadataURL != "" {
		metadata, err := a.getDocument(ctx, a.settings.MetadataURL)
		configured := parseAuthServer(metadata)
		if err == nil && configured.tokenURL == "" {
			err = errors.New("the configured document is missing or has no token_endpoint")
		}
		return configured, err
	}
	u, err := url.Parse(issuer)
	if err != nil {
		return authServer{}, err
	}
	const own, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin := u.Scheme + "://" + u.Host
	path := u.EscapedPath()
	for _, address := range slices.Compact([]string{origin + own + path, origin + openID + path, origin + path + openID}) {
		metadata, err := a.getDocument(ctx, address)
		switch found := parseAuthServer(metadata); {
		case err != nil:
			return authServer{}, err
		case found.tokenURL == "":
		case !a.isIssuer(found.issuer, issuer):
			return authServer{}, fmt.Errorf("the issuer %q does not match %q", found.issuer, issuer)
		default:
			found.metadataURL = address
			return found, nil
		}
	}
	return authServer{}, nil
}

// isIssuer reports whether the metadata's issuer is the expected one. An MCP server that
// is its own authorization server may add any path, as it could before 2025-06-18.
func (a *Account) isIssuer(claimed, expected string) bool {
	return strings.TrimSuffix(claimed, "/") == expected || expected == a.origin() && strings.HasPrefix(claimed, expected+"/")
}

// scope chooses the least that will do: what the user set, or else what the
// server asked for, or else what it advertises.
func (a *Account) scope(found discovery, challenge Challenge) string {
	r, _ := a.store.read() // saving reports the same error
	scope := cmp.Or(a.settings.Scope, challenge.Scope, strings.Join(found.resourceScopes, " "))
	if challenge.NeedsScope {
		scope += " " + challenge.Scope
	}
	return joinScopes(scope, r.WantedScope)
}
