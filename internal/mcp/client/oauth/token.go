package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"
)

// How a client authenticates to the token endpoint.
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
	// methodBasicWithID also names the client in the form, which MCP's Python
	// SDK requires and some other servers refuse.
	methodBasicWithID = "client_secret_basic+client_id"
)

// longestLife keeps an absurd expires_in within a [time.Duration].
const longestLife = 100 * 365 * 24 * time.Hour

// grant asks for tokens. Metadata does not say which method a given client must
// use, so if the secret is refused the others are tried, and c keeps the one
// that works. A request that fails in that way spends no code or refresh token.
func (a *Account) grant(ctx context.Context, c *client, form url.Values) (tokens, error) {
	if resource := a.resource(*c); resource != "" {
		form.Set("resource", resource)
	}
	granted, err := a.requestTokens(ctx, *c, form)
	if !refusesClient(err) || a.secret(*c) == "" {
		return granted, err
	}
	for _, method := range []string{methodPost, methodBasicWithID, methodBasic} {
		if method == c.Method {
			continue
		}
		other := *c
		other.Method = method
		granted, again := a.requestTokens(ctx, other, form)
		if again == nil {
			*c = other
		}
		if !refusesClient(again) {
			return granted, again
		}
	}
	return tokens{}, err
}

// resource returns the resource indicator (RFC 8707), or "" to send none.
func (a *Account) resource(c client) string {
	if a.settings.NoResource {
		return ""
	}
	return cmp.Or(a.settings.Resource, c.Resource)
}

func (a *Account) secret(c client) string {
	if c.ID == a.settings.ClientID {
		return a.settings.ClientSecret
	}
	return c.Secret
}

func (a *Account) requestTokens(ctx context.Context, c client, form url.Values) (tokens, error) {
	form = maps.Clone(form)
	secret := a.secret(c)
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(c.ID) + ":" + url.QueryEscape(secret)))
	if c.Method != methodBasic {
		form.Set("client_id", c.ID)
	}
	if c.Method == methodBasic || c.Method == methodBasicWithID {
		header.Set("Authorization", "Basic "+basic)
	} else if secret != "" {
		form.Set("client_secret", secret)
	}
	status, body, err := a.fetch(ctx, http.MethodPost, c.TokenURL, header, form.Encode())
	if err != nil {
		return tokens{}, fmt.Errorf("cannot get a token: %w", err)
	}
	field := tokenFields(body)
	if status >= http.StatusMultipleChoices || field("access_token") == "" {
		description := Redact(field("error_description"), basic, secret, form.Get("code"), form.Get("refresh_token"))
		return tokens{}, &refusal{status: status, code: field("error"), description: description}
	}
	granted := tokens{AccessToken: field("access_token"), RefreshToken: cmp.Or(field("refresh_token"), form.Get("refresh_token"))}
	if seconds := gjson.Parse(field("expires_in")).Num; seconds > 0 {
		life := time.Duration(min(seconds, longestLife.Seconds()) * float64(time.Second))
		granted.RefreshAt = time.Now().Add(life - min(30*time.Second, life/2))
	}
	return granted, nil
}

// tokenFields returns a look-up in a token endpoint's answer, which is JSON
// with fields of any type, or a form.
func tokenFields(body string) func(name string) string {
	if document := parseObject(body); document.Exists() {
		return func(name string) string { return document.Get(name).String() }
	}
	form, _ := url.ParseQuery(body) // What is not a form has no fields.
	return form.Get
}

// A refusal is a token endpoint's error.
type refusal struct {
	status            int
	code, description string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the authorization server gave no token: %.300s", describeError(cmp.Or(r.code, describeStatus(r.status)), r.description))
	return text + adviceFor(r.code)
}

// final reports whether asking again will not help.
func (r *refusal) final() bool {
	// Some servers, GitHub among them, send their errors with status 200.
	refused := r.status == http.StatusOK && r.code != "" || r.status == http.StatusBadRequest || r.status == http.StatusUnauthorized
	temporary := r.code == "temporarily_unavailable" || r.code == "server_error"
	return r.code == "invalid_grant" || refused && !temporary
}

func refusesClient(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.code != "invalid_grant" && (r.status == http.StatusUnauthorized || r.code == "invalid_client" || r.code == "unauthorized_client")
}

func adviceFor(code string) string {
	if code == "invalid_target" || code == "invalid_resource" {
		return "; set oauth.resource to the value that it expects, or to false to send none"
	}
	return ""
}

func describeStatus(status int) string {
	return fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
}

func describeError(code, description string) string {
	if description == "" {
		return code
	}
	return code + " (" + description + ")"
}
