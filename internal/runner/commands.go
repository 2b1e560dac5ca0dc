package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
)

// sessionVariable is set by Pi, for each shell command, to the file of the session that runs it.
const sessionVariable = "PI_SESSION_FILE"

// InsideSubagent reports whether a subagent's shell command started this process.
func InsideSubagent(dirs pi.Dirs) bool {
	file := os.Getenv(sessionVariable)
	if file == "" {
		return false
	}
	_, inside := checkout.Relative(childrenDir(dirs), file)
	return inside
}

// endCommands kills the shell commands that a session left running. When a session
// aborts, Pi ends its foreground commands but not its background commands, and if Pi is
// killed it ends none. They are found through /proc, so this works only on Linux.
func endCommands(conversation string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ") // The pattern is well formed.
	for _, path := range environments {
		environment, _ := os.ReadFile(path) // An unreadable process is another user's, or has ended.
		if !slices.Contains(strings.Split(string(environment), "\x00"), sessionVariable+"="+conversation) {
			continue
		}
		id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if command, err := os.FindProcess(id); err == nil {
			_ = command.Kill() // It may have ended meanwhile.
			_ = command.Release()
		}
	}
}
