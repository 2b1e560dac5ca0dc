package agentfile

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/spelling"
)

// restrictingKeys limit what an agent can do, so a typo in one of them must be reported.
var restrictingKeys = []string{
	"tools", "disallowedTools", "permission", "permissionMode", "enabled", "max_turns", "timeout", "max_cost", "isolation",
}

// otherKeys are read too.
var otherKeys = []string{
	"name", "display_name", "description", "model", "thinking", "inherit_context", "run_in_background",
	"extensions", "exclude_extensions", "isolated", "skills",
}

// synonyms are the spellings of Claude Code and of other Pi runtimes.
var synonyms = map[string]string{
	"disallowed_tools":  "disallowedTools",
	"deny-tools":        "disallowedTools",
	"maxTurns":          "max_turns",
	"excludeTools":      "disallowedTools",
	"turnBudget":        "max_turns",
	"maxCost":           "max_cost",
	"timeoutMs":         "timeout",
	"background":        "run_in_background",
	"effort":            "thinking",
	"excludeExtensions": "exclude_extensions",
}

// lookalikes maps keys that are not read, but are clearly meant as restrictions, to the
// key to write instead. They are in lower case and without separators.
var lookalikes = map[string]string{
	"allowedtools": "tools", "allowtools": "tools",
	"denytools": "disallowedTools", "deniedtools": "disallowedTools", "blockedtools": "disallowedTools",
	"excludetools": "disallowedTools", "excludedtools": "disallowedTools", "disabledtools": "disallowedTools",
	"readonly": "permissionMode", "sandboxmode": "permissionMode", "sandbox": "permissionMode",
	"excludeextensions": "exclude_extensions", "excludedextensions": "exclude_extensions",
	"disable": "enabled", "disabled": "enabled",
	"steps": "max_turns", "maxsteps": "max_turns", "turnbudget": "max_turns", "timeoutms": "timeout", "timeoutminutes": "timeout", "timeoutmins": "timeout",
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
	if meant, ok := lookalikes[spelling.Letters(key)]; ok {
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
