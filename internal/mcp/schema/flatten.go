package schema

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// maxBranches ends the flattening of a schema that refers to itself.
const maxBranches = 256

// A flattener folds references and alternatives into one object schema.
type flattener struct {
	document *document // what references point into
	branches int
}

// flatten returns s with the properties of its $ref, allOf, anyOf and oneOf as its own.
func (f *flattener) flatten(s rawjson.Object) rawjson.Object {
	parts := rawjson.Elements(s.Take("allOf"))
	if target := f.document.resolve(gjson.Parse(s.Take("$ref")).Str); target != nil {
		parts = append(parts, target.text)
	}
	for _, part := range f.flattenEach(parts) {
		absorb(&s, part)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if alternatives := f.flattenEach(rawjson.Elements(s.Take(keyword))); len(alternatives) > 0 {
			absorb(&s, union(alternatives))
		}
	}
	return s
}

func (f *flattener) flattenEach(schemas []string) []rawjson.Object {
	flat := make([]rawjson.Object, len(schemas))
	for i, text := range schemas {
		f.branches++
		if f.branches <= maxBranches {
			flat[i] = f.flatten(parse(text))
		}
	}
	return flat
}

// absorb merges into s the properties and the required names of part, which must hold as
// well.
func absorb(s *rawjson.Object, part rawjson.Object) {
	properties := rawjson.ParseObject(s.Get("properties"))
	has := map[string]bool{}
	for _, property := range properties {
		has[property.Key] = true
	}
	for _, property := range rawjson.ParseObject(part.Get("properties")) {
		if !has[property.Key] {
			properties = append(properties, property)
			has[property.Key] = true
		}
	}
	s.Set("properties", properties.String())
	if required := rawjson.Elements(part.Get("required")); len(required) > 0 {
		s.Set("required", rawjson.Array(append(rawjson.Elements(s.Get("required")), required...)))
	}
}

// union returns a schema with the properties of every alternative, which
// requires only what they all require.
func union(alternatives []rawjson.Object) rawjson.Object {
	var properties rawjson.Object
	variants := map[string][]string{}
	required := rawjson.Elements(alternatives[0].Get("required"))
	for _, alternative := range alternatives {
		for _, property := range rawjson.ParseObject(alternative.Get("properties")) {
			if variants[property.Key] == nil {
				properties = append(properties, property)
			}
			if !slices.Contains(variants[property.Key], property.Value) {
				variants[property.Key] = append(variants[property.Key], property.Value)
			}
		}
		own := slices.Sorted(slices.Values(rawjson.Elements(alternative.Get("required"))))
		required = slices.DeleteFunc(required, func(name string) bool {
			_, found := slices.BinarySearch(own, name)
			return !found
		})
	}
	for i, property := range properties {
		if len(variants[property.Key]) > 1 {
			properties[i].Value = rawjson.Object{}.With("anyOf", rawjson.Array(variants[property.Key])).String()
		}
	}
	return rawjson.Object{}.With("properties", properties.String()).With("required", rawjson.Array(required))
}
