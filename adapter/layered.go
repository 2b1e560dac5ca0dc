package adapter

import (
	"maps"
	"reflect"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// An Object is a JSON object as encoding/json decodes it, with each number a
// json.Number.
type Object = map[string]any

// Layered describes a JSON file of a package's own that exists in both scopes.
type Layered struct {
	// Name is the file's path from the agent directory, and from the project's .pi.
	Name string
	// Sanitize, if set, returns what is to be kept of one scope's file.
	Sanitize func(scope Scope, layer Object) Object
	// Merge, if set, replaces the shallow merge, in which each of the
	// project's top-level members replaces the global one. Neither is nil.
	Merge func(global, project Object) Object
}

// LoadLayered reads the global file and then the project's, and decodes their
// merge over defaults. A missing file is empty. A malformed file is empty too,
// and a member of the wrong type is dropped; each comes with a warning.
func LoadLayered[T any](file Layered, defaults T, options Options) (value T, warnings []Problem, err error) {
	dirs, err := pi.Locate(options.AgentDir, options.ProjectDir)
	if err != nil {
		return defaults, nil, err
	}
	loader := layerLoader{Layered: file, target: reflect.TypeFor[T]()}
	global := loader.read(Global, dirs.Global(file.Name))
	project := loader.read(Project, dirs.Local(file.Name))
	merged := global
	if file.Merge != nil {
		merged = file.Merge(global, project)
	} else {
		maps.Copy(merged, project)
	}
	value, err = decodeOver(defaults, merged)
	return value, loader.warnings, err
}

// decodeOver replaces the defaults' members whole, and shares nothing with
// them. Decoding straight into a copy would write into their maps and lists.
func decodeOver[T any](defaults T, members Object) (value T, err error) {
	tree, err := treeOf(defaults)
	if err != nil {
		return defaults, err
	}
	whole := Object{}
	if object, ok := tree.(Object); ok {
		whole = object
	}
	maps.Copy(whole, members)
	if err := decodeTree(whole, &value); err != nil {
		return defaults, err
	}
	return value, nil
}

type layerLoader struct {
	Layered
	target   reflect.Type
	warnings []Problem
}

func (l *layerLoader) read(scope Scope, file textfile.File) Object {
	document, err := jsonfile.Read(file)
	if err != nil {
		l.warnings = append(l.warnings, problem.From(err))
	}
	tree, _ := parseTree(document.Root().Raw) // An empty document gives nil.
	layer, found := tree.(Object)
	if found && l.Sanitize != nil {
		layer = l.Sanitize(scope, layer)
	}
	kept := Object{}
	for _, key := range slices.Sorted(maps.Keys(layer)) {
		if err := l.check(key, layer[key]); err != nil {
			l.warnings = append(l.warnings, document.Get(key).Problem(err.Error(), "correct it or remove it"))
		} else {
			kept[key] = layer[key]
		}
	}
	return kept
}

func (l *layerLoader) check(key string, member any) error {
	tree, err := treeOf(Object{key: member}) // Sanitize may put in any Go value.
	if err != nil {
		return err
	}
	return leniently.fits(tree, l.target)
}

func treeOf(value any) (any, error) {
	text, err := rawjson.Marshal(value)
	if err != nil {
		return nil, err
	}
	return parseTree(text)
}
