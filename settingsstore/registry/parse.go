package registry

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// Parse reads the payload of a registration; source names it in problems. A
// bad definition is reported and left out. The error is for a payload that
// cannot be used at all.
func Parse(source string, payload []byte) (Extension, []Problem, error) {
	const shape = `send {"name": "…", "settings": [{"id": "…", "label": "…", "defaultValue": "…"}]}`
	document, err := jsonfile.Parse(source, payload)
	if err != nil {
		return Extension{}, nil, err
	}
	name, settings := document.Get("name"), document.Get("settings")
	if !name.IsString() {
		return Extension{}, nil, name.Problem(`the registration has no "name" that is a string`, shape)
	}
	if !settings.IsArray() {
		return Extension{}, nil, settings.Problem(fmt.Sprintf(`the registration of %s has no list of "settings"`, name.Str), shape)
	}
	extension, problems := parseExtension(name.Str, settings)
	return extension, problems, nil
}

func parseExtension(name string, settings jsonfile.Value) (Extension, []Problem) {
	items := settings.Items()
	extension := Extension{Name: name, Settings: make([]Definition, 0, len(items))}
	var problems []Problem
	seen := make(map[string]bool, len(items))
	for i, item := range items {
		definition, err := parseDefinition(item)
		if err == nil {
			err = checkUnique(&definition, seen)
		}
		if err == nil {
			extension.Settings = append(extension.Settings, definition)
			continue
		}
		which := strconv.Itoa(i + 1)
		if id := item.Get("id"); id.IsString() {
			which = strconv.Quote(id.Str)
			if item.Get("secret").Bool() && !seen[id.Str] {
				// A mistake in the rest of the definition must not expose the value.
				seen[id.Str] = true
				extension.Settings = append(extension.Settings, Definition{ID: id.Str, Secret: true})
			}
		}
		problems = append(problems, item.Problem(fmt.Sprintf("setting %s of %s is left out: %v", which, name, err), "correct its definition"))
	}
	return extension, problems
}

// parseDefinition ignores null and unknown fields, as JavaScript would.
func parseDefinition(item jsonfile.Value) (Definition, error) {
	var d Definition
	hasID := false
	for field := range item.Written() {
		if field.IsNull() {
			continue
		}
		hasID = hasID || field.Key == "id" && field.IsString()
		if err := d.parseField(field); err != nil {
			return d, fmt.Errorf("%q %w", field.Key, err)
		}
	}
	if !hasID {
		return d, errors.New(`the definition has no "id" that is a string`)
	}
	if d.ReadAs == Boolean && len(d.Values) == 0 {
		d.Values = []string{"true", "false"} // The menu and completion offer them.
	}
	return d, nil
}

func (d *Definition) parseField(field jsonfile.Value) (err error) {
	switch field.Key {
	case "id":
		d.ID = field.Str
	case "label":
		d.Label, err = parseText(field)
	case "description":
		d.Description, err = parseText(field)
	case "defaultValue":
		d.Default, err = parseText(field)
	case "values":
		d.Values, err = parseList(field, parseText)
	case "options":
		d.Options, err = parseList(field, parseOption)
	case "min":
		d.Min, d.MinText, err = parseBound(field)
	case "max":
		d.Max, d.MaxText, err = parseBound(field)
	case "hidden":
		d.Hidden = field.Bool()
	case "globalOnly":
		d.GlobalOnly = field.Bool()
	case "secret":
		d.Secret = field.Bool()
	case "reload":
		d.Reload = new(field.Bool())
	case "readAs":
		d.ReadAs = Type(field.String())
	}
	return err
}

func parseText(v jsonfile.Value) (string, error) {
	if text, ok := v.Scalar(); ok {
		return text, nil
	}
	return "", fmt.Errorf("must be a string, not %s", v.Kind())
}

func parseOption(v jsonfile.Value) (Option, error) {
	id := v.Get("id")
	if !id.IsString() {
		return Option{}, errors.New(`has an item with no "id" that is a string`)
	}
	return Option{ID: id.Str, Label: v.Get("label").Str}, nil
}

// parseBound leaves it to the definition to say whether text suits its type.
func parseBound(v jsonfile.Value) (whole *int, text string, err error) {
	if n, err := strconv.Atoi(v.Raw); err == nil {
		return &n, "", nil
	}
	text, err = parseText(v)
	return nil, text, err
}

func parseList[T any](v jsonfile.Value, parseItem func(jsonfile.Value) (T, error)) ([]T, error) {
	if !v.IsArray() {
		return nil, errors.New("is not a list")
	}
	var list []T
	for _, item := range v.Items() {
		parsed, err := parseItem(item)
		if err != nil {
			return nil, err
		}
		list = append(list, parsed)
	}
	return list, nil
}
