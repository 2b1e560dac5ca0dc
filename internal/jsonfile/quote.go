package jsonfile

import (
	"encoding/json"
	"strings"
)

// Quote returns text as a JSON string, with <, > and & as they are.
func Quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Every string can be encoded.
	return strings.TrimSuffix(quoted.String(), "\n")
}
