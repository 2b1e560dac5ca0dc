package adapter

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
)

// strictness checks a JSON tree against a Go type. encoding/json is not enough: its
// errors name no path, it ignores the case of keys, and it accepts null for any type.
type strictness bool

const (
	strictly  strictness = true
	leniently strictness = false // an unknown field is ignored
)

func (f strictness) fits(tree any, t reflect.Type) error {
	if decodesItself(t) {
		return decodeTree(tree, reflect.New(t).Interface())
	}
	list, isList := tree.([]any)
	object, isObject := tree.(map[string]any)
	switch kind := t.Kind(); {
	case kind == reflect.Interface, kind == reflect.Pointer && tree == nil:
		return nil
	case kind == reflect.Pointer:
		return f.fits(tree, t.Elem())
	case isList && (kind == reflect.Slice || kind == reflect.Array):
		return f.itemsFit(list, t.Elem())
	case isObject && (kind == reflect.Map || kind == reflect.Struct):
		return f.membersFit(object, t)
	case tree == nil, decodeTree(tree, reflect.New(t).Interface()) != nil:
		return fmt.Errorf("must be %s", describeType(t))
	}
	return nil
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (f strictness) itemsFit(list []any, t reflect.Type) error {
	for i, item := range list {
		if err := f.fits(item, t); err != nil {
			return settingscheck.Within(fmt.Sprintf("[%d]", i), err)
		}
	}
	return nil
}

func (f strictness) membersFit(object map[string]any, t reflect.Type) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if err := f.memberFits(object[key], t, key); err != nil {
			return settingscheck.Within("."+key, err)
		}
	}
	return nil
}

func (f strictness) memberFits(member any, t reflect.Type, key string) error {
	if t.Kind() == reflect.Map {
		return f.fits(member, t.Elem())
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch kind := field.Type.Kind(); {
		case !field.IsExported(), name == "-", cmp.Or(name, field.Name) != key:
			continue
		case member == nil && (kind == reflect.Slice || kind == reflect.Map):
			return nil // That is how a nil field is written.
		case slices.Contains(strings.Split(options, ","), "string"):
			return f.fits(member, reflect.TypeFor[string]())
		}
		return f.fits(member, field.Type)
	}
	if f == strictly {
		return errors.New("unknown field")
	}
	return nil
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
