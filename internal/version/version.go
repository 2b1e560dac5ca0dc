// Package version names this build, for people and for MCP peers.
package version

import "runtime/debug"

// release is set by the release build.
var release string

// String returns the release's version, or else what Go knows of the build.
func String() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
