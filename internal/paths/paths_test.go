package paths

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestWindowsSpellings(t *testing.T) {
	for _, text := range []string{
		`~\secret\k`, `c:\Users\Jo\secret\k`, `\\?\C:\Users\Jo\secret\k`, "/c/Users/Jo/secret/k", "file:///C:/Users/Jo/secret/%6b",
		`%USERPROFILE%\secret\k`, `C:\Users\Jo\secret. \k::$DATA`, `\\localhost\C$\Users\Jo\secret\k`,
	} {
		got := spellings(text, `C:\Users\Jo`, true)
		assert.Equal(t, slices.Contains(got, "C:/Users/Jo/secret/k"), true, text, got)
	}
}

func TestResolveAgreesWithTheSystem(t *testing.T) {
	root := Resolve(t.TempDir())
	assert.NoError(t, os.MkdirAll(filepath.Join(root, "a", "b"), 0o700))
	for link, target := range map[string]string{"l": "a/b", "a/l": "..", "a/b/l": filepath.Join(root, "l"), "b": "l/../l"} {
		testbed.Symlink(t, target, filepath.Join(root, link))
	}
	rapid.Check(t, func(t *rapid.T) {
		path := root + "/" + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "l", "..", ".", ""}), 0, 8).Draw(t, "names"), "/")
		if want, err := filepath.EvalSymlinks(path); err == nil {
			assert.Equal(t, Resolve(path), want, path)
		}
	})
}

func TestAnASCIINameMayStandForALinkInAnotherUnicodeForm(t *testing.T) {
	root := Resolve(t.TempDir())
	for link, ascii := range map[string]string{"\u212a": "K", "a\u037e": "a;"} {
		testbed.Symlink(t, filepath.Join(root, "outside"), filepath.Join(root, link))
		var reader Reader
		followsLink := func(r Reading) bool { return r.Links != nil }
		assert.Equal(t, slices.ContainsFunc(reader.Read(filepath.Join(root, ascii, "file")), followsLink), true, ascii)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a/../b", "file://host/%2e%2e/x?y", `"~/é"`, "\x00", `C:\x`} {
		f.Add(seed)
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		reader := Reader{Home: root, Folders: []string{root}}
		for _, reading := range reader.Read(text) {
			if !filepath.IsAbs(reading.End) || reading.End != clean(reading.End) {
				t.Errorf("%q is read as %q", text, reading.End)
			}
		}
	})
}
