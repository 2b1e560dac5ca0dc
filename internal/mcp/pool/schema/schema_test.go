package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const anyObject = `{"type":"object","properties":{}}`

var cases = []struct{ name, schema, want, note string }{
	{name: "absent", want: anyObject},
	{name: "empty", schema: `{}`, want: anyObject},
	{name: "null", schema: `null`, want: anyObject},
	{name: "not an object schema", schema: `{"type":"string","enum":["a"]}`, want: anyObject},
	{name: "null members", schema: `{"type":"object","properties":null,"required":null}`, want: anyObject},
	{
		name:   "order, digits and unknown keywords stay",
		schema: `{"x-z":1.0,"properties":{"b":{"maximum":9007199254740993},"a":{}},"type":"object"}`,
		want:   `{"x-z":1.0,"properties":{"b":{"maximum":9007199254740993},"a":{}},"type":"object"}`,
	},
	{
		name: "alternatives",
		schema: `{"anyOf":[{"properties":{"by":{"const":"id"},"id":{}},"required":["by","id"]},` +
			`{"properties":{"by":{"const":"url"},"url":{}},"required":["by","url"]}]}`,
		want: `{"properties":{"by":{"anyOf":[{"const":"id"},{"const":"url"}]},"id":{},"url":{}},"required":["by"],"type":"object"}`,
	},
	{
		name:   "parts",
		schema: `{"required":["a"],"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
		want:   `{"required":["a","b"],"properties":{"a":{},"b":{}},"type":"object"}`,
	},
	{
		name:   "a reference at the root",
		schema: `{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"next":{"$ref":"#/$defs/a~1b"}}}}}`,
		want:   `{"$defs":{"a/b":{"properties":{"next":{"$ref":"#/$defs/a~1b"}}}},"properties":{"next":{"$ref":"#/$defs/a~1b"}},"type":"object"}`,
	},
	{
		name:   "a reference to itself",
		schema: `{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`,
		want:   `{"$defs":{"a":{"$ref":"#/$defs/a"}},"properties":{},"type":"object"}`,
	},
	{
		name:   "an array without items, a draft 3 required, a property that is no schema",
		schema: `{"type":"object","properties":{"a":{"type":"array","required":true},"b":"string"}}`,
		want:   `{"type":"object","properties":{"a":{"type":"array","items":{}},"b":{}}}`,
	},
	{
		name:   "property names that providers refuse",
		schema: `{"type":"object","properties":{"$top":{"type":"integer"},"q":{"properties":{"a b":{}}}},"required":["$top","q"],"additionalProperties":false}`,
		want: `{"type":"object","properties":{"q":{"properties":{},"additionalProperties":true,"description":"Also takes these properties: {\"a b\":{}}"}},` +
			`"required":["q"],"additionalProperties":true}`,
		note: `Also takes these properties: {"$top":{"type":"integer"}}`,
	},
}

func TestInput(t *testing.T) {
	for _, c := range cases {
		if got, note := Input(c.schema); got != c.want || note != c.note {
			t.Errorf("%s:\n got %s %q\nwant %s %q", c.name, got, note, c.want, c.note)
		}
	}
}

func TestDeepNestingIsCut(t *testing.T) {
	got, _ := Input(strings.Repeat(`{"properties":{"a":`, 2000) + "{}" + strings.Repeat("}}", 2000))
	if depth := strings.Count(got, `"a"`); depth != maxDepth+1 {
		t.Errorf("nested %d deep, want %d", depth, maxDepth+1)
	}
}

func FuzzInputIsAPlainObjectSchema(f *testing.F) {
	for _, c := range cases {
		f.Add(c.schema)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			t.Skip()
		}
		got, _ := Input(text)
		var root map[string]json.RawMessage
		if err := json.Unmarshal([]byte(got), &root); err != nil {
			t.Fatalf("%s: %v", got, err)
		}
		if string(root["type"]) != `"object"` || !rawjson.IsObject(string(root["properties"])) {
			t.Errorf("not an object schema: %s", got)
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf", "$ref", "not", "enum"} {
			if root[keyword] != nil {
				t.Errorf("%s is at the root of %s", keyword, got)
			}
		}
	})
}
