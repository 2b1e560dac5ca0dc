package testbed

import "strings"

// Continues reports whether a provider could answer r from its cache of an
// earlier request: r has the same tools, and only adds messages.
func (r Request) Continues(earlier Request) bool {
	messages := strings.TrimSuffix(earlier.Body.Get("messages").Raw, "]")
	return r.Body.Get("tools").Raw == earlier.Body.Get("tools").Raw && strings.HasPrefix(r.Body.Get("messages").Raw, messages)
}
