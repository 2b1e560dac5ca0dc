package jsonfile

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
