// Package textfile reads and replaces the files that users keep, and that
// other programs write too.
//
// A read takes no lock, creates nothing, and refuses what is too large or not
// a regular file before reading it. A [Cache] never returns anything older
// than a write that finished before the call. An [Update] loses no other
// update, and leaves the old file or the new one whatever happens to it.
// [Transact] does the same for several files at once.
//
// Every error of the package's own is a [problem.Problem].
package textfile

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/extensionsettings/extension-settings/internal/problem"
)

// MaxSize is the size in bytes of the largest file that is read or written.
const MaxSize = 64 << 20

// A File names a file and says how far to trust its surroundings.
type File struct {
	Path string

	// Project is the root of the project that ships the file, or empty for
	// the user's own. A repository can ship a link to any file, so one that
	// leaves the project is followed only to a file of the same name.
	Project string

	// Trusted lets a write follow such a link. Otherwise a repository could
	// have us change the user's own files.
	Trusted bool

	// Private makes Update give the file, and any folder that it creates, to
	// the owner alone.
	Private bool

	// Disposable spares a write the wait for the disk. It is for a cache whose
	// reader notices a file that a crash has damaged.
	Disposable bool

	// Unversioned, if set, is a folder above the file that Update keeps out of git.
	Unversioned string

	// LockDir makes a [Tx] hold the directory Path+".lock" while it changes the
	// file, as Pi does for its settings.
	LockDir bool
}

// Read returns the file's text. A missing file is no error.
func (f File) Read() (Text, error) {
	s := f.awaitContent(f.snapshot())
	return s.text()
}

func (f File) problem(message, next string) problem.Problem {
	return problem.Problem{File: f.Path, Message: message, Next: next}
}

func (f File) busy() problem.Problem {
	return f.problem("is kept busy by another program", "try again when it has finished")
}

func (f File) tooLarge() problem.Problem {
	return f.problem("is larger than the limit of 64 MiB", "make it smaller or move it away")
}

// failed words an error of the system, without repeating the path.
func (f File) failed(what string, err error) problem.Problem {
	next := "check the file and its folder"
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		next = "check the permissions of the file and its folder"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		next = "free some space and try again"
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return problem.Problem{File: f.Path, Message: what + ": " + err.Error(), Next: next, Err: err}
}
