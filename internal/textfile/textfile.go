// Package textfile reads and replaces the files that users keep, and that
// other programs write too.
//
// A read takes no lock, creates nothing, and refuses what is too large or not
// a regular file before reading it. A [Cache] never returns anything older
// than a write that finished before the call. An [Update] loses no other
// update, and leaves the old file or the new one whatever happens to it.
//
// Every error of the package's own is a [problem.Problem].
package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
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

	// Private makes Update give the file, and any folder that it creates, to
	// the owner alone.
	Private bool
}

// Read returns the file's text. A missing file is no error.
func (f File) Read() (Text, error) {
	s := f.awaitContent(f.snapshot())
	return s.text()
}

// A snapshot is the outcome of one attempt to read a file.
type snapshot struct {
	file  File
	stamp stamp
	// lasting says that any later change will show in the stamp.
	lasting bool
	data    string
	err     error
}

func (f File) snapshot() snapshot {
	s := snapshot{file: f}
	// The stamp comes first: a write during the read then makes it outdated.
	s.stamp, s.err = stat(f.Path)
	if s.err != nil {
		s.err = f.failed("cannot be read", s.err)
		return s
	}
	lasting := s.stamp.lasting()
	if s.stamp.exists {
		s.data, s.err = f.readBytes(s.stamp)
	}
	s.lasting = lasting && s.err == nil
	return s
}

func (f File) readBytes(st stamp) (string, error) {
	if !st.regular {
		return "", f.problem("is not a regular file", "move it away")
	}
	if st.size > MaxSize {
		return "", f.tooLarge()
	}
	if f.Project != "" {
		if _, err := f.target(); err != nil {
			return "", err
		}
	}
	// O_NONBLOCK keeps a pipe that has just taken the file's place from hanging us.
	opened, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", f.failed("cannot be read", err)
	}
	defer opened.Close()
	var data strings.Builder
	data.Grow(int(st.size))
	if _, err := io.CopyBuffer(&data, io.LimitReader(opened, MaxSize+1), make([]byte, min(st.size+512, 32<<10))); err != nil {
		return "", f.failed("cannot be read", err)
	}
	if data.Len() > MaxSize {
		return "", f.tooLarge()
	}
	return data.String(), nil
}

// sameContent reports whether two reads came to the same result.
func (s snapshot) sameContent(other snapshot) bool {
	return s.stamp.exists == other.stamp.exists && errors.Is(s.err, other.err) && s.data == other.data
}

// restamped reports whether the file's stamp is no longer the snapshot's.
func (s snapshot) restamped() bool {
	now, err := stat(s.file.Path)
	return err != nil || now != s.stamp
}

// outdated reports whether the file has changed since the snapshot.
func (s snapshot) outdated() bool {
	return s.restamped() || !s.lasting && !s.sameContent(s.file.snapshot())
}

func (f File) problem(message, next string) problem.Problem {
	return problem.Problem{File: f.Path, Message: message, Next: next}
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
	return f.problem(what+": "+err.Error(), next)
}
