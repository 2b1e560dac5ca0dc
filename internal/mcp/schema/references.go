package schema

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A document is a schema that references point into. It parses each of its parts once.
type document struct {
	text     string
	children map[string]*document
}

func newDocument(text string) *document { return &document{text: text} }

// child returns a member or an element, or nil. A nil document has none.
func (d *document) child(key string) *document {
	if d == nil {
		return nil
	}
	if d.children == nil {
		d.children = map[string]*document{}
		for _, m := range rawjson.ParseObject(d.text) {
			d.children[m.Key] = newDocument(m.Value)
		}
		for i, element := range rawjson.Elements(d.text) {
			d.children[strconv.Itoa(i)] = newDocument(element)
		}
	}
	return d.children[key]
}

// elements returns the items of an array, in order. Any other document has none.
func (d *document) elements() []*document {
	var list []*document
	for d.child(strconv.Itoa(len(list))) != nil {
		list = append(list, d.child(strconv.Itoa(len(list))))
	}
	return list
}

// str returns the string under key, or "".
func (d *document) str(key string) string {
	if value := d.child(key); value != nil {
		return gjson.Parse(value.text).Str
	}
	return ""
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// pointer returns the keys of a reference within the document.
func pointer(reference string) (keys []string, ok bool) {
	if decoded, err := url.PathUnescape(reference); err == nil {
		reference = decoded
	}
	keys = strings.Split(reference, "/")
	for i := range keys {
		keys[i] = unescapePointer.Replace(keys[i])
	}
	return keys[1:], keys[0] == "#" && len(keys) <= 2*maxDepth
}

// resolve returns the schema that a reference points at, or nil.
func (d *document) resolve(reference string) *document {
	keys, ok := pointer(reference)
	for _, key := range keys {
		d = d.child(key)
	}
	if !ok || d == nil {
		return nil
	}
	isSchema := rawjson.IsObject(d.text) || d.text == "true" || d.text == "false"
	if !isSchema {
		return nil
	}
	return d
}

// Resolver returns a function that gives the JSON of the schema at a reference
// into root, or "" if there is none. The function is not safe for concurrent use.
func Resolver(root string) func(reference string) string {
	d := newDocument(root)
	return func(reference string) string {
		target := d.resolve(reference)
		if target == nil {
			return ""
		}
		return target.text
	}
}

// isResolvable is false for a reference that dangles, or that only leads back to itself.
func (d *document) isResolvable(reference string) bool {
	target := d.resolve(reference)
	if target == nil {
		return false
	}
	for range maxDepth {
		target = d.resolve(target.str("$ref"))
		if target == nil {
			return true
		}
	}
	return false
}

// isSchemaPlace reports whether a reference leads only through keywords that hold
// schemas. A schema anywhere else, such as under OpenAPI's "components", is not
// normalized in place, so it has to be copied.
func isSchemaPlace(reference string) bool {
	keys, _ := pointer(reference)
	for len(keys) > 0 {
		switch s := shapes[keys[0]]; {
		case s == aSchema:
			keys = keys[1:]
		case (s == schemaList || s == schemaMap) && len(keys) > 1:
			keys = keys[2:]
		default:
			return false
		}
	}
	_, err := url.PathUnescape(reference)
	return err == nil
}

// normalize rewrites root, whose references point into original. Rewriting moves and
// removes schemas, which would break the references to them. So a first pass finds which
// schemas stay in place. The second pass copies every other schema that is referred to
// into $defs, and points the reference at the copy.
func normalize(original *document, root rawjson.Object) (schema, note string) {
	refers := false
	first := normalizer{reference: func(reference string) string {
		refers = true
		if original.isResolvable(reference) {
			return reference
		}
		return ""
	}}
	s, note := first.object(root, 0)
	if !refers {
		return s.String(), note
	}

	rewritten := newDocument(s.String())
	copies := rawjson.Object{}
	moved := map[*document]string{}
	second := normalizer{reference: func(reference string) string {
		if !original.isResolvable(reference) {
			return ""
		}
		if isSchemaPlace(reference) && rewritten.resolve(reference) != nil {
			return reference
		}
		target := original.resolve(reference)
		if moved[target] == "" {
			name := "ref" + strconv.Itoa(len(copies)+1)
			for rewritten.child("$defs").child(name) != nil {
				name += "_"
			}
			moved[target] = "#/$defs/" + name
			copies = append(copies, rawjson.Member{Key: name, Value: target.text})
		}
		return moved[target]
	}}
	s, _ = second.object(root, 0)
	var done rawjson.Object
	for len(done) < len(copies) { // Normalizing a copy may add further ones.
		next := copies[len(done)]
		done = append(done, rawjson.Member{Key: next.Key, Value: second.schema(next.Value, 1)})
	}
	if len(done) > 0 {
		s.Set("$defs", append(parse(s.Get("$defs")), done...).String())
	}
	return s.String(), note
}

// Nest returns a compact schema with its local references moved, so that it can
// stand at pointer inside another.
func Nest(schema []byte, pointer string) []byte {
	const reference = `"$ref":"#`
	schema = bytes.ReplaceAll(schema, []byte(reference+"/"), []byte(reference+pointer+"/"))
	return bytes.ReplaceAll(schema, []byte(reference+`"`), []byte(reference+pointer+`"`))
}
