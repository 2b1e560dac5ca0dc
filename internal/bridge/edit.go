package bridge

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// The user's files that install edits, by their paths from the agent directory.
const (
	switchesFile = "settings-extensions.json"
	serversFile  = "mcp.json"
)

// editedFiles are in the order in which install replaces them, and uninstall
// goes backwards. So the adapter's servers are imported before the adapter is
// off, and tools are exempt from the other gate only while ours is there.
var editedFiles = []string{switchesFile, serversFile, pi.SettingsFile, permsys.PolicyFile}

// An edit is one change to a user's file, with what it takes to undo it.
type edit struct {
	Kind editKind `json:"kind"`
	File string   `json:"file"`
	Path []string `json:"path,omitempty"`
	// Value is the JSON that was written, and Former the JSON that it replaced.
	Value  string `json:"value,omitempty"`
	Former string `json:"former,omitempty"`
}

type editKind string

const (
	created     editKind = "created"     // the list or object at Path, or with no Path the file
	appended    editKind = "appended"    // Value, to the list at Path
	assigned    editKind = "assigned"    // Value, to the key at Path
	switchedOff editKind = "switchedOff" // Former, a package in the list at Path
)

func (e edit) valid() bool {
	needsPath := slices.Contains([]editKind{appended, assigned, switchedOff}, e.Kind)
	return slices.Contains(editedFiles, e.File) && (e.Kind == created || needsPath && len(e.Path) > 0)
}

func (e edit) equal(other edit) bool {
	return e.Kind == other.Kind && e.File == other.File && slices.Equal(e.Path, other.Path) && e.Value == other.Value && e.Former == other.Former
}

// undo takes the edit back, unless the user has overridden it since.
func (e edit) undo(d *jsonfile.Document) error {
	now := d.Get(e.Path...)
	switch e.Kind {
	case created:
		if len(e.Path) > 0 && isEmpty(now) {
			d.Delete(e.Path...)
		}
	case appended:
		d.RemoveFunc(now, func(item jsonfile.Value) bool { return sameJSON(item.Raw, e.Value) })
	case assigned:
		if !sameJSON(now.Raw, e.Value) {
			return nil
		}
		if e.Former != "" {
			return d.Set(e.Former, e.Path...)
		}
		d.Delete(e.Path...)
	case switchedOff:
		return switchBackOn(d, e.Former)
	}
	return nil
}

func isEmpty(v jsonfile.Value) bool {
	return (v.IsArray() || v.IsObject()) && len(v.Items())+len(v.Members()) == 0
}

// sameJSON overlooks white space, since Pi lays its settings out anew at each write.
func sameJSON(a, b string) bool { return gjson.Get(a, "@ugly").Raw == gjson.Get(b, "@ugly").Raw }

// A layout restores what an edit lost that has no meaning, such as the space in
// "[ ]" or a null. It applies only to the very text that it was made for.
type layout struct {
	File string `json:"file"`
	// Sum is the SHA-256 of the file with its edits undone, in which Text replaces
	// the bytes from Start up to End.
	Sum   string `json:"sum"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  []byte `json:"text"`
}

func newLayout(file, undone, original string) layout {
	start, tail := 0, 0
	shorter := min(len(undone), len(original))
	for start < shorter && undone[start] == original[start] {
		start++
	}
	for start+tail < shorter && undone[len(undone)-1-tail] == original[len(original)-1-tail] {
		tail++
	}
	return layout{file, sum(undone), start, len(undone) - tail, []byte(original[start : len(original)-tail])}
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// undo returns the file's text without the recorded edits, and whether it was
// created and nothing else is in it.
func (r record) undo(file, text string) (undone string, unneeded bool, err error) {
	d, err := jsonfile.Parse(file, []byte(text))
	if err != nil {
		return "", false, err
	}
	if file == pi.SettingsFile {
		unlist(d) // whoever listed it
	}
	for _, e := range slices.Backward(r.Edits) {
		if e.File != file {
			continue
		}
		if err := e.undo(d); err != nil {
			return "", false, err
		}
		unneeded = unneeded || e.Kind == created && len(e.Path) == 0
	}
	_, hasComment := d.Relaxation()
	return d.Content(), unneeded && !hasComment && len(d.Root().Members()) == 0, nil
}

// restore is undo, with the original layout if the file has not changed otherwise.
func (r record) restore(file, text string) (original string, unneeded bool, err error) {
	undone, unneeded, err := r.undo(file, text)
	undoneSum := sum(undone)
	for _, l := range slices.Backward(r.Layouts) {
		if l.File == file && l.Sum == undoneSum && 0 <= l.Start && l.Start <= l.End && l.End <= len(undone) {
			return undone[:l.Start] + string(l.Text) + undone[l.End:], unneeded, err
		}
	}
	return undone, unneeded, err
}

// A userFile is one of editedFiles in memory. Its methods record what they do.
type userFile struct {
	*jsonfile.Document
	name   string
	file   textfile.File
	record *record
	// err says why the file cannot be read. That matters only if it must be edited.
	err     error
	before  string
	existed bool
	// restored has the file as it was, once all its edits are taken back.
	restored *fileChange
}

func openUserFile(tx *textfile.Tx, dirs pi.Dirs, name string, r *record) *userFile {
	f := &userFile{name: name, file: dirs.Global(name), record: r}
	f.file.LockDir = name == pi.SettingsFile
	f.Document, f.err = jsonfile.ReadIn(tx, f.file)
	f.before, f.existed = f.Content(), f.Exists()
	return f
}

func (f *userFile) note(e edit) {
	e.File = f.name
	f.record.Edits = append(f.record.Edits, e)
}

// noteCreated records the file and the containers on the path that are missing.
func (f *userFile) noteCreated(path ...string) {
	if !f.Exists() {
		f.note(edit{Kind: created})
	}
	for i := range path {
		if !f.Get(path[:i+1]...).Exists() {
			f.note(edit{Kind: created, Path: path[:i+1]})
		}
	}
}

func (f *userFile) lists(text, list string) bool {
	return slices.ContainsFunc(f.Get(list).Items(), func(item jsonfile.Value) bool { return item.Str == text })
}

// appendTo adds text to a top-level list that lacks it.
func (f *userFile) appendTo(list, text string) error {
	if f.err != nil || f.lists(text, list) {
		return f.err
	}
	f.noteCreated(list)
	f.note(edit{Kind: appended, Path: []string{list}, Value: rawjson.Quote(text)})
	return f.Append(rawjson.Quote(text), list)
}

// assign sets a key of a top-level object. A new key goes first, so that in a
// policy the user's own keys override it.
func (f *userFile) assign(object, key, raw string) error {
	if f.err != nil {
		return f.err
	}
	f.noteCreated(object)
	f.note(edit{Kind: assigned, Path: []string{object, key}, Value: raw, Former: f.Get(object, key).Raw})
	return f.SetFirst(raw, object, key)
}

// takeBackAll undoes every edit of the file.
func (f *userFile) takeBackAll() error {
	if f.err != nil || !f.existed {
		return f.err
	}
	original, unneeded, err := f.record.restore(f.name, f.Content())
	info, statErr := os.Lstat(f.file.Path)
	isLink := statErr == nil && !info.Mode().IsRegular() // which the user has made since
	f.restored = &fileChange{File: f.file, text: original, remove: unneeded && !isLink}
	return err
}

// changes returns what saves the file, which is nothing if it is as it was.
func (f *userFile) changes() fileChanges {
	change := fileChange{File: f.file, text: f.Content()}
	if f.restored != nil {
		change = *f.restored
	}
	if change.text == f.before && !change.remove {
		return nil
	}
	return fileChanges{change}
}

// noteLayout records what it takes, beside undoing the edits, to get back the
// file that uninstall would have left under the earlier record.
func (f *userFile) noteLayout(earlier record) error {
	if !f.existed || f.restored != nil || f.Content() == f.before {
		return nil
	}
	original, _, err := earlier.restore(f.name, f.before)
	if err != nil {
		return err
	}
	undone, _, err := f.record.undo(f.name, f.Content())
	if err == nil && undone != original {
		f.record.Layouts = append(f.record.Layouts, newLayout(f.name, undone, original))
	}
	return err
}
