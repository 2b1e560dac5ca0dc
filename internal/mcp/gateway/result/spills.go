package result

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A file outlives its session, so that a resumed conversation can still read
// it. It goes when it is old, or when newer ones need the room.
const (
	spillLife     = 7 * 24 * time.Hour
	maxSpills     = 500
	maxSpillBytes = 256 << 20

	spillPrefix = "result-"
)

// spills are the files of all sessions that hold what was kept from a model.
type spills struct {
	folder string
}

// save writes a new file that only its owner can read. It does not wait for
// the disk: the call's answer would, and the file is only a copy.
func (s *spills) save(data []byte, extension string) (string, error) {
	// Sweeping comes last, so that the limits hold however many sessions save at once.
	defer s.sweep()
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(s.folder, spillPrefix+"*"+extension)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

// sweep removes files. What it cannot remove is left for the next sweep.
func (s *spills) sweep() {
	entries, _ := os.ReadDir(s.folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(info.Name(), spillPrefix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, info := range files {
		size += info.Size()
		if i >= maxSpills || size > maxSpillBytes || time.Since(info.ModTime()) > spillLife {
			_ = os.Remove(filepath.Join(s.folder, info.Name()))
		}
	}
}
