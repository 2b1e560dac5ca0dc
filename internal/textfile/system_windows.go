package textfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// A program can restore a file's modification time, so content is compared.
const stampsShowEveryChange = false

func stat(path string) (stamp, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stamp{}, nil
	}
	if err != nil {
		return stamp{}, err
	}
	return stamp{exists: true, regular: info.Mode().IsRegular(), size: info.Size(), changed: info.ModTime().UnixNano()}, nil
}

// folderLock uses a lock file, since Windows cannot lock a folder. It lives
// among the temporary files so that nothing is left beside the user's.
func folderLock(folder string) *flock.Flock {
	name := fmt.Sprintf("extension-settings-%x.lock", sha256.Sum256([]byte(strings.ToLower(folder))))
	return flock.New(filepath.Join(os.TempDir(), name))
}

// Windows has no call that syncs a folder; NTFS journals the rename.
func syncFolder(string) error { return nil }

// The read-only attribute shows in the mode, which the caller checks.
func checkWritable(string) error { return nil }

// A new file inherits its folder's access rules.
func keepOwner(*os.File, fs.FileInfo) {}
