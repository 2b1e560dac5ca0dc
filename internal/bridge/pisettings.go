package bridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// withoutPiMCP switches off Pi's own MCP, which would otherwise be disabled for
// the gateway with a warning at every start.
const withoutPiMCP = "-builtin:mcp"

// piSettings is Pi's settings.json being edited, and the record of those edits.
type piSettings struct {
	*jsonfile.Document
	dirs   pi.Dirs
	record *record
}

// editPiSettings keeps the record in step with the edit.
func editPiSettings(dirs pi.Dirs, edit func(piSettings) error) error {
	var edited record
	err := jsonfile.Update(dirs.Global(pi.SettingsFile), func(d *jsonfile.Document) (err error) {
		if edited, err = readRecord(dirs); err != nil {
			return err
		}
		return edit(piSettings{d, dirs, &edited})
	})
	if err != nil {
		return err
	}
	return updateRecord(dirs, func(r *record) { *r = edited })
}

func (s piSettings) entries() []string {
	var entries []string
	for _, item := range s.Get("extensions").Items() {
		entries = append(entries, item.Str)
	}
	return entries
}

// listFirst puts the bridge before every other extension, since Pi does not
// replay the events that those emit as they load.
func (s piSettings) listFirst() error {
	if slices.Index(s.entries(), entry) == 0 {
		return nil
	}
	s.record.MadeFile = s.record.MadeFile || !s.Exists()
	s.record.MadeList = s.record.MadeList || !s.Get("extensions").Exists()
	s.remove(entry)
	return s.Prepend(rawjson.Quote(entry), "extensions")
}

// add appends an entry to "extensions". One that is there already is the user's.
func (s piSettings) add(text string) error {
	if slices.Contains(s.entries(), text) {
		return nil
	}
	s.record.Entries = union(s.record.Entries, text)
	return s.Append(rawjson.Quote(text), "extensions")
}

// takeBack undoes add.
func (s piSettings) takeBack(text string) {
	if i := slices.Index(s.record.Entries, text); i >= 0 {
		s.record.Entries = slices.Delete(s.record.Entries, i, i+1)
		s.remove(text)
	}
}

func (s piSettings) remove(text string) {
	s.RemoveFunc(s.Get("extensions"), func(item jsonfile.Value) bool { return item.Str == text })
}

func (s piSettings) switchPiMCP(on bool) error {
	if on {
		s.takeBack(withoutPiMCP)
		return nil
	}
	return s.add(withoutPiMCP)
}

// switchOff stops Pi from loading one of the user's extensions, and leaves it installed.
func (s piSettings) switchOff(other pi.Extension) error {
	if other.Origin == pi.FromPath {
		return s.add(s.exclusion(other.Source))
	}
	item, ok := s.findPackage(other.Source)
	if !ok {
		return nil
	}
	s.record.Packages[other.Source] = item.Raw
	off, err := withoutExtensions(item)
	if err != nil {
		return err
	}
	return s.ReplaceItem(item, off)
}

// switchBackOn undoes switchOff for a package, unless the user has done so.
func (s piSettings) switchBackOn(source, former string) error {
	delete(s.record.Packages, source)
	item, _ := s.findPackage(source)
	if filter := item.Get("extensions"); !filter.IsArray() || len(filter.Items()) > 0 {
		return nil
	}
	return s.ReplaceItem(item, former)
}

func (s piSettings) findPackage(source string) (jsonfile.Value, bool) {
	for _, item := range s.Get("packages").Items() {
		if pi.PackageSource(item) == source {
			return item, true
		}
	}
	return s.Get("packages", source), false
}

// withoutExtensions returns an entry of "packages" that keeps its skills,
// prompts and themes, and loads no code.
func withoutExtensions(item jsonfile.Value) (string, error) {
	object := item.Raw
	if item.IsString() {
		object = `{"source": ` + item.Raw + `}`
	}
	d, err := jsonfile.Parse(pi.SettingsFile, []byte(object))
	if err == nil {
		err = d.Set("[]", "extensions")
	}
	return d.Content(), err
}

// exclusion returns the entry that leaves out a file or a folder. Pi matches
// it against paths from the agent directory and against absolute ones.
func (s piSettings) exclusion(source string) string {
	path := filepath.Join(s.dirs.Agent, source)
	if filepath.IsAbs(source) || strings.HasPrefix(source, "~") {
		path, _ = pi.Abs(source) // Without a home directory, Pi cannot find it either.
	}
	pattern := path
	if inside, err := filepath.Rel(s.dirs.Agent, path); err == nil && filepath.IsLocal(inside) {
		pattern = inside
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "!" + filepath.ToSlash(pattern) + "/**"
	}
	return "-" + filepath.ToSlash(pattern)
}
