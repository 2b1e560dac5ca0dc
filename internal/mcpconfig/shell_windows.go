package mcpconfig

import (
	"os"

	"github.com/extensionsettings/extension-settings/internal/proc"
)

// inShell returns the command that runs a line in the system's shell. The line
// travels in a variable, since cmd does not undo the quoting of an argument.
func inShell(line, dir string) proc.Command {
	env := append(os.Environ(), "MCP_SECRET_COMMAND="+line)
	return proc.Command{Name: "cmd", Args: []string{"/d", "/c", "%MCP_SECRET_COMMAND%"}, Env: env, Dir: dir}
}
