package adapter

import (
	"errors"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// Entries is a map, stored as a JSON object, whose scopes merge per entry: the
// project replaces an entry whole and leaves the others, and a bad entry is
// dropped alone. Entries decode as a [JSON] does. Wherever an id is taken,
// "ID.NAME" means one entry. It stays out of the menu.
type Entries[V any] struct {
	ID, Description string
	Into            *map[string]V
	Default         map[string]V
	GlobalOnly      bool
	Refine          func(name string, entry V) (V, error)
}

func (s Entries[V]) bind() field {
	definition := registry.Definition{
		ID: s.ID, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Entries, Hidden: true,
	}
	f := codec[map[string]V]{parse: s.parse, format: formatJSON[map[string]V]}.bind(definition, s.Into, s.Default)
	f.cleared = "{}"
	f.load = s.load
	f.entry = func(name string) serializer { return s.codec(name) }
	return f
}

func (s Entries[V]) codec(name string) codec[V] {
	if s.Refine == nil {
		return jsonCodec[V](nil)
	}
	return jsonCodec(func(entry V) (V, error) { return s.Refine(name, entry) })
}

// parse returns the good entries, and an error for each bad one.
func (s Entries[V]) parse(text string) (map[string]V, error) {
	object, err := jsonfile.Parse("", []byte(text))
	errs := []error{err}
	entries := map[string]V{}
	for _, member := range object.Root().Members() {
		if entry, err := s.codec(member.Key).decode(member.Raw); err != nil {
			errs = append(errs, settingscheck.Within("."+member.Key, err))
		} else {
			entries[member.Key] = entry
		}
	}
	return entries, errors.Join(errs...)
}

func (s Entries[V]) load(values []settingsstore.Value) outcome {
	merged := map[string]V{}
	loaded := outcome{value: merged, origin: Default, entryOrigins: map[string]Scope{}}
	for _, value := range slices.Backward(values) {
		entries, _ := s.parse(value.Text) // Validate reports the bad ones.
		for name, entry := range entries {
			merged[name] = entry
			loaded.entryOrigins[name] = value.Origin
			loaded.origin = value.Origin
		}
	}
	*s.Into = merged
	return loaded
}

// withEntry returns an object's text with one entry set to raw, or removed if
// raw is empty. The text of the others stays as it is.
func withEntry(object, name, raw string) (string, error) {
	if strings.TrimSpace(object) != "" && !rawjson.Valid(object) {
		return "", errors.New("the text is not a JSON object")
	}
	document, err := jsonfile.Parse("", []byte(object))
	switch {
	case err != nil:
		return "", errors.New("the text is not a JSON object")
	case raw == "":
		document.Delete(name)
	case len(document.Root().Members()) == 0:
		// The document would spread its first member over several lines.
		return "{" + rawjson.Quote(name) + ":" + raw + "}", nil
	default:
		err = document.Set(raw, name)
	}
	return document.Content(), err
}
