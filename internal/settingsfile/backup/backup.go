// Package backup keeps a private copy of each settings file, because other
// programs erase a file that they cannot parse.
//
// A copy holds the file's text as last seen, and the values that have gone from
// it since. A value that was removed through this program leaves the copy too,
// so restoring never brings it back.
package backup

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const (
	version = 1

	// retention is how long a missing value is kept.
	retention = 30 * 24 * time.Hour
	// maxSize bounds the text of a copy, and separately its missing values.
	maxSize = 4 << 20
	// maxCopies is how many files have a copy. Those that Pi saw last are kept.
	maxCopies = 100
)

// A Key names a setting.
type Key struct {
	Extension string `json:"extension"`
	ID        string `json:"id"`
}

// A Missing value is one that a settings file had, and no longer has.
type Missing struct {
	Key
	// JSON is the value as it was written, which need not be a string.
	JSON string `json:"json"`
	// Since is when its absence was first seen.
	Since time.Time `json:"since"`
	// WithSection says that the extension's whole section went with it.
	WithSection bool `json:"withSection,omitempty"`
}

// stored is the format of a copy.
type stored struct {
	Version int `json:"version"`
	// File is for a person who looks at the folder.
	File string `json:"file"`
	Text string `json:"text"`
	// Missing has the newest first.
	Missing []Missing `json:"missing,omitempty"`
}

// A Copy is the private copy of one settings file. It need not exist.
type Copy struct {
	original, own textfile.File
}

// Of returns the copy of a settings file. Paths that lead to one file share a copy.
func Of(dirs pi.Dirs, original textfile.File) Copy {
	resolved, _ := textfile.Resolve(original.Path) // A file that cannot be reached is not copied either.
	sum := sha256.Sum256([]byte(cmp.Or(resolved, original.Path)))
	own := dirs.Own(fmt.Sprintf("settings-copies/%x.json", sum[:12]))
	own.Private = true
	return Copy{original: original, own: own}
}

// Exists reports whether a copy has been made.
func (c Copy) Exists() bool {
	_, err := os.Stat(c.own.Path)
	return err == nil
}

// Keep makes the copy or brings it up to date, and returns the missing values.
func (c Copy) Keep() ([]Missing, error) {
	before, err := c.read()
	if err != nil {
		return nil, err
	}
	after := before.following(readable(c.original), nil)
	if after.equal(before) {
		// The time tells prune that the file is in use. There may be no copy to touch.
		_ = os.Chtimes(c.own.Path, time.Time{}, time.Now())
		return after.Missing, nil
	}
	if after, err = c.update(true, nil); err == nil && before.Version == 0 {
		c.prune()
	}
	return after.Missing, err
}

// Record brings an existing copy up to date after a write of our own, which
// removed the given keys. It must follow the write: a [Copy.Keep] that read the
// file just before it is then corrected.
func (c Copy) Record(removed []Key) error {
	_, err := c.update(false, removed)
	return err
}

// Missing returns the values that the file lacks now. It writes nothing.
func (c Copy) Missing() ([]Missing, error) {
	before, err := c.read()
	if err != nil {
		return nil, err
	}
	document, err := jsonfile.Read(c.original)
	if err != nil {
		return nil, err
	}
	return before.following(document, nil).Missing, nil
}

// Restore puts back the missing values that are wanted, in one write, and
// returns them. It changes nothing that the file has now.
func (c Copy) Restore(wanted func(Missing) bool) ([]Missing, error) {
	var restored []Missing
	err := jsonfile.Update(c.original, func(document *jsonfile.Document) error {
		before, err := c.read()
		if err != nil {
			return err
		}
		restored = slices.DeleteFunc(before.following(document, nil).Missing, func(m Missing) bool { return !wanted(m) })
		assignments := make([]jsonfile.Assignment, len(restored))
		for i, m := range restored {
			assignments[i] = jsonfile.Assignment{Path: []string{m.Extension, m.ID}, Raw: m.JSON}
		}
		return document.SetAll(assignments)
	})
	if err != nil {
		return nil, err
	}
	_ = c.Record(nil) // The next Keep does the same.
	return restored, nil
}

func (c Copy) read() (stored, error) {
	text, err := c.own.Read()
	if err != nil {
		return stored{}, err
	}
	return decode(text)
}

// decode takes a damaged copy for none, so that a new one replaces it.
func decode(text textfile.Text) (stored, error) {
	var s stored
	err := json.Unmarshal([]byte(text.Content), &s)
	if s.Version > version {
		return stored{}, text.Problem(0, fmt.Sprintf("the file has version %d, and this release knows %d", s.Version, version), "upgrade extension-settings")
	}
	if err != nil {
		s = stored{}
	}
	return s, nil
}

// update reads the original under the copy's lock, so that of two updates the
// later one has seen the later text.
func (c Copy) update(create bool, removed []Key) (after stored, err error) {
	var text textfile.Text
	parse := func(t textfile.Text) (stored, error) {
		text = t
		return decode(t)
	}
	err = textfile.Update(c.own, parse, func(before stored) (string, error) {
		if !text.Exists && !create {
			return "", nil
		}
		after = before.following(readable(c.original), removed)
		after.Version, after.File = version, c.original.Path
		return rawjson.Marshal(after)
	})
	return after, err
}

// readable returns nil for a file that cannot be read. Nothing is known to be
// missing from such a file, and its copy is what a repair may need.
func readable(file textfile.File) *jsonfile.Document {
	document, err := jsonfile.Read(file)
	if err != nil {
		return nil
	}
	return document
}

// prune removes the copies beyond maxCopies that were used longest ago.
func (c Copy) prune() {
	folder := filepath.Dir(c.own.Path)
	entries, _ := os.ReadDir(folder) // Whatever fails here is tried again with the next new copy.
	var copies []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".json" {
			copies = append(copies, info)
		}
	}
	slices.SortFunc(copies, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range copies[min(len(copies), maxCopies):] {
		_ = os.Remove(filepath.Join(folder, old.Name()))
	}
}
