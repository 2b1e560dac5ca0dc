package runner

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

// Each test here changes one setting in its file while the runner is in use.

const global, project = settingsstore.Global, settingsstore.Project

func TestMaxConcurrent(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "maxConcurrent", "1")
		ids := []string{w.foreground("explore"), w.foreground("explore"), w.background("explore"), w.foreground("explore")}
		w.expect("running queued queued queued", ids...)
		w.session(ids[0]).answer("first")
		w.expect("completed running queued queued", ids...)
		assert.Equal(t, w.sessions(), 1)

		w.set(project, "maxConcurrent", "2")
		time.Sleep(time.Second)
		w.expect("completed running running queued", ids...)
		assert.Equal(t, w.sessions(), 2)
	})
}

func TestDefaultMaxTurns(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		limited, free := w.foreground("explore"), w.launch(Request{Agent: "explore", MaxTurns: new(0), ByUser: true})
		w.session(limited).work("one")
		w.set(global, "defaultMaxTurns", "3")
		w.session(limited).work("")
		w.session(limited).work("three")
		for range 5 {
			w.session(free).work("")
		}
		w.expect("partial running", limited, free)
		result := w.collect(limited)
		assert.Equal(t, result.Text, "one\n\nthree")
		contains(t, result.Report(), "partial", "limit of 3 turns", "resume")
	})
}

func TestWrapUpTurns(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "wrapUpTurns", "3")
		id := w.launch(Request{Agent: "explore", MaxTurns: new(5)})
		assert.Equal(t, w.session(id).work(""), "")
		contains(t, w.session(id).work(""), "3 turns left")
		assert.Equal(t, w.session(id).work("")+w.session(id).work(""), "")
		w.session(id).answer("just in time")
		w.expect("completed", id)

		short := w.launch(Request{Agent: "explore", MaxTurns: new(1)})
		contains(t, w.session(short).Spec().Prompt, "2 turns left")
	})
}

func TestConsumedSessionRetentionMinutes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		w.session(id).answer("done")
		time.Sleep(time.Hour)
		w.collect(id)
		w.set(global, "consumedSessionRetentionMinutes", "30")
		time.Sleep(29 * time.Minute)
		w.collect(id)
		time.Sleep(time.Minute)
		_, err := w.Launch(t.Context(), Request{Resume: id, Prompt: "more"})
		contains(t, err, "it ended too long ago")
	})
}

func TestUnconsumedSessionRetentionMinutes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		w.set(global, "unconsumedSessionRetentionMinutes", "20")
		time.Sleep(time.Hour)
		w.session(id).answer("done")
		time.Sleep(19 * time.Minute)
		w.expect("completed", id)
		time.Sleep(2 * time.Minute)
		w.expect("gone", id)
		assert.Equal(t, w.foldersKept(), 0)
	})
}

func TestAbortAllOnInterrupt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "abortAllOnInterrupt", "false")
		ids := []string{w.foreground("explore"), w.background("worker"), w.background("worker")}
		w.Interrupt()
		w.expect("stopped running queued", ids...)

		w.set(global, "abortAllOnInterrupt", "true")
		w.Interrupt()
		w.expect("stopped stopped stopped", ids...)
		assert.Equal(t, w.session(ids[2]), nil)
		assert.Equal(t, w.sessions(), 0)
		pending := w.Pending()
		assert.Equal(t, len(pending), 2)
		assert.Equal(t, slices.ContainsFunc(pending, func(l Notification) bool { return l.Wake }), false)
	})
}

func TestMidRunUpdates(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		assert.Equal(t, slices.Contains(w.session(id).Spec().Tools, "notify_parent"), true)
		assert.Equal(t, w.session(w.foreground("explore")).Spec().CanNotify, false)
		_, err := w.session(id).NotifyParent("halfway")
		w.must(err)
		contains(t, w.Pending()[0].Text, id, "halfway")

		w.set(global, "midRunUpdates", "false")
		_, err = w.session(id).NotifyParent("again")
		contains(t, err, "switched off")
		assert.Equal(t, len(w.Pending()), 1)
		assert.Equal(t, slices.Contains(w.session(w.background("explore")).Spec().Tools, "notify_parent"), false)
	})
}

func TestExcludedExtensionPackages(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.parent.Extensions = []toolset.Extension{
			{Path: "loose.ts"}, {Path: "noisy.ts", Package: "npm:noisy@2"}, {Path: "gate.ts", Package: "npm:@gotgenes/pi-permission-system"},
		}
		launch := func() (extensions, notes string) {
			id := w.foreground("explore")
			return strings.Join(w.session(id).Spec().Extensions, " "), strings.Join(w.collect(id).Notes, "\n")
		}
		const both = `["npm:noisy", "npm:@gotgenes/pi-permission-system"]`
		w.set(global, "excludedExtensionPackages", both)
		extensions, notes := launch()
		assert.Equal(t, extensions+notes, "loose.ts")

		w.set(global, "excludedExtensionPackages", `[]`)
		w.set(project, "excludedExtensionPackages", both)
		extensions, notes = launch()
		assert.Equal(t, extensions, "loose.ts noisy.ts gate.ts")
		contains(t, notes, "the project is not trusted")

		w.trusted.Store(true)
		extensions, notes = launch()
		assert.Equal(t, extensions, "loose.ts gate.ts")
		contains(t, notes, "npm:noisy", "cannot exclude the permission extension")
	})
}

func TestTimeLimit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		lowered := w.launch(Request{Agent: "worker", Timeout: new(1.5)})
		raised := w.launch(Request{Agent: "explore", Timeout: new(60.0)})
		byUser := w.launch(Request{Agent: "explore", Timeout: new(60.0), ByUser: true})
		queued := w.launch(Request{Agent: "worker", Timeout: new(1.0)})
		w.set(global, "defaultTimeoutMinutes", "2")
		w.session(lowered).write("half.txt")
		time.Sleep(40 * time.Second)
		contains(t, w.session(lowered).work("so far"), "50s left")
		time.Sleep(51 * time.Second)
		w.expect("partial running running running", lowered, raised, byUser, queued)
		contains(t, w.collect(lowered).Report(), "time limit of 1m30s", "so far", "Changed files: half.txt")
		time.Sleep(30 * time.Second)
		w.expect("partial running running", raised, byUser, queued)
	})
}

func TestCostLimit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.must(w.options.Dirs.Global("agents/explore.md").Write("---\nmax_cost: 1\n---\n"))
		id := w.launch(Request{Agent: "explore", MaxCost: new(0.0)}) // A turn costs a quarter.
		assert.Equal(t, w.session(id).work(""), "")
		contains(t, w.session(id).work(""), "budget")
		w.session(id).work("")
		w.session(id).work("")
		contains(t, w.collect(id).Report(), "partial", "cost limit of $1", "4 turns")

		id = w.launch(Request{Agent: "explore", MaxCost: new(0.1)})
		w.session(id).answer("over the limit, but complete")
		w.expect("completed", id)
	})
}

func TestPromptInheritance(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "promptInheritance", `{"other":"portable"}`)
		assert.Equal(t, w.session(w.foreground("explore")).Spec().Portable, false)
		w.set(global, "promptInheritance", `{"p":"portable"}`)
		assert.Equal(t, w.session(w.foreground("explore")).Spec().Portable, true)
	})
}

func TestFamilyProfiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		assert.Equal(t, w.session(w.foreground("explore")).Spec().Model, "claude-haiku-5")
		w.set(project, "familyProfiles", `{"claude":{"group":"size","tiers":[{"tier":"opus","size":"L"},{"tier":"sonnet","size":"S"}]}}`)
		assert.Equal(t, w.session(w.foreground("explore")).Spec().Model, "claude-sonnet-5")
	})
}
