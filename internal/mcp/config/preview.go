package config

import (
	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Preview is [Load] as it will be once the user's mcp.json has been saved as document.
func Preview(ws *workspace.Workspace, document *jsonfile.Document) *Config {
	o := options{Workspace: ws, trusted: ws.Trusted()}
	return merge(o, func(s source) *file {
		if s.Path == o.userFile().Path {
			return s.read(document, nil)
		}
		return s.newCache(ws).Get()
	})
}
