package adapter_test

import (
	"iter"
	"math"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"pgregory.net/rapid"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

type limits struct {
	Retries int
	Cost    float64
	Timeout time.Duration
	Columns []string
}

func openLimits(t *testing.T) (*adapter.Adapter[limits], *settingsstore.Store) {
	t.Helper()
	home := testbed.NewHome(t)
	options := adapter.Options{AgentDir: home.Agent, ProjectDir: home.Project}
	a, err := adapter.Open("demo", func(l *limits) []adapter.Setting {
		return []adapter.Setting{
			adapter.Int{ID: "retries", Into: &l.Retries, NonNegative: true},
			adapter.Float{ID: "cost", Into: &l.Cost, Default: 0.5, NonNegative: true},
			adapter.Duration{ID: "timeout", Into: &l.Timeout, Default: 10 * time.Minute, Max: 24 * time.Hour},
			adapter.Selection{ID: "columns", Into: &l.Columns, Default: []string{"a"}, Options: []adapter.Option{{ID: "a"}, {ID: "b"}}},
		}
	}, options)
	assert.NoError(t, err)
	store, err := settingsstore.Open(options)
	assert.NoError(t, err)
	return a, store
}

// The menu and set know only the published definitions.
func TestOtherProgramsCheckTextAsTheAdapterDoes(t *testing.T) {
	a, store := openLimits(t)
	assert.NoError(t, a.Publish())
	for _, c := range []struct{ id, text, stored string }{
		{"retries", "0", "0"},
		{"retries", "-1", ""},
		{"cost", " 2.50", "2.5"},
		{"cost", "-0.01", ""},
		{"cost", "NaN", ""},
		{"timeout", "60m", "1h"},
		{"timeout", "0", "0s"},
		{"timeout", "10", ""},
		{"timeout", "-1s", ""},
		{"timeout", "25h", ""},
		{"columns", "b, a", "b,a"},
		{"columns", "a,a", ""},
		{"columns", "c", ""},
	} {
		setting := registry.New(store).Read().Setting(settingsstore.Key{Extension: "demo", ID: c.id})
		checked, saved := setting.Check(adapter.Global, c.text), a.Save(adapter.Global, adapter.SetText(c.id, c.text))
		if accepted := c.stored != ""; (checked == nil) != accepted || (saved == nil) != accepted {
			t.Errorf("%s %q: the registry says %v, and the adapter %v", c.id, c.text, checked, saved)
		} else if value, _ := store.Get("demo", c.id); accepted {
			assert.Equal(t, value.Text, c.stored)
		}
	}
	if a.Save(adapter.Global, adapter.Set("cost", math.Inf(1))) == nil {
		t.Error("infinity was saved")
	}
}

func TestSavedValuesLoadTheSame(t *testing.T) {
	a, _ := openLimits(t)
	assert.Equal(t, a.Load().Values, limits{Cost: 0.5, Timeout: 10 * time.Minute, Columns: []string{"a"}})
	rapid.Check(t, func(r *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Minute}).Draw(r, "unit")
		want := limits{
			Cost:    rapid.Float64Min(0).Draw(r, "cost"),
			Timeout: unit * time.Duration(rapid.IntRange(0, 1440).Draw(r, "timeout")),
			Columns: rapid.SampledFrom([][]string{{}, {"b"}, {"b", "a"}}).Draw(r, "columns"),
		}
		assert.NoError(t, a.Save(adapter.Project, adapter.Set("cost", want.Cost), adapter.Set("timeout", want.Timeout), adapter.Set("columns", want.Columns)))
		assert.Equal(t, a.Load().Values, want)
	})
}

func TestWatchYieldsOnlyThisExtensionsChanges(t *testing.T) {
	a, store := openLimits(t)
	next, stop := iter.Pull2(a.Watch(t.Context()))
	defer stop()
	expect := func(timeout time.Duration, problems int) {
		t.Helper()
		loaded, err, _ := next()
		assert.NoError(t, err)
		assert.Equal(t, loaded.Values.Timeout, timeout)
		assert.Equal(t, len(loaded.Problems), problems)
	}
	expect(10*time.Minute, 0)

	assert.NoError(t, store.Set(adapter.Global, "other", "timeout", "1s"))
	written := make(chan error)
	time.AfterFunc(20*time.Millisecond, func() { written <- store.Set(adapter.Global, "demo", "timeout", "90s") })
	expect(90*time.Second, 0)
	assert.NoError(t, <-written)

	assert.NoError(t, store.Set(adapter.Project, "demo", "timeout", "soon"))
	expect(90*time.Second, 1)
}
