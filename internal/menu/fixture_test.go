package menu

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

const (
	globalFile  = ".pi/agent/settings-extensions.json"
	projectFile = "project/.pi/settings-extensions.json"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func bar() registry.Extension {
	return registry.Extension{Name: "bar", Settings: []registry.Definition{
		{ID: "gap", Label: "Separator", Description: "Between segments", Default: " | "},
		{ID: "place", Label: "Placement", Default: "below", Values: []string{"above", "below"}},
		{ID: "look", Label: "Look", Default: "solid", Values: []string{"solid", "dots", "blocks"}},
		{ID: "timeout", Label: "Request timeout", Default: "30", Min: new(1), Max: new(600), ReadAs: registry.Integer},
		{ID: "left", Label: "Left side", Default: "branch,cost", Options: []registry.Option{{ID: "branch"}, {ID: "cost"}, {ID: "model", Label: "Model"}}},
		{ID: "guard", Label: "Guard", Default: "true", Values: []string{"true", "false"}, ReadAs: registry.Boolean, GlobalOnly: true},
		{ID: "profiles", Default: "{}", Hidden: true},
	}}
}

// newHome returns a home in which bar is registered.
func newHome(t testing.TB, global, project string) (*testbed.Home, *registry.Registry) {
	t.Helper()
	home := testbed.NewHome(t)
	for name, content := range map[string]string{globalFile: global, projectFile: project} {
		if content != "" {
			home.Write(name, content)
		}
	}
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	assert.NoError(t, err)
	settings := registry.New(store)
	assert.NoError(t, settings.Register(bar()))
	return home, settings
}

// A session drives the model with no terminal, so nothing has to be waited for.
type session struct {
	*model
	home *testbed.Home
	t    testing.TB
}

func newSession(t testing.TB, global, project string) session {
	t.Helper()
	home, settings := newHome(t, global, project)
	s := session{newModel(settings, Options{Scope: settingsstore.Global}), home, t}
	s.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return s
}

// keys presses each named key, and types each text that starts with a colon.
func (s session) keys(keys ...string) {
	for _, key := range keys {
		if text, typed := strings.CutPrefix(key, ":"); typed {
			s.press(keystroke{text: text})
		} else {
			s.press(keystroke{name: key})
		}
		s.View()
	}
}

func (s session) screen() string { return ansi.Strip(s.View().Content) }

// shows looks for each text on the screen, however it is spaced or wrapped.
func (s session) shows(texts ...string) {
	s.t.Helper()
	words := strings.Join(strings.Fields(s.screen()), " ")
	for _, text := range texts {
		absent, negated := strings.CutPrefix(text, "not ")
		if strings.Contains(words, absent) == negated {
			s.t.Errorf("want %q on:\n%s", text, s.screen())
		}
	}
}

func (s session) holds(file, want string) {
	s.t.Helper()
	if got := strings.NewReplacer("\n", "", "\t", "", `": `, `":`).Replace(s.home.Read(file)); got != want {
		s.t.Errorf("%s holds %s, want %s", file, got, want)
	}
}
