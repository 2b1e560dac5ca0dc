package settingsstore

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
)

// A Layer is what one scope's file held at one moment. It never changes. The
// zero Layer holds nothing.
type Layer settingsfile.Content

func newLayer(document *jsonfile.Document, err error) *Layer {
	return (*Layer)(settingsfile.New(document, err))
}

func (l *Layer) content() *settingsfile.Content { return (*settingsfile.Content)(l) }

// Get returns a setting's text. The empty string is a value, and an unquoted
// number or boolean reads as it was typed; null, a list or an object is none.
func (l *Layer) Get(extension, id string) (string, bool) {
	return l.content().Section(extension)[id].Scalar()
}

// Has reports whether the file has the key, even with null, a list or an object.
func (l *Layer) Has(extension, id string) bool {
	return l.content().Section(extension)[id].Exists()
}

// Extensions returns the names of the file's sections, sorted.
func (l *Layer) Extensions() []string { return l.content().Extensions() }

// IDs returns the ids for which an extension has a value, sorted.
func (l *Layer) IDs(extension string) []string {
	var ids []string
	for id, member := range l.content().Section(extension) {
		if _, ok := member.Scalar(); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Path returns the name of the layer's file.
func (l *Layer) Path() string { return l.content().Path() }

// Err returns the [Problem] for which the file reads as empty, or nil.
func (l *Layer) Err() error { return l.content().Err() }
