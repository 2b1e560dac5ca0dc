package textfile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

// A Tx collects changes to several files. Nothing is written until [Transact]
// commits it, so planning on a zero Tx is a dry run.
type Tx struct {
	// Trace, if set, is called before each change to the disk. An error fails
	// that change. Tests use it to see every state that a kill could leave.
	Trace func(path string) error

	reads map[string]snapshot // by path
	steps []step
}

// A step replaces or removes one file.
type step struct {
	File
	data   string
	remove bool

	target, temporary string
}

// Transact calls plan, and makes the changes that it asks for in their order.
//
// Every new text is on disk before the first file is replaced, so a full disk
// or a read-only file changes nothing. A kill leaves the changes up to some
// point, each of them whole. If a file that plan read has changed meanwhile,
// plan runs again.
func Transact(plan func(*Tx) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for {
		tx := new(Tx)
		err := plan(tx)
		switch {
		case err == nil:
			err = tx.commit(ctx)
		case tx.outdated() != nil:
			err = errStartOver // The plan may have failed on a file that was half written.
		}
		if !errors.Is(err, errStartOver) {
			return err
		}
		if ctx.Err() != nil {
			return tx.contendedFile().busy()
		}
	}
}

// Read returns the file's text as it was before the transaction.
func (tx *Tx) Read(f File) (Text, error) { return tx.snapshot(f).text() }

func (tx *Tx) snapshot(f File) snapshot {
	s, ok := tx.reads[f.Path]
	if ok {
		return s
	}
	s = f.awaitContent(f.snapshot())
	if tx.reads == nil {
		tx.reads = map[string]snapshot{}
	}
	if s.err == nil {
		tx.reads[f.Path] = s
	}
	return s
}

// Write adds a step that replaces the file's text. Unlike [Update], it keeps the
// file's encoding and byte-order mark, so that the change can be undone exactly.
func (tx *Tx) Write(f File, content string) error {
	before := tx.snapshot(f)
	if before.err != nil {
		return before.err
	}
	target, err := f.writeTarget()
	if err != nil {
		return err
	}
	if _, err := replaceable(target); err != nil {
		return f.failed("cannot be written", err)
	}
	data, err := encodeLike(before.data, content)
	tx.steps = append(tx.steps, step{File: f, data: data, target: target})
	return err
}

// Remove adds a step that removes the file, if it is there. A link is not followed.
func (tx *Tx) Remove(f File) error {
	tx.snapshot(f)
	folder, err := Resolve(filepath.Dir(f.Path))
	if err != nil {
		return f.failed("cannot be reached", err)
	}
	tx.steps = append(tx.steps, step{File: f, remove: true, target: filepath.Join(folder, filepath.Base(f.Path))})
	return nil
}

// outdated returns a file that has changed since it was read, or nil.
func (tx *Tx) outdated() *File {
	for _, s := range tx.reads {
		if s.outdated() {
			return &s.file
		}
	}
	return nil
}

// contendedFile returns the file to name when a transaction times out.
func (tx *Tx) contendedFile() File {
	if f := tx.outdated(); f != nil {
		return *f
	}
	if len(tx.steps) > 0 {
		return tx.steps[0].File
	}
	return File{}
}

// commit locks the folders, writes every new text to a temporary file, and then renames
// them all. It returns errStartOver if a file that the plan read has changed.
func (tx *Tx) commit(ctx context.Context) (err error) {
	if len(tx.steps) == 0 {
		return nil
	}
	made, err := tx.makeFolders()
	defer func() {
		if err != nil && !errors.Is(err, errStartOver) {
			for _, folder := range slices.Backward(made) {
				_ = os.Remove(folder) // This fails, as it should, if anything is in it.
			}
		}
	}()
	if err != nil {
		return err
	}

	// Locks are taken in one order, so two transactions cannot wait for each other.
	files := tx.namesByFolder()
	for _, folder := range slices.Sorted(maps.Keys(files)) {
		unlock, err := lockFolder(ctx, folder)
		defer unlock()
		switch {
		case ctx.Err() != nil:
			return errStartOver
		case errors.Is(err, fs.ErrNotExist):
			continue // Nothing is written there, or stage finds that it has gone.
		case err != nil:
			return File{Path: folder}.failed("cannot be locked", err)
		}
		removeTemporaries(folder, files[folder]) // of a writer that was killed
		defer removeTemporaries(folder, files[folder])
	}
	if tx.outdated() != nil {
		return errStartOver
	}
	if err := tx.stage(); err != nil {
		return err
	}

	// Pi gives up on its lock after 200 ms, so that is held for the renames alone.
	for _, s := range tx.steps {
		if s.LockDir {
			unlock, err := s.lockDir(ctx)
			if err != nil {
				return err
			}
			defer unlock()
		}
	}
	if tx.outdated() != nil {
		return errStartOver
	}
	return tx.apply()
}

// makeFolders creates the folders to write in, and returns the new folders, parents
// first.
func (tx *Tx) makeFolders() (made []string, err error) {
	for _, s := range tx.steps {
		if s.remove {
			continue
		}
		for folder := filepath.Dir(s.target); isMissing(folder); folder = filepath.Dir(folder) {
			made = append(made, folder)
		}
		slices.Sort(made)
		if err := os.MkdirAll(filepath.Dir(s.target), s.mode(0o777)); err != nil {
			return made, s.failed("cannot be written", err)
		}
	}
	return made, nil
}

func isMissing(folder string) bool {
	_, err := os.Lstat(folder)
	return errors.Is(err, fs.ErrNotExist) && filepath.Dir(folder) != folder
}

// namesByFolder returns the real names of the files that were read or will change.
func (tx *Tx) namesByFolder() map[string][]string {
	files := map[string][]string{}
	add := func(target string) {
		files[filepath.Dir(target)] = append(files[filepath.Dir(target)], filepath.Base(target))
	}
	for _, s := range tx.steps {
		add(s.target)
	}
	for _, s := range tx.reads {
		if target, err := s.file.target(); err == nil {
			add(target)
		}
	}
	return files
}

func removeTemporaries(folder string, names []string) {
	children, _ := os.ReadDir(folder) // What cannot be listed is only left lying about.
	for _, child := range children {
		unnumbered := strings.TrimRight(child.Name(), "0123456789")
		if slices.ContainsFunc(names, func(name string) bool { return unnumbered == temporaryName(name) }) {
			_ = os.Remove(filepath.Join(folder, child.Name()))
		}
	}
}

// stage writes each new text beside its file.
func (tx *Tx) stage() error {
	for i := range tx.steps {
		s := &tx.steps[i]
		if s.remove {
			continue
		}
		// The number tells two writes of one file apart.
		s.temporary = filepath.Join(filepath.Dir(s.target), temporaryName(filepath.Base(s.target))+strconv.Itoa(i))
		err := tx.trace(s.temporary)
		if err == nil {
			err = s.writeReplacement(s.temporary, s.target, s.data)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return errStartOver // Another transaction has removed the folder.
		}
		if err != nil {
			return s.failed("cannot be written", err)
		}
	}
	return nil
}

func (tx *Tx) apply() error {
	for i, s := range tx.steps {
		err := tx.trace(s.target)
		if err == nil && s.remove {
			err = os.Remove(s.target)
		} else if err == nil {
			err = robustio.Rename(s.temporary, s.target)
		}
		// The order must also hold if the machine loses power.
		folder := filepath.Dir(s.target)
		lastInFolder := i+1 == len(tx.steps) || filepath.Dir(tx.steps[i+1].target) != folder
		if err == nil && lastInFolder {
			err = syncFolder(folder)
		}
		alreadyGone := s.remove && errors.Is(err, fs.ErrNotExist)
		if err != nil && !alreadyGone {
			return s.failed("cannot be changed", err)
		}
	}
	return nil
}

func (tx *Tx) trace(path string) error {
	if tx.Trace == nil {
		return nil
	}
	return tx.Trace(path)
}

const (
	// staleLock is the age at which Pi takes a lock for that of a killed process.
	staleLock = 10 * time.Second
	// lockLife is how long a lock of ours is good for. Pi cannot read its
	// settings while one is there, so a kill must not leave it for staleLock.
	lockLife = 2 * time.Second
)

// lockDir takes the lock that [File.LockDir] describes.
func (f File) lockDir(ctx context.Context) (unlock func(), err error) {
	lock := f.Path + ".lock"
	for ctx.Err() == nil {
		err := os.Mkdir(lock, 0o777)
		if err == nil {
			_ = os.Chtimes(lock, time.Time{}, time.Now().Add(lockLife-staleLock)) // Otherwise it merely lasts longer.
			return func() { _ = os.Remove(lock) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, f.failed("cannot be locked", err)
		}
		if info, err := os.Lstat(lock); err == nil && time.Since(info.ModTime()) > staleLock {
			_ = os.Remove(lock) // If it stays, the wait ends in an error.
		}
		time.Sleep(10 * pollInterval)
	}
	return nil, f.problem("is locked by another program", "try again when it has finished, or remove "+lock)
}
