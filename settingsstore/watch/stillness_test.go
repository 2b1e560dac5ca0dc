package watch

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// deafWatcher gets no events, since a wait for those would stop synctest's
// clock. It finds each change when it checks again.
func deafWatcher(t *testing.T, home *testbed.Home) *watcher {
	t.Helper()
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	if err != nil {
		t.Fatal(err)
	}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = events.Close() })
	deaf := *events
	deaf.Events, deaf.Errors = nil, nil
	return &watcher{registry: registry.New(store), events: &deaf}
}

func TestAFileInTheMiddleOfASaveIsNotTakenForEmpty(t *testing.T) {
	testbed.SkipOnWindows(t, "a file watcher that works under a fake clock")
	const file = ".pi/agent/settings-extensions.json"
	home := testbed.NewHome(t)
	home.Write(file, `{"a":{"k":"1"}}`)
	w := deafWatcher(t, home)
	synctest.Test(t, func(t *testing.T) {
		before := w.read()
		home.Write(file, `{"a":{"k`)
		time.AfterFunc(recheck+quietPeriod/2, func() { home.Write(file, `{"a":{"k":"2"}}`) })
		if text, _ := w.next(t.Context(), before).Global.Get("a", "k"); text != "2" {
			t.Errorf("got %q", text)
		}
	})
}
