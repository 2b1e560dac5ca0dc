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

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

// maxDepth is the nesting past which a schema is replaced by one that accepts anything.
const maxDepth = 32

// Input returns the schema to declare for a tool whose own is text (valid JSON,
// or empty), and a note for the tool's description on what the schema cannot say.
func Input(text string) (schema, note string) {
	root := parse(text)
	root = (&flattener{document: text}).flatten(root)
	for _, keyword := range []string{"enum", "const", "not"} {
		root.take(keyword)
	}
	root.set("type", `"object"`)
	if !isObject(root.get("properties")) {
		root.set("properties", "{}")
	}
	note = mend(&root, 0)
	return root.String(), note
}

// Nest returns a compact schema with its local references moved, so that it can
// stand at pointer inside another.
func Nest(schema []byte, pointer string) []byte {
	const reference = `"$ref":"#`
	schema = bytes.ReplaceAll(schema, []byte(reference+"/"), []byte(reference+pointer+"/"))
	return bytes.ReplaceAll(schema, []byte(reference+`"`), []byte(reference+pointer+`"`))
}

// mend repairs s and the schemas in it, and returns the note on s's own properties.
func mend(s *object, depth int) (note string) {
	note = setAsideOddProperties(s)
	mendRequired(s)
	if strings.Contains(s.get("type"), `"array"`) && s.get("items") == "" {
		s.set("items", "{}")
	}
	for i, m := range *s {
		switch m.key {
		case "properties", "patternProperties", "$defs", "definitions":
			(*s)[i].value = mendEach(m.value, depth+1)
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			(*s)[i].value = mendNested(m.value, depth+1)
		}
	}
	return note
}

// mendEach repairs the schemas that are the values of an object.
func mendEach(text string, depth int) string {
	named := parse(text)
	for i, m := range named {
		if isObject(m.value) {
			named[i].value = mendNested(m.value, depth)
		} else if m.value != "false" {
			named[i].value = "{}"
		}
	}
	return named.String()
}

// mendNested repairs a schema, or a list of them.
func mendNested(text string, depth int) string {
	switch {
	case text == "true" || text == "false":
		return text
	case depth > maxDepth && text[0] == '[':
		return "[{}]"
	case depth > maxDepth:
		return "{}"
	case text[0] == '[':
		list := elements(text)
		for i := range list {
			list[i] = mendNested(list[i], depth+1)
		}
		return array(list)
	}
	s := parse(text)
	if note := mend(&s, depth); note != "" {
		s.set("description", jsonfile.Quote(strings.TrimSpace(gjson.Parse(s.get("description")).Str+" "+note)))
	}
	return s.String()
}

// mendRequired keeps of "required" what is a list of declarable names.
func mendRequired(s *object) {
	required := s.get("required")
	if required == "" {
		return
	}
	if required[0] != '[' {
		s.take("required")
		return
	}
	seen := map[string]bool{}
	s.set("required", array(slices.DeleteFunc(elements(required), func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated || !isDeclarable(gjson.Parse(name).Str)
	})))
}

// setAsideOddProperties removes the properties whose names a provider refuses,
// such as "$top", lets them in as additional ones, and describes them in words.
func setAsideOddProperties(s *object) (note string) {
	var plain, odd object
	for _, property := range parse(s.get("properties")) {
		if isDeclarable(property.key) {
			plain = append(plain, property)
		} else {
			odd = append(odd, property)
		}
	}
	if len(odd) == 0 {
		return ""
	}
	s.set("properties", plain.String())
	s.set("additionalProperties", "true")
	return "Also takes these properties: " + odd.String()
}

func isDeclarable(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
	})
}
