package testbed

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// HomeEnv returns the variables that make dir the user's home on this system.
// HOME alone is not enough: Windows finds a user's files through three others.
func HomeEnv(dir string) []string {
	env := []string{"HOME=" + dir}
	if runtime.GOOS != "windows" {
		return env
	}
	env = append(env,
		"USERPROFILE="+dir,
		"APPDATA="+filepath.Join(dir, "AppData", "Roaming"),
		"LOCALAPPDATA="+filepath.Join(dir, "AppData", "Local"),
	)
	// Programs cannot be found or started without these.
	for _, name := range []string{"SystemRoot", "ComSpec", "PATHEXT"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}

// SetHome makes dir this process's home until the test ends, and clears the
// variables that move a program's files out of the home. A test that runs the
// product's code in its own process calls it, and never sets HOME itself.
func SetHome(t testing.TB, dir string) {
	t.Helper()
	for _, name := range []string{"PI_CODING_AGENT_DIR", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"} {
		t.Setenv(name, "")
	}
	for _, variable := range HomeEnv(dir) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// AddToPath puts a folder first in the home's PATH.
func (h *Home) AddToPath(folder string) {
	var folders []string
	for _, variable := range h.Env {
		if value, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			folders = filepath.SplitList(value)
		}
	}
	folders = slices.DeleteFunc(folders, func(other string) bool { return other == folder })
	folders = slices.Insert(folders, 0, folder)
	h.Env = append(h.Env, "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
}
