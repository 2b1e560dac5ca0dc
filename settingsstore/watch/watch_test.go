package watch_test

import (
	"context"
	"encoding/json"
	"iter"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

const (
	globalFile  = ".pi/agent/settings-extensions.json"
	projectFile = "project/.pi/settings-extensions.json"
)

type watching struct {
	*testbed.Home
	t        *testing.T
	registry *registry.Registry
	next     func() (registry.Snapshot, error, bool)
	latest   registry.Snapshot
}

func startWatching(t *testing.T, home *testbed.Home) *watching {
	t.Helper()
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	assert.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	w := &watching{Home: home, t: t, registry: registry.New(store)}
	var stop func()
	w.next, stop = iter.Pull2(watch.Snapshots(ctx, w.registry))
	t.Cleanup(stop)
	w.latest, err, _ = w.next()
	assert.NoError(t, err)
	return w
}

func (w *watching) expect(want string) {
	w.t.Helper()
	snapshot, err, ok := w.next()
	got, _ := json.Marshal(watch.Changes(w.latest, snapshot))
	if w.latest = snapshot; err != nil || !ok || string(got) != want {
		w.t.Fatalf("got %s, %v; want %s", got, err, want)
	}
}

func TestChangesOfTheValueInForce(t *testing.T) {
	w := startWatching(t, testbed.NewHome(t))
	w.Write(projectFile, `{"a":{"k":"p"}}`)
	w.expect(`[{"extension":"a","id":"k","value":"p","origin":"project","previous":null}]`)
	w.Write(globalFile, `{"a":{"k":"g"}}`)
	w.expect(`null`)
	assert.NoError(t, os.RemoveAll(w.Path("project/.pi")))
	w.expect(`[{"extension":"a","id":"k","value":"g","origin":"global","previous":"p"}]`)
	assert.NoError(t, w.registry.Store().Unset(settingsstore.Global, "a", "k"))
	w.expect(`[{"extension":"a","id":"k","value":null,"previous":"g"}]`)
	assert.NoError(t, w.registry.Register(registry.Extension{Name: "a", Settings: []registry.Definition{{ID: "k", Default: "d"}}}))
	w.expect(`[{"extension":"a","id":"k","value":"d","origin":"default","previous":null}]`)
}

func TestTheTargetOfALinkIsWatched(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	home := testbed.NewHome(t)
	testbed.Symlink(t, home.Write("dotfiles/pi.json", `{"a":{"k":"1"}}`), home.Path(globalFile))
	w := startWatching(t, home)
	w.Write("dotfiles/pi.json", `{"a":{"k":"2"}}`)
	w.expect(`[{"extension":"a","id":"k","value":"2","origin":"global","previous":"1"}]`)
}
