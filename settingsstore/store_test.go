package settingsstore_test

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

const (
	global  = settingsstore.Global
	project = settingsstore.Project
)

type values = map[settingsstore.Key]string

func key(extension, id string) settingsstore.Key {
	return settingsstore.Key{Extension: extension, ID: id}
}

// A fixture is a store in a home of its own.
type fixture struct {
	*settingsstore.Store
	home *testbed.Home
}

func newFixture(t testing.TB) fixture {
	t.Helper()
	home := testbed.NewHome(t)
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	assert.NoError(t, err)
	return fixture{store, home}
}

func (f fixture) write(scope settingsstore.Scope, text string) { f.home.Write(f.Path(scope), text) }
func (f fixture) text(scope settingsstore.Scope) string        { return f.home.Read(f.Path(scope)) }

func (f fixture) values(scope settingsstore.Scope) values {
	all, layer := values{}, f.Read(scope)
	for _, extension := range layer.Extensions() {
		for _, id := range layer.IDs(extension) {
			all[key(extension, id)], _ = layer.Get(extension, id)
		}
	}
	return all
}

// strictValues reads text with another parser than the store's.
func strictValues(t assert.T, text string) values {
	t.Helper()
	var parsed map[string]map[string]string
	assert.NoError(t, json.Unmarshal([]byte(text), &parsed))
	all := values{}
	for extension, section := range parsed {
		for id, text := range section {
			all[key(extension, id)] = text
		}
	}
	return all
}

func TestReading(t *testing.T) {
	for name, c := range map[string]struct {
		file     string
		want     values
		problems int
	}{
		"blank":        {" \n", values{}, 0},
		"empty string": {`{"a":{"k":""}}`, values{key("a", "k"): ""}, 0},
		"unquoted":     {`{"a":{"n":1.0,"e":-1E3,"b":true}}`, values{key("a", "n"): "1.0", key("a", "e"): "-1E3", key("a", "b"): "true"}, 0},
		"no values":    {`{"a":{"n":null,"l":["x"],"o":{},"k":"1"},"b":"text","c":["x"]}`, values{key("a", "k"): "1"}, 5},
		"equal keys":   {`{"a":{"old":"1"},"a":{"k":"1","k":"2","n":"1","n":null}}`, values{key("a", "k"): "2"}, 1},
		"odd names": {
			`{"@s/n.x":{"*":"1","0":"2","a b":"3","":"4","\u0041":"5"}}`,
			values{key("@s/n.x", "*"): "1", key("@s/n.x", "0"): "2", key("@s/n.x", "a b"): "3", key("@s/n.x", ""): "4", key("@s/n.x", "A"): "5"},
			0,
		},
		"comment":         {"{// \"b\":{\"k\":\"0\"}\n\"a\":{\"k\":\"//\"}}", values{key("a", "k"): "//"}, 1},
		"byte-order mark": {"\ufeff" + `{"a":{"k":"1"}}`, values{key("a", "k"): "1"}, 1},
		"malformed":       {`{"a":{"k":"1"`, values{}, 1},
		"not an object":   {`[]`, values{}, 1},
		"too deep":        {`{"a":{"k":"1","d":` + strings.Repeat("[", 10001) + strings.Repeat("]", 10001) + `}}`, values{}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write(global, c.file)
			assert.Equal(t, f.values(global), c.want)
			if problems := settingscheck.File(f.Read(global)).Problems(); len(problems) != c.problems {
				t.Errorf("want %d problems, got %v", c.problems, problems)
			}
		})
	}
}

func TestTheProjectsValueIsInForce(t *testing.T) {
	f := newFixture(t)
	f.write(global, `{"a":{"both":"g","global":"g","null":"g"}}`)
	f.write(project, `{"a":{"both":"","null":null}}`)
	for id, want := range map[string]settingsstore.Value{
		"both": {Text: "", Origin: project}, "global": {Text: "g", Origin: global}, "null": {Text: "g", Origin: global}, "neither": {},
	} {
		got, found := f.Get("a", id)
		assert.Equal(t, got, want)
		assert.Equal(t, found, id != "neither")
	}
	assert.Equal(t, f.values(project), values{key("a", "both"): ""})
}

func TestReadingAndNeedlessUnsettingCreateNothing(t *testing.T) {
	f := newFixture(t)
	f.Get("a", "k")
	assert.NoError(t, f.Unset(project, "a", "k"))
	entries, err := os.ReadDir(f.home.Project)
	assert.NoError(t, err)
	assert.Equal(t, len(entries), 0)
}

func TestAReadSeesAWriteInPlaceOfTheSameSize(t *testing.T) {
	f := newFixture(t)
	for i := range 200 {
		text := string(rune('a' + i%26))
		f.write(global, `{"a":{"k":"`+text+`"}}`)
		got, _ := f.Get("a", "k")
		assert.Equal(t, got.Text, text)
	}
}

func encodeUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

// otherEditorsForms returns a file as other editors would save it.
func otherEditorsForms(text string) map[string]string {
	end := len(strings.TrimRight(text[:strings.LastIndexByte(text, '}')], " \t\n"))
	return map[string]string{
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + text,
		"UTF-16LE":        encodeUTF16(text, binary.LittleEndian),
		"UTF-16BE":        encodeUTF16(text, binary.BigEndian),
		"comments":        "/* mine */\n" + strings.ReplaceAll(text, "\n", " // \"left\": \"x\",\n"),
		"trailing comma":  text[:end] + "," + text[end:],
	}
}

func checkFile(t *testing.T, text string) {
	t.Helper()
	want := strictValues(t, text)
	f := newFixture(t)
	for form, saved := range otherEditorsForms(text) {
		f.write(global, saved)
		t.Run(form, func(t *testing.T) { assert.Equal(t, f.values(global), want) })
	}
	for k, old := range want {
		f.write(global, text)
		assert.Equal(t, f.values(global), want)
		assert.NoError(t, f.Set(global, k.Extension, k.ID, "<new>"))
		member := `"` + k.ID + `": "`
		assert.Equal(t, f.text(global), strings.Replace(text, member+old+`"`, member+`<new>"`, 1))
	}
}

func TestOtherEditorsForms(t *testing.T) {
	checkFile(t, "{\n  \"bar\": {\n    \"left\": \"a,b\",\n    \"gap\": \" │ 😀\"\n  }\n}\n")
}

func TestRealFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testbed.Shared(t, "real-files/settings-extensions"), "*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			assert.NoError(t, err)
			checkFile(t, string(data))
		})
	}
}
