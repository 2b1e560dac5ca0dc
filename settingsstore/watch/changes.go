package watch

import (
	"slices"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A Change is a setting whose value in force is another text than before.
type Change struct {
	settingsstore.Key
	// Value is nil if the setting now has none, and Previous if it had none.
	Value    *string             `json:"value"`
	Origin   settingsstore.Scope `json:"origin,omitempty"`
	Previous *string             `json:"previous"`
}

// Changes returns the differences between two snapshots, for the named
// extensions or else for all. A change to a value that another one hides is none.
func Changes(before, after registry.Snapshot, extensions ...string) []Change {
	if len(extensions) == 0 {
		extensions = append(before.Extensions(), after.Extensions()...)
	}
	extensions = slices.Sorted(slices.Values(extensions))
	var changes []Change
	for _, extension := range slices.Compact(extensions) {
		changes = append(changes, compare(before.Settings(extension), after.Settings(extension))...)
	}
	return changes
}

// compare relies on a listed setting having a value: stored, or its default.
func compare(before, after []registry.Setting) []Change {
	previous := make(map[string]*string, len(before))
	for _, setting := range before {
		previous[setting.ID] = &setting.Values[0].Text
	}
	var changes []Change
	for _, setting := range after {
		value := setting.Values[0]
		if was := previous[setting.ID]; was == nil || *was != value.Text {
			changes = append(changes, Change{Key: setting.Key, Value: new(value.Text), Origin: value.Origin, Previous: was})
		}
		delete(previous, setting.ID)
	}
	for _, setting := range before {
		if was, gone := previous[setting.ID]; gone {
			changes = append(changes, Change{Key: setting.Key, Previous: was})
		}
	}
	return changes
}
