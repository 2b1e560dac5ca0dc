package adapter

import (
	"errors"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// A Setting is one row of a table: a [String], [Int], [Float], [Duration],
// [Bool], [Choice], [Selection], [JSON] or [Entries]. These fields mean the
// same in each:
//
//   - ID names the setting in the store, and Into is where its value goes.
//   - Label and Description are for the menu.
//   - Default is the value where no scope declares one.
//   - GlobalOnly ignores the project's value, so a repository cannot change it.
//   - Refine, if set, sees each value that is loaded or saved. It returns the
//     value to use, or an error that rejects it.
type Setting interface {
	bind() field
}

// A String is any text. The empty string is a value.
type String struct {
	ID, Label, Description string
	Into                   *string
	Default                string
	GlobalOnly             bool
	// Secret masks the value wherever settings are listed, keeps it out of the
	// project's file, and makes the global file private to its owner.
	Secret bool
	Refine func(string) (string, error)
}

func (s String) bind() field {
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.String, Secret: s.Secret,
	}
	return textCodec(s.Refine).bind(definition, s.Into, s.Default)
}

// A Choice is one of a list of values.
type Choice struct {
	ID, Label, Description string
	Into                   *string
	Default                string
	Values                 []string
	GlobalOnly             bool
}

func (s Choice) bind() field {
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Choice, Values: s.Values,
	}
	return textCodec(nil).bind(definition, s.Into, s.Default)
}

// A Selection is any number of the Options' ids, each once, in an order that
// the user chooses. The empty selection is a value.
type Selection struct {
	ID, Label, Description string
	Into                   *[]string
	Default                []string
	Options                []Option
	GlobalOnly             bool
	Refine                 func([]string) ([]string, error)
}

func (s Selection) bind() field {
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Selection, Options: s.Options,
	}
	f := codec[[]string]{
		parse:  func(text string) ([]string, error) { return emptyForNil(registry.SplitSelection(text)), nil },
		format: func(ids []string) (string, error) { return strings.Join(ids, ","), nil },
		refine: s.Refine,
	}.bind(definition, s.Into, s.Default)
	if len(s.Options) == 0 {
		f.declarationErr = errors.New("the row has no Options")
	}
	return f
}

func textCodec(refine func(string) (string, error)) codec[string] {
	same := func(text string) (string, error) { return text, nil }
	return codec[string]{parse: same, format: same, refine: refine}
}

// A Bool is true or false.
type Bool struct {
	ID, Label, Description string
	Into                   *bool
	Default                bool
	GlobalOnly             bool
}

func (s Bool) bind() field {
	definition := registry.Definition{
		ID: s.ID, Label: s.Label, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.Boolean, Values: []string{"true", "false"},
	}
	return codec[bool]{
		parse:  func(text string) (bool, error) { return strings.EqualFold(strings.TrimSpace(text), "true"), nil },
		format: func(b bool) (string, error) { return strconv.FormatBool(b), nil },
	}.bind(definition, s.Into, s.Default)
}

// A JSON is a structured value, stored as JSON text and replaced whole. It
// decodes as with encoding/json, but an unknown field or a misplaced null
// rejects it, with its path. An empty list or map is a value. It stays out of
// the menu.
type JSON[T any] struct {
	ID, Description string
	Into            *T
	Default         T
	GlobalOnly      bool
	Refine          func(T) (T, error)
}

func (s JSON[T]) bind() field {
	definition := registry.Definition{
		ID: s.ID, Description: s.Description, GlobalOnly: s.GlobalOnly,
		ReadAs: registry.JSON, Hidden: true,
	}
	f := jsonCodec(s.Refine).bind(definition, s.Into, s.Default)
	f.cleared = emptyJSON[T]()
	return f
}
