package toon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func Example() {
	out, _ := Encode([]byte(`{"hits": [{"id": 9007199254740993, "at": {"file": "a.go", "line": 3}},
	                                   {"id": 2, "at": {"file": "b, c.go", "line": 14}}]}`))
	fmt.Println(string(out))
	// Output:
	// hits[2]{id,at{file,line}}:
	//   9007199254740993,a.go,3
	//   2,"b, c.go",14
}

var encodings = []struct{ json, toon string }{
	{`{}`, ``},
	{` [ ] `, `[]`},
	{`{"b":1,"10":2,"2":3}`, "b: 1\n\"10\": 2\n\"2\": 3"},
	{`[0.1234567890123456789012,123456789012345678901234567890]`, `[2]: 0.1234567890123456789012,123456789012345678901234567890`},
	{`[1.50,10.0,-0.0,1E3,12.5e-3,-0e9,1e-7,1.5e21,1e999999999]`, `[9]: 1.5,10,0,1000,0.0125,0,1e-7,1.5e+21,1e999999999`},
	{`["\u00e9\/","\ud83d\ude00","\b\u0022","\u0074rue","05","+1","1.","-"]`, `[8]: é/,😀,"\u0008\"","true","05","+1",1.,"-"`},
	{`"\ufeffa"`, "\"\uFEFFa\""},
	{`[{"a":1,"b":2},{"b":4,"\u0061":3}]`, "[2]{a,b}:\n  1,2\n  3,4"},
	{`[{"a":1},{"a":{"b":2}}]`, "[2]:\n  - a: 1\n  - a:\n      b: 2"},
	{`{"x":{"a":1},"y z":{"a":2}}`, "[2:]{a}:\n  x: 1\n  \"y z\": 2"},
	{`[{"t":[{"a":1}],"e":[]},{},[[]],[{"a":1}]]`, "[4]:\n  - t[1]{a}:\n      1\n    e: []\n  -\n  - [1]:\n    - [0]:\n  - [1]:\n    - a: 1"},
}

func TestEncode(t *testing.T) {
	for _, c := range encodings {
		if got, err := Encode([]byte(c.json)); string(got) != c.toon || err != nil {
			t.Errorf("Encode(%s) = %q, %v; want %q", c.json, got, err, c.toon)
		}
	}
}

func wideObject(keys int, key func(i int) int) string {
	fields := make([]string, keys)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"k%d":%[1]d`, key(i))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func TestWideRowsInAnotherOrder(t *testing.T) {
	const keys = 3 * fewKeys
	forward := wideObject(keys, func(i int) int { return i })
	backward := wideObject(keys, func(i int) int { return keys - 1 - i })
	out, err := Encode([]byte("[" + forward + "," + backward + "]"))
	if lines := strings.Split(string(out), "\n"); err != nil || len(lines) != 3 || lines[1] != lines[2] {
		t.Errorf("got %s, %v; want a header and two equal rows", out, err)
	}
}

func TestRefusesWhatItWouldChange(t *testing.T) {
	for _, text := range []string{
		`{"a":1,"a":2}`, `[{"a":1,"a":2}]`, `[{"a":1,"b":2},{"a":1,"a":2}]`, `{"x":{"a":1},"x":{"a":2}}`, wideObject(100, func(i int) int { return i % 99 }),
		`"\ud83d"`, `"\ude00\ud83d"`, "\"\xff\"", `{"a":1} and more`, `[1,]`, `007`, ``, strings.Repeat("[", 1<<20),
	} {
		if out, err := Encode([]byte(text)); err == nil {
			t.Errorf("Encode(%.40q) = %.40q", text, out)
		}
	}
}

func TestNumbersKeepTheirValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?([eE][-+]?[0-9]{1,2})?`).Draw(t, "number")
		out, err := Encode([]byte(number))
		want, _ := new(big.Rat).SetString(number)
		got, ok := new(big.Rat).SetString(string(out))
		if err != nil || !ok || !json.Valid(out) || got.Cmp(want) != 0 {
			t.Fatalf("%s became %s, %v", number, out, err)
		}
	})
}

func TestSpecificationFixtures(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testbed.Shared(t, "toon-fixtures"), "*.json"))
	if len(files) == 0 {
		t.Fatal("there are no fixtures")
	}
	ran := 0
	for _, file := range files {
		for _, f := range readFixtures(t, file) {
			if f.Options.IndentSize != 0 && f.Options.IndentSize != 2 || f.Options.Delimiter != "" && f.Options.Delimiter != "," {
				continue
			}
			ran++
			if got, err := Encode(f.Input); string(got) != f.Expected || err != nil {
				t.Errorf("%s: got %q, %v; want %q", f.Name, got, err, f.Expected)
			}
		}
	}
	if ran < 148 {
		t.Errorf("only %d fixtures use the default options", ran)
	}
	t.Logf("%d fixtures", ran)
}

type fixture struct {
	Name, Expected string
	Input          json.RawMessage
	Options        struct {
		IndentSize int
		Delimiter  string
	}
}

func readFixtures(t *testing.T, file string) []fixture {
	t.Helper()
	var suite struct{ Tests []fixture }
	data, err := os.ReadFile(file)
	if err := errors.Join(err, json.Unmarshal(data, &suite)); err != nil {
		t.Fatal(err)
	}
	return suite.Tests
}

// FuzzEncode holds the encoder to encoding/json's idea of JSON, and its output
// to the data alone, however the JSON was laid out or escaped.
func FuzzEncode(f *testing.F) {
	for _, c := range encodings {
		f.Add([]byte(c.json))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		out, err := Encode(text)
		valid := jsontext.Value(text).IsValid()
		if err == nil && !valid || err != nil && !errors.Is(err, errTooDeep) && valid {
			t.Fatalf("valid JSON: %v, but the error is %v", valid, err)
		}
		short, ok := Shorten(text)
		if ok != (err == nil && len(out) < len(text)) || ok && !bytes.Equal(short, out) {
			t.Fatalf("Shorten gave %q, %v; Encode gave %q, %v", short, ok, out, err)
		}
		if err != nil {
			return
		}
		var indented, escaped bytes.Buffer
		if err := json.Indent(&indented, text, "", "\t"); err != nil {
			t.Fatal(err)
		}
		json.HTMLEscape(&escaped, indented.Bytes())
		if again, err := Encode(escaped.Bytes()); err != nil || !bytes.Equal(again, out) {
			t.Fatalf("%q became %q, %v when laid out anew", out, again, err)
		}
		if bytes.Contains(append(out, '\n'), []byte(" \n")) {
			t.Fatalf("a line of %q ends in a space", out)
		}
	})
}
