package config

import (
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// The keys to suggest for one that is misspelled.
const (
	rootKeys    = "mcpServers settings imports autoEnableCodemode"
	settingKeys = "toolPrefix idleTimeout requestTimeoutMs approveTools toonEncode outputGuard captureStats"
	serverKeys  = "command args env cwd url headers type description enabled disabled lifecycle idleTimeout " +
		"startupTimeoutMs requestTimeoutMs timeout toolPrefix directTools includeTools excludeTools approveTools " +
		"exposure toolExposure exposeResources auth oauth bearerToken bearerTokenEnv protocol inheritEnv"
	oauthKeys = "clientId clientSecret clientName clientMetadataUrl scope callbackUrl callbackPort redirectUri " +
		"authServerMetadataUrl grantType authorizationParams"
)

// isRemark reports whether a key is for people or editors: "$schema", "_comment", "//".
func isRemark(key string) bool { return key == "comment" || strings.IndexAny(key, "$_/#") == 0 }

// unknown notes a key that has no effect.
func (r *reader) unknown(v jsonfile.Value, known string) {
	if isRemark(v.Key) {
		return
	}
	next := "remove it, unless another program reads it"
	for key := range strings.FieldsSeq(known) {
		if resembles(v.Key, key) {
			next = fmt.Sprintf("did you mean %q?", key)
			break
		}
	}
	r.note(v, fmt.Sprintf("the key %q is unknown, so it has no effect", v.Key), next)
}

// resembles reports whether two keys differ only in case, separators, and one
// slip of at most two letters.
func resembles(written, key string) bool {
	a := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(written))
	b := strings.ToLower(key)
	slip := min(2, len(b)/3)
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= slip
}
