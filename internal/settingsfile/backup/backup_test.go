package backup_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

const globalFile = ".pi/agent/settings-extensions.json"

type fixture struct {
	backup.Copy
	t     *testing.T
	home  *testbed.Home
	store *settingsstore.Store
}

// started returns a home in which Pi has started once with this global file.
func started(t *testing.T, content string) fixture {
	t.Helper()
	home := testbed.NewHome(t)
	home.Write(globalFile, content)
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	assert.NoError(t, err)
	dirs := pi.Dirs{Agent: home.Agent, Project: home.Project}
	f := fixture{backup.Of(dirs, dirs.Global(settingsfile.Name)), t, home, store}
	f.start()
	return f
}

// start does what Pi's start does, and returns its notices.
func (f fixture) start() (notices []string) {
	f.t.Helper()
	missing, err := f.Keep()
	assert.NoError(f.t, err)
	for _, p := range f.Erasures(missing) {
		notices = append(notices, p.Message)
	}
	return notices
}

func (f fixture) restore() string {
	f.t.Helper()
	_, err := f.Restore(func(backup.Missing) bool { return true })
	assert.NoError(f.t, err)
	return strings.Join(strings.Fields(f.home.Read(globalFile)), "")
}

func (f fixture) copies() []string {
	paths, _ := filepath.Glob(f.home.Path(".pi/agent/extension-settings/settings-copies/*"))
	return paths
}

func TestEveryValueComesBackAsItWasWritten(t *testing.T) {
	f := started(t, `{"a":{"x":"old","n":1.0,"list":[1,/* c */2,],"x":"last"},"b":{"":null},}`)
	f.home.Write(globalFile, `{"a":{"x":"new"}}`)
	first := f.start()
	if len(first) != 1 || !strings.Contains(first[0], `settings of "b" were removed`) {
		t.Errorf("got %q", first)
	}
	assert.Equal(t, f.start(), first) // Pi shows one text once.
	assert.Equal(t, f.restore(), `{"a":{"x":"new","n":1.0,"list":[1,2]},"b":{"":null}}`)
	assert.Equal(t, f.start(), nil)
}

func TestAKeyRemovedInAnEditorIsNotReported(t *testing.T) {
	f := started(t, `{"a":{"x":"1","y":"2"}}`)
	f.home.Write(globalFile, `{"a":{"x":"1"}}`)
	assert.Equal(t, f.start(), nil)
}

func TestAMalformedFileLeavesTheCopyAsItWas(t *testing.T) {
	f := started(t, `{"a":{"x":"1","y":"2"}}`)
	f.home.Write(globalFile, `{"a":`)
	assert.Equal(t, f.start(), nil)
	if _, err := f.Restore(func(backup.Missing) bool { return true }); err == nil {
		t.Error("a malformed file was written")
	}
	assert.NoError(t, f.Record([]backup.Key{{Extension: "a", ID: "y"}})) // The file broke just after an unset.
	f.home.Write(globalFile, `{}`)
	assert.Equal(t, f.restore(), `{"a":{"x":"1"}}`)
}

// The model is the last value that we saw of each key, less what we removed.
func TestRestoreBringsBackAllThatWeDidNotRemove(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		f := started(t, `{}`)
		want := map[settingsstore.Key]string{}
		for i, action := range rapid.SliceOfN(rapid.SampledFrom([]string{"set", "unset", "erase", "start"}), 1, 8).Draw(r, "actions") {
			name := rapid.SampledFrom([]string{"a", "b"})
			key, text := settingsstore.Key{Extension: name.Draw(r, "extension"), ID: name.Draw(r, "id")}, fmt.Sprint(i)
			switch action {
			case "set":
				assert.NoError(t, f.store.Set(settingsstore.Global, key.Extension, key.ID, text))
				want[key] = text
			case "unset":
				assert.NoError(t, f.store.Unset(settingsstore.Global, key.Extension, key.ID))
				delete(want, key)
			case "erase":
				f.home.Write(globalFile, `{}`)
			default:
				f.start()
			}
		}
		var sections map[string]map[string]string
		assert.NoError(t, json.Unmarshal([]byte(f.restore()), &sections))
		got := map[settingsstore.Key]string{}
		for extension, section := range sections {
			for id, text := range section {
				got[settingsstore.Key{Extension: extension, ID: id}] = text
			}
		}
		if !maps.Equal(got, want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAnUnsetDuringAStartStaysUnset(t *testing.T) {
	f := started(t, `{"a":{"0":"v","1":"v","2":"v","3":"v"}}`)
	assert.NoError(t, os.Remove(f.copies()[0]))
	var all sync.WaitGroup
	for id := range 4 {
		all.Go(func() { _, _ = f.Keep() })
		all.Go(func() { _ = f.store.Unset(settingsstore.Global, "a", fmt.Sprint(id)) })
	}
	all.Wait()
	assert.Equal(t, f.restore(), `{"a":{}}`)
}

func TestMissingValuesAreKeptForThirtyDays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := started(t, `{"a":{"token":"made-up","x":"1"}}`)
		f.home.Write(globalFile, `{}`)
		f.start()
		time.Sleep(29 * 24 * time.Hour)
		assert.Equal(t, len(f.start()), 1)
		time.Sleep(24 * time.Hour)
		assert.Equal(t, f.start(), nil)
		assert.Equal(t, strings.Contains(f.home.Read(f.copies()[0]), "made-up"), false)
	})
}

func TestTheCopiesAreBoundedAndPrivate(t *testing.T) {
	f := started(t, `{"a":{"x":"1"}}`)
	ours := f.copies()[0]
	info, err := os.Stat(ours)
	assert.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, info.Mode().Perm(), 0o600)
	}

	for i := range 100 {
		other := f.home.Write(filepath.Join(filepath.Dir(ours), fmt.Sprint(i, ".json")), "{}")
		assert.NoError(t, os.Chtimes(other, time.Time{}, time.Now().Add(-time.Hour)))
	}
	assert.NoError(t, os.Chtimes(ours, time.Time{}, time.Now().Add(-2*time.Hour)))
	f.start()
	f.home.Write("project/.pi/settings-extensions.json", "{}")
	dirs := pi.Dirs{Agent: f.home.Agent, Project: f.home.Project}
	_, err = backup.Of(dirs, dirs.Local(settingsfile.Name)).Keep()
	assert.NoError(t, err)
	assert.Equal(t, len(f.copies()), 100)
	assert.Equal(t, f.Exists(), true)

	f.home.Write(globalFile, `{"a":{"x":"`+strings.Repeat("x", 4<<20)+`"}}`)
	f.start()
	assert.Equal(t, len(f.home.Read(ours)) < 1000, true)
}

func TestADamagedCopyIsReplacedAndANewerOneIsNot(t *testing.T) {
	f := started(t, `{"a":{"x":"1"}}`)
	ours := f.copies()[0]
	f.home.Write(ours, `{"version":1,"text`)
	f.start()
	f.home.Write(globalFile, `{}`)
	assert.Equal(t, f.restore(), `{"a":{"x":"1"}}`)

	const newer = `{"version":2,"text":[]}`
	f.home.Write(ours, newer)
	assert.NoError(t, f.store.Set(settingsstore.Global, "a", "x", "2"))
	_, keepErr := f.Keep()
	for _, err := range []error{keepErr, f.store.Unset(settingsstore.Global, "a", "x")} {
		if err == nil || !strings.Contains(err.Error(), "upgrade extension-settings") {
			t.Errorf("got %v", err)
		}
	}
	assert.Equal(t, f.home.Read(ours), newer)
}

func TestAnErasureIsToldFromADeletion(t *testing.T) {
	const clean = `{"a":{"x":"1","token":"t"},"b":{"y":"2"}}`
	const withComma = `{"a":{"x":"1","token":"t"},"b":{"y":"2"},}`
	for _, c := range []struct {
		name, before, after string
		erased              bool
	}{
		{"the old library saves a new value", withComma, `{"a":{"x":"9"}}`, true},
		{"it saves a value that was there", withComma, "{\n\t\"a\": {\n\t\t\"x\": \"1\"\n\t}\n}", true},
		{"it follows an edit that nobody saw", clean, `{"c":{"z":"9"}}`, true},
		{"the file is truncated", clean, ``, true},
		{"the file is reset", clean, `{}`, true},
		{"a key is deleted", clean, `{"a":{"x":"1"},"b":{"y":"2"}}`, false},
		{"a section is deleted", clean, `{"b":{"y":"2"}}`, false},
		{"a section and a comma are deleted", withComma, `{"a":{"x":"1","token":"t"}}`, false},
		{"a key is commented out", `{"a":{"x":"1","token":"t"}}`, `{"a":{"x":"2"/*,"token":"t"*/}}`, false},
		{"the only key is renamed", `{"a":{"token":"t"}}`, `{"a":{"key":"u"}}`, false},
		{"a section is emptied", `{"a":{"token":"t"}}`, `{"a":{}}`, false},
		{"the only value is deleted", `{"a":{"token":"t"}}`, `{}`, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := started(t, c.before)
			f.home.Write(globalFile, c.after)
			missing, err := f.Missing()
			assert.NoError(t, err)
			assert.Equal(t, len(missing) > 0, true)
			for _, m := range missing {
				assert.Equal(t, m.Deleted, !c.erased)
			}
		})
	}
}

func TestOurWriteDoesNotTurnADeletionIntoAnErasure(t *testing.T) {
	f := started(t, `{"a":{"x":"1","token":"t"}}`)
	f.home.Write(globalFile, `{"a":{"x":"1"}}`)
	assert.NoError(t, f.store.Set(settingsstore.Global, "a", "x", "2"))
	missing, err := f.Missing()
	assert.NoError(t, err)
	assert.Equal(t, len(missing) == 1 && missing[0].Deleted, true)
}
