package oauth

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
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
	unauthorized := response.StatusCode == http.StatusUnauthorized
	if !unauthorized && response.StatusCode != http.StatusForbidden {
		return Challenge{}
	}
	params := bearerParams(strings.Join(response.Header.Values("WWW-Authenticate"), ","))
	needsScope := params["error"] == "insufficient_scope"
	return Challenge{Refused: unauthorized || needsScope, NeedsScope: needsScope, Scope: params["scope"], MetadataURL: params["resource_metadata"]}
}

// challengePart matches name=value, or else the word that starts a challenge.
var challengePart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|,)?\s*([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
})

// bearerParams returns the parameters of the Bearer challenge in a
// WWW-Authenticate header. Servers separate them with commas or with spaces.
func bearerParams(header string) map[string]string {
	params := map[string]string{}
	unescape := strings.NewReplacer(`\\`, `\`, `\`, "")
	scheme := ""
	for i, part := range challengePart().FindAllStringSubmatch(header, -1) {
		comma := part[1]
		name := strings.ToLower(part[2])
		assignment := part[3]
		quoted := part[4]
		bare := part[5]
		switch {
		case assignment == "" && (i == 0 || comma != ""):
			scheme = name
		case assignment != "" && scheme == "bearer":
			params[name] = unescape.Replace(quoted) + bare
		}
	}
	return params
}
