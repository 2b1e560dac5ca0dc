package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// replace puts content at target, unless the file has changed since before.
// The caller holds the folder's lock.
func (f File) replace(target, content string, before snapshot) error {
	folder, name := filepath.Split(target)
	// One name serves every writer, so the next one clears up after a kill.
	temporary := filepath.Join(folder, "."+name+".new")
	err := f.writeReplacement(temporary, target, content)
	if err == nil && before.outdated() {
		_ = os.Remove(temporary)
		return errStartOver
	}
	if err == nil {
		err = os.Rename(temporary, target)
	}
	if err == nil {
		err = syncFolder(folder)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return f.failed("cannot be written", err)
	}
	return nil
}

func (f File) writeReplacement(temporary, target, content string) error {
	old, err := os.Stat(target)
	if errors.Is(err, fs.ErrNotExist) {
		return writeSynced(temporary, content, f.mode(0o666), nil)
	}
	if err != nil {
		return err
	}
	// A rename would go through, and root may write anything, but the mode
	// still says what the user wants.
	if old.Mode()&0o222 == 0 || checkWritable(target) != nil {
		return fs.ErrPermission
	}
	return writeSynced(temporary, content, f.mode(old.Mode().Perm()), old)
}

// writeSynced creates a file. One that replaces old gets the exact mode and
// old's owner; a new one gets the mode less the umask.
func writeSynced(path, content string, mode fs.FileMode, old fs.FileInfo) (err error) {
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
	if _, err := created.WriteString(content); err != nil {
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
