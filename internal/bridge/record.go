package bridge

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const recordVersion = 1

// A record is what installing did beyond writing the bridge, so that
// uninstalling can take back that and nothing of the user's.
type record struct {
	Version int `json:"version"`
	// MadeFile and MadeList say that Pi's settings, and "extensions" in them,
	// did not exist.
	MadeFile bool `json:"madeFile,omitempty"`
	MadeList bool `json:"madeList,omitempty"`
	// Entries were added to "extensions".
	Entries []string `json:"entries,omitempty"`
	// Packages has the former text of each entry of "packages" that was
	// switched off, by source.
	Packages map[string]string `json:"packages,omitempty"`
	// Switches were set by --only.
	Switches []Part `json:"switches,omitempty"`
	// Announced are the notices that Pi has shown, and need not show again.
	Announced []string `json:"announced,omitempty"`
}

func recordFile(dirs pi.Dirs) textfile.File { return dirs.Own("install.json") }

func decodeRecord(d *jsonfile.Document, err error) (record, error) {
	r := record{Packages: map[string]string{}}
	if err == nil {
		err = d.CheckVersion(recordVersion)
	}
	if err == nil {
		err = d.Root().Decode(&r)
	}
	r.Version = recordVersion
	return r, err
}

func readRecord(dirs pi.Dirs) (record, error) {
	return decodeRecord(jsonfile.Read(recordFile(dirs)))
}

func updateRecord(dirs pi.Dirs, change func(*record)) error {
	return jsonfile.Update(recordFile(dirs), func(d *jsonfile.Document) error {
		r, err := decodeRecord(d, nil)
		if err != nil {
			return err
		}
		change(&r)
		return d.Encode(r)
	})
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
	return updateRecord(dirs, func(r *record) { r.Announced = union(r.Announced, notices...) })
}

func union[T comparable](set []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
