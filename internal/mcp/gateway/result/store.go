package result

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/pi"
)

// A file outlives its session, so that a resumed conversation can still read
// it. It goes when it is old, or when newer files need the room.
const (
	fileLife      = 7 * 24 * time.Hour
	maxFiles      = 500
	maxTotalBytes = 256 << 20

	filePrefix    = "result-"
	textExtension = ".txt"
	idPrefix      = "r"
)

// hugeFile is the size from which earlier copies of a result are collected before it is read again.
const hugeFile = 16 << 20

// maxFilters is how many filters run at once, which bounds the memory of them all.
const maxFilters = 4

// Store holds the files with the full text of results that were shortened for a model.
// All sessions share its folder. It is safe for concurrent use.
type Store struct {
	folder    string
	temporary bool
	// filters has an element for each filter that is running.
	filters chan struct{}

	mu    sync.Mutex
	saved []string // the paths that Close removes
}

// NewStore returns a store. It touches no file. If it is temporary, what it
// saves lasts only until [Store.Close].
func NewStore(dirs pi.Dirs, temporary bool) *Store {
	return &Store{folder: dirs.Own("results").Path, temporary: temporary, filters: make(chan struct{}, maxFilters)}
}

// Close removes the files of a temporary store.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range s.saved {
		_ = os.Remove(path) // A sweep has taken it, or a later sweep will.
	}
	s.saved = nil
}

// save writes a new file that only its owner can read. It does not wait for
// the disk: the call's answer would, and the file is only a copy.
func (s *Store) save(data []byte, extension string) (string, error) {
	// Sweeping comes last, so that the limits hold however many sessions save at once.
	defer s.sweep()
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(s.folder, filePrefix+"*"+extension)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	if s.temporary {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.saved = append(s.saved, file.Name())
	}
	return file.Name(), nil
}

// idOf returns the id of a saved text. It is random, as the file's name is, so
// that an id in an old conversation does not come to mean another session's result.
func idOf(path string) string {
	return idPrefix + strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), filePrefix), textExtension)
}

// load returns the text that has an id.
func (s *Store) load(id string) ([]byte, error) {
	number := strings.TrimPrefix(id, idPrefix)
	if strings.Trim(number, "0123456789") != "" { // Ids also come from Pi's session files.
		return nil, fs.ErrNotExist
	}
	path := filepath.Join(s.folder, filePrefix+number+textExtension)
	_ = os.Chtimes(path, time.Time{}, time.Now()) // A result that is in use is the last to be swept.
	if info, err := os.Stat(path); err == nil && info.Size() > hugeFile {
		// The collector goes by the peak at which the result came in, and would let a copy for each read pile up.
		runtime.GC()
	}
	return os.ReadFile(path)
}

// sweep removes expired files, and the oldest files past the limits on count and size. A
// file that cannot be removed is left for the next sweep.
func (s *Store) sweep() {
	entries, _ := os.ReadDir(s.folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(info.Name(), filePrefix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, info := range files {
		size += info.Size()
		expired := time.Since(info.ModTime()) > fileLife
		if expired || i >= maxFiles || size > maxTotalBytes {
			_ = os.Remove(filepath.Join(s.folder, info.Name()))
		}
	}
}
