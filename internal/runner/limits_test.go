package runner

import (
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (w *world) define(agent string, lines ...string) {
	w.t.Helper()
	w.must(w.options.Dirs.Global("agents/" + agent + ".md").Write("---\n" + strings.Join(lines, "\n") + "\n---\n"))
}

func TestTheModelsRequestCanOnlyTighten(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.define("explore", "max_turns: 3", "timeout: 10", "max_cost: 2", "model: haiku")
		loose := Request{Agent: "explore", MaxTurns: new(50), Timeout: new(60.0), MaxCost: new(9.0), Model: "p/claude-opus-5"}
		result := w.collect(w.launch(loose))
		contains(t, result.Report(), "p/claude-haiku-5, 0/3 turns", "were ignored", "model (", "max_turns (the limit is 3)", "10m0s", "$2.00")

		result = w.collect(w.launch(Request{Agent: "explore", MaxTurns: new(0), Timeout: new(0.0), MaxCost: new(0.0)}))
		assert.Equal(t, result.TurnLimit, 3)
		assert.Equal(t, len(result.Notes), 0)
		assert.Equal(t, w.collect(w.launch(Request{Agent: "explore", MaxTurns: new(2)})).TurnLimit, 2)

		loose.ByUser = true
		contains(t, w.collect(w.launch(loose)).Report(), "p/claude-opus-5, 0/50 turns")
	})
}

func TestOnlyThePersonWeakensIsolation(t *testing.T) {
	const none, lock, worktree = subagents.IsolationNone, subagents.IsolationLock, subagents.IsolationWorktree
	for _, c := range []struct{ file, last, asked, byModel, byUser subagents.Isolation }{
		{worktree, "", lock, worktree, lock},
		{lock, "", worktree, worktree, worktree},
		{lock, worktree, lock, worktree, lock},
		{none, "", "", none, none},
		{worktree, none, "", worktree, worktree},
	} {
		request := Request{Isolation: c.asked, resumed: Status{Isolation: c.last}}
		assert.Equal(t, request.isolation(subagents.Agent{Isolation: c.file}), c.byModel)
		request.ByUser = true
		assert.Equal(t, request.isolation(subagents.Agent{Isolation: c.file}), c.byUser)
	}
}

func TestACostLimitCoversAllRuns(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.launch(Request{Agent: "explore", MaxCost: new(0.7)}) // A turn costs a quarter.
		w.session(id).answer("first")
		w.launch(Request{Resume: id, MaxCost: new(5.0)})
		w.session(id).work("")
		w.session(id).work("")
		result := w.collect(id)
		contains(t, result.Report(), "cost limit of $0.70 was reached", "Tell the user")
		assert.Equal(t, strings.Contains(result.Report(), "resume"), false)

		w.Close()
		w = newWorld(t, w.options)
		_, err := w.Launch(t.Context(), Request{Resume: id, Prompt: "more"})
		contains(t, err, "has spent $0.75", "only the user")

		w.launch(Request{Resume: id, ByUser: true})
		w.session(id).work("")
		w.session(id).work("")
		w.expect("running", id)
		w.session(id).work("")
		w.expect("partial", id)
	})
}

func TestSessionMaxCost(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.parent.Spent = 1 // by subagents that are no longer kept
		w.set(global, "sessionMaxCost", "1.5")
		w.set(global, "maxConcurrent", "2")
		first, second, queued := w.foreground("explore"), w.foreground("explore"), w.foreground("explore")
		contains(t, w.session(first).work(""), "Finish now")
		contains(t, w.session(second).work(""), "Finish now")
		w.session(first).answer("done")
		w.session(second).work("")
		w.expect("completed partial partial", first, second, queued)
		assert.Equal(t, w.session(queued), nil)
		_, err := w.Launch(t.Context(), Request{Agent: "explore", Prompt: "x", ByUser: true})
		contains(t, err, "$1.50", "sessionMaxCost")

		w.set(global, "sessionMaxCost", "5")
		w.expect("running", w.foreground("explore"))
	})
}

func TestALimitThatCannotBeMeasuredIsNamed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.parent.Models[2].Cost = 0
		assert.Equal(t, len(w.collect(w.foreground("explore")).Notes), 0)
		w.set(global, "defaultMaxCost", "0.2")
		contains(t, w.collect(w.foreground("explore")).Report(), "$0.20 cannot be measured", "p/claude-haiku-5")
	})
}

func TestAnUntrustedProjectCanOnlyLowerLimits(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for id, projects := range map[string]string{"defaultMaxTurns": "0", "defaultMaxCost": "50", "sessionMaxCost": "0", "defaultTimeoutMinutes": "2"} {
			w.set(global, id, "5")
			w.set(project, id, projects)
		}
		id := w.foreground("explore")
		contains(t, w.collect(id).Report(), "0/5 turns", "your defaultMaxTurns of 5 applies", "your defaultMaxCost", "your sessionMaxCost")
		time.Sleep(3 * time.Minute)
		contains(t, w.collect(id).Report(), "time limit of 2m0s")

		w.trusted.Store(true)
		assert.Equal(t, w.collect(w.foreground("explore")).TurnLimit, 0)
	})
}

func TestRoutingSetting(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for routing, want := range map[string]string{
			"all": "claude-haiku-5 claude-sonnet-5", "read-only": "claude-haiku-5 claude-opus-5", "off": "claude-opus-5 claude-opus-5",
		} {
			w.set(global, "routing", routing)
			explore, worker := w.foreground("explore"), w.foreground("worker")
			assert.Equal(t, w.session(explore).Spec().Model+" "+w.session(worker).Spec().Model, want)
			w.Interrupt()
		}
	})
}

func TestAnEmptyLastTurnIsNoAnswer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("explore")
		w.session(id).work("Let me check.")
		w.session(id).answer(" ")
		result := w.collect(id)
		assert.Equal(t, result.State, Partial)
		assert.Equal(t, result.Text, "")
	})
}
