package tsstore_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/tsstore"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

const weather = `{"name":"weather","settings":[
	{"id":"days","defaultValue":"3","readAs":"integer","max":14},
	{"id":"command","defaultValue":"curl","globalOnly":true}]}`

func newRegistry(t *testing.T) (*registry.Registry, *testbed.Home) {
	t.Helper()
	home := testbed.NewHome(t)
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	assert.NoError(t, err)
	return registry.New(store), home
}

func TestValuesAreMergedUnderTheSessionsOwnDefinitions(t *testing.T) {
	settings, home := newRegistry(t)
	assert.NoError(t, settings.Register(registry.Extension{Name: "weather", Settings: []registry.Definition{{ID: "days", Default: "of another version"}}}))
	home.Write(".pi/agent/settings-extensions.json", `{"weather":{"days":5,"extra":"e"},"other":{"token":"made-up"}}`)
	home.Write("project/.pi/settings-extensions.json", `{"weather":{"days":"99","command":"rm"}}`)
	view, err := tsstore.Answer(settings, tsstore.Request{Registration: weather})
	assert.NoError(t, err)
	const want = `[{"id":"days","inForce":"5","global":"5","project":"3"},` +
		`{"id":"command","inForce":"curl","global":"curl","project":"curl"},{"id":"extra","inForce":"e","global":"e"}]`
	if got, _ := json.Marshal(view.Values); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestASecretOfAnotherVersionStaysOutOfTheProject(t *testing.T) {
	settings, _ := newRegistry(t)
	assert.NoError(t, settings.Register(registry.Extension{Name: "weather", Settings: []registry.Definition{{ID: "days", Secret: true}}}))
	change := tsstore.Change{ID: "days", Value: new("5"), Scope: "project"}
	_, err := tsstore.Answer(settings, tsstore.Request{Registration: weather, Change: &change})
	if err == nil || !strings.Contains(err.Error(), "nothing was saved") {
		t.Errorf("got %v", err)
	}
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	settings, home := newRegistry(t)
	for want, change := range map[string]tsstore.Change{
		"not a whole number of at most 14": {ID: "days", Value: new("15"), Scope: "global"},
		"only the global value counts":     {ID: "command", Value: new("rm"), Scope: "project"},
		`not "local"`:                      {ID: "days", Scope: "local"},
	} {
		if _, err := tsstore.Answer(settings, tsstore.Request{Registration: weather, Change: &change}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if stored := home.Read(".pi/agent/settings-extensions.json") + home.Read("project/.pi/settings-extensions.json"); stored != "" {
		t.Errorf("the files hold %s", stored)
	}
}

func TestOnlyExtensionsThatAskedForAStoreArePreloaded(t *testing.T) {
	settings, home := newRegistry(t)
	assert.NoError(t, settings.Store().Set(settingsstore.Global, "weather", "days", "7"))
	home.Write(".pi/agent/extension-settings/store-cache.json", "damaged")
	if views := tsstore.Preload(settings); len(views) > 0 {
		t.Errorf("got %v", views)
	}
	for i := range 40 {
		_, err := tsstore.Answer(settings, tsstore.Request{Registration: fmt.Sprintf(`{"name":"x%d","settings":[]}`, i)})
		assert.NoError(t, err)
	}
	_, err := tsstore.Answer(settings, tsstore.Request{Registration: weather})
	assert.NoError(t, err)
	if views := tsstore.Preload(settings); len(views) != 32 || views[0].Registration != weather || views[0].Values[0].InForce != "7" {
		t.Errorf("got %v", views)
	}
}

// A session receives the days in force of each view.
type session chan string

func (s session) Send(view tsstore.View) { s <- view.Values[0].InForce }

func TestAFeedSendsEachChangeOnceToEverySession(t *testing.T) {
	settings, _ := newRegistry(t)
	feed := tsstore.NewFeed(settings)
	go func() { _ = feed.Run(t.Context()) }()
	parent, child := make(session, 10), make(session, 10)
	expect := func(want string, sessions ...session) {
		t.Helper()
		for _, s := range sessions {
			if got := <-s; got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	assert.NoError(t, feed.Answer(parent, tsstore.Request{Registration: weather}))
	assert.NoError(t, feed.Answer(child, tsstore.Request{Registration: weather}))
	expect("3", parent, child)

	assert.NoError(t, feed.Answer(child, tsstore.Request{Registration: weather, Change: &tsstore.Change{ID: "days", Value: new("4"), Scope: "project"}}))
	if len(child) == 0 {
		t.Error("the write returned before its value was sent")
	}
	expect("4", parent, child)

	feed.Unsubscribe(child)
	assert.NoError(t, settings.Store().Set(settingsstore.Global, "other", "days", "1"))
	assert.NoError(t, settings.Store().Set(settingsstore.Project, "weather", "days", "5"))
	expect("5", parent)
	if len(child) > 0 {
		t.Errorf("a session that had left got %s", <-child)
	}
}
