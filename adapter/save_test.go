package adapter_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/adapter"
)

type changes = []adapter.Change

func TestSaving(t *testing.T) {
	global := texts{"limit": "8", "tags": `["g"]`, "routes": `{"g":` + toText("g") + `}`}
	for name, c := range map[string]struct {
		before  texts
		changes changes
		after   texts
	}{
		"typed": {
			nil,
			changes{adapter.Set("limit", 8), adapter.Set("loud", true), adapter.Set("tags", []string(nil)), adapter.Set("aliases", texts{"a": "<b>"})},
			texts{"limit": "8", "loud": "true", "tags": "[]", "aliases": `{"a":"<b>"}`},
		},
		"text is normalized": {
			nil,
			changes{adapter.SetText("limit", " 01 "), adapter.SetText("loud", "TRUE"), adapter.SetText("tags", `[ "a" ]`), adapter.SetText("title", " ")},
			texts{"limit": "2", "loud": "true", "tags": `["a"]`, "title": " "},
		},
		"clearing keeps the key": {
			texts{"limit": "3"},
			changes{adapter.Clear("limit"), adapter.Clear("tags"), adapter.Clear("aliases"), adapter.Clear("routes")},
			texts{"limit": "", "tags": "[]", "aliases": "{}", "routes": "{}"},
		},
		"no global entry is copied": {
			nil,
			changes{adapter.Set("routes.a.b", to("p")), adapter.SetText("routes.c", toText("p"))},
			texts{"routes": `{"a.b":` + toText("p") + `,"c":` + toText("p") + `}`},
		},
		"rejected entries keep their text": {
			texts{"routes": `{ "bad": {"x": 1.0}, "a": 1, "b": 2 }`},
			changes{adapter.Set("routes.a", to("p")), adapter.Clear("routes.b")},
			texts{"routes": `{ "bad": {"x": 1.0}, "a": ` + toText("p") + ` }`},
		},
		"the last entry":            {texts{"routes": `{"a":1}`}, changes{adapter.Clear("routes.a")}, texts{"routes": "{}"}},
		"an entry that is not ours": {nil, changes{adapter.Clear("routes.g")}, texts{}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, global, c.before)
			assert.NoError(t, f.Save(adapter.Project, c.changes...))
			assert.Equal(t, f.stored(adapter.Project), c.after)
			assert.Equal(t, f.stored(adapter.Global), global)
		})
	}
}

func TestARefusedSaveWritesNothing(t *testing.T) {
	const malformedMap, unquotedMap = `{"demo":{"routes":"{\"a\":1,"}}`, `{"demo":{"routes":{"a":1}}}`
	for _, c := range []struct {
		file   string
		change adapter.Change
		reason string
	}{
		{"{}", adapter.Set("limit", 0), "from 1 to 10"},
		{"{}", adapter.Set("limit", "3"), "type int, not string"},
		{"{}", adapter.SetText("limit", ""), "empty text"},
		{"{}", adapter.Set("guard", false), "only the global value"},
		{"{}", adapter.Clear("limits"), "use one of title, mode"},
		{"{}", adapter.Clear("aliases.a"), "no setting"},
		{"{}", adapter.SetText("routes.a", `{"stops":[{"x":1}]}`), "routes.a.stops[0].x: unknown field"},
		{"{}", adapter.SetText("routes.a", ""), "not valid JSON"},
		{"{}", adapter.SetText("routes", `{"a":`+toText("p")+`,"b":{}}`), "routes.b: it has no stops"},
		{malformedMap, adapter.Set("routes.b", to("p")), "clear it whole"},
		{unquotedMap, adapter.Set("routes.b", to("p")), "must be a string"},
	} {
		f := newFixture(t, nil, nil)
		f.home.Write(f.Path(adapter.Project), c.file)
		if err := f.Save(adapter.Project, adapter.Set("loud", true), c.change); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("want %q, got %v", c.reason, err)
		}
		assert.Equal(t, f.home.Read(f.Path(adapter.Project)), c.file)
	}
}

func TestConcurrentSavesOfEntriesLoseNone(t *testing.T) {
	f := newFixture(t, nil, nil)
	var savers sync.WaitGroup
	for _, name := range "abcdefgh" {
		savers.Go(func() {
			assert.Equal(t, f.Save(adapter.Global, adapter.Set("routes."+string(name), to("x"))), nil)
			assert.Equal(t, f.Load().Origin("routes."+string(name)), adapter.Global)
		})
	}
	savers.Wait()
	assert.Equal(t, len(f.Load().Values.Routes), 8)
}
