package textfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func fileWith(t testing.TB, content string) textfile.File {
	t.Helper()
	f := textfile.File{Path: filepath.Join(t.TempDir(), "file.txt")}
	assert.NoError(t, os.WriteFile(f.Path, []byte(content), 0o644))
	return f
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func wantProblem(t *testing.T, err error, text string) {
	t.Helper()
	p, ok := errors.AsType[problem.Problem](err)
	if !ok || p.File == "" || p.Next == "" || !strings.Contains(p.Error(), text) {
		t.Errorf("got %#v, want a problem with a file, a next step and %q", err, text)
	}
}

func wantAlone(t *testing.T, path string) {
	t.Helper()
	if children, _ := os.ReadDir(filepath.Dir(path)); len(children) != 1 {
		t.Errorf("the folder holds %v, want the file alone", children)
	}
}

func TestEncodingsReadAlike(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-8":        "é\n",
		"marked UTF-8": "\xef\xbb\xbfé\n",
		"UTF-16LE":     "\xff\xfe\xe9\x00\n\x00",
		"UTF-16BE":     "\xfe\xff\x00\xe9\x00\n",
	} {
		text, err := fileWith(t, data).Read()
		if err != nil || text.Content != "é\n" || text.Marked != (name != "UTF-8") {
			t.Errorf("%s: got %q, marked %v, %v", name, text.Content, text.Marked, err)
		}
	}
}

func TestOtherEncodingsAreNamedAndNeverOverwritten(t *testing.T) {
	f := fileWith(t, "one\ncaf\xe9 au lait")
	_, err := f.Read()
	wantProblem(t, err, "file.txt:2:4: the text is not UTF-8")
	wantProblem(t, f.Write("new"), "not UTF-8")
	wantContent(t, f.Path, "one\ncaf\xe9 au lait")
}

func TestLookingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	f := textfile.File{Path: filepath.Join(dir, "a", "b", "file.txt")}
	if text, err := f.Read(); err != nil || text.Exists {
		t.Errorf("got %+v, %v; want a missing file", text, err)
	}
	assert.NoError(t, f.Write(""))
	if children, _ := os.ReadDir(dir); len(children) > 0 {
		t.Errorf("created %v", children)
	}
}

func TestLimits(t *testing.T) {
	huge := fileWith(t, "")
	assert.NoError(t, os.Truncate(huge.Path, textfile.MaxSize+1))
	_, err := huge.Read()
	wantProblem(t, err, "64 MiB")
	wantProblem(t, huge.Write("x"), "64 MiB")

	_, err = textfile.File{Path: t.TempDir()}.Read()
	wantProblem(t, err, "not a regular file")

	small := fileWith(t, "old")
	wantProblem(t, small.Write(strings.Repeat("x", textfile.MaxSize+1)), "64 MiB")
	wantContent(t, small.Path, "old")
}

func TestCacheIsNeverStale(t *testing.T) {
	f := fileWith(t, "0")
	cache := textfile.NewCache(f, func(text textfile.Text, _ error) string { return text.Content })
	info, err := os.Stat(f.Path)
	assert.NoError(t, err)
	for i := range 2000 {
		// In place, of the same size, and with the old modification time.
		want := string(rune('0' + i%10))
		assert.NoError(t, os.WriteFile(f.Path, []byte(want), 0o644))
		assert.NoError(t, os.Chtimes(f.Path, info.ModTime(), info.ModTime()))
		if got := cache.Get(); got != want {
			t.Fatalf("write %d: got %q, want %q", i, got, want)
		}
	}
	assert.NoError(t, os.Remove(f.Path))
	if got := cache.Get(); got != "" {
		t.Errorf("after removal: got %q", got)
	}
}

func TestCacheParsesEachContentOnce(t *testing.T) {
	f := fileWith(t, "same")
	parses := 0
	cache := textfile.NewCache(f, func(textfile.Text, error) int { parses++; return parses })
	cache.Get()
	assert.NoError(t, os.WriteFile(f.Path, []byte("same"), 0o644))
	if got := cache.Get(); got != 1 {
		t.Errorf("parsed %d times", got)
	}
}

func TestPositionsCountCharactersOnLongLines(t *testing.T) {
	content := "first\n" + strings.Repeat("é", 3000) + "x\n"
	text := textfile.NewText("f", content)
	for offset, want := range map[int]string{0: "f:1:1", 5: "f:1:6", 6: "f:2:1", len(content) - 2: "f:2:3001", len(content): "f:3:1"} {
		if got := text.Problem(offset, "", "").Position(); got != want {
			t.Errorf("offset %d: got %s, want %s", offset, got, want)
		}
	}
}
