package config

import (
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// The keys to suggest for one that is misspelled.
const (
	rootKeys    = "mcpServers settings imports autoEnableCodemode"
	settingKeys = "toolPrefix idleTimeout requestTimeoutMs approveTools toonEncode outputGuard captureStats callLog"
	serverKeys  = "command args env cwd url headers type description enabled disabled lifecycle idleTimeout " +
		"startupTimeoutMs requestTimeoutMs timeout toolPrefix directTools includeTools excludeTools approveTools " +
		"exposure toolExposure exposeResources auth oauth bearerToken bearerTokenEnv protocol inheritEnv roots"
	oauthKeys = "clientId clientSecret clientName clientMetadataUrl scope callbackUrl callbackPort redirectUri " +
		"authServerMetadataUrl grantType authorizationParams"
)

// isComment reports whether a key is for people or editors: "$schema", "_comment", "//".
func isComment(key string) bool { return key == "comment" || strings.IndexAny(key, "$_/#") == 0 }

// unknown notes a key that has no effect.
func (r *reader) unknown(v jsonfile.Value, known string) {
	if isComment(v.Key) {
		return
	}
	next := "remove it, unless another program reads it"
	for key := range strings.FieldsSeq(known) {
		if spelling.Resembles(v.Key, key) {
			next = fmt.Sprintf("did you mean %q?", key)
			if wouldRestrict(key, v) {
				r.fail(v, fmt.Sprintf("the key %q is unknown, and may be meant as a restriction", v.Key), next)
				return
			}
			break
		}
	}
	r.note(v, fmt.Sprintf("the key %q is unknown, so it has no effect", v.Key), next)
}

func wouldRestrict(key string, v jsonfile.Value) bool {
	switch key {
	case "enabled", "exposeResources", "inheritEnv":
		return v.Raw != "true"
	case "disabled", "approveTools", "excludeTools", "includeTools", "disabledTools", "disabled_tools", "enabled_tools":
		return v.Raw != "false"
	case "exposure", "toolExposure":
		return strings.Contains(v.Raw, string(Hidden))
	}
	return false
}
