package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxBranches ends the flattening of a schema that refers to itself.
const maxBranches = 256

// A flattener folds references and alternatives into one object schema.
type flattener struct {
	document string // what references point into
	branches int
}

// flatten returns s with the properties of its $ref, allOf, anyOf and oneOf as its own.
func (f *flattener) flatten(s object) object {
	parts := elements(s.take("allOf"))
	if reference := s.take("$ref"); reference != "" {
		parts = append(parts, f.resolve(gjson.Parse(reference).Str))
	}
	for _, part := range f.flattenEach(parts) {
		absorb(&s, part)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if alternatives := f.flattenEach(elements(s.take(keyword))); len(alternatives) > 0 {
			absorb(&s, union(alternatives))
		}
	}
	return s
}

func (f *flattener) flattenEach(schemas []string) []object {
	flat := make([]object, len(schemas))
	for i, text := range schemas {
		if f.branches++; f.branches <= maxBranches {
			flat[i] = f.flatten(parse(text))
		}
	}
	return flat
}

// resolve follows a reference within the document; any other gives "".
func (f *flattener) resolve(reference string) string {
	pointer, local := strings.CutPrefix(reference, "#/")
	if !local {
		return ""
	}
	text := f.document
	for key := range strings.SplitSeq(pointer, "/") {
		text = parse(text).get(strings.NewReplacer("~1", "/", "~0", "~").Replace(key))
	}
	return text
}

// absorb adds to s the properties and requirements of a schema that must hold as well.
func absorb(s *object, part object) {
	properties, has := parse(s.get("properties")), map[string]bool{}
	for _, property := range properties {
		has[property.key] = true
	}
	for _, property := range parse(part.get("properties")) {
		if !has[property.key] {
			properties, has[property.key] = append(properties, property), true
		}
	}
	s.set("properties", properties.String())
	if required := elements(part.get("required")); len(required) > 0 {
		s.set("required", array(append(elements(s.get("required")), required...)))
	}
}

// union returns a schema with the properties of every alternative, which
// requires only what they all require.
func union(alternatives []object) object {
	var properties object
	variants := map[string][]string{}
	required := elements(alternatives[0].get("required"))
	for _, alternative := range alternatives {
		for _, property := range parse(alternative.get("properties")) {
			if variants[property.key] == nil {
				properties = append(properties, property)
			}
			if !slices.Contains(variants[property.key], property.value) {
				variants[property.key] = append(variants[property.key], property.value)
			}
		}
		own := slices.Sorted(slices.Values(elements(alternative.get("required"))))
		required = slices.DeleteFunc(required, func(name string) bool {
			_, found := slices.BinarySearch(own, name)
			return !found
		})
	}
	for i, property := range properties {
		if len(variants[property.key]) > 1 {
			properties[i].value = object{{"anyOf", array(variants[property.key])}}.String()
		}
	}
	return object{{"properties", properties.String()}, {"required", array(required)}}
}
