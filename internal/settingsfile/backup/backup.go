// Package backup keeps a private copy of each settings file, because other
// programs erase a file that they cannot parse.
//
// A copy holds the file's text as last seen, and the values that have gone from
// it since, each marked as erased or as deleted by a person. A value that was
// removed through this program leaves the copy too, so restoring never brings
// it back.
package backup

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	// Deleted says that it went in what looks like a person's edit, and not in an erasure.
	Deleted bool `json:"deleted,omitempty"`
	// MayBeStale says that the file was probably edited, unseen, before it was erased.
	MayBeStale bool `json:"mayBeStale,omitempty"`
}

// A LostEdit is a text that was not valid JSON, and that another program then
// overwrote. Its values are newer than the missing ones, but cannot be read.
type LostEdit struct {
	Text  string    `json:"text"`
	Since time.Time `json:"since"`
}

// stored is the format of a copy.
type stored struct {
	Version int `json:"version"`
	// File is for a person who looks at the folder.
	File string `json:"file"`
	Text string `json:"text"`
	// Missing has the newest first.
	Missing []Missing `json:"missing,omitempty"`
	// Marked says that Text had a byte-order mark.
	Marked bool `json:"marked,omitempty"`
	// Malformed is what the file holds while it cannot be parsed.
	Malformed string   `json:"malformed,omitempty"`
	LostEdit  LostEdit `json:"lostEdit,omitzero"`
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
	after := c.follow(before, nil)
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

// LostEdit returns the malformed text that another program overwrote, if there was one.
func (c Copy) LostEdit() (LostEdit, bool) {
	before, _ := c.read() // A copy that cannot be read has nothing to offer.
	lost := c.follow(before, nil).LostEdit
	return lost, lost.Text != ""
}

// Export writes a lost edit to a private file for the user to repair, and
// returns its path. The copy then forgets the edit.
func (c Copy) Export(lost LostEdit) (string, error) {
	exported := c.own
	exported.Path = strings.TrimSuffix(c.own.Path, ".json") + lost.Since.Format("-20060102-150405") + ".txt"
	if err := exported.Write(lost.Text); err != nil {
		return "", err
	}
	return exported.Path, textfile.Update(c.own, decode, func(s stored) (string, error) {
		s = c.follow(s, nil)
		s.LostEdit = LostEdit{}
		return rawjson.Marshal(s)
	})
}

// Restore puts back the missing values that are wanted, in one write, and
// returns them. It changes nothing that the file has now. A file that it has to
// create is private, since nobody knows any longer who was allowed to read it.
func (c Copy) Restore(wanted func(Missing) bool) ([]Missing, error) {
	file := c.original
	if _, err := os.Stat(file.Path); err != nil {
		file.Private = true
	}
	var restored []Missing
	err := jsonfile.Update(file, func(document *jsonfile.Document) error {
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
		after = c.follow(before, removed)
		after.Version, after.File = version, c.original.Path
		return rawjson.Marshal(after)
	})
	return after, err
}

// follow returns the copy as it should be for what the file holds now. Nothing
// is known to be missing from a file that cannot be read.
func (c Copy) follow(before stored, removed []Key) stored {
	document, err := jsonfile.Read(c.original)
	if err == nil {
		return before.following(document, removed)
	}
	if text, err := c.original.Read(); err == nil && len(text.Content) <= maxSize {
		before.Malformed = text.Content
	}
	return before.following(nil, removed)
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
