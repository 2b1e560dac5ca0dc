package textfile

import (
	"os"
	"path/filepath"
)

// ignoreAll is anchored, because search tools also read the .gitignore of a
// parent folder, and must still find the files of a worktree below it. The install
// record goes where Pi's settings go, so that uninstall works on a second machine.
const ignoreAll = "# Sign-ins, logs and caches of this machine. They do not belong in git.\n/*\n!/install.json\n"

// KeepOutOfGit gives an existing folder a .gitignore that covers what belongs to this machine. A
// .gitignore that is there already is the user's choice, and stays.
func KeepOutOfGit(folder string) error {
	path := filepath.Join(folder, ".gitignore")
	info, err := os.Lstat(path)
	if err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(path, []byte(ignoreAll), 0o600)
}
