//go:build unix

package settingsstore_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/settingscheck"
)

func link(t *testing.T, target, name string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	assert.NoError(t, os.Symlink(target, name))
}

func TestALinkIntoDotfilesStaysALink(t *testing.T) {
	f := newFixture(t)
	target := f.home.Write("dotfiles/pi.json", `{"a":{"k":"1"}}`)
	assert.NoError(t, os.Chmod(target, 0o640))
	link(t, target, f.Path(global))
	assert.NoError(t, f.Set(global, "a", "k", "2"))

	destination, err := os.Readlink(f.Path(global))
	assert.NoError(t, err)
	assert.Equal(t, destination, target)
	assert.Equal(t, f.home.Read(target), `{"a":{"k":"2"}}`)
	info, err := os.Stat(target)
	assert.NoError(t, err)
	assert.Equal(t, info.Mode(), fs.FileMode(0o640))
}

func TestALinkIntoAReadOnlyFolder(t *testing.T) {
	f := newFixture(t)
	target := f.home.Write("store/pi.json", `{"a":{"k":"1"}}`)
	link(t, target, f.Path(global))
	if os.Geteuid() == 0 { // No folder stops root, but the file's own mode is honoured.
		assert.NoError(t, os.Chmod(target, 0o400))
	}
	assert.NoError(t, os.Chmod(filepath.Dir(target), 0o500))
	t.Cleanup(func() { assert.NoError(t, os.Chmod(filepath.Dir(target), 0o700)) })

	if err := f.Set(global, "a", "k", "2"); err == nil || !strings.Contains(err.Error(), "cannot be written: permission denied") {
		t.Errorf("got %v", err)
	}
	assert.Equal(t, f.values(global), values{key("a", "k"): "1"})
}

func TestAProjectsLinkToCredentialsIsNotFollowed(t *testing.T) {
	const credentials = `{"provider":{"type":"api_key","key":"made-up"}}`
	f := newFixture(t)
	target := f.home.Write(".pi/agent/auth.json", credentials)
	link(t, target, f.Path(project))

	assert.Equal(t, f.values(project), values{})
	assert.Equal(t, len(settingscheck.File(f.Read(project)).Problems()), 1)
	if f.Set(project, "provider", "key", "other") == nil {
		t.Error("the write went through")
	}
	assert.Equal(t, f.home.Read(target), credentials)
}
