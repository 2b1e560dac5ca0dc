// Package schema turns the input schemas that MCP servers send into ones that
// model providers accept.
//
// A provider rejects a whole request for one tool's odd schema. [Input] always
// returns an object schema with properties, with no alternatives or reference
// at its root and no property name that a provider refuses. What it cannot keep
// it leaves open, since the server checks its arguments anyway.
package schema

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// maxDepth is the nesting past which a schema is replaced by one that accepts anything.
const maxDepth = 32

// Input returns the schema to declare for a tool whose own is text (valid JSON,
// or empty), and a note for the tool's description on what the schema cannot say.
func Input(text string) (schema, note string) {
	root := rawjson.ParseObject(text)
	root = (&flattener{document: text}).flatten(root)
	for _, keyword := range []string{"enum", "const", "not"} {
		root.Take(keyword)
	}
	root.Set("type", `"object"`)
	if !rawjson.IsObject(root.Get("properties")) {
		root.Set("properties", "{}")
	}
	note = repair(&root, 0)
	return root.String(), note
}

// Nest returns a compact schema with its local references moved, so that it can
// stand at pointer inside another.
func Nest(schema []byte, pointer string) []byte {
	const reference = `"$ref":"#`
	schema = bytes.ReplaceAll(schema, []byte(reference+"/"), []byte(reference+pointer+"/"))
	return bytes.ReplaceAll(schema, []byte(reference+`"`), []byte(reference+pointer+`"`))
}

// repair repairs s and the schemas in it, and returns the note on s's own properties.
func repair(s *rawjson.Object, depth int) (note string) {
	note = setAsideOddProperties(s)
	repairRequired(s)
	if strings.Contains(s.Get("type"), `"array"`) && s.Get("items") == "" {
		s.Set("items", "{}")
	}
	for i, m := range *s {
		switch m.Key {
		case "properties", "patternProperties", "$defs", "definitions":
			(*s)[i].Value = repairEach(m.Value, depth+1)
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			(*s)[i].Value = repairNested(m.Value, depth+1)
		}
	}
	return note
}

// repairEach repairs the schemas that are the values of an object.
func repairEach(text string, depth int) string {
	named := rawjson.ParseObject(text)
	for i, m := range named {
		if rawjson.IsObject(m.Value) {
			named[i].Value = repairNested(m.Value, depth)
		} else if m.Value != "false" {
			named[i].Value = "{}"
		}
	}
	return named.String()
}

// repairNested repairs a schema, or a list of them.
func repairNested(text string, depth int) string {
	switch {
	case text == "true" || text == "false":
		return text
	case depth > maxDepth && text[0] == '[':
		return "[{}]"
	case depth > maxDepth:
		return "{}"
	case text[0] == '[':
		list := rawjson.Elements(text)
		for i := range list {
			list[i] = repairNested(list[i], depth+1)
		}
		return rawjson.Array(list)
	}
	s := rawjson.ParseObject(text)
	if note := repair(&s, depth); note != "" {
		s.Set("description", rawjson.Quote(strings.TrimSpace(gjson.Parse(s.Get("description")).Str+" "+note)))
	}
	return s.String()
}

// repairRequired keeps of "required" what is a list of declarable names.
func repairRequired(s *rawjson.Object) {
	required := s.Get("required")
	if required == "" {
		return
	}
	if required[0] != '[' {
		s.Take("required")
		return
	}
	seen := map[string]bool{}
	s.Set("required", rawjson.Array(slices.DeleteFunc(rawjson.Elements(required), func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated || !isDeclarable(gjson.Parse(name).Str)
	})))
}

// setAsideOddProperties removes the properties whose names a provider refuses,
// such as "$top", lets them in as additional ones, and describes them in words.
func setAsideOddProperties(s *rawjson.Object) (note string) {
	var plain, odd rawjson.Object
	for _, property := range rawjson.ParseObject(s.Get("properties")) {
		if isDeclarable(property.Key) {
			plain = append(plain, property)
		} else {
			odd = append(odd, property)
		}
	}
	if len(odd) == 0 {
		return ""
	}
	s.Set("properties", plain.String())
	s.Set("additionalProperties", "true")
	return "Also takes these properties: " + odd.String()
}

func isDeclarable(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
	})
}
