package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	// requestTimeout is well within the time that others wait for the lock.
	requestTimeout = 15 * time.Second
	maxDocument    = 1 << 20
)

var errNoDocument = errors.New("there is no such document")

func newHTTPClient(server *url.URL) *http.Client {
	return &http.Client{
		Transport: guard{server},
		Timeout:   requestTimeout,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			first := via[0]
			// A POST carries secrets, which are for its own host alone.
			if len(via) > 5 || first.Method != http.MethodGet && (next.URL.Host != first.URL.Host || next.Method != first.Method) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// A guard checks each address that a server's documents send us to.
type guard struct{ server *url.URL }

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
	return http.DefaultTransport.RoundTrip(request)
}

func isLoopback(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || address.IsLoopback()
}

// getDocument returns errNoDocument if the address answers with anything but
// JSON, as a web application does for every path that it does not know.
func (a *Account) getDocument(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errNoDocument
	}
	request.Header.Set("Accept", "application/json")
	response, err := a.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(into) != nil {
		return errNoDocument
	}
	return nil
}
