package result

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func newGuard(t testing.TB, maxBytes, maxLines int) (*Guard, pi.Dirs) {
	t.Helper()
	dirs := pi.Dirs{Agent: t.TempDir()}
	limits := config.Guard{MaxBytes: maxBytes, MaxLines: maxLines, BytesSet: maxBytes > 0, LinesSet: maxLines > 0}
	return NewGuard(NewStore(dirs, false), limits), dirs
}

// applied and piContent give a result to a model that cannot call ReadResult.
func applied(g *Guard, raw []byte) []byte { return g.Apply(context.Background(), raw, Delivery{}) }

func piContent(g *Guard, raw []byte) []byte { return g.Content(context.Background(), raw, Delivery{}) }

// split returns the text before the notice, and the file that the notice names.
func split(text string) (shown, path string) {
	shown, notice, _ := strings.Cut(text, "\n\n[Cut to ")
	_, path, _ = strings.Cut(notice, " is in ")
	path, _, _ = strings.Cut(path, "\n")
	return shown, path
}

func TestLargeTextIsCutForTheModelAndWholeInAPrivateFile(t *testing.T) {
	guard, _ := newGuard(t, 50<<10, 2000)
	whole := strings.Repeat("€", 700_000)
	shown, path := split(Text(applied(guard, FromText(whole))))
	if shown != whole[:51198] {
		t.Errorf("%d bytes are shown", len(shown))
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != whole {
		t.Fatalf("%d bytes are saved: %v", len(saved), err)
	}
	testbed.SkipOnWindows(t, "file modes")
	for _, name := range []string{path, filepath.Dir(path)} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v", name, err)
		}
	}
}

func TestCuttingLeavesEverythingElseAsItWas(t *testing.T) {
	guard, _ := newGuard(t, 100, 3)
	const frame = `{"content": [{"type": "text", "text": "\u0031"}, {"text": %s, "type": "text", "n": 1.0}%s, {"type": "image"}%[2]s], "isError": true}`
	got := applied(guard, fmt.Appendf(nil, frame, `"2\n3\n4"`, ` , {"type": "text", "text": "5"}`))
	_, path := split(Text(got))
	if want := fmt.Sprintf(frame, `"2\n3\n\n[Cut to 3 of 6 lines and 5 of 11 bytes.] The whole text is in `+rawjson.Quote(path)[1:], ""); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestLongStructuredContentGoesIntoAFile(t *testing.T) {
	guard, _ := newGuard(t, 10, 3)
	const long, content, structured = `{"a": "1 2 3 4 5"}`, `"content": [{"text": "1 2 3 4 5 6"}]`, `"structuredContent": `
	for _, members := range []string{content + " , " + structured + long, structured + long, `"content": [{"text": "short"}],` + structured + long} {
		got := applied(guard, []byte("{"+members+"}"))
		_, path, _ := strings.Cut(Text(got), "The structured content is in ")
		if saved, _ := os.ReadFile(path); !json.Valid(got) || read(got).structured.Exists() || string(saved) != long {
			t.Errorf("got %s, and %s in the file", got, saved)
		}
	}
	if got := applied(guard, []byte("{"+content+","+structured+"{}}")); !read(got).structured.Exists() {
		t.Errorf("got %s", got)
	}
}

func TestLimitsHoldForAnyTexts(t *testing.T) {
	guard, _ := newGuard(t, 12, 3)
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[aé\n]{0,9}`), 1, 4).Draw(t, "texts")
		var blocks []string
		for _, text := range texts {
			blocks = append(blocks, textBlock(text))
		}
		raw, whole := []byte(`{"content":`+rawjson.Array(blocks)+`}`), strings.Join(texts, "\n")
		got := applied(guard, raw)
		if fits := len(whole) <= 12 && countLines(whole) <= 3; fits != same(got, raw) {
			t.Fatalf("fits: %v, but it became %s", fits, got)
		}
		shown, _ := split(Text(got))
		if len(shown) > 12 || countLines(shown) > 3 || !utf8.ValidString(shown) || !strings.HasPrefix(whole, shown) {
			t.Fatalf("%q is shown", shown)
		}
		if forPi, _ := split(Text(fmt.Appendf(nil, `{"content":%s}`, piContent(guard, raw)))); forPi != shown {
			t.Fatalf("Pi gets %q, others %q", forPi, shown)
		}
	})
}

func TestResultThatNeedsNoCutIsNotCopied(t *testing.T) {
	image := []byte(`{"content":[{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("A", 1<<20) + `"}]}`)
	on, dirs := newGuard(t, 50<<10, 2000)
	off, _ := newGuard(t, 0, 0)
	small, large := FromText("a\nb"), FromText(strings.Repeat("a\n", 1<<20))
	if !same(applied(on, image), image) || !same(applied(off, large), large) || !same(applied(on, small), small) {
		t.Error("a result was copied")
	}
	if entries, _ := os.ReadDir(dirs.Agent); len(entries) > 0 {
		t.Errorf("%s was made", entries[0].Name())
	}
}

func TestTextIsStillCutIfItCannotBeSaved(t *testing.T) {
	guard, dirs := newGuard(t, 2, 2)
	if err := os.WriteFile(dirs.Own("").Path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := Text(applied(guard, FromText("abc"))); !strings.HasPrefix(got, "ab\n") || !strings.Contains(got, "could not be saved") {
		t.Errorf("got %q", got)
	}
}

func TestContentHasOnlyTextsAndPictures(t *testing.T) {
	guard, dirs := newGuard(t, 1000, 10)
	got := string(piContent(guard, []byte(everyKind)))
	saved, _ := filepath.Glob(dirs.Own("results/*").Path)
	if len(saved) != 1 {
		t.Fatalf("saved: %v", saved)
	}
	want := `[{"type":"text","text":"caf\u00e9"},{"type":"image","data":"` + png + `","mimeType":"image/png"},{"type":"text","text":"[resource: x://a]"},` +
		`{"type":"text","text":"inner"},` +
		`{"type":"text","text":"[resource link: b, x://b]"},{"type":"text","text":"[audio: audio/x-odd, 2 bytes] The data is in ` + rawjson.Quote(saved[0])[1:] + `}]`
	if data, _ := os.ReadFile(saved[0]); got != want || string(data) != "hi" {
		t.Errorf("got %s, and %q in the file", got, data)
	}
	got = string(piContent(guard, []byte(`{"structuredContent": ["`+strings.Repeat("a", 2000)+`"]}`)))
	if !strings.HasPrefix(got, `[{"type":"text","text":"[\"aaa`) || !strings.Contains(got, "1000 of 2004 bytes") {
		t.Errorf("structured content alone: %s", got)
	}
}

func TestOldAndSurplusFilesAreClearedAway(t *testing.T) {
	guard, dirs := newGuard(t, 1, 1)
	spill := func(age time.Duration, size int64) string {
		_, path := split(Text(applied(guard, FromText("ab"))))
		if os.Truncate(path, size) != nil || os.Chtimes(path, time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal("cannot prepare", path)
		}
		return path
	}
	surplus, fresh := spill(2*time.Hour, 20), spill(time.Hour, maxTotalBytes-10)
	stays := func(path string) bool {
		NewGuard(NewStore(dirs, false), config.Guard{})
		_, err := os.Stat(path)
		return err == nil
	}
	if !stays(fresh) || stays(surplus) {
		t.Error("the oldest file did not make room")
	}
	if stays(spill(fileLife+time.Hour, 1)) {
		t.Error("an old file stays")
	}
}

func TestEachSavedFileMakesRoomForItself(t *testing.T) {
	guard, _ := newGuard(t, 1, 1)
	_, old := split(Text(applied(guard, FromText("ab"))))
	if os.Truncate(old, maxTotalBytes-1) != nil || os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour)) != nil {
		t.Fatal("cannot prepare", old)
	}
	_, latest := split(Text(applied(guard, FromText("ab"))))
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(old), "*")); len(left) != 1 || left[0] != latest {
		t.Errorf("the folder has %q", left)
	}
}
