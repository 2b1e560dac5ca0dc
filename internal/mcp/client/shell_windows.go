package client

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// inShell returns the command that runs a line in the system's shell. The line
// travels in a variable, since cmd does not undo the quoting of an argument.
func inShell(line string, ws *workspace.Workspace) proc.Command {
	env := append(slices.Clip(ws.Env), "MCP_SECRET_COMMAND="+line)
	return proc.Command{Name: "cmd", Args: []string{"/d", "/c", "%MCP_SECRET_COMMAND%"}, Env: env, Dir: ws.Project}
}
