// Package version names this release, for people, for npm and for MCP peers.
package version

// String returns the version of the release. CHANGELOG.md has a heading for it,
// which Pi shows after an update.
func String() string { return "0.3.0" }
