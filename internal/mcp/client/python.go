package client

import (
	_ "embed"
	"path/filepath"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

//go:embed sitecustomize.py
var pythonGuard string

// guardPython returns env so that no Python below the server imports a module from the project.
func guardPython(env workspace.Env, project string, dirs pi.Dirs) []string {
	file := dirs.Own("python/sitecustomize.py")
	file.Private = true
	if err := file.Write(pythonGuard); err != nil {
		// A read-only agent directory must not keep every server from starting.
		return append(slices.Clip(env), "PYTHONSAFEPATH=1")
	}
	search := filepath.Dir(file.Path)
	if own := env.Get("PYTHONPATH"); own != "" {
		search += string(filepath.ListSeparator) + own
	}
	return append(slices.Clip(env), "PYTHONPATH="+search, "EXTENSION_SETTINGS_UNTRUSTED="+paths.Resolve(project))
}
