package runner

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/subagents"
)

// Each test here changes one setting in its file while the runner is in use.

const global, project = settingsstore.Global, settingsstore.Project

func TestMaxConcurrent(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "maxConcurrent", "1")
		ids := []string{w.foreground("explore"), w.foreground("explore"), w.background("explore"), w.foreground("explore")}
		w.expect("running queued queued queued", ids...)
		w.pi(ids[0]).answer("first")
		w.expect("completed running queued queued", ids...)
		equal(t, w.processes(), 1)

		w.set(project, "maxConcurrent", "2")
		time.Sleep(time.Second)
		w.expect("completed running running queued", ids...)
		equal(t, w.processes(), 2)
	})
}

func TestDefaultMaxTurns(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		limited, free := w.foreground("explore"), w.launch(Request{Agent: "explore", MaxTurns: new(0)})
		w.pi(limited).work("one")
		w.set(global, "defaultMaxTurns", "3")
		w.pi(limited).work("")
		w.pi(limited).work("three")
		for range 5 {
			w.pi(free).work("")
		}
		w.expect("partial running", limited, free)
		result := w.collect(limited)
		equal(t, result.Text, "one\n\nthree")
		contains(t, result.Report(), "partial", "limit of 3 turns", "resume")
	})
}

func TestWrapUpTurns(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "wrapUpTurns", "3")
		id := w.launch(Request{Agent: "explore", MaxTurns: new(5)})
		equal(t, w.pi(id).work(""), "")
		contains(t, w.pi(id).work(""), "3 turns left")
		equal(t, w.pi(id).work("")+w.pi(id).work(""), "")
		w.pi(id).answer("just in time")
		w.expect("completed", id)

		short := w.launch(Request{Agent: "explore", MaxTurns: new(1)})
		contains(t, w.pi(short).prompt, "2 turns left")
	})
}

func TestConsumedSessionRetentionMinutes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		w.pi(id).answer("done")
		time.Sleep(time.Hour)
		w.collect(id)
		w.set(global, "consumedSessionRetentionMinutes", "30")
		time.Sleep(29 * time.Minute)
		w.collect(id)
		time.Sleep(time.Minute)
		_, err := w.Launch(t.Context(), Request{Resume: id, Prompt: "more"})
		contains(t, err, "retention has run out")
	})
}

func TestUnconsumedSessionRetentionMinutes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		w.set(global, "unconsumedSessionRetentionMinutes", "20")
		time.Sleep(time.Hour)
		w.pi(id).answer("done")
		time.Sleep(19 * time.Minute)
		w.expect("completed", id)
		time.Sleep(2 * time.Minute)
		w.expect("gone", id)
		equal(t, w.foldersKept(), 0)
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
		equal(t, w.pi(ids[2]), nil)
		equal(t, w.processes(), 0)
		mail := w.Pending()
		equal(t, len(mail), 2)
		equal(t, slices.ContainsFunc(mail, func(l Notification) bool { return l.Wake }), false)
	})
}

func TestMidRunUpdates(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		contains(t, w.pi(id).flag("--tools"), "notify_parent")
		equal(t, w.pi(w.foreground("explore")).brief.CanNotify, false)
		w.must(w.NotifyParent(id, "halfway"))
		contains(t, w.Pending()[0].Text, id, "halfway")

		w.set(global, "midRunUpdates", "false")
		contains(t, w.NotifyParent(id, "again"), "switched off")
		equal(t, len(w.Pending()), 1)
		equal(t, w.pi(w.background("explore")).flag("--tools"), "read,grep,find,ls,ask_parent,mcp__")
	})
}

func TestExcludedExtensionPackages(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.parent.Extensions = []subagents.Extension{
			{Path: "loose.ts"}, {Path: "noisy.ts", Package: "npm:noisy@2"}, {Path: "gate.ts", Package: "npm:@gotgenes/pi-permission-system"},
		}
		equal(t, slices.Contains(w.pi(w.foreground("explore")).args, "--no-extensions"), false)

		const both = `["npm:noisy", "npm:@gotgenes/pi-permission-system", "bridge.ts"]`
		w.set(global, "excludedExtensionPackages", both)
		id := w.foreground("explore")
		equal(t, slices.Contains(w.pi(id).args, "--no-extensions"), true)
		equal(t, w.pi(id).flag("--extension"), "bridge.ts loose.ts")
		equal(t, len(w.collect(id).Notes), 0)

		w.set(global, "excludedExtensionPackages", `[]`)
		w.set(project, "excludedExtensionPackages", both)
		id = w.foreground("explore")
		equal(t, slices.Contains(w.pi(id).args, "--no-extensions"), false)
		contains(t, strings.Join(w.collect(id).Notes, "\n"), "the project is not trusted")

		w.Runner.options.Approved = func() bool { return true }
		id = w.foreground("explore")
		equal(t, w.pi(id).flag("--extension"), "bridge.ts loose.ts gate.ts")
		contains(t, strings.Join(w.collect(id).Notes, "\n"), "npm:noisy", "cannot exclude the permission extension")
	})
}

func TestPromptInheritance(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.set(global, "promptInheritance", `{"other":"portable"}`)
		equal(t, w.pi(w.foreground("explore")).brief.Portable, false)
		w.set(global, "promptInheritance", `{"p":"portable"}`)
		equal(t, w.pi(w.foreground("explore")).brief.Portable, true)
	})
}

func TestFamilyProfiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		equal(t, w.pi(w.foreground("explore")).model, "claude-haiku-5")
		w.set(project, "familyProfiles", `{"claude":{"group":"size","tiers":[{"tier":"opus","size":"L"},{"tier":"sonnet","size":"S"}]}}`)
		equal(t, w.pi(w.foreground("explore")).model, "claude-sonnet-5")
	})
}
