// Package signature writes a tool's input schema for a model to read, in a
// notation close to TypeScript's that takes about half the tokens of JSON Schema.
//
// [Full] leaves out nothing that bears on a call. [Brief] has what a call cannot
// do without. Both take any JSON, and neither expands a reference twice, so their
// output grows no faster than the schema.
package signature

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const (
	// maxDepth is the nesting past which a value is shown as "any".
	maxDepth = 32

	// The limits of a brief signature.
	briefOptional    = 6   // optional properties of one object
	briefValues      = 12  // values of one enum
	briefDescription = 100 // characters
)

// Full returns the tool with its whole description, and a line for each parameter.
func Full(name, description string, schema []byte) string {
	w := &writer{root: gjson.ParseBytes(schema), full: true}
	parameters := strings.Join(w.properties(w.root, 0), "\n")
	if parameters != "" {
		parameters = "\n" + parameters + "\n"
	}
	text := name + "(" + parameters + ")" + w.notes(w.root) + w.definitions("\n")
	return strings.TrimSpace(text + "\n" + description)
}

// Brief returns the tool in one line: its required parameters with their types,
// the names of the first optional ones, and the start of its description.
func Brief(name, description string, schema []byte) string {
	w := &writer{root: gjson.ParseBytes(schema)}
	text := name + "(" + strings.Join(w.properties(w.root, 0), ", ") + ")" + w.definitions("; ")
	sentence, _, _ := strings.Cut(printable.FirstLine(description, briefDescription), ". ")
	return strings.TrimSpace(text + " " + sentence)
}

// A writer writes the parts of one schema.
type writer struct {
	root gjson.Result
	full bool
	// references are the targets of $ref, in the order in which they were met.
	references []string
	met        map[string]bool
}

func (w *writer) properties(schema gjson.Result, depth int) []string {
	required := map[string]bool{}
	for _, name := range schema.Get("required").Array() {
		required[name.Str] = true
	}
	var written, optional []string
	for name, property := range rawjson.Members(schema.Get("properties")) {
		needed := required[name]
		delete(required, name)
		switch {
		case property.Type == gjson.False:
		case needed:
			written = append(written, name+": "+w.value(property, depth))
		case w.full:
			written = append(written, name+"?: "+w.value(property, depth))
		default:
			optional = append(optional, name+"?")
		}
	}
	for _, name := range schema.Get("required").Array() {
		if required[name.Str] {
			written = append(written, name.Str+": any")
			required[name.Str] = false
		}
	}
	if len(optional) > briefOptional {
		optional = append(optional[:briefOptional], "…")
	}
	if rest := schema.Get("additionalProperties"); rest.IsObject() && len(rest.Map()) > 0 {
		optional = append(optional, "[key]: "+w.value(rest, depth))
	}
	return append(written, optional...)
}

// value returns a schema's type, and in a full signature all else that it says.
func (w *writer) value(schema gjson.Result, depth int) string {
	if depth > maxDepth {
		return "any"
	}
	text := strings.Join(w.alternatives(schema, depth+1), "|")
	if !w.full {
		return text
	}
	text += w.notes(schema)
	switch description := strings.Join(strings.Fields(schema.Get("description").Str), " "); {
	case description == "":
		return text
	case depth == 0:
		return text + " // " + description
	default:
		return text + " /* " + description + " */"
	}
}

func (w *writer) alternatives(schema gjson.Result, depth int) []string {
	if constant := schema.Get("const"); constant.Exists() {
		return []string{constant.Raw}
	}
	values := rawjson.Elements(schema.Get("enum").Raw)
	if len(values) > briefValues && !w.full {
		return append(values[:briefValues], "…")
	}
	if len(values) > 0 {
		return values
	}

	// A value must fit every one of these.
	var parts [][]string
	if reference := schema.Get(`\$ref`).Str; reference != "" {
		parts = append(parts, []string{w.refer(reference)})
	}
	if types := w.types(schema, depth); len(types) > 0 {
		parts = append(parts, types)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if choices := w.values(schema.Get(keyword), depth); len(choices) > 0 {
			parts = append(parts, choices)
		}
	}
	for _, part := range w.values(schema.Get("allOf"), depth) {
		parts = append(parts, []string{part})
	}
	switch len(parts) {
	case 0:
		return []string{"any"}
	case 1:
		return parts[0]
	}
	all := make([]string, len(parts))
	for i, part := range parts {
		all[i] = group(strings.Join(part, "|"))
	}
	return []string{strings.Join(all, " & ")}
}

func (w *writer) values(list gjson.Result, depth int) []string {
	var values []string
	for _, schema := range rawjson.Elements(list.Raw) {
		values = append(values, w.value(gjson.Parse(schema), depth))
	}
	return values
}

func (w *writer) types(schema gjson.Result, depth int) []string {
	var types []string
	for _, name := range schema.Get("type").Array() {
		if !slices.Contains(types, name.Str) && slices.Contains(jsonTypes, name.Str) {
			types = append(types, name.Str)
		}
	}
	switch {
	case len(types) > 0:
	case schema.Get("properties").Exists(), schema.Get("required").IsArray():
		types = []string{"object"}
	case schema.Get("items").Exists():
		types = []string{"array"}
	}
	for i, name := range types {
		switch tuple := schema.Get("prefixItems"); {
		case name == "array" && tuple.IsArray():
			types[i] = "[" + strings.Join(w.values(tuple, depth), ", ") + "]"
		case name == "array":
			types[i] = group(w.value(schema.Get("items"), depth)) + "[]"
		case name == "object":
			if properties := w.properties(schema, depth); len(properties) > 0 {
				types[i] = "{" + strings.Join(properties, ", ") + "}"
			}
		}
	}
	return types
}

var jsonTypes = []string{"string", "number", "integer", "boolean", "object", "array", "null"}

// group puts a union or intersection in parentheses, so that a following [] or & applies
// to all of it.
func group(text string) string {
	oneObject := text[0] == '{' && strings.Index(text, "}") == len(text)-1
	if oneObject || !strings.ContainsAny(text, "| ") {
		return text
	}
	return "(" + text + ")"
}

// notes returns the keywords that the notation has no place for, as they are written.
func (w *writer) notes(schema gjson.Result) string {
	var notes []string
	for keyword, value := range rawjson.Members(schema) {
		switch keyword {
		case "type", "enum", "const", "description", "title", "properties", "required", "additionalProperties",
			"items", "prefixItems", "anyOf", "oneOf", "allOf", "definitions":
		default:
			// Zod bounds every integer by what JavaScript can hold.
			if !strings.HasPrefix(keyword, "$") && strings.TrimPrefix(value.Raw, "-") != "9007199254740991" {
				notes = append(notes, keyword+" "+value.Raw)
			}
		}
	}
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, ", ") + ")"
}

// refer returns the name of a $ref's target, and records the reference so that
// definitions prints it.
func (w *writer) refer(reference string) string {
	if !w.met[reference] {
		if w.met == nil {
			w.met = map[string]bool{}
		}
		w.met[reference] = true
		w.references = append(w.references, reference)
	}
	for _, prefix := range []string{"#/$defs/", "#/definitions/"} {
		if name, ok := strings.CutPrefix(reference, prefix); ok && name != "" {
			return name
		}
	}
	return reference
}

func (w *writer) definitions(separator string) string {
	var text strings.Builder
	resolve := schema.Resolver(w.root.Raw)
	for i := range len(w.references) { // Each may bring more.
		reference := w.references[i]
		fmt.Fprintf(&text, "%s%s = %s", separator, w.refer(reference), w.value(gjson.Parse(resolve(reference)), 0))
	}
	return text.String()
}
