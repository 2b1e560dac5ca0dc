package adapter

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Ignored is the type of a struct field that accepts any JSON and keeps none
// of it. Tag the field omitzero, and it is never written.
type Ignored struct{}

// UnmarshalJSON does nothing.
func (*Ignored) UnmarshalJSON([]byte) error { return nil }

func jsonCodec[T any](refine func(T) (T, error)) codec[T] {
	c := codec[T]{parse: parseJSON[T], format: formatJSON[T]}
	if refine != nil {
		c.refine = func(value T) (T, error) {
			value, err := refine(value)
			return emptyForNil(value), err
		}
	}
	return c
}

func parseJSON[T any](text string) (value T, err error) {
	if !rawjson.Valid(text) {
		return value, errors.New("the text is not valid JSON")
	}
	// Through a tree, the last of two equal keys replaces the first, as in
	// JavaScript. Straight into a struct, the two would be merged.
	tree, err := parseTree(text)
	if err == nil {
		err = strictly.fits(tree, reflect.TypeFor[T]())
	}
	if err == nil {
		err = decodeTree(tree, &value)
	}
	return value, err
}

func parseTree(text string) (tree any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

func decodeTree(tree, into any) error {
	text, err := json.Marshal(tree)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func formatJSON[T any](value T) (string, error) { return rawjson.Marshal(emptyForNil(value)) }

// emptyJSON returns the text that clears a setting of type T.
func emptyJSON[T any]() string {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Slice:
		return "[]"
	case reflect.Map:
		return "{}"
	default:
		return ""
	}
}

// emptyForNil keeps a nil list or map from being written as null.
func emptyForNil[T any](value T) T {
	if empty := emptyJSON[T](); empty != "" && reflect.ValueOf(value).IsNil() {
		_ = json.Unmarshal([]byte(empty), &value) // At worst it stays nil.
	}
	return value
}
