package textfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// timeout bounds an update's wait for the lock, and for a file that another
// program keeps rewriting.
const timeout = 30 * time.Second

// errStartOver says that the file changed during an attempt, which must be repeated.
var errStartOver = errors.New("start over")

// Update replaces the file's text with what edit returns for its parsed form.
// It saves UTF-8 with no byte-order mark, keeps links and the mode, and
// returns when the text is on disk. Unchanged text touches nothing, and a file
// that parse rejects is never overwritten.
//
// Both functions run under a lock on the file's folder, so they must not
// update another file there. They run again if a program that ignores the lock
// changes the file meanwhile, and for a file whose folder does not exist yet.
func Update[T any](f File, parse func(Text) (T, error), edit func(T) (string, error)) error {
	u := update[T]{File: f, parse: parse, edit: edit}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for ctx.Err() == nil {
		if err := u.attempt(ctx); !errors.Is(err, errStartOver) {
			return err
		}
	}
	return f.busy()
}

// Write replaces the file's text, whatever it was, in the manner of [Update].
func (f File) Write(content string) error {
	return Update(f, func(t Text) (Text, error) { return t, nil }, func(Text) (string, error) { return content, nil })
}

type update[T any] struct {
	File
	parse func(Text) (T, error)
	edit  func(T) (string, error)
}

func (u update[T]) attempt(ctx context.Context) error {
	target, err := u.writeTarget()
	if err != nil {
		return err
	}
	unlock, lockErr := lockFolder(ctx, filepath.Dir(target))
	defer unlock()
	switch {
	case ctx.Err() != nil:
		return errStartOver
	case lockErr != nil && !errors.Is(lockErr, fs.ErrNotExist):
		return u.failed("cannot be locked", lockErr)
	}

	before := u.snapshot()
	content, changed, err := u.editText(before)
	if err != nil || !changed {
		return err
	}
	if !before.stamp.exists {
		if err := os.MkdirAll(filepath.Dir(target), u.mode(0o777)); err != nil {
			return u.failed("cannot be written", err)
		}
	}
	if lockErr != nil {
		return errStartOver // Only now is there a folder to lock.
	}
	if u.Unversioned != "" {
		if err := KeepOutOfGit(u.Unversioned); err != nil {
			return u.failed("cannot be kept out of git", err)
		}
	}
	return u.replace(target, content, before)
}

// editText parses and edits the snapshot. A file that is empty or malformed may be in
// the middle of another program's write, so it counts only once it stops changing.
func (u update[T]) editText(before snapshot) (content string, changed bool, err error) {
	var parsed T
	text, err := before.text()
	if err == nil {
		parsed, err = u.parse(text)
	}
	unfinished := err != nil || text.Exists && strings.TrimSpace(text.Content) == ""
	if unfinished && before.err == nil && !before.awaitQuiet() {
		return "", false, errStartOver
	}
	if err != nil {
		return "", false, err
	}
	content, err = u.edit(parsed)
	if err != nil {
		return "", false, err
	}
	if len(content) > MaxSize {
		return "", false, u.problem("would grow past the limit of 64 MiB", "store less in it")
	}
	return content, content != text.Content, nil
}
