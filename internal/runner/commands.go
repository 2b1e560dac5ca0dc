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

// endCommands kills what is left of a session's shell commands. Pi ends those
// that are running when a session aborts, but not those put in the background,
// and none if it is killed. Only Linux's /proc lets them be found.
func endCommands(conversation string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ") // The pattern is well formed.
	for _, path := range environments {
		environment, _ := os.ReadFile(path) // Another user's, or gone, is not ours.
		if !slices.Contains(strings.Split(string(environment), "\x00"), sessionVariable+"="+conversation) {
			continue
		}
		id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if command, err := os.FindProcess(id); err == nil {
			_, _ = command.Kill(), command.Release() // It may have ended meanwhile.
		}
	}
}
