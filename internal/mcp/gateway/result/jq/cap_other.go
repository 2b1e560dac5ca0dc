//go:build race || !(linux || windows)

package jq

// capMemory does nothing: macOS does not enforce a limit on mapped memory, and
// the race detector maps far more than any limit. [awaitLimit] still applies.
func capMemory(uint64) error { return nil }
