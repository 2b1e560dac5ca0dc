// Package tsstore is the Go side of the store that TypeScript extensions get
// through onReady.
//
// The bridge only looks values up. Which value counts, whether a write is
// allowed, and the write itself are all decided here, under the definitions that
// the extension registered in this very session: another Pi may be running
// another version of it.
package tsstore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// event is what extensions emit to publish their definitions.
const event = "pi-extension-settings:register"

// A Request asks for an extension's values, after a change if there is one.
type Request struct {
	// Registration is the event's payload as JSON. The bridge knows a store by it.
	Registration string  `json:"registration"`
	Change       *Change `json:"change"`
}

// A Change sets a value, or unsets it if Value is nil.
type Change struct {
	ID    string              `json:"id"`
	Value *string             `json:"value"`
	Scope settingsstore.Scope `json:"scope"`
}

// A View is every value of one extension.
type View struct {
	Registration string  `json:"registration"`
	Values       []Value `json:"values"`
}

// A Value is what store.get returns for an id: with no scope, and with each.
type Value struct {
	ID      string  `json:"id"`
	InForce string  `json:"inForce"`
	Global  *string `json:"global,omitempty"`
	Project *string `json:"project,omitempty"`
}

// A store is one extension's settings.
type store struct {
	registration, name string
	definitions        []registry.Definition
	files              *settingsstore.Store
}

// Parse reads a registration as the bridge sends it, with true for an onReady.
func Parse(payload []byte) (registry.Extension, []registry.Problem, error) {
	extension, problems, err := registry.Parse(event, payload)
	if gjson.GetBytes(payload, "onReady").Type == gjson.True {
		adaptToStore(extension.Settings)
	}
	return extension, problems, err
}

// adaptToStore fills in what follows from reading through a store: the extension
// sees each change, and never gets text outside its bounds or its list of values.
// A selection is left valueInScope, since its options may come and go with other extensions.
func adaptToStore(definitions []registry.Definition) {
	for i := range definitions {
		d := &definitions[i]
		d.Reload = cmp.Or(d.Reload, new(false))
		switch {
		case d.ReadAs != "":
		case len(d.Values) > 0:
			d.ReadAs = registry.String // As a Choice, an empty value in the list would count as none.
		case d.Min != nil || d.Max != nil:
			d.ReadAs = registry.Integer
		}
	}
}

// Answer serves a request while Pi has no session, and has [Preload] include
// the extension from now on.
func Answer(settings *registry.Registry, request Request) (View, error) {
	s, err := open(settings, request)
	if err != nil {
		return View{}, err
	}
	remember(settings, s.registration)
	return s.view(registry.ReadScopes(settings.Store())), nil
}

// open returns the request's store, with its change made.
func open(settings *registry.Registry, request Request) (store, error) {
	extension, _, err := Parse([]byte(request.Registration)) // Registering reports the bad definitions.
	if err != nil {
		return store{}, err
	}
	extension.Settings = settings.Read().KeepSecrets(extension)
	adaptToStore(extension.Settings)
	if settings.Builtin(extension.Name) {
		extension.Settings = settings.Read().Definitions(extension.Name)
	}
	s := store{registration: request.Registration, name: extension.Name, definitions: extension.Settings, files: settings.Store()}
	return s, s.apply(request.Change)
}

func (s store) apply(change *Change) error {
	if change == nil {
		return nil
	}
	if change.Scope != settingsstore.Global && change.Scope != settingsstore.Project {
		return fmt.Errorf(`the scope must be "global" or "project", not %q`, change.Scope)
	}
	if change.Value == nil {
		return s.files.Unset(change.Scope, s.name, change.ID)
	}
	setting := registry.Setting{Key: settingsstore.Key{Extension: s.name, ID: change.ID}}
	if i := slices.IndexFunc(s.definitions, func(d registry.Definition) bool { return d.ID == change.ID }); i >= 0 {
		setting.Definition = &s.definitions[i]
	}
	if err := setting.Check(change.Scope, *change.Value); err != nil {
		return settingscheck.Refusal(setting.Key, err, "nothing was saved")
	}
	return s.files.Apply(change.Scope, settingsstore.Change{Key: setting.Key, Text: *change.Value, Secret: setting.IsSecret()})
}

func (s store) view(scopes registry.Scopes) View {
	view := View{Registration: s.registration, Values: []Value{}}
	for _, setting := range scopes.ResolveAll(s.name, s.definitions) {
		inForce, _ := setting.InForce() // A listed setting is stored, or has a default.
		view.Values = append(view.Values, Value{
			ID: setting.ID, InForce: canonical(setting, inForce.Text),
			Global: valueInScope(setting, settingsstore.Global), Project: valueInScope(setting, settingsstore.Project),
		})
	}
	return view
}

// valueInScope returns the value that would apply if scope were the only scope.
func valueInScope(setting registry.Setting, scope settingsstore.Scope) *string {
	for _, value := range setting.Values {
		if value.Origin == scope || value.Origin == settingsstore.Default {
			return new(canonical(setting, value.Text))
		}
	}
	return nil
}

// canonical returns the one spelling of an accepted text, so that an extension
// can compare a boolean with "true".
func canonical(setting registry.Setting, text string) string {
	if setting.Definition == nil {
		return text
	}
	switch setting.Definition.ReadAs {
	case registry.Boolean:
		return strings.ToLower(strings.TrimSpace(text))
	case registry.Integer, registry.Number, registry.Duration:
		return strings.TrimSpace(text)
	default:
		return text
	}
}
