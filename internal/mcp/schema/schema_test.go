package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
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
		want:   `{"$defs":{"a":{}},"properties":{},"type":"object"}`,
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
	{
		name:   "a reference into alternatives at the root",
		schema: `{"anyOf":[{"properties":{"a":{"type":"int"}}},{"properties":{"b":{"$ref":"#/anyOf/0/properties/a"}}}]}`,
		want:   `{"properties":{"a":{"type":"integer"},"b":{"$ref":"#/$defs/ref1"}},"type":"object","$defs":{"ref1":{"type":"integer"}}}`,
	},
	{
		name:   "references that stay, dangle, leave the document, or lead out of the schemas",
		schema: `{"properties":{"a":{},"b":{"$ref":"#/properties/a"},"c":{"$ref":"#/$defs/gone"},"d":{"$ref":"other.json"},"e":{"$ref":"#/x/y"}},"x":{"y":{"type":"str"}}}`,
		want:   `{"properties":{"a":{},"b":{"$ref":"#/properties/a"},"c":{},"d":{},"e":{"$ref":"#/$defs/ref1"}},"x":{"y":{"type":"str"}},"type":"object","$defs":{"ref1":{"type":"string"}}}`,
	},
	{
		name:   "a copy that refers to another",
		schema: `{"properties":{"a":{"$ref":"#/x/0"}},"x":[{"$ref":"#/x/1"},{"type":"int"}]}`,
		want: `{"properties":{"a":{"$ref":"#/$defs/ref1"}},"x":[{"$ref":"#/x/1"},{"type":"int"}],"type":"object",` +
			`"$defs":{"ref1":{"$ref":"#/$defs/ref2"},"ref2":{"type":"integer"}}}`,
	},
	{
		name:   "another draft's name",
		schema: `{"$schema":"http://json-schema.org/draft-07/schema#","$id":"#x"}`,
		want:   anyObject,
	},
}

// properties has schemas of one property, and what each becomes.
var properties = map[string]string{
	`{"minimum":0,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}`: `{"exclusiveMinimum":0,"maximum":9}`,
	`{"type":"array","items":[{"type":"int"}],"additionalItems":false}`:          `{"type":"array","prefixItems":[{"type":"integer"}],"items":false}`,
	`{"type":["String","str",null]}`:                                             `{"type":["string","null"]}`,
	`{"type":"any","enum":null,"description":null,"anyOf":[],"examples":"x"}`:    `{}`,
	`{"minLength":-1,"maxLength":"9","multipleOf":0,"maxItems":1.5,"title":1}`:   `{}`,
	`{"type":"string","enum":["a"],"nullable":true}`:                             `{"type":["string","null"],"enum":["a",null]}`,
	`{"$ref":"#","description":"d","nullable":true}`:                             `{"description":"d","anyOf":[{"$ref":"#"},{"type":"null"}]}`,
	`{"pattern":"(?i)^a\\Z"}`:                                                    `{"description":"Must match the regular expression (?i)^a\\Z"}`,
	`{"patternProperties":{"(?P<n>a)":{}},"additionalProperties":false}`:         `{"patternProperties":{},"additionalProperties":true}`,
	`{"oneOf":[{"$ref":"#/a"},{"type":"null"}],"not":{"$ref":"#/b"}}`:            `{"anyOf":[{},{"type":"null"}]}`,
	`{"type":"int","type":"bool"}`:                                               `{"type":"boolean"}`,
}

func withProperty(schema string) string { return `{"type":"object","properties":{"p":` + schema + `}}` }

func TestKeywordsOfOtherDraftsAndLanguages(t *testing.T) {
	for schema, want := range properties {
		if got, _ := Input(withProperty(schema)); got != withProperty(want) {
			t.Errorf("%s:\n got %s\nwant %s", schema, got, withProperty(want))
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, pattern := range []string{`^[a-z0-9_\-]{1,64}$`, `^(?!\.)([0-9]+|x*?)\/[^\s\]]+$`, `^[\u4e00-\u9fa5]+`, `\\(?=a)`} {
		if !isPortable(pattern) {
			t.Errorf("%s is dropped", pattern)
		}
	}
	for _, pattern := range []string{`^\w+$`, `[\d-]`, `a\b`, `(?P<n>a)`, `(?i)a`, `\Aa`, `a\z`, `\p{L}`, `[[:alpha:]]`, `a++`, `(?>a)`, `(?<=a)*`, `a{,3}`, `(a`, `[z-a]`, `^*`, `*.go`, `a{3,1}`} {
		if isPortable(pattern) {
			t.Errorf("%s is kept", pattern)
		}
	}
}

func TestRepair(t *testing.T) {
	const schema = `{"type":"object","$defs":{"o":{"type":"object","properties":{"ids":{"type":"array"}}}},"properties":{` +
		`"list":{"type":"array","items":{"type":"string"}},"maybe":{"anyOf":[{"type":"array"},{"type":"null"}]},"o":{"$ref":"#/$defs/o"},` +
		`"os":{"type":"array","items":{"$ref":"#/$defs/o"}},"either":{"type":["array","string"]},"open":{}}}`
	for arguments, want := range map[string]string{
		`{"n": 1.0, "list": "[\"a\"]", "maybe": "[9007199254740993]"}`: `{"n": 1.0, "list": ["a"], "maybe": [9007199254740993]}`,
		`{"o":"{\"a\":1}","os":["{}",{"ids":"[1]"}]}`:                  `{"o":{"a":1},"os":[{},{"ids":[1]}]}`,
		`{"either":"[1]","open":"[1]","unknown":"[1]","list":["[1]"]}`: "",
		`{"list":"[cut","o":"[1]","maybe":"[1],\"x\":2"}`:              "",
	} {
		if got := Repair([]byte(schema), []byte(arguments)); string(got) != cmp.Or(want, arguments) {
			t.Errorf("%s became %s", arguments, got)
		}
	}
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

// metaSchema returns a check against the 2020-12 meta-schema, which also compiles the schema.
func metaSchema(t testing.TB) func(text string) error {
	t.Helper()
	meta, err := jsonschema.NewCompiler().Compile("https://json-schema.org/draft/2020-12/schema")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return err
		}
		if err := meta.Validate(value); err != nil {
			return err
		}
		compiler := jsonschema.NewCompiler()
		// Go's engine lacks lookahead. TestPatterns has the patterns.
		compiler.UseRegexpEngine(func(string) (jsonschema.Regexp, error) { return regexp.MustCompile(""), nil })
		if err := compiler.AddResource("mem:///tool", value); err != nil {
			return err
		}
		_, err = compiler.Compile("mem:///tool")
		return err
	}
}

func TestEveryRealToolGetsAValidNameAndSchema(t *testing.T) {
	check := metaSchema(t)
	validName := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	for _, file := range []string{"azure.json", "livemcpbench.json"} {
		text, err := os.ReadFile(testbed.Shared(t, "tool-search/"+file))
		if err != nil {
			t.Fatal(err)
		}
		var tools []names.Tool
		var servers []names.Server
		for name := range gjson.GetBytes(text, "servers").ForEach {
			servers = append(servers, names.Server{Name: name.Str, Prefix: names.PrefixServer.Of(name.Str)})
		}
		for _, tool := range gjson.GetBytes(text, "tools").ForEach {
			tools = append(tools, names.Tool{Server: tool.Get("server").Str, Name: tool.Get("name").Str})
			got, _ := Input(tool.Get("inputSchema|@ugly").Raw)
			if err := check(got); err != nil {
				t.Errorf("%s: %v", tools[len(tools)-1], err)
			}
		}
		aliases := names.NewServers(servers).Aliases(tools, nil)
		for _, alias := range aliases {
			if !validName.MatchString(alias) {
				t.Errorf("a tool is called %q", alias)
			}
		}
		if len(aliases) < 100 {
			t.Errorf("%s has only %d tools", file, len(aliases))
		}
		t.Logf("%s: %d tools", file, len(aliases))
	}
}

// TestAnyMixOfKeywordsPassesTheMetaSchema gives every keyword values of every shape.
func TestAnyMixOfKeywordsPassesTheMetaSchema(t *testing.T) {
	check := metaSchema(t)
	keywords := append(slices.Sorted(maps.Keys(shapes)), "type", "$schema", "const", "$ref", "properties", "a", "a")
	scalars := strings.Fields(`null true false 0 -1 1.5 "" "int" "array" "(?i)" "#" "#/properties/a" "#/anyOf/0" "#/items/0" "#/$defs/a" "#/a" "#/not" ["a","a"]`)
	var value func(t *rapid.T, depth int) string
	object := func(t *rapid.T, depth int) string {
		var o rawjson.Object
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(keywords), 0, 6).Draw(t, "keys") {
			o = o.With(key, value(t, depth+1))
		}
		return o.String()
	}
	value = func(t *rapid.T, depth int) string {
		switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
		case depth > 3 || kind == 0:
			return rapid.SampledFrom(scalars).Draw(t, "scalar")
		case kind == 1:
			return "[" + value(t, depth+1) + "]"
		case kind == 2:
			return `{"a":` + value(t, depth+1) + "}"
		}
		return object(t, depth)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := object(t, 0)
		input, _ := Input(text)
		for _, got := range []string{input, Output(text)} {
			if err := check(got); err != nil {
				t.Fatalf("%s became %s: %v", text, got, err)
			}
		}
	})
}

func FuzzInputIsAPlainObjectSchema(f *testing.F) {
	for _, c := range cases {
		f.Add(c.schema)
	}
	for schema := range properties {
		f.Add(withProperty(schema))
	}
	check := metaSchema(f)
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			t.Skip()
		}
		got, _ := Input(text)
		if err := check(got); err != nil {
			t.Fatalf("%s: %v", got, err)
		}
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
