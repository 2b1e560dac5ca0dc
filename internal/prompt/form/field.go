package form

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

	// value is the answer, or nil to leave the field out.
	value any
	// These are how it was given, for a person who comes back to it.
	typed, selected string
	ticked          map[int]bool
}

type choice struct {
	label string
	value any
}

func fieldsOf(schema gjson.Result) []*field {
	var fields []*field
	required := schema.Get("required").Array()
	for name, property := range schema.Get("properties").ForEach {
		needed := slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str })
		fields = append(fields, &field{name: name.Str, schema: property, optional: !needed || property.Get("default").Exists(), ticked: map[int]bool{}})
	}
	return fields
}

// ask sets the field's value. The question has what all fields have in common.
func (f *field) ask(ctx context.Context, p prompt.Prompter, question prompt.Question) error {
	question.Detail = f.label()
	switch kind := f.schema.Get("type").Str; {
	case kind == "boolean":
		return f.askOne(ctx, p, question, []choice{{"Yes", true}, {"No", false}})
	case kind == "array":
		return f.askSome(ctx, p, question, choicesOf(f.schema.Get("items")))
	case len(choicesOf(f.schema)) > 0:
		return f.askOne(ctx, p, question, choicesOf(f.schema))
	}
	return f.askText(ctx, p, question)
}

func (f *field) label() string {
	label := cmp.Or(f.schema.Get("title").Str, f.name)
	if description := f.schema.Get("description").Str; description != "" {
		label += ": " + description
	}
	if fallback := f.schema.Get("default"); fallback.Exists() {
		label += " (default " + fallback.Raw + ")"
	} else if f.optional {
		label += " (optional)"
	}
	return printable.Block(label)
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

func (f *field) askOne(ctx context.Context, p prompt.Prompter, question prompt.Question, choices []choice) error {
	if f.optional {
		choices = append(choices, choice{label: "Skip"})
	}
	labels := make([]string, len(choices))
	for i, c := range choices {
		labels[i] = printable.Line(c.label)
	}
	question.Selected = f.selected
	chosen, err := prompt.Select(ctx, p, question, labels...)
	if err != nil {
		return err
	}
	f.value = choices[chosen].value
	f.selected = strconv.Itoa(chosen)
	return nil
}

// askSome lets the person tick choices until they are done.
func (f *field) askSome(ctx context.Context, p prompt.Prompter, question prompt.Question, choices []choice) error {
	for {
		labels := []string{"Done"}
		values := []any{}
		for i, c := range choices {
			box := "[ ] "
			if f.ticked[i] {
				box = "[x] "
				values = append(values, c.value)
			}
			labels = append(labels, box+printable.Line(c.label))
		}
		chosen, err := prompt.Select(ctx, p, question, labels...)
		invalid := f.within(float64(len(values)), "minItems", "maxItems", " choices")
		switch {
		case err != nil:
			return err
		case chosen > 0:
			f.ticked[chosen-1] = !f.ticked[chosen-1]
			question.Notice = ""
			question.Selected = strconv.Itoa(chosen)
		case len(values) == 0 && f.optional:
			f.value = nil
			return nil
		case invalid != nil:
			question.Notice = printable.Line(invalid.Error())
		default:
			f.value = values
			return nil
		}
	}
}

func (f *field) askText(ctx context.Context, p prompt.Prompter, question prompt.Question) error {
	for {
		question.Typed = printable.Line(f.typed)
		answer, err := p.Ask(ctx, question)
		if err != nil {
			return err
		}
		f.typed = answer.Text
		f.value = nil
		if f.typed == "" && f.optional {
			return nil
		}
		f.value, err = f.parse(f.typed)
		if err == nil {
			return nil
		}
		question.Notice = printable.Line(err.Error())
	}
}

func (f *field) parse(text string) (any, error) {
	kind := f.schema.Get("type").Str
	switch {
	case text == "":
		return nil, errors.New("an answer is required")
	case kind != "number" && kind != "integer":
		return text, f.within(float64(utf8.RuneCountInString(text)), "minLength", "maxLength", " characters")
	}
	number := gjson.Parse(text)
	switch {
	case number.Type != gjson.Number || !json.Valid([]byte(text)):
		return nil, errors.New("the answer must be a number")
	case kind == "integer" && strings.ContainsAny(text, ".eE"):
		return nil, errors.New("the answer must be a whole number")
	}
	return json.Number(strings.TrimSpace(text)), f.within(number.Num, "minimum", "maximum", "")
}

func (f *field) within(n float64, least, most, unit string) error {
	if bound := f.schema.Get(least); bound.Exists() && n < bound.Num {
		return fmt.Errorf("the answer needs at least %s%s", bound.Raw, unit)
	}
	if bound := f.schema.Get(most); bound.Exists() && n > bound.Num {
		return fmt.Errorf("the answer takes at most %s%s", bound.Raw, unit)
	}
	return nil
}
