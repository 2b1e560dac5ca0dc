package oauth

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const (
	// requestTimeout is well within the time that others wait for the lock.
	requestTimeout = 15 * time.Second
	maxDocument    = 1 << 20
)

func newHTTPClient(server *url.URL, transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: guard{server, transport},
		Timeout:   requestTimeout,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			first := via[0]
			// A POST carries secrets, which are for its own host alone.
			diverted := next.URL.Host != first.URL.Host || next.Method != first.Method
			if len(via) > 5 || first.Method != http.MethodGet && diverted {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// A guard checks each address that a server's documents send us to.
type guard struct {
	server *url.URL
	next   http.RoundTripper
}

// check allows plain HTTP only between programs on this machine. So tokens are
// never sent in the clear, and a remote server cannot aim us at a local service.
func (g guard) check(target *url.URL) error {
	if target.Scheme == "https" || target.Scheme == "http" && isLoopback(target) && isLoopback(g.server) {
		return nil
	}
	return fmt.Errorf("sign-in needs HTTPS, which %s://%s is not", target.Scheme, target.Host)
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.check(request.URL); err != nil {
		return nil, err
	}
	return g.next.RoundTrip(request)
}

func isLoopback(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || address.IsLoopback()
}

func (a *Account) fetch(ctx context.Context, method, address string, header http.Header, body string) (status int, answer string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"extension-settings"}}
	maps.Copy(request.Header, header)
	response, err := a.http.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDocument))
	return response.StatusCode, string(data), err
}

// getDocument returns an empty document if the address answers with anything but
// JSON, as a web application does for every path that it does not know.
func (a *Account) getDocument(ctx context.Context, address string) (gjson.Result, error) {
	u, err := url.Parse(address)
	if err != nil {
		return gjson.Result{}, nil //nolint:nilerr // There is no document at such an address.
	}
	status, body, err := a.fetch(ctx, http.MethodGet, address, nil, "")
	switch {
	case err != nil:
		return gjson.Result{}, err
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return gjson.Result{}, fmt.Errorf("%s answered %s", u.Host, describeStatus(status))
	case status != http.StatusOK:
		return gjson.Result{}, nil
	}
	return parseObject(body), nil
}

// parseObject returns an empty result unless text is a JSON object.
func parseObject(text string) gjson.Result {
	text = strings.TrimPrefix(text, "\ufeff")
	if document := gjson.Parse(text); document.IsObject() && rawjson.Valid(text) {
		return document
	}
	return gjson.Result{}
}
