//go:build !windows

package mcpconfig

import "github.com/extensionsettings/extension-settings/internal/proc"

// inShell returns the command that runs a line in the system's shell, with no input.
func inShell(line, dir string) proc.Command {
	return proc.Command{Name: "/bin/sh", Args: []string{"-c", "exec </dev/null\n" + line}, Dir: dir}
}
