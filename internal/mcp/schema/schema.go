// Package schema turns the schemas that MCP servers send into ones that model
// providers and Pi accept.
//
// A provider rejects a whole request for one tool's odd schema, and Pi refuses
// every call of a tool whose schema it cannot compile. Whatever [Input] is given,
// it returns an object schema that passes the 2020-12 meta-schema, whose
// references all resolve and whose patterns JavaScript compiles. It has no
// alternatives or reference at its root, and no property name that a provider
// refuses. What cannot be kept is left open, since the server checks its
// arguments anyway.
package schema

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// maxDepth is the nesting past which a schema is replaced by one that accepts anything.
const maxDepth = 32

const dialect = `"https://json-schema.org/draft/2020-12/schema"`

// A shape is what the value of a keyword must be.
type shape int

const (
	anything shape = iota
	aSchema
	schemaList
	schemaMap
	aString
	aNumber
	aPositiveNumber
	aCount
	aBoolean
	aList
	nameList
	nameListMap
	// unwanted keywords change what references mean, or belong to other drafts.
	unwanted
)

var shapes = func() map[string]shape {
	shapes := map[string]shape{}
	for s, keywords := range map[shape]string{
		aSchema: "items contains additionalProperties propertyNames not if then else " +
			"unevaluatedItems unevaluatedProperties contentSchema",
		schemaList:      "prefixItems allOf anyOf oneOf",
		schemaMap:       "properties patternProperties dependentSchemas $defs definitions",
		aString:         "title description format pattern $ref $comment contentEncoding contentMediaType",
		aNumber:         "minimum maximum exclusiveMinimum exclusiveMaximum",
		aPositiveNumber: "multipleOf",
		aCount:          "minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties",
		aBoolean:        "uniqueItems deprecated readOnly writeOnly",
		aList:           "enum examples",
		nameList:        "required",
		nameListMap:     "dependentRequired",
		unwanted: "id $id $anchor $dynamicAnchor $dynamicRef $recursiveAnchor $recursiveRef $vocabulary $async " +
			"additionalItems dependencies nullable",
	} {
		for keyword := range strings.FieldsSeq(keywords) {
			shapes[keyword] = s
		}
	}
	return shapes
}()

// Input returns the input schema to declare for a tool. text is the server's schema, as
// valid JSON, or is empty. The note says in words what the schema had to leave out, and
// belongs in the tool's description.
func Input(text string) (schema, note string) {
	original := newDocument(text)
	root := (&flattener{document: original}).flatten(parse(text))
	for _, keyword := range []string{"enum", "const", "not", "nullable", "pattern"} {
		root.Take(keyword)
	}
	root.Set("type", `"object"`)
	if !rawjson.IsObject(root.Get("properties")) {
		root.Set("properties", "{}")
	}
	return normalize(original, root)
}

// Output returns the schema to declare for a tool's structured content.
func Output(text string) string {
	schema, _ := normalize(newDocument(text), parse(text))
	return schema
}

// A normalizer rewrites the schemas of one document.
type normalizer struct {
	// reference returns what a $ref becomes, or "" if it must go.
	reference func(string) string
	// loosened counts the constraints that were dropped.
	loosened int
}

// object returns s in draft 2020-12, and a note on the constraints that it had to give up.
func (n *normalizer) object(s rawjson.Object, depth int) (_ rawjson.Object, note string) {
	s = upgrade(slices.Clone(s))
	notes := []string{n.setAsideOddProperties(&s), n.setAsideFormat(&s), n.setAsideOddPatterns(&s)}
	note = strings.Join(slices.DeleteFunc(notes, func(text string) bool { return text == "" }), " ")
	n.makeDefaultsOptional(&s)
	kept := make(rawjson.Object, 0, len(s))
	for _, m := range s {
		before := n.loosened
		m.Value = n.value(m.Key, m.Value, depth)
		// Under oneOf, not and if, a looser schema rejects more, and so would reject what the server takes.
		if n.loosened > before {
			switch {
			case m.Key == "oneOf" && s.Get("anyOf") == "":
				m.Key = "anyOf"
			case m.Key == "oneOf", m.Key == "not", m.Key == "if":
				continue
			}
		}
		if m.Value != "" {
			kept = append(kept, m)
		}
	}
	if strings.Contains(kept.Get("type"), `"array"`) && kept.Get("items") == "" {
		kept.Set("items", "{}")
	}
	return kept, note
}

// value returns what a keyword's value becomes, or "" if the keyword must go.
func (n *normalizer) value(keyword, text string, depth int) string {
	value := gjson.Parse(text)
	keepIf := func(valid bool) string {
		if valid {
			return text
		}
		return ""
	}
	switch keyword {
	case "$schema":
		return keepIf(text == dialect && depth == 0)
	case "type":
		types := normalTypes(value)
		if types == "" {
			n.loosened++
		}
		return types
	case "$ref":
		if target := n.reference(value.Str); target != "" {
			return rawjson.Quote(target)
		}
		n.loosened++
		return ""
	}
	switch shapes[keyword] {
	case aSchema:
		if !value.IsObject() && !value.IsBool() {
			return ""
		}
		return n.schema(text, depth+1)
	case schemaList:
		return n.list(text, depth+1)
	case schemaMap:
		if !value.IsObject() {
			return ""
		}
		return n.named(text, depth+1)
	case aString:
		return keepIf(value.Type == gjson.String)
	case aNumber:
		return keepIf(isNumber(value))
	case aPositiveNumber:
		return keepIf(isNumber(value) && value.Num > 0)
	case aCount:
		return keepIf(isNumber(value) && value.Num >= 0 && value.Num == math.Trunc(value.Num))
	case aBoolean:
		return keepIf(value.IsBool())
	case aList:
		return keepIf(len(rawjson.Elements(text)) > 0)
	case nameList:
		return declarableNames(text)
	case nameListMap:
		lists := parse(text)
		for i := range lists {
			lists[i].Value = declarableNames(lists[i].Value)
		}
		return slices.DeleteFunc(lists, func(m rawjson.Member) bool { return m.Value == "" }).String()
	case unwanted:
		return ""
	default:
		return text
	}
}

func isNumber(value gjson.Result) bool {
	return value.Type == gjson.Number && !math.IsInf(value.Num, 0)
}

func (n *normalizer) schema(text string, depth int) string {
	switch {
	case text == "true" || text == "false":
		return text
	case depth > maxDepth:
		n.loosened++
		return "{}"
	}
	s, note := n.object(parse(text), depth)
	if note != "" {
		s.Set("description", rawjson.Quote(strings.TrimSpace(gjson.Parse(s.Get("description")).Str+" "+note)))
	}
	return s.String()
}

func (n *normalizer) list(text string, depth int) string {
	list := rawjson.Elements(text)
	if len(list) == 0 {
		return ""
	}
	for i := range list {
		list[i] = n.schema(list[i], depth)
	}
	return rawjson.Array(list)
}

func (n *normalizer) named(text string, depth int) string {
	named := parse(text)
	for i, m := range named {
		if m.Value == "true" { // Some providers take only objects here.
			m.Value = "{}"
		}
		named[i].Value = n.schema(m.Value, depth)
	}
	return named.String()
}

// parse reads an object. Of two equal keys only the last stays, as in JavaScript.
func parse(text string) rawjson.Object {
	members := rawjson.ParseObject(text)
	places := make(map[string]int, len(members))
	unique := members[:0]
	for _, m := range members {
		if at, seen := places[m.Key]; seen {
			unique[at] = m
		} else {
			places[m.Key] = len(unique)
			unique = append(unique, m)
		}
	}
	return unique
}

// upgrade rewrites the keywords of earlier drafts and of OpenAPI as draft 2020-12 has
// them.
func upgrade(s rawjson.Object) rawjson.Object {
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if s.Get(bound[0]) == "true" && s.Get(bound[1]) != "" {
			s.Set(bound[0], s.Take(bound[1]))
		}
	}
	if strings.HasPrefix(s.Get("items"), "[") {
		s.Set("prefixItems", s.Take("items"))
		if rest := s.Take("additionalItems"); rest != "" {
			s.Set("items", rest)
		}
	}
	if s.Take("nullable") == "true" {
		return withNull(s)
	}
	return s
}

// withNull returns a schema that also accepts null.
func withNull(s rawjson.Object) rawjson.Object {
	const null = `{"type":"null"}`
	// These keywords would still reject null if it were only added to the types.
	has := func(keyword string) bool { return s.Get(keyword) != "" }
	if slices.ContainsFunc([]string{"$ref", "allOf", "oneOf", "const", "not"}, has) {
		var outer rawjson.Object
		if description := s.Take("description"); description != "" {
			outer = outer.With("description", description)
		}
		return outer.With("anyOf", rawjson.Array([]string{s.String(), null}))
	}
	if kind := s.Get("type"); strings.HasPrefix(kind, `"`) {
		s.Set("type", "["+kind+"]")
	}
	for _, addition := range [][2]string{{"type", `"null"`}, {"enum", "null"}, {"anyOf", null}} {
		if list := rawjson.Elements(s.Get(addition[0])); len(list) > 0 && !slices.Contains(list, addition[1]) {
			s.Set(addition[0], rawjson.Array(append(list, addition[1])))
		}
	}
	return s
}

// typeNames has JSON Schema's types, also under the names of programming languages.
var typeNames = map[string]string{
	"string": "string", "str": "string", "text": "string",
	"integer": "integer", "int": "integer", "int32": "integer", "int64": "integer", "long": "integer",
	"number": "number", "float": "number", "double": "number", "decimal": "number",
	"boolean": "boolean", "bool": "boolean",
	"array": "array", "list": "array", "tuple": "array",
	"object": "object", "dict": "object", "map": "object",
	"null": "null", "none": "null",
}

// normalTypes returns the value of "type", or "" if it names an unknown type.
func normalTypes(value gjson.Result) string {
	var types []string
	for _, written := range value.Array() {
		name := typeNames[strings.ToLower(written.Str)]
		if written.Type == gjson.Null {
			name = "null"
		}
		if name == "" {
			return ""
		}
		if quoted := `"` + name + `"`; !slices.Contains(types, quoted) {
			types = append(types, quoted)
		}
	}
	if len(types) > 1 || len(types) == 1 && value.IsArray() {
		return rawjson.Array(types)
	}
	return strings.Join(types, "")
}

// declarableNames removes from a list the repeated names, and the names that a provider
// refuses.
func declarableNames(text string) string {
	if !strings.HasPrefix(text, "[") {
		return ""
	}
	seen := map[string]bool{}
	return rawjson.Array(slices.DeleteFunc(rawjson.Elements(text), func(quoted string) bool {
		name := gjson.Parse(quoted).Str
		repeated := seen[name]
		seen[name] = true
		return repeated || !isDeclarable(name)
	}))
}

// setAsideOddProperties removes the properties whose names a provider refuses, such as
// "$top". The schema then accepts additional properties, and the note describes the
// removed ones.
func (n *normalizer) setAsideOddProperties(s *rawjson.Object) (note string) {
	odd := n.setAside(s, "properties", isDeclarable)
	if len(odd) == 0 {
		return ""
	}
	return "Also takes these properties: " + odd.String()
}

// setAsideOddPatterns removes the patterns that JavaScript would not read as the server does.
func (n *normalizer) setAsideOddPatterns(s *rawjson.Object) (note string) {
	n.setAside(s, "patternProperties", isPortable)
	pattern := gjson.Parse(s.Get("pattern")).Str
	if pattern == "" || isPortable(pattern) {
		return ""
	}
	s.Take("pattern")
	n.loosened++
	return "Must match the regular expression " + pattern
}

// setAsideFormat leaves a string's format to the server. In JSON Schema a format is
// only a remark, and Pi enforces it: it refuses a date-time with no zone, for example.
func (n *normalizer) setAsideFormat(s *rawjson.Object) (note string) {
	format := gjson.Parse(s.Get("format")).Str
	isForString := s.Get("type") == "" || strings.Contains(normalTypes(gjson.Parse(s.Get("type"))), `"string"`)
	// Pi knows no format for paths, and the policy goes by them.
	if format == "" || !isForString || strings.Contains(format, "path") {
		return ""
	}
	s.Take("format")
	n.loosened++
	return "Format: " + format + "."
}

// makeDefaultsOptional lets a call leave out a required property that the server has a default for.
func (n *normalizer) makeDefaultsOptional(s *rawjson.Object) {
	required := rawjson.Elements(s.Get("required"))
	if len(required) == 0 {
		return
	}
	properties := gjson.Parse(s.Get("properties")).Map()
	kept := slices.DeleteFunc(slices.Clone(required), func(quoted string) bool {
		return properties[gjson.Parse(quoted).Str].Get("default").Exists()
	})
	if len(kept) < len(required) {
		s.Set("required", rawjson.Array(kept))
		n.loosened++
	}
}

// setAside takes the members with invalid keys out of a map of properties, and returns them.
func (n *normalizer) setAside(s *rawjson.Object, keyword string, valid func(string) bool) (odd rawjson.Object) {
	var plain rawjson.Object
	for _, property := range rawjson.ParseObject(s.Get(keyword)) {
		if valid(property.Key) {
			plain = append(plain, property)
		} else {
			odd = append(odd, property)
		}
	}
	if len(odd) > 0 {
		s.Set(keyword, plain.String())
		s.Set("additionalProperties", "true")
		n.loosened++
	}
	return odd
}

func isDeclarable(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
	})
}
