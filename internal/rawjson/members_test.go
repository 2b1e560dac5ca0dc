package rawjson

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

func FuzzMembersAgreesWithGJSON(f *testing.F) {
	f.Add(` { "a\n" : "x\\\"\/\b\f\n\r\ty" , "b":[1,{"c":"}"}],"":"","d":"\t\u00e9\ud83d\ude00","e":-1.5e3,"f":null } `)
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, text string) {
		object := gjson.Parse(text)
		if !jsontext.Value(text).IsValid() || !object.IsObject() {
			t.Skip()
		}
		var got, want []any
		for key, value := range Members(object) {
			got = append(got, key, value)
		}
		for key, value := range object.ForEach {
			want = append(want, key.Str, value)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
