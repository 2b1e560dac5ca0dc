package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

func addSeeds(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":[1,-0.5e+3,true,null,{}],"b":"\u00e9\"\\"}}`,
		`{"result":{"text":"0123456789é0123456789"} , "jsonrpc":"2.0","\u0069d":"x"}`,
		"[boot] ready\r\n{}\n\n{\"a\":[[],[1 ,2 ] ]}", `{"a":01}`, `{"a":1,}`, `{"a":[1}`, `{"a":-e1}`,
		`{"a":` + strings.Repeat("[", MaxDepth-1) + strings.Repeat("]", MaxDepth-1) + `}`,
		`{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`,
	} {
		f.Add([]byte(seed))
	}
}

// FuzzScan holds the scanner to encoding/json, and salvaging to the scanner.
func FuzzScan(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		var want map[string]json.RawMessage
		valid := json.Unmarshal(text, &want) == nil && want != nil
		got := map[string]json.RawMessage{}
		err := rawjson.ScanObject(text, func(key, value []byte) {
			var name string
			_ = json.Unmarshal(key, &name)
			got[name] = value
		})
		if valid != (err == nil) {
			t.Fatalf("scan: %v, though valid is %v", err, valid)
		}
		m := open(text)
		if !valid {
			return
		}
		if !maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Fatalf("members = %s, want %s", got, want)
		}
		if salvaged := recoverEnvelope(text, text, nil); len(text) < keptEnd && !bytes.Equal(salvaged.id, m.id) {
			t.Fatalf("the id %s was salvaged as %s", m.id, salvaged.id)
		}
	})
}

// FuzzFraming checks that any input is cut at its line ends and nowhere else,
// and that any JSON value crosses as one line with its meaning intact.
func FuzzFraming(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		lines := NewLineReader(iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(text))))
		for want := range bytes.Lines(text) {
			want = bytes.TrimSuffix(bytes.TrimSuffix(want, []byte("\n")), []byte("\r"))
			if got, err := lines.Next(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("read %q, %v; want %q", got, err, want)
			}
		}
		if _, err := lines.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("ended with %v", err)
		}
		var want, got bytes.Buffer
		if json.Compact(&want, text) != nil {
			return
		}
		line := Message{ID: []byte("1"), Body: text}.Append(nil)
		m := open(line)
		_ = json.Compact(&got, m.result)
		if bytes.ContainsAny(line, "\r\n") || got.String() != want.String() && !errors.Is(m.fault, ErrTooDeep) {
			t.Fatalf("%q crossed as %q", text, line)
		}
	})
}

// FuzzBatch holds the splitting of a batch to encoding/json.
func FuzzBatch(f *testing.F) {
	addSeeds(f)
	f.Add([]byte(` [ {"jsonrpc":"2.0","id":1,"result":"]"} ,[],"," , 7 ] `))
	f.Fuzz(func(t *testing.T, text []byte) {
		var items []json.RawMessage
		_ = json.Unmarshal(text, &items) // Anything but an array has none.
		got := batchIn(text)
		if !slices.EqualFunc(got, items, func(a string, b json.RawMessage) bool { return a == string(b) }) {
			t.Fatalf("took %q, want %q", got, items)
		}
	})
}
