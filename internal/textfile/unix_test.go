//go:build unix

package textfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	assert.NoError(t, err)
	if got := info.Mode(); got != want && (want != fs.ModeSymlink || got.Type() != want) {
		t.Errorf("%s has mode %v, want %v", path, got, want)
	}
}

func TestALinkStaysALinkAndItsTargetKeepsItsMode(t *testing.T) {
	target := fileWith(t, "old")
	assert.NoError(t, os.Chmod(target.Path, 0o664))
	link := textfile.File{Path: filepath.Join(t.TempDir(), "link")}
	assert.NoError(t, os.Symlink(target.Path, link.Path))
	assert.NoError(t, link.Write("new"))
	wantContent(t, target.Path, "new")
	wantMode(t, target.Path, 0o664)
	wantMode(t, link.Path, fs.ModeSymlink)
}

func TestADanglingLinkGetsItsTarget(t *testing.T) {
	dir := t.TempDir()
	link := textfile.File{Path: filepath.Join(dir, "link")}
	assert.NoError(t, os.Symlink("dotfiles/pi/target", link.Path))
	assert.NoError(t, link.Write("new"))
	wantContent(t, filepath.Join(dir, "dotfiles/pi/target"), "new")
	wantMode(t, link.Path, fs.ModeSymlink)
}

func TestAProjectsLinks(t *testing.T) {
	for target, followed := range map[string]bool{
		"../outside/auth.json":     false,
		"../outside/settings.json": true,
		"inside.json":              true,
		"../outside/missing.json":  false,
		"link/auth.json":           false,
	} {
		t.Run(target, func(t *testing.T) {
			project := filepath.Join(t.TempDir(), "project")
			for _, name := range []string{"../outside/auth.json", "../outside/settings.json", "inside.json"} {
				assert.NoError(t, textfile.File{Path: filepath.Join(project, name)}.Write("there"))
			}
			f := textfile.File{Path: filepath.Join(project, "settings.json"), Project: project}
			assert.NoError(t, os.Symlink("../outside", filepath.Join(project, "link")))
			assert.NoError(t, os.Symlink(target, f.Path))

			if text, _ := f.Read(); (text.Content == "there") != followed {
				t.Errorf("read %q", text.Content)
			}
			if target == "../outside/settings.json" {
				wantProblem(t, f.Write("new"), "outside a project that is not trusted")
				if !strings.HasSuffix(f.RealPath(), "outside/settings.json") {
					t.Errorf("the real path is %s", f.RealPath())
				}
			}
			f.Trusted = true
			if err := f.Write("new"); followed {
				assert.NoError(t, err)
			} else {
				wantProblem(t, err, "leaves the project")
			}
			wantContent(t, filepath.Join(project, "../outside/auth.json"), "there")
		})
	}
}

func TestWhatIsNoFileIsRefusedWithoutOpeningIt(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	assert.NoError(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	for name, text := range map[string]string{"pipe": "not a regular file", "loop": "links"} {
		f := textfile.File{Path: filepath.Join(dir, name)}
		_, err := f.Read()
		wantProblem(t, err, text)
		wantProblem(t, f.Write("new"), text)
	}
}

func TestAReadOnlyFileIsNotReplaced(t *testing.T) {
	f := fileWith(t, "old")
	assert.NoError(t, os.Chmod(f.Path, 0o444))
	wantProblem(t, f.Write("new"), "cannot be written: permission denied")
	wantContent(t, f.Path, "old")
}

func TestAPrivateFile(t *testing.T) {
	f := textfile.File{Path: filepath.Join(t.TempDir(), "secrets", "token"), Private: true}
	assert.NoError(t, f.Write("one"))
	wantMode(t, filepath.Dir(f.Path), fs.ModeDir|0o700)
	assert.NoError(t, os.Chmod(f.Path, 0o644))
	assert.NoError(t, f.Write("two"))
	wantMode(t, f.Path, 0o600)
}

func TestAWriteThatRunsOutOfRoomLeavesTheOldFile(t *testing.T) {
	f := fileWith(t, "old")
	var usual syscall.Rlimit
	assert.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	err := f.Write(strings.Repeat("x", 2<<20))
	assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	wantProblem(t, err, "cannot be written")
	wantContent(t, f.Path, "old")
	wantAlone(t, f.Path)
}
