package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A Store holds worktrees in Dir/worktrees, and their records and baselines in Dir/worktree-records.
type Store struct{ Dir string }

// A Location says where a worktree is.
type Location struct {
	Root   string `json:"root"` // the user's checkout
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// Base is the commit at which the branch began.
	Base string `json:"base"`
}

// A Worktree is a copy of the user's checkout, on a branch of its own.
type Worktree struct {
	Version int `json:"version"`
	Location
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Task    string    `json:"task"`
	Project string    `json:"project"` // the folder in Root from which the subagent was started
	Created time.Time `json:"created"`
	// Nested has the refs with which each submodule and nested repository began, by folder.
	Nested map[string]string `json:"nested,omitempty"`
	// Missing has the first few ignored files and folders that were not copied.
	Missing []string `json:"missing,omitempty"`
	// Merged is the newest of the subagent's commits that the user is known to have merged.
	Merged string `json:"merged,omitempty"`

	store Store
}

// recordVersion is 2 because a worktree of the first version has no record.
const recordVersion = 2

// ErrNotFound is for an id that has no worktree.
var ErrNotFound = errors.New("there is no such worktree")

func (s Store) path(id string) string { return filepath.Join(s.Dir, "worktrees", id) }

func (w *Worktree) recordDir() string { return filepath.Join(w.store.Dir, "worktree-records", w.ID) }

func (w *Worktree) recordFile() textfile.File {
	return textfile.File{Path: filepath.Join(w.recordDir(), "record.json"), Private: true}
}

func (w *Worktree) save() error {
	w.Version = recordVersion
	data, err := json.Marshal(w)
	if err != nil {
		return err
	}
	return w.recordFile().Write(string(data))
}

// IDs returns the id of each worktree.
func (s Store) IDs() []string {
	entries, _ := os.ReadDir(s.path("")) // missing until the first worktree
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Open reads a worktree's record, and changes nothing. For a worktree of the first
// version, Version is 1 and the other fields are as much as git can tell.
func (s Store) Open(id string) (*Worktree, error) {
	isName := filepath.IsLocal(id) && filepath.Base(id) == id && id != "."
	if !isName || !exists(s.path(id)) {
		return nil, ErrNotFound
	}
	w := &Worktree{ID: id, store: s}
	w.Path = s.path(id)
	if !exists(w.recordFile().Path) {
		w.describeVersion1()
		return w, nil
	}
	document, err := jsonfile.Read(w.recordFile())
	if err == nil {
		err = document.CheckVersion(recordVersion)
	}
	if err == nil {
		err = document.Root().Decode(w)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the work is in %s", err, s.path(id))
	}
	w.ID = id
	w.Path = s.path(id) // The agent directory may have moved.
	return w, nil
}

// openBaseline fails for a worktree that was half made or half removed. Its missing
// files would look like deletions.
func (w *Worktree) openBaseline() (*baseline, error) {
	if w.Version == 1 {
		err := w.upgrade()
		if err != nil {
			return nil, fmt.Errorf("cannot tell what has changed in %s: %w", w.Path, err)
		}
	}
	b, err := loadBaseline(w.recordDir())
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("the worktree %s is incomplete: take what you need from it, and discard it", w.Path)
	}
	return b, err
}
