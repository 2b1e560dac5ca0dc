package settingsstore

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// A Layer is what one scope's file held at one moment. It never changes. The zero
// Layer holds nothing.
type Layer struct {
	document *jsonfile.Document
	err      error
	// Each level is indexed when it is first asked for, so that one read of a
	// large file does not pay for all of it.
	sections func() map[string]func() section
}

// A section is one extension's members by id. Of two equal keys the last counts.
type section map[string]jsonfile.Value

func newLayer(document *jsonfile.Document, err error) *Layer {
	sections := sync.OnceValue(func() map[string]func() section { return indexSections(document) })
	return &Layer{document: document, err: err, sections: sections}
}

func indexSections(document *jsonfile.Document) map[string]func() section {
	sections := map[string]func() section{}
	for object := range document.Root().Written() {
		sections[object.Key] = sync.OnceValue(func() section { return indexSection(object) })
	}
	return sections
}

func indexSection(object jsonfile.Value) section {
	members := section{}
	for member := range object.Written() {
		members[member.Key] = member
	}
	return members
}

func (l *Layer) section(extension string) section {
	if l.sections == nil {
		return nil
	}
	if members, ok := l.sections()[extension]; ok {
		return members()
	}
	return nil
}

// Get returns a setting's text. The empty string is a value, and an unquoted
// number or boolean reads as it was typed; null, a list or an object is none.
func (l *Layer) Get(extension, id string) (string, bool) {
	return l.section(extension)[id].Scalar()
}

// Has reports whether the file has the key, even if what it holds is no value.
func (l *Layer) Has(extension, id string) bool {
	return l.section(extension)[id].Exists()
}

// Extensions returns the names of the file's sections, sorted.
func (l *Layer) Extensions() []string {
	return slices.Sorted(maps.Keys(l.sections()))
}

// IDs returns the ids for which an extension has a value, sorted.
func (l *Layer) IDs(extension string) []string {
	var ids []string
	for id, member := range l.section(extension) {
		if _, ok := member.Scalar(); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Path returns the name of the layer's file.
func (l *Layer) Path() string { return l.document.Path() }

// Err returns the [Problem] for which the file reads as empty, or nil.
func (l *Layer) Err() error { return l.err }

// ProblemAt returns a problem at the place of a key that the layer has.
func (l *Layer) ProblemAt(key Key, message, next string) Problem {
	if member := l.section(key.Extension)[key.ID]; member.Exists() {
		return member.Problem(message, next)
	}
	return Problem{File: l.document.Path(), Message: message, Next: next}
}

// NoValue returns the problem with a key that holds null, a list or an object.
func (l *Layer) NoValue(key Key) (Problem, bool) {
	member := l.section(key.Extension)[key.ID]
	if _, ok := member.Scalar(); ok || !member.Exists() {
		return Problem{}, false
	}
	return member.Problem(fmt.Sprintf("%s must be a string, not %s", key, member.Kind()), "write it as text in quotes, or unset it"), true
}
