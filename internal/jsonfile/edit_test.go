package jsonfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
)

type edit func(*jsonfile.Document) error

func set(raw string, path ...string) edit {
	return func(d *jsonfile.Document) error { return d.Set(raw, path...) }
}

func remove(path ...string) edit {
	return func(d *jsonfile.Document) error { d.Delete(path...); return nil }
}

func prepend(d *jsonfile.Document) error  { return d.Prepend(`"new"`, "l") }
func appendTo(d *jsonfile.Document) error { return d.Append(`"new"`, "l") }

func TestEditsKeepTheLayout(t *testing.T) {
	for _, c := range []struct {
		name, before string
		edit         edit
		after        string
	}{
		{"a new file", "", set(`"<v>"`, "a", "k"), "{\n\t\"a\": {\n\t\t\"k\": \"<v>\"\n\t}\n}\n"},
		{"only a comment", "// mine", set("1", "a"), "// mine\n{\n\t\"a\": 1\n}\n"},
		{"a value", `{ "a" : { "k" : 1 } }`, set("2", "a", "k"), `{ "a" : { "k" : 2 } }`},
		{"the same string", `{"a":"\u00e9"}`, set(`"é"`, "a"), `{"a":"\u00e9"}`},
		{"the last of two keys", `{"a":1,"a":2}`, set("3", "a"), `{"a":1,"a":3}`},
		{"minified", `{"a":1}`, set("2", "b", "0"), `{"a":1,"b":{"0":2}}`},
		{"one spaced line", `{"a": 1}`, set("2", "b"), `{"a": 1, "b": 2}`},
		{"spaces and CRLF", "{\r\n  \"a\": 1\r\n}", set("2", "b", ""), "{\r\n  \"a\": 1,\r\n  \"b\": {\r\n    \"\": 2\r\n  }\r\n}"},
		{"an empty section", "{\n  \"a\": {}\n}\n", set("1", "a", "k"), "{\n  \"a\": {\n    \"k\": 1\n  }\n}\n"},
		{"a null section", `{"a":null}`, set("1", "a", "k"), `{"a":{"k":1}}`},
		{"a comment stays with its key", "{\n \"a\": 1 // one\n}", set("2", "b"), "{\n \"a\": 1, // one\n \"b\": 2\n}"},
		{"a key in a comment", `{/* "b": 0 */"a":1}`, set("2", "b"), `{/* "b": 0 */"a":1, "b":2}`},
		{"trailing commas", "{\n \"a\": 1,\n}", set("2", "b"), "{\n \"a\": 1,\n \"b\": 2,\n}"},

		{"remove a line", "{\n \"a\": 1,\n \"b\": 2\n}", remove("a"), "{\n \"b\": 2\n}"},
		{"remove the last line", "{\r\n \"a\": 1,\r\n \"b\": 2\r\n}", remove("b"), "{\r\n \"a\": 1\r\n}"},
		{"remove the only key", "{\n \"a\": {\n  \"k\": 1\n }\n}", remove("a", "k"), "{\n \"a\": {}\n}"},
		{"remove every repeat", `{"a": 1, "b": 2, "a": 3}`, remove("a"), `{"b": 2}`},
		{"remove beside a comment", "{\n \"a\": 1, // one\n \"b\": 2\n}", remove("a"), "{\n // one\n \"b\": 2\n}"},
		{"remove nothing", `{"a": [1]}`, remove("a", ""), `{"a": [1]}`},

		{"prepend on one line", `{"l": ["x"]}`, prepend, `{"l": ["new", "x"]}`},
		{"prepend above a comment", "{\"l\": [\n // x\n \"x\"\n]}", prepend, "{\"l\": [\n \"new\",\n // x\n \"x\"\n]}"},
		{"append", "{\"l\": [\n \"x\"\n]}", appendTo, "{\"l\": [\n \"x\",\n \"new\"\n]}"},
		{"append to no list", `{"a":1}`, appendTo, `{"a":1,"l":["new"]}`},
		{"append to an empty list", `{"l":[]}`, appendTo, `{"l":["new"]}`},
	} {
		d := parse(t, c.before)
		if err := c.edit(d); err != nil || d.Content() != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, d.Content(), err, c.after)
		}
	}
}

func TestEditsThatWouldLoseSomethingAreRefused(t *testing.T) {
	const before = `{"a": "text", "l": 1}`
	for want, edit := range map[string]edit{
		`f.json:1:2: "a" holds a string, not an object`: set("1", "a", "k"),
		`f.json:1:15: "l" holds a number, not a list`:   appendTo,
		"not valid JSON": set("{", "b"),
		"in UTF-8":       set("1", "caf\xe9"),
	} {
		d := parse(t, before)
		if err := edit(d); err == nil || !strings.Contains(err.Error(), want) || d.Content() != before {
			t.Errorf("got %v and %s, want %s", err, d.Content(), want)
		}
	}
}

func TestAppendAllIsAppendInTurn(t *testing.T) {
	for _, text := range []string{`{}`, "{\n  \"l\": []\n}", `{"l": ["a", "b"]}`, "{\n\t\"l\": [\n\t\t\"a\", // why\n\t]\n}"} {
		atOnce, _ := jsonfile.Parse("", []byte(text))
		inTurn, _ := jsonfile.Parse("", []byte(text))
		err := errors.Join(atOnce.AppendAll([]string{`"x"`, `"y"`}, "l"), inTurn.Append(`"x"`, "l"), inTurn.Append(`"y"`, "l"))
		if err != nil || atOnce.Content() != inTurn.Content() {
			t.Errorf("%s became %s, %v; want %s", text, atOnce.Content(), err, inTurn.Content())
		}
	}
}
