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

// png and gif are the first bytes of such images.
const png, gif = "iVBORw0KGgo=", "R0lGODlh"

const everyKind = `{"content": [
	{"type": "text", "text": "caf\u00e9"},
	{"type": "image", "mimeType": "image/png", "data": "` + png + `"},
	{"type": "resource", "resource": {"uri": "x://a", "text": "inner"}},
	{"type": "resource_link", "name": "b", "uri": "x://b"},
	{"type": "audio", "mimeType": "audio/x-odd", "data": "aGk="}]}`

func TestText(t *testing.T) {
	for raw, want := range map[string]string{
		everyKind: "café\n[image: image/png, 8 bytes]\ninner\n[resource link: b, x://b]\n[audio: audio/x-odd, 2 bytes]",
		`{"content": [], "structuredContent": {"n": 9007199254740993}}`: `{"n": 9007199254740993}`,
		`{}`: "",
	} {
		if got := Text([]byte(raw)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFromResource(t *testing.T) {
	got := FromResource([]byte(`{"contents": [{"uri": "a", "text": "t"}, {"uri": "b", "mimeType": "image/gif", "blob": "` + gif + `"}, {"uri":"c","blob":"AAAA"}]}`))
	const want = `{"content":[{"type":"text","text":"t"},{"type":"image","data":"` + gif + `","mimeType":"image/gif"},{"type":"resource","resource":{"uri":"c","blob":"AAAA"}}]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAModelGetsStructuredDataOnce(t *testing.T) {
	long := strings.Repeat("word ", 50)
	for _, c := range []struct {
		texts             []string
		structured, added string
	}{
		{[]string{"Found 2 rows"}, `{"rows": [1, 9007199254740993]}`, `{"rows":[1,9007199254740993]}`},
		{[]string{"Report 12"}, `{"a":1,"b":2}`, `{"a":1,"b":2}`},
		{nil, `[1]`, `[1]`},
		{nil, `{}`, `{}`},
		{[]string{long}, `{"body":"` + long + `","next":2}`, `{"body":"(as above)","next":2}`},
		{[]string{long, "x" + long}, `{"deleted":"x` + long + `","kept":"` + long + `"}`, `{"deleted":"(as in part 2 above)","kept":"(as in part 1 above)"}`},
		{[]string{"a.txt", "b.txt"}, `{"failed":["b.txt"]}`, `{"failed":["b.txt"]}`},
		{[]string{"b.txt"}, `{"failed":["b.txt"]}`, `{"failed":["b.txt"]}`},
		{[]string{"b", "a"}, `{"result":["a","b"]}`, `{"result":["a","b"]}`},
		{[]string{"5"}, `{"result":[5,5,5]}`, `{"result":[5,5,5]}`},
		{[]string{`{"id":1}`, `{"id":2}`}, `{"rejected":[{"id":2}]}`, structuredLabel + `{"rejected":[{"id":2}]}`},
		{[]string{`[{"id":1}]`}, `{"failed":[{"id":1}]}`, structuredLabel + `{"failed":[{"id":1}]}`},
		{[]string{"{\n  \"b\": 1.0,\n  \"a\": \"\\u00e9\"\n}"}, `{"a":"é","b":1}`, ""},
		{[]string{"Result:\n```json\n{\"a\": [1], \"b\": 2}\n```"}, `{"a":[1],"b":2}`, ""},
		{[]string{"the file"}, `{"content":"the file"}`, ""},
		{[]string{"42"}, `{"result":42}`, ""},
		{[]string{`{"id": 1, "n": 2}`, "two"}, `{"result":[{"id":1,"n":2},"two"]}`, ""},
		{[]string{"it"}, `{"content":[{"text":"it","type":"text"}]}`, ""},
		{[]string{"done"}, `{}`, ""},
		{[]string{"done"}, `null`, ""},
	} {
		var blocks []string
		for _, text := range c.texts {
			blocks = append(blocks, textBlock(text))
		}
		got := Text(ForModel([]byte(`{"content":` + rawjson.Array(blocks) + `,"structuredContent":` + c.structured + `}`)))
		if want := strings.Trim(strings.Join(append(c.texts, c.added), "\n"), "\n"); got != want {
			t.Errorf("%s: the model gets %q, want %q", c.structured, got, want)
		}
	}
	if got := Text(ForModel([]byte(`{"content":[{"type":"text","text":" "}],"structuredContent":{"a":1}}`))); got != `{"a":1}` {
		t.Errorf("beside a blank text, the model gets %q", got)
	}
}

func TestTheBytesOfAnImageDecideItsType(t *testing.T) {
	image := func(mimeType, data string) string {
		return `{"content":[{"type":"image","data":"` + data + `","mimeType":"` + mimeType + `"}]}`
	}
	for given, want := range map[string]string{
		image("image/jpeg", png):                         image("image/png", png),
		image("image/png", "data:image/gif;base64,"+gif): image("image/gif", gif),
		image("image/jpg", `_9j_\n4A`):                   image("image/jpeg", "/9j/4A=="),
		image("image/png", "PGh0bWw+"):                   image("application/octet-stream", "PGh0bWw+"),
		image("image/svg+xml", "PHN2Zz4="):               image("image/svg+xml", "PHN2Zz4="),
	} {
		if got := ForModel([]byte(given)); string(got) != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}

func TestFromPrompt(t *testing.T) {
	got := Text(FromPrompt([]byte(`{"messages":[{"role":"user","content":{"type":"text","text":"Why?"}},` +
		`{"role":"assistant","content":{"type":"resource","resource":{"uri":"a:b","text":"Because."}}}]}`)))
	if want := "[user]\nWhy?\n[assistant]\nBecause."; got != want {
		t.Errorf("got %q", got)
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
		for _, out := range [][]byte{ForModel(raw), WithObjectContent(raw), WithText(raw, ""), FromPrompt(raw), TOON(raw), applied(guard, raw), piContent(guard, raw), FromResource(raw), FromText(Text(raw))} {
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
		}{
			{"Apply", func(raw []byte) []byte { return guard.Apply(b.Context(), raw, Delivery{Reader: NewReader(false, nil)}) }},
			{"Content", func(raw []byte) []byte { return piContent(guard, raw) }},
			{"TOON", TOON},
		} {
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
