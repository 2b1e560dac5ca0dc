package rawjson_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

func FuzzValidAgreesWithEncodingJSON(f *testing.F) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, seed := range []string{
		"", " 1 ", "1 2", `"\u00e9\ud800"`, `"\x"`, "tru", "-0.5e+3", "01", `{"a":[null,{}],"b":"0123456789é"}`, `{"a":1,}`, "[1}",
		nested(rawjson.MaxDepth), nested(rawjson.MaxDepth + 1),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := rawjson.Valid(text), json.Valid([]byte(text)); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
