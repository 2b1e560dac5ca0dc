package npx

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// registryTimeout bounds a look at the registry, after which npx is asked.
const registryTimeout = 3 * time.Second

// releases is the registry's document about a package, as it was last seen. For
// a tag or a range npx reads it at every start, and while it stays the same, so
// does npx's choice.
type releases struct {
	URL    string `json:"url,omitempty"`
	ETag   string `json:"etag,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// unchanged reports whether the document is known to be as it was, and notes how it is now.
func (r *releases) unchanged(ctx context.Context) bool {
	before := *r
	*r = releases{URL: r.URL}
	if r.URL == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return false
	}
	request.Close = true
	request.Header.Set("Accept", "application/vnd.npm.install-v1+json, application/json;q=0.8")
	if before.ETag != "" {
		request.Header.Set("If-None-Match", before.ETag)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	digest := sha256.New()
	switch _, err := io.Copy(digest, response.Body); {
	case err != nil:
	case response.StatusCode == http.StatusNotModified:
		*r = before
	case response.StatusCode == http.StatusOK:
		r.ETag, r.Digest = response.Header.Get("ETag"), fmt.Sprintf("%x", digest.Sum(nil))
	}
	return r.Digest != "" && r.Digest == before.Digest
}

// releasesURL returns the address of the package's document. It is "" if npm
// would reach the registry in another way than we do, or with credentials, or if
// its choice depends on more than the document.
func (r *resolver) releasesURL(settings gjson.Result, npmrcs []string) string {
	for _, name := range []string{"proxy", "https-proxy", "noproxy.0", "offline", "prefer-offline", "before", "min-release-age"} {
		if value := settings.Get(name); value.String() != "" && value.Type != gjson.False {
			return ""
		}
	}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		if r.env.Get(name) != os.Getenv(name) {
			return ""
		}
	}
	scope, _, _ := strings.Cut(r.name, "/")
	address := cmp.Or(settings.Map()[scope+":registry"].Str, settings.Get("registry").Str)
	registry, err := url.Parse(address)
	// npm prints *** in place of a secret in an address.
	if err != nil || registry.User != nil || strings.Contains(address, "***") || r.hasCredentials(registry.Host, npmrcs) {
		return ""
	}
	return strings.TrimSuffix(address, "/") + "/" + strings.Replace(r.name, "/", "%2f", 1)
}

// hasCredentials reports whether npm has settings for a host, which it does not print.
func (r *resolver) hasCredentials(host string, npmrcs []string) bool {
	lines := slices.Clone(r.env)
	for _, path := range npmrcs {
		text, _ := textfile.File{Path: path}.Read() // npm cannot read it either.
		lines = append(lines, strings.Split(text.Content, "\n")...)
	}
	return slices.ContainsFunc(lines, func(line string) bool {
		name, _, _ := strings.Cut(line, "=")
		return strings.Contains(name, "//"+host) || strings.Contains(name, "${")
	})
}
