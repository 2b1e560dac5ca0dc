package schema

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A Shape is what a schema says about one argument, or about all the arguments of
// a call. It looks through references, alternatives and lists, so the shape of a
// list has the properties of its items. It is not safe for concurrent use.
//
// A nil Shape is an argument that the schema does not declare.
type Shape struct {
	root *document
	// parts are the schemas that apply to the value or to its items.
	parts []*document
	// open marks an object whose schema names no property, and so takes any.
	open       bool
	names      []string
	properties map[string]*Shape
}

// ShapeOf returns the shape of the arguments of a tool with that input schema.
func ShapeOf(input []byte) *Shape {
	root := newDocument(rawjson.String(input))
	s := newShape(root, []*document{root})
	s.open = false // A tool that names no argument has none.
	return s
}

func newShape(root *document, schemas []*document) *Shape {
	s := &Shape{root: root, properties: map[string]*Shape{}}
	for part := range root.reachable(schemas) {
		s.parts = append(s.parts, part)
		properties := part.child("properties")
		if properties == nil {
			continue
		}
		for _, member := range rawjson.ParseObject(properties.text) {
			s.names = append(s.names, member.Key)
		}
	}
	s.open = len(s.names) == 0
	return s
}

// reachable yields each of the schemas, and all that they lead to through
// references, combinations and the items of lists.
func (d *document) reachable(schemas []*document) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		seen := map[*document]bool{nil: true}
		for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
			s := queue[0]
			if seen[s] {
				continue
			}
			seen[s] = true
			if !yield(s) {
				return
			}
			queue = append(queue, d.branches(s)...)
			queue = append(queue, s.child("items"))
			queue = append(queue, s.child("prefixItems").elements()...)
		}
	}
}

// branches returns the schemas that s refers to or combines.
func (d *document) branches(s *document) []*document {
	branches := slices.Concat(s.child("anyOf").elements(), s.child("oneOf").elements(), s.child("allOf").elements())
	target := d.resolve(s.str("$ref"))
	if target != nil {
		branches = append(branches, target)
	}
	return branches
}

// Names returns the properties that the schema names, in its order.
func (s *Shape) Names() []string {
	if s == nil {
		return nil
	}
	return s.names
}

// Property returns the shape of a member, or nil if the schema does not declare it.
func (s *Shape) Property(name string) *Shape {
	switch {
	case s == nil:
		return nil
	case s.open && s.parts == nil:
		return s
	case s.open:
		return &Shape{open: true}
	case s.properties[name] != nil:
		return s.properties[name]
	}
	var schemas []*document
	for _, part := range s.parts {
		property := part.child("properties").child(name)
		if property != nil {
			schemas = append(schemas, property)
		}
	}
	if schemas == nil {
		return nil
	}
	s.properties[name] = newShape(s.root, schemas)
	return s.properties[name]
}

// TakesAnyMember reports whether the value may be an object with any keys at all.
func (s *Shape) TakesAnyMember() bool {
	return s != nil && s.open && (s.Takes("object") || !s.hasType())
}

func (s *Shape) hasType() bool {
	return slices.ContainsFunc(s.parts, func(part *document) bool { return part.child("type") != nil })
}

// Takes reports whether the schema names a type, such as "string", for the value or its items.
func (s *Shape) Takes(kind string) bool {
	return s != nil && slices.ContainsFunc(s.parts, func(part *document) bool {
		types := part.child("type")
		return types != nil && strings.Contains(types.text, `"`+kind+`"`)
	})
}

// Defaults returns, as JSON, what the server may use if the value is missing.
func (s *Shape) Defaults() []string {
	var defaults []string
	for _, part := range s.parts {
		value := part.child("default")
		if value != nil {
			defaults = append(defaults, value.text)
		}
	}
	return defaults
}

// Text returns the text under a keyword such as "description", or "".
func (s *Shape) Text(keyword string) string {
	text := ""
	for i := 0; s != nil && i < len(s.parts); i++ {
		text = cmp.Or(text, s.parts[i].str(keyword))
	}
	return text
}

// Declared yields every declared argument, with dots in the names of nested
// ones. Outer arguments come first, since a schema that refers to itself is cut short.
func (s *Shape) Declared() iter.Seq2[string, *Shape] {
	const mostNested = 2000
	type argument struct {
		prefix string
		shape  *Shape
	}
	return func(yield func(string, *Shape) bool) {
		queue := []argument{{"", s}}
		for visited := 0; len(queue) > 0 && visited < mostNested; visited++ {
			outer := queue[0]
			queue = queue[1:]
			for _, name := range outer.shape.Names() {
				inner := outer.shape.Property(name)
				if !yield(outer.prefix+name, inner) {
					return
				}
				if len(inner.Names()) > 0 && strings.Count(outer.prefix, ".") < 8 {
					queue = append(queue, argument{outer.prefix + name + ".", inner})
				}
			}
		}
	}
}
