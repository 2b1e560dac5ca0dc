package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// replace puts content at target, unless the file has changed since before.
// The caller holds the folder's lock.
func (f File) replace(target, content string, before snapshot) error {
	folder, name := filepath.Split(target)
	temporary := filepath.Join(folder, temporaryName(name))
	err := f.writeReplacement(temporary, target, content)
	if err == nil && before.outdated() {
		_ = os.Remove(temporary)
		return errStartOver
	}
	if err == nil {
		// On Windows this is retried, since it fails while a reader has the file open.
		err = robustio.Rename(temporary, target)
	}
	if err == nil && !f.Disposable {
		err = syncFolder(folder)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return f.failed("cannot be written", err)
	}
	return nil
}

// temporaryName serves every writer, so the next one clears up after a kill.
func temporaryName(name string) string { return "." + name + ".new" }

func (f File) writeReplacement(temporary, target, content string) error {
	old, err := replaceable(target)
	if err != nil {
		return err
	}
	if old == nil {
		return f.create(temporary, content, f.mode(0o666), nil)
	}
	return f.create(temporary, content, f.mode(old.Mode().Perm()), old)
}

// replaceable returns the file at target, or nil if there is none. It fails if
// the file is read-only.
func replaceable(target string) (old fs.FileInfo, err error) {
	old, err = os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err == nil && (old.Mode()&0o222 == 0 || checkWritable(target) != nil):
		// A rename would go through, and root may write anything, but the mode
		// still says what the user wants.
		err = fs.ErrPermission
	}
	return old, err
}

// create makes a file, and syncs it. One that replaces old gets the exact mode and
// old's owner; a new one gets the mode less the umask.
func (f File) create(path, content string, mode fs.FileMode, old fs.FileInfo) (err error) {
	// O_EXCL never follows a link that someone left under this name.
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	created, err := os.OpenFile(path, flags, mode)
	if errors.Is(err, fs.ErrExist) && os.Remove(path) == nil {
		created, err = os.OpenFile(path, flags, mode)
	}
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := created.Close(); err == nil {
			err = closeErr
		}
	}()
	if old != nil {
		keepOwner(created, old)
		if err := created.Chmod(mode); err != nil {
			return err
		}
	}
	_, err = created.WriteString(content)
	if err != nil || f.Disposable {
		return err
	}
	return created.Sync()
}

func (f File) mode(wanted fs.FileMode) fs.FileMode {
	if f.Private {
		return wanted & 0o700
	}
	return wanted
}
