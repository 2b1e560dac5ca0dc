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
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A client is who we are to an authorization server, and all that a refresh needs.
type client struct {
	ID string `json:"id"`
	// Secret is empty for a configured client, whose secret stays in the configuration.
	Secret   string `json:"secret,omitempty"`
	Method   string `json:"authMethod"`
	TokenURL string `json:"tokenUrl"`
	Resource string `json:"resource"`
}

const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

func (d discovery) client(id, secret, method string) client {
	return client{ID: id, Secret: secret, Method: method, TokenURL: d.TokenEndpoint, Resource: d.resource}
}

// secretMethod returns how the authorization server takes a secret.
func (d discovery) secretMethod() string {
	if methods := d.TokenEndpointAuthMethodsSupported; slices.Contains(methods, methodPost) && !slices.Contains(methods, methodBasic) {
		return methodPost
	}
	return methodBasic
}

func (a *Account) configuredClient(found discovery) client {
	if a.settings.ClientSecret == "" {
		return found.client(a.settings.ClientID, "", methodNone)
	}
	return found.client(a.settings.ClientID, "", found.secretMethod())
}

// chooseClient registers anew for each sign-in. A client from an earlier one
// may have been deleted, which only the browser would be told.
func (a *Account) chooseClient(ctx context.Context, found discovery, redirectURL, scope string) (client, error) {
	const next = "register one yourself and set oauth.clientId, or send the server a token in its headers"
	switch {
	case a.settings.ClientID != "":
		return a.configuredClient(found), nil
	case a.settings.ClientMetadataURL != "" && found.ClientIDMetadataDocumentSupported:
		return found.client(a.settings.ClientMetadataURL, "", methodNone), nil
	case found.RegistrationEndpoint == "":
		return client{}, errors.New("the authorization server does not register clients; " + next)
	}
	method := methodNone
	if methods := found.TokenEndpointAuthMethodsSupported; len(methods) > 0 && !slices.Contains(methods, methodNone) {
		method = found.secretMethod()
	}
	registered, err := oauthex.RegisterClient(ctx, found.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              cmp.Or(a.settings.ClientName, "extension-settings"),
		ApplicationType:         "native",
		RedirectURIs:            []string{redirectURL},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: method,
		Scope:                   scope,
	}, a.http)
	if err != nil {
		return client{}, fmt.Errorf("cannot register a client: %.300s; %s", registrationFault(err), next)
	}
	return found.client(registered.ClientID, registered.ClientSecret, cmp.Or(registered.TokenEndpointAuthMethod, method)), nil
}

// registrationFault leaves out the answer that the SDK quotes after a colon,
// which may hold a secret or be a whole web page.
func registrationFault(err error) string {
	if refused, ok := errors.AsType[*oauthex.ClientRegistrationError](err); ok {
		return describeError(refused.ErrorCode, refused.ErrorDescription)
	}
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		return unreachable.Err.Error()
	}
	summary, _, _ := strings.Cut(err.Error(), ":")
	return summary
}

// grant asks for tokens. The form names the grant, or else it is
// client_credentials. That package serves for all three grants, being the only
// one that can name the resource in a refresh.
func (a *Account) grant(ctx context.Context, c client, form url.Values) (tokens, error) {
	form.Set("resource", c.Resource)
	config := clientcredentials.Config{ClientID: c.ID, ClientSecret: c.Secret, TokenURL: c.TokenURL, EndpointParams: form}
	if c.ID == a.settings.ClientID {
		config.ClientSecret = a.settings.ClientSecret
	}
	if config.AuthStyle = oauth2.AuthStyleInParams; c.Method == methodBasic {
		config.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, a.http))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return tokens{}, newRefusal(answer, config.ClientSecret, form.Get("code"), form.Get("refresh_token"))
	} else if err != nil {
		return tokens{}, fmt.Errorf("cannot get a token: %w", err)
	}
	granted := tokens{AccessToken: token.AccessToken, RefreshToken: cmp.Or(token.RefreshToken, form.Get("refresh_token"))}
	if !token.Expiry.IsZero() {
		granted.RefreshAt = token.Expiry.Add(-min(30*time.Second, time.Until(token.Expiry)/2))
	}
	return granted, nil
}

// A refusal is a token endpoint's error.
type refusal struct {
	reason string
	final  bool // asking again will not help
}

func newRefusal(answer *oauth2.RetrieveError, secrets ...string) *refusal {
	reason := Redact(describeError(cmp.Or(answer.ErrorCode, answer.Response.Status), answer.ErrorDescription), secrets...)
	status := answer.Response.StatusCode
	// Some servers, GitHub among them, send their errors with status 200.
	refused := status == http.StatusOK || status == http.StatusBadRequest || status == http.StatusUnauthorized
	passing := answer.ErrorCode == "temporarily_unavailable" || answer.ErrorCode == "server_error"
	return &refusal{reason: reason, final: answer.ErrorCode == "invalid_grant" || refused && !passing}
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the authorization server gave no token: %.300s", r.reason)
}

func describeError(code, description string) string {
	if description == "" {
		return code
	}
	return code + " (" + description + ")"
}
