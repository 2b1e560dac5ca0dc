package adapter_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

type stop struct {
	Name string          `json:"name"`
	Note adapter.Ignored `json:"note,omitzero"`
}

type route struct {
	Stops []stop `json:"stops"`
}

type settings struct {
	Title, Mode string
	Limit       int
	Loud, Guard bool
	Tags        []string
	Aliases     map[string]string
	Routes      map[string]route
}

func declare(s *settings) []adapter.Setting {
	return []adapter.Setting{
		adapter.String{ID: "title", Into: &s.Title, Default: "untitled"},
		adapter.Choice{ID: "mode", Into: &s.Mode, Default: "fast", Values: []string{"fast", "slow"}},
		adapter.Int{ID: "limit", Into: &s.Limit, Default: 4, Min: 1, Max: 10, Refine: func(n int) (int, error) { return max(n, 2), nil }},
		adapter.Bool{ID: "loud", Into: &s.Loud},
		adapter.Bool{ID: "guard", Into: &s.Guard, Default: true, GlobalOnly: true},
		adapter.JSON[[]string]{ID: "tags", Into: &s.Tags},
		adapter.JSON[map[string]string]{ID: "aliases", Into: &s.Aliases},
		adapter.Entries[route]{ID: "routes", Into: &s.Routes, Refine: func(_ string, r route) (route, error) {
			if len(r.Stops) == 0 {
				return r, errors.New("it has no stops")
			}
			return r, nil
		}},
	}
}

func defaults() settings {
	return settings{Title: "untitled", Mode: "fast", Limit: 4, Guard: true, Tags: []string{}, Aliases: map[string]string{}, Routes: map[string]route{}}
}

type texts = map[string]string

type fixture struct {
	*adapter.Adapter[settings]
	home  *testbed.Home
	store *settingsstore.Store
}

func newFixture(t testing.TB, global, project texts) fixture {
	t.Helper()
	home := testbed.NewHome(t)
	options := adapter.Options{AgentDir: home.Agent, ProjectDir: home.Project}
	a, err := adapter.Open("demo", declare, options)
	assert.NoError(t, err)
	store, err := settingsstore.Open(options)
	assert.NoError(t, err)
	for scope, section := range map[adapter.Scope]texts{adapter.Global: global, adapter.Project: project} {
		if section != nil {
			home.Write(a.Path(scope), map[string]texts{"demo": section})
		}
	}
	return fixture{a, home, store}
}

func (f fixture) stored(scope adapter.Scope) texts {
	all, layer := texts{}, f.store.Read(scope)
	for _, id := range layer.IDs("demo") {
		all[id], _ = layer.Get("demo", id)
	}
	return all
}

func messages(problems []adapter.Problem) []string {
	var all []string
	for _, p := range problems {
		all = append(all, p.Message)
	}
	return all
}

func to(name string) route      { return route{Stops: []stop{{Name: name}}} }
func toText(name string) string { return `{"stops":[{"name":"` + name + `"}]}` }

func TestLoading(t *testing.T) {
	type origins = map[string]adapter.Scope
	for name, c := range map[string]struct {
		global, project texts
		want            func(*settings)
		origins         origins
		problems        []string
	}{
		"nothing stored": {want: func(*settings) {}, origins: origins{"limit": adapter.Default, "routes": adapter.Default}},
		"per setting": {
			global: texts{"limit": "8", "mode": "slow"}, project: texts{"limit": " 1\n", "loud": " TRUE"},
			want:    func(s *settings) { s.Limit, s.Mode, s.Loud = 2, "slow", true },
			origins: origins{"limit": adapter.Project, "mode": adapter.Global},
		},
		"empty text declares nothing, but for a string": {
			global: texts{"limit": "8", "title": "g", "tags": `["g"]`}, project: texts{"limit": "", "title": "", "tags": "", "mode": "", "routes": " "},
			want: func(s *settings) { s.Limit, s.Title, s.Tags = 8, "", []string{"g"} },
		},
		"lists and maps are replaced whole": {
			global: texts{"tags": `["g"]`, "aliases": `{"g":"1"}`}, project: texts{"tags": "[]", "aliases": `{"p":"2"}`},
			want:    func(s *settings) { s.Aliases = texts{"p": "2"} },
			origins: origins{"tags": adapter.Project},
		},
		"the layer below a bad value stands": {
			global:  texts{"limit": "8", "loud": "yes", "tags": `["g"]`},
			project: texts{"limit": "11", "mode": "Fast", "guard": "false", "tags": `["p",null]`, "aliases": "null", "routes": "[]"},
			want:    func(s *settings) { s.Limit, s.Tags = 8, []string{"g"} },
			problems: []string{
				`demo mode: "Fast" is not one of "fast", "slow"`, `demo limit: "11" is not a whole number from 1 to 10`,
				`demo loud: "yes" is not true or false`, "demo guard: only the global value counts",
				"demo tags[1]: must be a string", "demo aliases: must be an object", "demo routes: the text is not a JSON object",
			},
		},
		"per entry": {
			global:   texts{"routes": `{"a":` + toText("g") + `,"b":` + toText("g") + `,"c":` + toText("g") + `}`},
			project:  texts{"routes": `{"a":{"stops":[{"name":"p","note":[1]}]},"b":{"stops":[{"name":"p","Name":"x"}]},"d":{}}`},
			want:     func(s *settings) { s.Routes = map[string]route{"a": to("p"), "b": to("g"), "c": to("g")} },
			origins:  origins{"routes": adapter.Project, "routes.a": adapter.Project, "routes.b": adapter.Global, "routes.d": adapter.Default},
			problems: []string{"demo routes.b.stops[0].Name: unknown field", "demo routes.d: it has no stops"},
		},
		"the last of equal keys": {
			global: texts{"routes": `{"a":7,"a":{"stops":[{"name":"1"},{"name":"1"}],"stops":[{}]}}`},
			want:   func(s *settings) { s.Routes["a"] = to("") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			loaded, want := newFixture(t, c.global, c.project).Load(), defaults()
			c.want(&want)
			assert.Equal(t, loaded.Values, want)
			assert.Equal(t, messages(loaded.Problems), c.problems)
			for id, origin := range c.origins {
				assert.Equal(t, loaded.Origin(id), origin)
			}
		})
	}
}

func TestLoadFollowsTheFilesAndReportsThem(t *testing.T) {
	f := newFixture(t, texts{"limit": "8", "old": "1"}, nil)
	first := f.Load()
	assert.Equal(t, f.Load() == first, true)

	for _, content := range []string{"{\n\"demo\": ", "{\"demo\":\n{\"limit\":[3]}}"} {
		f.home.Write(f.Path(adapter.Project), content)
		loaded := f.Load()
		if loaded.Values.Limit != 8 || len(loaded.Problems) != 1 || loaded.Problems[0].Line != 2 {
			t.Errorf("%s: got %d and %v", content, loaded.Values.Limit, loaded.Problems)
		}
	}
	assert.Equal(t, first.Problems, nil)
}

func TestLoadedAsJSON(t *testing.T) {
	got, err := json.Marshal(newFixture(t, nil, texts{"routes": `{"a":` + toText("p") + `}`}).Load())
	assert.NoError(t, err)
	for _, want := range []string{`"limit":4`, `"tags":[]`, `"routes":"project"`, `"entryOrigins":{"routes.a":"project"}`, `"problems":[]`} {
		if !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestPublishedDefinitionsAgreeWithLoading(t *testing.T) {
	f := newFixture(t, texts{"limit": "8", "loud": "True"}, texts{"limit": "11", "loud": "", "guard": "false"})
	assert.NoError(t, f.Publish())
	var inMenu []string
	for _, setting := range registry.New(f.store).Read().Settings("demo") {
		inForce, _ := setting.InForce()
		assert.Equal(t, inForce.Origin, f.Load().Origin(setting.ID))
		if !setting.Definition.Hidden {
			inMenu = append(inMenu, setting.ID)
		}
	}
	assert.Equal(t, inMenu, []string{"title", "mode", "limit", "loud", "guard"})
}

func TestATableThatContradictsItself(t *testing.T) {
	for reason, table := range map[string][]adapter.Setting{
		"no Into": {adapter.Entries[int]{ID: "a"}},
		"default": {adapter.Int{ID: "a", Into: new(int), Min: 1}},
		"same id": {adapter.Bool{ID: "a", Into: new(bool)}, adapter.Bool{ID: "a", Into: new(bool)}},
	} {
		_, err := adapter.Open("demo", func(*struct{}) []adapter.Setting { return table }, adapter.Options{})
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	f := newFixture(b, texts{"limit": "8"}, texts{"routes": `{"a":` + toText("p") + `}`})
	for b.Loop() {
		f.Load()
	}
}
