package jsonfile_test

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, text string) *jsonfile.Document {
	t.Helper()
	d, err := jsonfile.Parse("f.json", []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return d
}

func TestProblemsNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"k":"1"` + "\n":               "f.json:1:14: the JSON ends before it is complete",
		"{\n\t\"é\": 1\n\t\"b\": 2\n}":       `f.json:3:2: invalid character '"' after object key:value pair`,
		`{"é": x}`:                           "f.json:1:7: invalid character 'x'",
		"{“a”: 1}":                           `f.json:1:2: invalid character '“' looking for beginning of object key string; use straight double quotes`,
		"{\"a\":\u00a01}":                    "remove that invisible character",
		"{\x00}\x00":                         "save the file as UTF-8",
		"{} /* open":                         "f.json:1:4: invalid character '/'",
		"{}{}":                               "f.json:1:3: invalid character '{' after top-level value",
		"\n[1]":                              "f.json:2:1: the file holds a list, not an object",
		"null":                               "the file holds null",
		`{"a":` + strings.Repeat("[", 1<<20): "f.json:1:10005: values nest deeper than the limit of 10,000 levels",
	} {
		d, err := jsonfile.Parse("f.json", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
		if len(d.Root().Members()) > 0 {
			t.Errorf("%.40q: the document is not empty", text)
		}
	}
}

func TestRepeatedKeysReadAsInJavaScript(t *testing.T) {
	d := parse(t, `{"a": {"x": 1}, "b": 2,`+"\n"+`"\u0061": {"y": 1.0}}`)
	members := d.Root().Members()
	if len(members) != 2 || members[0].Key != "a" || members[0].Raw != `{"y": 1.0}` || members[0].Line() != 2 {
		t.Errorf("got %+v", members)
	}
	if d.Get("a", "x").Exists() || d.Get("a", "y").Raw != "1.0" {
		t.Error("the first of two equal keys counted")
	}
}

func TestRelaxationsAreReadAndPlaced(t *testing.T) {
	d := parse(t, "{\n\"url\": \"http://x\",\n// \"url\": \"hidden\"\n}")
	if got := d.Get("url").Str; got != "http://x" {
		t.Errorf("got %q", got)
	}
	if at, ok := d.Relaxation(); !ok || at.Problem("", "").Position() != "f.json:2:18" {
		t.Errorf("got %v, %v", at.Problem("", "").Position(), ok)
	}
	if _, ok := parse(t, `{"a": "/* , */"}`).Relaxation(); ok {
		t.Error("strict JSON has a relaxation")
	}
}

func TestANewerVersionIsRefused(t *testing.T) {
	if err := parse(t, `{"version": 1}`).CheckVersion(1); err != nil {
		t.Error(err)
	}
	if err := parse(t, `{"version": 2}`).CheckVersion(1); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestDecodePlacesAMismatch(t *testing.T) {
	var target struct{ Count int }
	err := parse(t, "{\n\"Count\": \"many\"}").Root().Decode(&target)
	if err == nil || !strings.HasPrefix(err.Error(), "f.json:2:") {
		t.Errorf("got %v", err)
	}
}
