package registry

import (
	"errors"
	"slices"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

// A Setting is a key with its definition and every value that bears on it.
type Setting struct {
	settingsstore.Key
	// Definition is nil if nobody registered the setting.
	Definition *Definition
	// Values are those that count, the strongest first and any default last.
	Values []settingsstore.Value
	// Ignored are the stored values that the definition excludes, where the
	// extension therefore ignores them.
	Ignored []Ignored
	// cleared are the blank values of a typed setting. They do not count either,
	// but are no mistake.
	cleared []settingsstore.Value
	// definitionUnreadable says that the setting may have a definition in a file that cannot be read.
	definitionUnreadable bool
}

// An Ignored value is stored but does not count.
type Ignored struct {
	settingsstore.Value
	Reason error
}

// InForce returns the value that the extension acts on.
func (s Setting) InForce() (settingsstore.Value, bool) {
	if len(s.Values) == 0 {
		return settingsstore.Value{}, false
	}
	return s.Values[0], true
}

// In returns the text that one scope holds, whether it counts or not.
func (s Setting) In(scope settingsstore.Scope) (string, bool) {
	for _, values := range [...][]settingsstore.Value{s.Values, s.cleared} {
		for _, value := range values {
			if value.Origin == scope {
				return value.Text, true
			}
		}
	}
	for _, ignored := range s.Ignored {
		if ignored.Origin == scope {
			return ignored.Text, true
		}
	}
	return "", false
}

// IsSecret reports whether the setting is defined as [Definition.Secret]. While the
// file of definitions cannot be read, any setting may be, and so counts as one.
func (s Setting) IsSecret() bool {
	if s.Definition == nil {
		return s.definitionUnreadable
	}
	return s.Definition.Secret
}

// Check returns why text should not be written to a scope, or nil.
func (s Setting) Check(scope settingsstore.Scope, text string) error {
	switch {
	case s.Definition == nil:
		return nil
	case !s.Definition.allowsScope(scope):
		return ErrGlobalOnly
	}
	return s.Definition.Check(text)
}

// Scopes are the two files of a store at one moment.
type Scopes struct {
	Project, Global *settingsstore.Layer
}

// ReadScopes returns both scopes as they are now. The result stays equal until
// one of them changes.
func ReadScopes(store *settingsstore.Store) Scopes {
	return Scopes{Project: store.Read(settingsstore.Project), Global: store.Read(settingsstore.Global)}
}

// Layer returns the project's layer, or else the global one.
func (s Scopes) Layer(scope settingsstore.Scope) *settingsstore.Layer {
	if scope == settingsstore.Project {
		return s.Project
	}
	return s.Global
}

// Resolve ranks a key's values under a definition, which may be nil. The menu,
// the command line and package adapter all go by it, and so always agree.
func (s Scopes) Resolve(key settingsstore.Key, definition *Definition) Setting {
	setting := Setting{Key: key, Definition: definition}
	for _, scope := range [...]settingsstore.Scope{settingsstore.Project, settingsstore.Global} {
		text, ok := s.Layer(scope).Get(key.Extension, key.ID)
		if !ok {
			continue
		}
		value := settingsstore.Value{Text: text, Origin: scope}
		switch reason := definition.ignores(value); {
		case reason == nil:
			setting.Values = append(setting.Values, value)
		case errors.Is(reason, errBlank):
			setting.cleared = append(setting.cleared, value)
		default:
			setting.Ignored = append(setting.Ignored, Ignored{value, reason})
		}
	}
	if definition != nil {
		setting.Values = append(setting.Values, settingsstore.Value{Text: definition.Default, Origin: settingsstore.Default})
	}
	return setting
}

// ResolveAll resolves an extension's defined settings in their order, and then
// its other stored ones, by id.
func (s Scopes) ResolveAll(extension string, definitions []Definition) []Setting {
	var settings []Setting
	defined := make(map[string]bool, len(definitions))
	for i, d := range definitions {
		defined[d.ID] = true
		settings = append(settings, s.Resolve(settingsstore.Key{Extension: extension, ID: d.ID}, &definitions[i]))
	}
	stored := append(s.Project.IDs(extension), s.Global.IDs(extension)...)
	slices.Sort(stored)
	for _, id := range slices.Compact(stored) {
		if !defined[id] {
			settings = append(settings, s.Resolve(settingsstore.Key{Extension: extension, ID: id}, nil))
		}
	}
	return settings
}

func (d *Definition) ignores(value settingsstore.Value) error {
	switch {
	case d == nil:
		return nil
	case !d.allowsScope(value.Origin):
		return ErrGlobalOnly
	case d.ReadAs == "":
		return nil
	case d.blank(value.Text):
		return errBlank
	case d.ReadAs == Entries:
		return d.checkForm(value.Text) // A bad entry does not spoil the others.
	}
	return d.Check(value.Text)
}
