package subagents

import (
	"path/filepath"
	"slices"
	"strings"
)

// An Extension is one that the parent has loaded.
type Extension struct {
	Path    string `json:"path"`
	Package string `json:"package"` // the source in Pi's settings; empty for a loose file
}

// Exclusions are the packages that children do without.
type Exclusions struct {
	Sources []string
	// ByProject says that the project declared them. A repository must not be
	// able to free children from their permission rules.
	ByProject bool
	// Global are the user's own, which a project's hide.
	Global []string
}

// InProject returns the exclusions that count. Pi's trust governs which
// extensions load, so those of a project that is not trusted do not.
func (x Exclusions) InProject(trusted bool) Exclusions {
	if x.ByProject && !trusted {
		return Exclusions{Sources: x.Global}
	}
	return x
}

// Apply returns the extensions that a child keeps. It also returns the packages
// that were dropped, and those that a project tried to drop and may not.
func (x Exclusions) Apply(loaded []Extension) (kept []Extension, dropped, spared []string) {
	for _, extension := range loaded {
		switch {
		case !x.names(extension.Package):
			kept = append(kept, extension)
		case x.ByProject && extension.isPermissionSystem():
			kept, spared = append(kept, extension), append(spared, extension.Package)
		default:
			dropped = append(dropped, extension.Package)
		}
	}
	return kept, distinct(dropped), distinct(spared)
}

func (x Exclusions) names(source string) bool {
	return source != "" && slices.ContainsFunc(x.Sources, func(s string) bool { return identity(s) == identity(source) })
}

// identity is what stays of a package's source without its scheme and its
// version or ref, so that an upgrade does not undo an exclusion.
func identity(source string) string {
	if filepath.IsAbs(source) || strings.HasPrefix(source, ".") || strings.HasPrefix(source, "~") {
		return filepath.Clean(source)
	}
	for _, scheme := range []string{"npm:", "git:", "https://", "http://", "ssh://", "//", "git@"} {
		source = strings.TrimPrefix(source, scheme)
	}
	if at := strings.LastIndexByte(source, '@'); at > 0 {
		source = source[:at]
	}
	return strings.TrimSuffix(strings.Replace(source, ":", "/", 1), ".git")
}
