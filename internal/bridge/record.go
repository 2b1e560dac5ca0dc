package bridge

import (
	"maps"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const recordVersion = 2

// A record is what installing did beyond writing the bridge, so that
// uninstalling can take back that and nothing of the user's. It is saved before
// the edits are, so it may list some that were never made. Undoing one of those
// does nothing.
type record struct {
	Version int `json:"version"`
	// Edits are in the order in which they were made.
	Edits []edit `json:"edits,omitempty"`
	// Layouts restore what undoing the edits does not.
	Layouts []layout `json:"layouts,omitempty"`
	// Exempt says to keep the gateway's tools exempt from pi-permission-system's fallback.
	Exempt bool `json:"exempt,omitempty"`
	// Unfinished has the options of an install while that is replacing files.
	Unfinished *InstallOptions `json:"unfinished,omitempty"`
	// Announced are the notices that Pi has shown, and need not show again.
	Announced []string `json:"announced,omitempty"`
}

func recordFile(dirs pi.Dirs) textfile.File {
	file := dirs.Own("install.json")
	file.Private = true // A package's source may hold a token.
	return file
}

func readRecord(dirs pi.Dirs) (record, error) {
	return decodeRecord(jsonfile.Read(recordFile(dirs)))
}

func decodeRecord(d *jsonfile.Document, err error) (record, error) {
	var r record
	if err == nil {
		err = d.CheckVersion(recordVersion)
	}
	if err == nil {
		err = d.Root().Decode(&r)
	}
	if err == nil && r.Version == 1 {
		r.Edits, err = editsOfVersion1(d)
	}
	if err == nil && slices.ContainsFunc(r.Edits, func(e edit) bool { return !e.valid() }) {
		err = d.Get("edits").Problem("one of the edits is not one that install makes", "restore the file, or remove it and undo the edits by hand")
	}
	r.Version = recordVersion
	return r, err
}

func (r record) encode() (string, error) {
	var d jsonfile.Document
	err := d.Encode(r)
	return d.Content(), err
}

// editsOfVersion1 reads a record that had a field for each kind of edit.
func editsOfVersion1(d *jsonfile.Document) ([]edit, error) {
	var old struct {
		MadeFile, MadeList bool
		Entries, Switches  []string
		Packages           map[string]string
	}
	err := d.Root().Decode(&old)
	var edits []edit
	if old.MadeFile {
		edits = append(edits, edit{Kind: created, File: pi.SettingsFile})
	}
	if old.MadeList {
		edits = append(edits, edit{Kind: created, File: pi.SettingsFile, Path: []string{"extensions"}})
	}
	for _, text := range old.Entries {
		edits = append(edits, edit{Kind: appended, File: pi.SettingsFile, Path: []string{"extensions"}, Value: rawjson.Quote(text)})
	}
	for _, source := range slices.Sorted(maps.Keys(old.Packages)) {
		edits = append(edits, edit{Kind: switchedOff, File: pi.SettingsFile, Path: []string{"packages"}, Former: old.Packages[source]})
	}
	if len(old.Switches) > 0 {
		edits = append(edits, edit{Kind: created, File: switchesFile}, edit{Kind: created, File: switchesFile, Path: []string{Name}})
	}
	for _, part := range old.Switches {
		edits = append(edits, edit{Kind: assigned, File: switchesFile, Path: []string{Name, part}, Value: `"false"`})
	}
	return edits, err
}

// Unannounced returns the notices that Pi has not shown yet.
func Unannounced(dirs pi.Dirs, notices []string) []string {
	if len(notices) == 0 {
		return nil
	}
	r, _ := readRecord(dirs) // Without the record, a notice is merely shown again.
	return slices.DeleteFunc(notices, func(notice string) bool { return slices.Contains(r.Announced, notice) })
}

// Announce records that Pi has shown the notices.
func Announce(dirs pi.Dirs, notices []string) error {
	return jsonfile.Update(recordFile(dirs), func(d *jsonfile.Document) error {
		r, err := decodeRecord(d, nil)
		if err != nil {
			return err
		}
		r.Announced = slices.Compact(slices.Sorted(slices.Values(append(r.Announced, notices...))))
		return d.Encode(r)
	})
}
