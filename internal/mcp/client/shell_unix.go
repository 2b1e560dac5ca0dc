//go:build !windows

package client

import (
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// inShell returns the command that runs a line in the system's shell, with no input.
func inShell(line string, ws *workspace.Workspace) proc.Command {
	return proc.Command{Name: "/bin/sh", Args: []string{"-c", "exec </dev/null\n" + line}, Env: ws.Env, Dir: ws.Project}
}
