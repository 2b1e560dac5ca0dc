package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A client is our registration with an authorization server. It has all that a refresh
// needs.
type client struct {
	ID string `json:"id"`
	// Secret is empty for a configured client, whose secret stays in the configuration.
	Secret   string `json:"secret,omitempty"`
	Method   string `json:"authMethod"`
	TokenURL string `json:"tokenUrl"`
	Resource string `json:"resource"`
	// Issuer is empty in a sign-in from before it was recorded.
	Issuer string `json:"issuer,omitempty"`
}

func (d discovery) client(id, secret, method string) client {
	return client{ID: id, Secret: secret, Method: method, TokenURL: d.tokenURL, Resource: d.resource, Issuer: d.issuer}
}

// checkIssuer keeps a configured client with the authorization server that it first signed
// in at. Otherwise the MCP server could name one of its own, and be sent the client's secret.
func (a *Account) checkIssuer(found discovery) error {
	saved, _ := a.store.read() // Saving reports the same error.
	earlier := saved.Client
	if a.settings.ClientID == "" || earlier.ID != a.settings.ClientID || a.settings.MetadataURL != "" {
		return nil
	}
	if earlier.Issuer == found.issuer || earlier.Issuer == "" && earlier.TokenURL == found.tokenURL {
		return nil
	}
	return fmt.Errorf("oauth.clientId belongs to %q, but the server now names the authorization server %q; if the client is registered there too, run: extension-settings mcp logout %s",
		cmp.Or(earlier.Issuer, earlier.TokenURL), found.issuer, printable.ShellArgument(a.store.name))
}

// configuredClient starts with Basic, which OAuth has every server support.
func (a *Account) configuredClient(found discovery) client {
	method := methodBasic
	switch {
	case a.settings.ClientSecret == "":
		method = methodNone
	case slices.Contains(found.authMethods, methodPost) && !slices.Contains(found.authMethods, methodBasic):
		method = methodPost
	}
	return found.client(a.settings.ClientID, "", method)
}

// chooseClient returns the configured client, or registers a new one for each sign-in.
// An earlier registration may have been deleted, and only the browser would be told.
func (a *Account) chooseClient(ctx context.Context, found discovery, redirectURL, scope string) (client, error) {
	const next = "register one yourself and set oauth.clientId, or send the server a token in its headers"
	switch {
	case a.settings.ClientID != "":
		return a.configuredClient(found), nil
	case a.settings.ClientMetadataURL != "" && found.readsClientMetadata:
		return found.client(a.settings.ClientMetadataURL, "", methodNone), nil
	case found.registrationURL == "":
		return client{}, errors.New("the authorization server does not register clients; " + next)
	}
	registered, err := a.register(ctx, found, redirectURL, scope)
	if err != nil {
		return client{}, fmt.Errorf("cannot register a client: %w; %s", err, next)
	}
	return registered, nil
}

// register registers a client (RFC 7591).
func (a *Account) register(ctx context.Context, found discovery, redirectURL, scope string) (client, error) {
	method := registrationMethod(found.authMethods)
	metadata := map[string]any{
		"client_name":                cmp.Or(a.settings.ClientName, "extension-settings"),
		"application_type":           "native",
		"redirect_uris":              []string{redirectURL},
		"grant_types":                []string{"authorization_code", "refresh_token"},
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": method,
	}
	if scope != "" {
		metadata["scope"] = scope
	}
	request, _ := json.Marshal(metadata) // Strings always encode.
	status, body, err := a.fetch(ctx, http.MethodPost, found.registrationURL, http.Header{"Content-Type": {"application/json"}}, string(request))
	if err != nil {
		return client{}, err
	}
	answer := parseObject(body)
	if status >= http.StatusMultipleChoices || answer.Get("client_id").Str == "" {
		// The rest of the answer may hold a secret, or be a whole web page.
		code := cmp.Or(answer.Get("error").Str, describeStatus(status)+" with no client_id")
		return client{}, fmt.Errorf("%.300s", describeError(code, answer.Get("error_description").Str))
	}
	return found.client(answer.Get("client_id").Str, answer.Get("client_secret").Str, cmp.Or(answer.Get("token_endpoint_auth_method").Str, method)), nil
}

// registrationMethod prefers no secret, and then a secret in the form. Servers disagree
// on how to escape a secret for Basic authentication.
func registrationMethod(supported []string) string {
	switch {
	case len(supported) == 0 || slices.Contains(supported, methodNone):
		return methodNone
	case slices.Contains(supported, methodPost):
		return methodPost
	}
	return methodBasic
}
