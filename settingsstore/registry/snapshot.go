package registry

import (
	"maps"
	"slices"

	"github.com/extensionsettings/extension-settings/settingsstore"
)

// A Snapshot is the definitions and both scopes at one moment. Two snapshots
// of one registry are equal if no file changed between them.
type Snapshot struct {
	Scopes
	registry *Registry
	saved    *saved
}

// Read returns the definitions and the values as they are now.
func (r *Registry) Read() Snapshot {
	return Snapshot{Scopes: ReadScopes(r.store), registry: r, saved: r.saved.Get()}
}

// Definitions returns an extension's definitions, which must not be changed.
func (s Snapshot) Definitions(extension string) []Definition {
	for _, c := range [...]catalog{s.registry.builtin, s.saved.catalog} {
		if definitions, ok := c[extension]; ok {
			return definitions()
		}
	}
	return nil
}

// KeepSecrets returns the definitions of another version of an extension, in which each
// setting that is registered as a secret is still one.
func (s Snapshot) KeepSecrets(version Extension) []Definition {
	merged := slices.Clone(version.Settings)
	for _, registered := range s.Definitions(version.Name) {
		if !registered.Secret {
			continue
		}
		if i := slices.IndexFunc(merged, func(d Definition) bool { return d.ID == registered.ID }); i >= 0 {
			merged[i].Secret = true
		} else {
			merged = append(merged, registered)
		}
	}
	return merged
}

// Extensions returns every name that is registered or has a section, sorted.
func (s Snapshot) Extensions() []string {
	names := slices.Concat(s.Project.Extensions(), s.Global.Extensions())
	names = slices.AppendSeq(names, maps.Keys(s.registry.builtin))
	names = slices.AppendSeq(names, maps.Keys(s.saved.catalog))
	slices.Sort(names)
	return slices.Compact(names)
}

// Setting returns one setting, which need be neither registered nor stored.
func (s Snapshot) Setting(key settingsstore.Key) Setting {
	definitions := s.Definitions(key.Extension)
	if i := slices.IndexFunc(definitions, func(d Definition) bool { return d.ID == key.ID }); i >= 0 {
		return s.Resolve(key, &definitions[i])
	}
	setting := s.Resolve(key, nil)
	setting.definitionUnreadable = s.Err() != nil
	return setting
}

// Settings returns each extension's registered settings, in the order of
// their definitions, and then its other stored ones, by id.
func (s Snapshot) Settings(extensions ...string) []Setting {
	var settings []Setting
	for _, extension := range extensions {
		settings = append(settings, s.ResolveAll(extension, s.Definitions(extension))...)
	}
	for i := range settings {
		settings[i].definitionUnreadable = s.Err() != nil
	}
	return settings
}

// Err returns the [Problem] for which the file of definitions reads as empty, or nil.
func (s Snapshot) Err() error { return s.saved.err }
