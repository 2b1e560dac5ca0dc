package agentfile

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// restrictingKeys limit what an agent can do, so a file must not lose one to a slip.
var restrictingKeys = []string{
	"tools", "disallowedTools", "permission", "permissionMode", "enabled", "max_turns", "timeout", "max_cost", "isolation",
}

// otherKeys are read too. A file's own name is the agent's, whatever "name" says.
var otherKeys = []string{"name", "display_name", "description", "model", "thinking", "inherit_context", "run_in_background"}

// synonyms are the spellings of Claude Code and of other Pi runtimes.
var synonyms = map[string]string{
	"disallowed_tools": "disallowedTools",
	"deny-tools":       "disallowedTools",
	"maxTurns":         "max_turns",
	"maxCost":          "max_cost",
}

// lookalikes are not read, but whoever writes one means a restriction. Each is
// in lower case and without separators, and has the key to write in its place.
var lookalikes = map[string]string{
	"allowedtools": "tools", "allowtools": "tools",
	"denytools": "disallowedTools", "deniedtools": "disallowedTools", "blockedtools": "disallowedTools",
	"excludetools": "disallowedTools", "excludedtools": "disallowedTools", "disabledtools": "disallowedTools",
	"readonly": "permissionMode",
	"disable":  "enabled", "disabled": "enabled",
	"maxsteps": "max_turns", "timeoutminutes": "timeout", "timeoutmins": "timeout",
}

// KnownKey returns the usual spelling of a key of the front matter, if it is one that is read.
func KnownKey(key string) (string, bool) {
	if usual, ok := synonyms[key]; ok {
		return usual, true
	}
	return key, slices.Contains(restrictingKeys, key) || slices.Contains(otherKeys, key)
}

// MeantKey returns the restricting key that key is, or was probably meant to be. It is "" for any other.
func MeantKey(key string) string {
	key = names.Clean(key)
	if meant, ok := lookalikes[strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(key))]; ok {
		return meant
	}
	for _, wanted := range restrictingKeys {
		if spelling.Resembles(key, wanted) {
			return wanted
		}
	}
	if spelling.Resembles(key, "deny-tools") {
		return "disallowedTools"
	}
	return ""
}
