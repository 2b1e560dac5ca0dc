package checkout

import (
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

//go:embed git.sh
var gitScript string

// ShellPath returns a folder for the front of a subagent's PATH, whose git leaves the user's
// stash alone. It returns "" on Windows, where only the bridge's look at each command does that.
func (w *Worktree) ShellPath() (string, error) {
	folder := filepath.Join(w.recordDir(), "bin")
	if runtime.GOOS == "windows" || strings.ContainsRune(folder, filepath.ListSeparator) {
		return "", nil
	}
	program, findErr := exec.LookPath("git")
	shared, err := git{dir: w.Root}.line("rev-parse", "--path-format=absolute", "--git-common-dir")
	if err = errors.Join(findErr, err); err != nil {
		return "", err
	}
	fill := strings.NewReplacer("{{git}}", printable.ShellArgument(program), "{{shared}}", printable.ShellArgument(shared))
	script := textfile.File{Path: filepath.Join(folder, "git"), Private: true}
	err = script.Write(fill.Replace(gitScript))
	return folder, errors.Join(err, os.Chmod(script.Path, 0o700))
}
