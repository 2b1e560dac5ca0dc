package stats

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func newSettings(t *testing.T, name string, delay time.Duration) *config.Stats {
	t.Helper()
	project := t.TempDir()
	return &config.Stats{File: textfile.File{Path: filepath.Join(project, name), Project: project}, FlushDelay: delay}
}

func saved(t *testing.T, settings *config.Stats) Ranking {
	t.Helper()
	totals, err := Read(settings.File)
	assert.NoError(t, err)
	return totals.Ranking()
}

func TestFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := newSettings(t, ".pi/stats/calls.json", time.Hour)
		r := NewRecorder(settings, "/project", nil)
		for _, call := range []Call{{"s", "a", false, ""}, {"s", "a", true, "tool_error"}, {"s", "b", false, ""}} {
			time.Sleep(time.Second)
			r.Record(call)
		}
		assert.NoError(t, r.Close())

		const counters = `"calls": %d, "success": %d, "errors": %d, "directCalls": %d, "proxyCalls": %d,
			"lastCalledAt": "2000-01-01T00:00:0%d.000Z", "lastSuccessAt": "2000-01-01T00:00:0%d.000Z"`
		const failed = `, "lastErrorAt": "2000-01-01T00:00:02.000Z"`
		var got, want any
		assert.NoError(t, json.Unmarshal([]byte(`{"version": 1, "updatedAt": "2000-01-01T00:00:03.000Z", "projectRoot": "/project", "servers": {"s": {`+
			fmt.Sprintf(counters, 3, 2, 1, 2, 1, 3, 3)+failed+`, "tools": {
			"a": {`+fmt.Sprintf(counters, 2, 1, 1, 1, 1, 2, 1)+failed+`, "errorCodes": {"tool_error": 1}},
			"b": {`+fmt.Sprintf(counters, 1, 1, 0, 1, 0, 3, 3)+`, "errorCodes": {}}}}}}`), &want))
		data, err := os.ReadFile(settings.File.Path)
		assert.NoError(t, err)
		assert.NoError(t, json.Unmarshal(data, &got))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestCallsAreSavedTogetherAfterTheDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := newSettings(t, "calls.json", 500*time.Millisecond)
		r := NewRecorder(settings, "", nil)
		var got []int64
		for range 6 {
			r.Record(Call{Server: "s", Tool: "t"})
			time.Sleep(200 * time.Millisecond)
			synctest.Wait()
			got = append(got, saved(t, settings).Calls())
		}
		if want := []int64{0, 0, 3, 3, 3, 6}; !slices.Equal(got, want) {
			t.Errorf("saved after each 200 ms: %v, want %v", got, want)
		}
	})
}

func TestParallelSessionsAddUpExactly(t *testing.T) {
	const sessions, callers, calls = 6, 4, 50
	settings := newSettings(t, ".pi/calls.json", 0)
	var all sync.WaitGroup
	for range sessions {
		all.Go(func() {
			r := NewRecorder(settings, "", func(err error) { t.Error(err) })
			var session sync.WaitGroup
			for range callers {
				session.Go(func() {
					for i := range calls {
						r.Record(Call{Server: "s", Tool: fmt.Sprint(i % 5)})
					}
				})
			}
			session.Wait()
			if err := r.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := saved(t, settings).Calls(); got != sessions*callers*calls {
		t.Errorf("%d calls are saved", got)
	}
}

func TestNoOtherFileIsOverwrittenAndNoCallIsLost(t *testing.T) {
	for name, content := range map[string]string{
		"package.json":  `{"name": "app", "version": "1.0.0"}`,
		"settings.json": `{}`,
		"tokens.json":   `{"version": 1, "servers": {"s": {"accessToken": "t"}}}`,
		"newer.json":    `{"version": 2, "projectRoot": "", "servers": {}}`,
		"main.go":       "package main\n",
		"__init__.py":   "\n",
	} {
		settings := newSettings(t, name, time.Hour)
		assert.NoError(t, os.WriteFile(settings.File.Path, []byte(content), 0o600))
		assert.NoError(t, os.Chtimes(settings.File.Path, time.Time{}, time.Now().Add(-time.Hour)))
		r := NewRecorder(settings, "", nil)
		r.Record(Call{Server: "s", Tool: "t"})
		err := r.Close()
		if after, _ := os.ReadFile(settings.File.Path); err == nil || !strings.Contains(err.Error(), name) || string(after) != content {
			t.Errorf("%s: %v, and it holds %s", name, err, after)
		}
		assert.NoError(t, os.Remove(settings.File.Path))
		assert.NoError(t, r.Close())
		if got := saved(t, settings).Calls(); got != 1 {
			t.Errorf("%s: %d calls are saved once it is out of the way", name, got)
		}
	}
}

func TestLinkOutOfTheProjectIsNotFollowed(t *testing.T) {
	settings := newSettings(t, "calls.json", 0)
	outside := filepath.Join(t.TempDir(), "auth.json")
	testbed.Symlink(t, outside, settings.File.Path)
	reported := make(chan error)
	NewRecorder(settings, "", func(err error) { reported <- err }).Record(Call{Server: "s", Tool: "t"})
	err := <-reported
	if _, statErr := os.Stat(outside); statErr == nil || !strings.Contains(err.Error(), "leaves the project") {
		t.Errorf("got %v; the file outside: %v", err, statErr)
	}
}

func TestCoreIsTheFewestToolsWithNinetyPercent(t *testing.T) {
	for want, calls := range [][]int64{{}, {90, 10}, {1, 89, 10}, {1, 1, 1, 0}} {
		var totals Totals
		for i, n := range calls {
			totals.add("s", fmt.Sprint(i), Tool{Counters: Counters{Calls: n}})
		}
		if got := totals.Ranking().Core(); len(got) != want || want > 0 && got[0].Calls != slices.Max(calls) {
			t.Errorf("%v: got %v, want %d tools", calls, got, want)
		}
	}
}
