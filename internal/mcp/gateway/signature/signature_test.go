package signature

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

const review = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{
	"note":{"type":["string","null"],"description":"Shown\n  to all"},
	"number":{"type":"integer","minimum":1,"maximum":9007199254740991},
	"event":{"type":"string","enum":["APPROVE","COMMENT"]},
	"scale":{"type":"string","default":"css"},
	"comments":{"type":"array","items":{"$ref":"#/$defs/Comment"}},
	"labels":{"type":"object","additionalProperties":{"anyOf":[{"type":"string","pattern":"^a"},{"type":"boolean"}]}}},
	"required":["number","event","comments"],"additionalProperties":false,
	"$defs":{"Comment":{"type":"object","required":["path"],"properties":{
		"path":{"type":"string","description":"From the root"},"replies":{"type":"array","items":{"$ref":"#/$defs/Comment"}}}}}}`

func TestFull(t *testing.T) {
	want := `gh__review(
note?: string|null // Shown to all
number: integer (minimum 1)
event: "APPROVE"|"COMMENT"
scale?: string (default "css")
comments: Comment[]
labels?: {[key]: string (pattern "^a")|boolean}
)
Comment = {path: string /* From the root */, replies?: Comment[]}
Review a change. Use with care.`
	if got := Full("gh__review", "Review a change. Use with care.", []byte(review)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestBrief(t *testing.T) {
	for schema, want := range map[string]string{
		review:              `t(number: integer, event: "APPROVE"|"COMMENT", comments: Comment[], note?, scale?, labels?); Comment = {path: string, replies?} Does it`,
		`{"properties":{}}`: `t() Does it`,
		`{"properties":{"a":{},"b":{},"c":{},"d":{},"e":{},"f":{},"g":{}},"required":["z"]}`:                                           `t(z: any, a?, b?, c?, d?, e?, f?, …) Does it`,
		`{"properties":{"a":{"items":{"enum":[1,2]}},"b":{"type":"array","prefixItems":[{"type":"number"},{}]}},"required":["a","b"]}`: `t(a: (1|2)[], b: [number, any]) Does it`,
	} {
		if got := Brief("t", "Does it. And more.", []byte(schema)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReferencesAreNotExpandedTwice(t *testing.T) {
	var definitions []string
	for i := range 60 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, (i+1)%60))
	}
	schema := []byte(`{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(definitions, ",") + `}}`)
	if got := Full("t", "", schema); len(got) > len(schema) {
		t.Errorf("a schema of %d bytes gave %d", len(schema), len(got))
	}
	if got := Mismatch(schema, []byte(`{"a":1}`)); got != "" {
		t.Errorf("the mismatch is %q", got)
	}
}

func TestMismatch(t *testing.T) {
	const valid = `"number":1,"event":"COMMENT","comments":[{"path":"a"}]`
	for arguments, want := range map[string]string{
		valid + `,"note":null,"labels":{"x":true}`:      "",
		`"number":1,"comments":[]`:                      "arguments.event is missing",
		valid + `,"note":5`:                             "arguments.note has the wrong type",
		valid + `,"notes":""`:                           "arguments.notes is not known",
		valid + `,"labels":{"x":"b"}`:                   "arguments.labels.x has a value that is not allowed",
		`"number":0,"event":"COMMENT","comments":[]`:    "arguments.number has a value that is not allowed",
		`"number":1,"event":"comment","comments":[]`:    "arguments.event has a value that is not allowed",
		`"number":1,"event":"COMMENT","comments":[{ }]`: "arguments.comments[0].path is missing",
	} {
		if got := Mismatch([]byte(review), []byte("{"+arguments+"}")); got != want {
			t.Errorf("{%s}: got %q, want %q", arguments, got, want)
		}
	}
}

func FuzzSignature(f *testing.F) {
	f.Add(review, `{"number":1,"event":"COMMENT","comments":[{"path":"a"}]}`)
	f.Add(`{"properties":{"a":{"$ref":"#"},"b":{"type":["array","array"],"enum":[],"items":true}}}`, `{"a":{"b":[1]}}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		if !rawjson.Valid(schema) || !rawjson.Valid(arguments) {
			t.Skip()
		}
		if full, brief := Full("t", "", []byte(schema)), Brief("t", "", []byte(schema)); !strings.HasPrefix(full, "t(") || !strings.HasPrefix(brief, "t(") {
			t.Errorf("the signatures are %q and %q", full, brief)
		}
		Mismatch([]byte(schema), []byte(arguments))
	})
}
