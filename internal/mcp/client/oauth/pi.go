package oauth

import (
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A piSignIn is a sign-in made with Pi's own MCP. Only its access token is
// used: servers replace a refresh token at each use, so spending Pi's would sign
// Pi out.
type piSignIn struct {
	accessToken string
	expires     bool
}

func newPiSignIn(dirs pi.Dirs, name string, server *url.URL) *textfile.Cache[piSignIn] {
	return textfile.NewCache(dirs.Global("mcp-auth.json"), func(text textfile.Text, _ error) piSignIn {
		return findPiSignIn(parseObject(text.Content), name, server) // An unreadable file has none.
	})
}

// findPiSignIn prefers the entry for the name and URL to one for the URL alone,
// which older versions of Pi wrote.
func findPiSignIn(entries gjson.Result, name string, server *url.URL) (found piSignIn) {
	namespace := "mcp__" + strings.ReplaceAll(name, "-", "_")
	for key, entry := range entries.ForEach {
		address := entry.Get("serverUrl").Str
		named := key.Str == namespace+"|"+address
		if !named && key.Str != address || !sameURL(address, server) {
			continue
		}
		found = piSignIn{accessToken: entry.Get("tokens.access_token").Str, expires: entry.Get("tokensExpireAt").Exists()}
		if named {
			break
		}
	}
	return found
}

// sameURL allows for the way in which JavaScript normalizes a URL.
func sameURL(address string, server *url.URL) bool {
	u, err := url.Parse(address)
	return err == nil && SameOrigin(u, server) && u.RequestURI() == server.RequestURI() && u.User.String() == server.User.String()
}

// fromPi returns Pi's sign-in, until the first login or logout of our own.
func (a *Account) fromPi(r record) piSignIn {
	if r.Client != (client{}) || r.SignedOut {
		return piSignIn{}
	}
	return a.pi.Get()
}

// UsesPi reports whether the account uses a sign-in made with Pi's own MCP, and
// whether that expires, after which it takes a new one.
func (a *Account) UsesPi() (uses, expires bool) {
	r, _ := a.store.read() // A file that cannot be read holds no sign-in.
	found := a.fromPi(r)
	return found.accessToken != "", found.expires
}
