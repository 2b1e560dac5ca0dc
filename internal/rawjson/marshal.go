package rawjson

import (
	"encoding/json"
	"strings"
)

// Marshal returns value as compact JSON, with <, > and & as they are.
func Marshal(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// Quote is [Marshal] for text, which cannot fail.
func Quote(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return `"` + text + `"`
	}
	quoted, _ := Marshal(text)
	return quoted
}
