package result

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

func same(a, b []byte) bool { return len(a) == len(b) && &a[0] == &b[0] }

func TestTOONChangesOnlyTheTextsThatGetShorter(t *testing.T) {
	const frame = ` {"n": 9007199254740993, "content": [{"z": 1.0, "text": %s, "type": "text"}, {"type": "text", "text": "{\u0061 b}"},
		{"type": "text", "text": %[1]s}], "structuredContent": {"isError": true}}`
	raw := fmt.Appendf(nil, frame, rawjson.Quote(` [{"id": 9007199254740993, "name": "<a>"}, {"id": 2, "name": "b"}]`))
	want := fmt.Sprintf(frame, `"[2]{id,name}:\n  9007199254740993,<a>\n  2,b"`)
	if got := TOON(raw); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTOONLeavesTheRestAlone(t *testing.T) {
	for _, raw := range [][]byte{
		Error(`{"error": "a message", "code": 1}`),
		FromText("plain text"),
		FromText(`"a JSON string"`),
		FromText(`{}`),
		FromText(`[[1],[2],[[3]]]`), // longer as TOON
		FromText(`{"cut": "short`),
		[]byte(`{"content":[{"type":"resource","resource":{"uri":"a.json","text":"{\"a\": \"b\"}"}}]}`),
		[]byte(`{"content":"odd"}`),
		[]byte(`null`),
	} {
		if got := TOON(raw); !same(got, raw) {
			t.Errorf("%s became %s", raw, got)
		}
	}
}

func TestIsError(t *testing.T) {
	for raw, want := range map[string]bool{
		string(Error("no")):                        true,
		string(FromText(`"isError":true`)):         false,
		`{"isError": false}`:                       false,
		`{"isError": false, "isError": true}`:      true,
		`{"structuredContent": {"isError": true}}`: false,
	} {
		if IsError([]byte(raw)) != want {
			t.Errorf("IsError(%s) is not %v", raw, want)
		}
	}
}

const everyKind = `{"content": [
	{"type": "text", "text": "caf\u00e9"},
	{"type": "image", "mimeType": "image/png", "data": "AAAA"},
	{"type": "resource", "resource": {"uri": "x://a", "text": "inner"}},
	{"type": "resource_link", "name": "b", "uri": "x://b"},
	{"type": "audio", "mimeType": "audio/x-odd", "data": "aGk="}]}`

func TestText(t *testing.T) {
	for raw, want := range map[string]string{
		everyKind: "café\n[image: image/png, 3 bytes]\ninner\n[resource link: b, x://b]\n[audio: audio/x-odd, 2 bytes]",
		`{"content": [], "structuredContent": {"n": 9007199254740993}}`: `{"n": 9007199254740993}`,
		`{}`: "",
	} {
		if got := Text([]byte(raw)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFromResource(t *testing.T) {
	got := FromResource([]byte(`{"contents": [{"uri": "a", "text": "t"}, {"uri": "b", "mimeType": "image/gif", "blob": "AAAA"}, {"uri":"c","blob":"AAAA"}]}`))
	const want = `{"content":[{"type":"text","text":"t"},{"type":"image","data":"AAAA","mimeType":"image/gif"},{"type":"resource","resource":{"uri":"c","blob":"AAAA"}}]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

// FuzzResults holds that whatever JSON a server sends, JSON comes out.
func FuzzResults(f *testing.F) {
	f.Add([]byte(everyKind))
	f.Add(FromText(`[{"a": 1}, {"a": 2}]`))
	f.Add([]byte(`{"content": [1, {"text": ""}, null, {"resource": [], "text": "a\nb\nc\nd"}], "contents": [2, {"blob": 1}]}`))
	f.Add([]byte(`{"structuredContent": {"a": "1 2 3 4"}, "content": [{"text": "1 2 3 4 5"}]}`))
	guard, _ := newGuard(f, 8, 2)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if !json.Valid(raw) {
			return
		}
		for _, out := range [][]byte{TOON(raw), guard.Apply(raw), guard.Content(raw), FromResource(raw), FromText(Text(raw))} {
			if !json.Valid(out) {
				t.Errorf("%s became %s", raw, out)
			}
		}
	})
}

func BenchmarkResult(b *testing.B) {
	const row = `{"file":"src/main/App.java","line":120,"text":"public void run() {"},`
	guard, _ := newGuard(b, 50<<10, 2000)
	for _, size := range []int{100, 100_000, 1_000_000} {
		raw := FromText("[" + strings.TrimSuffix(strings.Repeat(row, size/len(row)), ",") + "]")
		for _, work := range []struct {
			name string
			do   func([]byte) []byte
		}{{"Apply", guard.Apply}, {"Content", guard.Content}, {"TOON", TOON}} {
			b.Run(fmt.Sprint(work.name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(raw)))
				b.ReportAllocs()
				for b.Loop() {
					if IsError(raw) || len(work.do(raw)) == 0 {
						b.Fatal("no result")
					}
				}
			})
		}
	}
}
