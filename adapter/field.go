package adapter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A field is a setting with its type erased.
type field struct {
	registry.Definition
	serializer
	// declarationErr is what is wrong with the declaration itself.
	declarationErr error
	cleared        string
	// load fills the target from the values that count, the strongest first.
	load func([]settingsstore.Value) outcome
	// entry serializes one entry, if the setting merges per entry.
	entry func(name string) serializer
}

// An outcome is a loaded value and where it, and each entry of it, came from.
type outcome struct {
	value        any
	origin       Scope
	entryOrigins map[string]Scope
}

// A serializer makes the text that is stored.
type serializer interface {
	// encode takes a typed value.
	encode(value any) (string, error)
	// normalize takes text as a person typed it.
	normalize(text string) (string, error)
}

func (f field) check() error {
	if f.declarationErr != nil {
		return f.declarationErr
	}
	// A definition accepts its own default without looking.
	probe := f.Definition
	probe.Default = ""
	if err := probe.Check(f.Default); err != nil {
		return fmt.Errorf("the default is rejected: %w", err)
	}
	return nil
}

// A codec converts between one type and text. The definition has checked the
// text's form and bounds before parse sees it.
type codec[T any] struct {
	parse  func(string) (T, error)
	format func(T) (string, error)
	refine func(T) (T, error)
}

func (c codec[T]) decode(text string) (T, error) {
	value, err := c.parse(text)
	if err != nil || c.refine == nil {
		return value, err
	}
	return c.refine(value)
}

func (c codec[T]) encode(value any) (string, error) {
	typed, ok := value.(T)
	switch {
	case ok:
	case !isNumber(typed) || !isNumber(value):
		return "", fmt.Errorf("the value must be of type %T, not %T", typed, value)
	case !convertExactly(value, &typed):
		return "", fmt.Errorf("%v does not fit the type %T", value, typed)
	}
	return c.format(typed)
}

func isNumber(value any) bool {
	if _, hasUnit := value.(time.Duration); hasUnit {
		return false
	}
	v := reflect.ValueOf(value)
	return v.CanInt() || v.CanUint() || v.CanFloat()
}

// convertExactly goes through decimal text, so that float32(0.1) stays 0.1, and
// reports whether the number came out the same.
func convertExactly(number, into any) bool {
	text, err := json.Marshal(number)
	if err != nil || json.Unmarshal(text, into) != nil {
		return false
	}
	again, err := json.Marshal(into)
	return err == nil && bytes.Equal(again, text)
}

func (c codec[T]) normalize(text string) (string, error) {
	value, err := c.decode(text)
	if err != nil {
		return "", err
	}
	return c.format(value)
}

// bind returns the field that loads the strongest value whole.
func (c codec[T]) bind(definition registry.Definition, into *T, fallback T) field {
	f := field{Definition: definition, serializer: c}
	f.Default, f.declarationErr = c.format(fallback)
	if into == nil {
		f.declarationErr = errors.New("the row has no Into")
	}
	f.Validate = func(text string) error {
		_, err := c.decode(text)
		return err
	}
	f.load = func(values []settingsstore.Value) outcome {
		var err error
		// Stored values have passed Validate, so this is a default that
		// Refine would not let anyone save, such as an empty string.
		*into, err = c.decode(values[0].Text)
		if err != nil {
			*into = fallback
		}
		return outcome{value: *into, origin: values[0].Origin}
	}
	return f
}
