// Package registry keeps the definitions that extensions publish, and says
// which text each accepts and which value is in force under it.
//
// Definitions are kept under the agent directory, so every program knows them,
// inside Pi or not. Registering never writes a value, and registering what is
// there already touches nothing.
package registry

import (
	"fmt"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

const fileVersion = 1

// A Problem is an error that says where a file is wrong, why, and what to do
// about it.
type Problem = settingsstore.Problem

// A Registry joins a store with the definitions of its settings. It is safe
// for concurrent use.
type Registry struct {
	store   *settingsstore.Store
	builtin catalog
	file    textfile.File
	saved   *textfile.Cache[*saved]
}

// A catalog has each extension's definitions, parsed when first asked for.
type catalog map[string]func() []Definition

// saved is what the registry's file held at one moment.
type saved struct {
	catalog
	err error
}

// New returns the registry of a store. It reads nothing yet. The definitions
// in builtin are the program's own: they need no file, and no registration
// replaces them.
func New(store *settingsstore.Store, builtin ...Extension) *Registry {
	r := &Registry{store: store, builtin: catalog{}, file: pi.Dirs{Agent: store.Options().AgentDir}.Own("registry.json")}
	for _, extension := range builtin {
		r.builtin[extension.Name] = func() []Definition { return extension.Settings }
	}
	r.saved = jsonfile.NewCache(r.file, load)
	return r
}

func load(document *jsonfile.Document, err error) *saved {
	if err != nil {
		return &saved{err: withRemedy(err)}
	}
	if err := document.CheckVersion(fileVersion); err != nil {
		return &saved{err: err}
	}
	extensions := catalog{}
	for settings := range document.Get("extensions").Written() {
		extensions[settings.Key] = sync.OnceValue(func() []Definition {
			// What is wrong with a definition was said when it was registered.
			extension, _ := parseExtension(settings.Key, settings)
			return extension.Settings
		})
	}
	return &saved{catalog: extensions}
}

func withRemedy(err error) error {
	p := problem.From(err)
	if p.Line > 0 {
		p.Next = "delete the file: extensions register again when Pi starts"
	}
	return p
}

// Store returns the store that holds the values.
func (r *Registry) Store() *settingsstore.Store { return r.store }

// Path returns the name of the file that holds the definitions.
func (r *Registry) Path() string { return r.file.Path }

// Builtin reports whether an extension's definitions are the program's own.
func (r *Registry) Builtin(extension string) bool { return r.builtin[extension] != nil }

// Register replaces the definitions of each extension, all in one write. A secret stays
// one until [Registry.Unregister], so that no other version of an extension unmasks it. If the
// global file holds the value of a secret, Register makes that file private.
func (r *Registry) Register(extensions ...Extension) error {
	if len(extensions) == 0 {
		return nil
	}
	assignments := []jsonfile.Assignment{{Path: []string{"version"}, Raw: fmt.Sprint(fileVersion)}}
	earlier := r.Read()
	for _, extension := range extensions {
		if err := extension.Check(); err != nil {
			return err
		}
		definitions := earlier.KeepSecrets(extension)
		raw, err := rawjson.Marshal(withoutSecretDefaults(definitions))
		if err != nil {
			return err
		}
		assignments = append(assignments, jsonfile.Assignment{Path: []string{"extensions", extension.Name}, Raw: raw})
	}
	if err := r.update(func(document *jsonfile.Document) error { return document.SetAll(assignments) }); err != nil {
		return err
	}
	if slices.ContainsFunc(extensions, r.hasStoredSecret) {
		return settingsfile.MakePrivate(r.store.Path(settingsstore.Global))
	}
	return nil
}

// withoutSecretDefaults keeps a default such as process.env.TOKEN out of the registry's file.
func withoutSecretDefaults(definitions []Definition) []Definition {
	public := append([]Definition{}, definitions...)
	for i := range public {
		if public[i].Secret {
			public[i].Default = ""
		}
	}
	return public
}

func (r *Registry) hasStoredSecret(extension Extension) bool {
	return slices.ContainsFunc(extension.Settings, func(d Definition) bool {
		return d.Secret && r.store.Read(settingsstore.Global).Has(extension.Name, d.ID)
	})
}

// Unregister forgets an extension's definitions, and reports whether it had
// any. Its values stay.
func (r *Registry) Unregister(extension string) (found bool, err error) {
	if r.Builtin(extension) {
		return false, fmt.Errorf("%s is built in, and cannot be unregistered", extension)
	}
	err = r.update(func(document *jsonfile.Document) error {
		found = document.Delete("extensions", extension)
		return nil
	})
	return found, err
}

func (r *Registry) update(edit func(*jsonfile.Document) error) error {
	parsed := false
	err := jsonfile.Update(r.file, func(document *jsonfile.Document) error {
		parsed = true
		if err := document.CheckVersion(fileVersion); err != nil {
			return err
		}
		return edit(document)
	})
	if err != nil && !parsed {
		return withRemedy(err)
	}
	return err
}
