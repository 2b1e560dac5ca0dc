package jsonfile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

var awkwardKeys = rapid.SampledFrom([]string{"", "a", "b", "0", "-1", "a.b", "*", "@x/y", "#", "|", `\`, `"`, ":", "é", "//", "<", "\n"})

const comment = "kept"

// A scribe writes JSON as carelessly as people do.
type scribe struct {
	*rapid.T
	gaps    *rapid.Generator[string]
	relaxed bool
}

func newScribe(t *rapid.T) scribe {
	gaps := []string{"", "", " ", "\n", "\n\t", "\r\n    "}
	relaxed := rapid.Bool().Draw(t, "relaxed")
	if relaxed {
		gaps = append(gaps, ` /* `+comment+`, "a": } */ `, " // "+comment+", \"b\"\n", "/*\n"+comment+"*/")
	}
	return scribe{t, rapid.SampledFrom(gaps), relaxed}
}

func (s scribe) gap() string { return s.gaps.Draw(s.T, "gap") }

func (s scribe) object(value func() string) string {
	var members []string
	for _, key := range rapid.SliceOfN(awkwardKeys, 0, 4).Draw(s.T, "keys") {
		members = append(members, s.gap()+rawjson.Quote(key)+s.gap()+":"+s.gap()+value()+s.gap())
	}
	if s.relaxed && len(members) > 0 && rapid.Bool().Draw(s.T, "trailing comma") {
		members = append(members, "")
	}
	return "{" + strings.Join(members, ",") + s.gap() + "}"
}

func (s scribe) leaf() string {
	return rapid.SampledFrom([]string{`""`, `"x"`, `"a\"//b\\"`, "1.0", "true", "null", "[1, {}]"}).Draw(s.T, "value")
}

// sections is the plain model of a document: what encoding/json makes of it.
type sections map[string]map[string]any

func modelOf(t failer, d *jsonfile.Document) sections {
	t.Helper()
	model := sections{}
	for name, section := range decode(t, d.Root().Raw).(map[string]any) {
		model[name], _ = section.(map[string]any)
	}
	return model
}

func decode(t failer, raw string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, raw)
	}
	return value
}

func (m sections) set(t failer, name, key, raw string) {
	if m[name] == nil {
		m[name] = map[string]any{}
	}
	m[name][key] = decode(t, raw)
}

func (m sections) check(t failer, d *jsonfile.Document) {
	t.Helper()
	if got := modelOf(t, parse(t, d.Content())); !reflect.DeepEqual(got, m) {
		t.Fatalf("got %v, want %v, in:\n%s", got, m, d.Content())
	}
}

func TestRandomEditsOnRandomLayoutsMatchAPlainMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScribe(t)
		text := s.gap() + s.object(func() string { return s.object(s.leaf) }) + s.gap()
		d := parse(t, text)
		model := modelOf(t, d)
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				var batch []jsonfile.Assignment
				for range rapid.IntRange(1, 3).Draw(t, "batch") {
					name := awkwardKeys.Draw(t, "name")
					key := awkwardKeys.Draw(t, "key")
					raw := scribe{T: t}.leaf()
					batch = append(batch, jsonfile.Assignment{Path: []string{name, key}, Raw: raw})
					model.set(t, name, key, raw)
				}
				comments := strings.Count(d.Content(), comment)
				if err := d.SetAll(batch); err != nil || strings.Count(d.Content(), comment) != comments {
					t.Fatalf("%v, or a comment was lost", err)
				}
			},
			"delete": func(t *rapid.T) {
				name := awkwardKeys.Draw(t, "name")
				key := awkwardKeys.Draw(t, "key")
				if _, there := model[name][key]; d.Delete(name, key) != there {
					t.Fatalf("Delete did not report %v", there)
				}
				delete(model[name], key)
			},
			"": func(t *rapid.T) {
				model.check(t, d)
				if !s.relaxed && !json.Valid([]byte(d.Content())) {
					t.Fatalf("no longer strict:\n%s", d.Content())
				}
			},
		})
	})
}

func isSubsequence(short, long string) bool {
	for i := range len(long) {
		if short != "" && short[0] == long[i] {
			short = short[1:]
		}
	}
	return short == ""
}

func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{,}`, `{"a":{"k":"1"},}`, "\xef\xbb\xbf// c\n{\"a\":{ /* c */ }}", "{\r\n\t\"a\": {\r\n\t\t\"j\": 1 // c\r\n\t}\r\n}",
		`{"a":{"k":1,"k":2},"a":{"k":3}}`, `{"a":null}`, "{\"a\":{\"j\":1\n,\"k\":2}}",
	} {
		f.Add([]byte(seed), "a", "k", "value")
	}
	f.Fuzz(func(t *testing.T, data []byte, name, key, value string) {
		d, err := jsonfile.Parse("f.json", data)
		if err != nil || !d.Root().Exists() || !utf8.ValidString(d.Content()) {
			return
		}
		before := d.Content()
		model := modelOf(t, d)
		isNew := !d.Get(name, key).Exists() && !d.Get(name).IsNull()
		if d.Set(rawjson.Quote(value), name, key) != nil {
			if d.Content() != before {
				t.Fatal("a refused edit changed the text")
			}
			return
		}
		model.set(t, name, key, rawjson.Quote(value))
		model.check(t, d)
		if isNew && !isSubsequence(strings.Join(strings.Fields(before), ""), d.Content()) {
			t.Fatalf("adding a key lost text:\n%s", d.Content())
		}
		d.Delete(name, key)
		delete(model[name], key)
		model.check(t, d)
	})
}
