package form

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// A field is one property of the requested schema.
type field struct {
	name   string
	schema gjson.Result
	// optional says that it may be left out, for its default or for nothing.
	optional bool
}

type choice struct {
	label string
	value any
}

func fieldsOf(schema gjson.Result) []field {
	var fields []field
	required := schema.Get("required").Array()
	for name, property := range schema.Get("properties").ForEach {
		needed := slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str })
		fields = append(fields, field{name.Str, property, !needed || property.Get("default").Exists()})
	}
	return fields
}

// ask returns the field's value, or nil to leave it out.
func (f field) ask(ctx context.Context, p prompt.Prompter) (any, error) {
	switch kind := f.schema.Get("type").Str; {
	case kind == "boolean":
		return f.askOne(ctx, p, []choice{{"Yes", true}, {"No", false}})
	case kind == "array":
		return f.askSome(ctx, p, choicesOf(f.schema.Get("items")))
	case len(choicesOf(f.schema)) > 0:
		return f.askOne(ctx, p, choicesOf(f.schema))
	}
	return f.askText(ctx, p)
}

func (f field) title(invalid error) string {
	title := cmp.Or(f.schema.Get("title").Str, f.name)
	if description := f.schema.Get("description").Str; description != "" {
		title += fmt.Sprintf(": %.500s", description)
	}
	if fallback := f.schema.Get("default"); fallback.Exists() {
		title += " (default " + fallback.Raw + ")"
	} else if f.optional {
		title += " (optional)"
	}
	if invalid != nil {
		return printable.Line(title) + "\n" + printable.Line(invalid.Error())
	}
	return printable.Line(title)
}

// choicesOf reads each of the ways in which MCP lets a schema list its values.
func choicesOf(schema gjson.Result) []choice {
	var choices []choice
	names := schema.Get("enumNames").Array()
	for i, value := range schema.Get("enum").Array() {
		choices = append(choices, choice{value.String(), json.RawMessage(value.Raw)})
		if i < len(names) {
			choices[i].label = names[i].String()
		}
	}
	for _, option := range append(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()...) {
		if value := option.Get("const"); value.Exists() {
			choices = append(choices, choice{cmp.Or(option.Get("title").Str, value.String()), json.RawMessage(value.Raw)})
		}
	}
	return choices
}

func (f field) askOne(ctx context.Context, p prompt.Prompter, choices []choice) (any, error) {
	if f.optional {
		choices = append(choices, choice{label: "Skip"})
	}
	labels := make([]string, len(choices))
	for i, c := range choices {
		labels[i] = printable.Line(c.label)
	}
	chosen, err := prompt.Select(ctx, p, f.title(nil), labels)
	if err != nil {
		return nil, err
	}
	return choices[chosen].value, nil
}

// askSome lets the person tick choices until they are done.
func (f field) askSome(ctx context.Context, p prompt.Prompter, choices []choice) (any, error) {
	ticked := make([]bool, len(choices))
	for invalid := error(nil); ; {
		labels, values := []string{"Done"}, []any{}
		for i, c := range choices {
			box := "[ ] "
			if ticked[i] {
				box, values = "[x] ", append(values, c.value)
			}
			labels = append(labels, box+printable.Line(c.label))
		}
		chosen, err := prompt.Select(ctx, p, f.title(invalid), labels)
		switch {
		case err != nil:
			return nil, err
		case chosen > 0:
			ticked[chosen-1], invalid = !ticked[chosen-1], nil
		case len(values) == 0 && f.optional:
			return nil, nil
		default:
			if invalid = f.within(float64(len(values)), "minItems", "maxItems", " choices"); invalid == nil {
				return values, nil
			}
		}
	}
}

func (f field) askText(ctx context.Context, p prompt.Prompter) (any, error) {
	for invalid := error(nil); ; {
		text, err := prompt.Input(ctx, p, f.title(invalid))
		if err != nil || text == "" && f.optional {
			return nil, err
		}
		var value any
		if value, invalid = f.parse(text); invalid == nil {
			return value, nil
		}
	}
}

func (f field) parse(text string) (any, error) {
	kind := f.schema.Get("type").Str
	switch {
	case text == "":
		return nil, errors.New("this needs an answer")
	case kind != "number" && kind != "integer":
		return text, f.within(float64(utf8.RuneCountInString(text)), "minLength", "maxLength", " characters")
	}
	number := gjson.Parse(text)
	switch {
	case number.Type != gjson.Number || !json.Valid([]byte(text)):
		return nil, errors.New("this needs a number")
	case kind == "integer" && strings.ContainsAny(text, ".eE"):
		return nil, errors.New("this needs a whole number")
	}
	return json.Number(strings.TrimSpace(text)), f.within(number.Num, "minimum", "maximum", "")
}

func (f field) within(n float64, least, most, unit string) error {
	if bound := f.schema.Get(least); bound.Exists() && n < bound.Num {
		return fmt.Errorf("this needs at least %s%s", bound.Raw, unit)
	}
	if bound := f.schema.Get(most); bound.Exists() && n > bound.Num {
		return fmt.Errorf("this takes at most %s%s", bound.Raw, unit)
	}
	return nil
}
