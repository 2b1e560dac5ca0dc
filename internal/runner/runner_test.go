package runner

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/prompt"
)

func (w *world) foldersKept() int {
	entries, _ := os.ReadDir(w.childrenDir())
	return len(entries)
}

func TestResultAndCostComeOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fetched, mailed := w.background("explore"), w.background("explore")
		w.pi(fetched).answer("first")
		equal(t, w.collect(fetched).Text, "first")
		equal(t, w.collect(fetched).Tokens, 100)
		equal(t, w.charged, 100)
		equal(t, len(w.Pending()), 0)

		w.pi(mailed).answer("second")
		w.Interrupt()
		letter := w.Pending()[0]
		contains(t, letter.Text, mailed, "completed", "second")
		equal(t, w.Pending()[0], letter)
		w.Delivered(letter.ID)
		equal(t, len(w.Pending()), 0)
		equal(t, w.charged, 200)
	})
}

func TestAllThatAChildSpendsIsCharged(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("explore")
		usage := func(tokens int) object { return object{"totalTokens": tokens} }
		w.pi(id).emit(object{"type": "compaction_end", "result": object{"usage": usage(1000)}})
		w.pi(id).emit(object{"type": "entry_appended", "entry": object{"type": "usage", "usage": usage(200)}})
		w.pi(id).emit(object{"type": "message_end", "message": object{"role": "toolResult", "usage": usage(30)}})
		w.pi(id).emit(object{"type": "turn_end", "message": object{"usage": usage(99)}})
		w.Stop(id) // the aborted request costs 7
		equal(t, w.charged, 1237)
	})
}

func TestOneWriterAFolder(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		ids := []string{w.foreground("worker"), w.foreground("debug"), w.foreground("reviewer")}
		w.expect("running queued running", ids...)
		w.pi(ids[0]).answer("done")
		w.expect("completed running running", ids...)

		other := newWorld(t, Options{Dirs: w.options.Dirs, Session: "two"})
		queued := other.foreground("worker")
		other.expect("queued", queued)
		w.pi(ids[1]).answer("done")
		time.Sleep(time.Second)
		other.expect("running", queued)
	})
}

func TestSteering(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		running, queued := w.background("worker"), w.background("worker")
		w.must(w.Steer(queued, "early"))
		w.must(w.Steer(running, "left"))
		contains(t, w.pi(running).answer("about to end"), "left")
		w.expect("running queued", running, queued)
		w.pi(running).answer("went left")
		equal(t, w.collect(running).Text, "went left")
		contains(t, w.Steer(running, "late"), "resume")
		contains(t, w.pi(queued).prompt, "do it", "early")

		w.must(w.Steer(queued, "never heard"))
		w.Stop(queued)
		contains(t, w.collect(queued).Report(), "before this steering message reached it: never heard")
	})
}

func TestQuestionAndResume(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("worker")
		first := w.pi(id)
		_, err := w.Launch(t.Context(), Request{Resume: id, Prompt: "too soon"})
		contains(t, err, "still running")
		w.must(w.AskParent(id, "Tabs or spaces?"))
		first.work("I looked around.")
		contains(t, w.collect(id).Report(), "has a question", "I looked around.", "Tabs or spaces?", `resume: "`+id)
		equal(t, w.processes(), 0)

		time.Sleep(time.Hour) // the user is asked, and is away
		w.parent.Model = "p/claude-haiku-5"
		equal(t, w.launch(Request{Resume: id, Agent: "explore", Prompt: "Tabs."}), id)
		second := w.pi(id)
		equal(t, second.flag("--session"), first.flag("--session"))
		equal(t, second.model+second.brief.PolicyName+second.prompt, "claude-sonnet-5workerTabs.")
		second.answer("Used tabs.")
		equal(t, w.collect(id).Text, "Used tabs.")
		equal(t, w.charged, 200)
	})
}

func TestFailuresAreReportedAsSuch(t *testing.T) {
	for want, c := range map[string]struct{ prepare, play func(*fakePi) }{
		"signal: killed": {play: func(f *fakePi) { f.work("so far"); f.kill() }},
		"529 overloaded": {play: func(f *fakePi) { f.work("so far"); f.respond("", "error", 0); f.emit(object{"type": "agent_settled"}) }},
		"No API key":     {play: func(f *fakePi) { f.emit(object{"type": "response", "command": "prompt", "error": "No API key"}) }},
		"took the prompt": {play: func(f *fakePi) {
			f.emit(object{"type": "response", "command": "prompt", "success": true, "data": object{"disposition": "handled"}})
		}},
		"p/claude-sonnet-5 cannot run": {prepare: func(f *fakePi) { f.model = "claude-sonnet-5-5" }},
		"bridge did not load":          {prepare: func(f *fakePi) { f.noBridge = true }},
		"did not start within":         {prepare: func(f *fakePi) { f.deaf = true }},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			if c.prepare != nil {
				w.prepare = c.prepare
			}
			id := w.background("worker")
			if c.play != nil {
				c.play(w.pi(id))
			}
			w.Wait(t.Context(), id)
			contains(t, w.Pending()[0].Text, "failed", want)
			equal(t, w.processes(), 0)
			w.prepare = func(*fakePi) {}
			w.expect("failed running", id, w.foreground("worker"))
		})
	}
}

func TestStuckChildIsStopped(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("explore")
		w.pi(id).emit(object{"type": "tool_execution_start", "toolName": "grep", "args": object{"pattern": "needle"}})
		w.pi(id).work("")
		w.pi(id).deaf = true
		w.Interrupt()
		equal(t, w.processes(), 0)
		contains(t, w.collect(id).Report(), "was stopped", "grep needle")
	})
}

func TestLongResultIsCutForTheModelAndKeptWhole(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, text := w.foreground("explore"), strings.Repeat("€", longestText)
		w.pi(id).answer(text)
		result := w.collect(id)
		whole, err := os.ReadFile(result.Whole)
		w.must(err)
		equal(t, string(whole) == text && result.Text == text, true)
		equal(t, len(result.Report()) < longestText+500, true)
		contains(t, result.Report(), "€…", result.Whole)
	})
}

func TestChildrenAreFoundAgainByTheirSession(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		done, running := w.background("explore"), w.background("explore")
		w.pi(done).answer("kept")
		w.Close()
		_, err := w.Launch(t.Context(), Request{Agent: "explore", Prompt: "late"})
		contains(t, err, "closed")

		newWorld(t, Options{Dirs: w.options.Dirs, Session: "two"}).expect("gone gone", done, running)
		again := newWorld(t, w.options)
		again.expect("completed stopped", done, running)
		equal(t, len(again.Pending()), 2)
		equal(t, again.Pending()[0].Wake, false)
		again.pi(again.launch(Request{Resume: running})).answer("went on")
		again.Close()

		time.Sleep(13 * time.Hour)
		equal(t, newWorld(t, Options{Dirs: w.options.Dirs, Session: "two"}).foldersKept(), 0)
	})
}

func TestUnsavedSessionLeavesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, saved *world) {
		w := newWorld(t, Options{Dirs: saved.options.Dirs})
		w.foreground("explore")
		w.Close()
		equal(t, w.foldersKept(), 0)
	})
}

func dialog(id string, more ...any) object {
	request := object{"type": "extension_ui_request", "id": id, "method": "select", "title": "Allow?", "options": []string{"Yes", "No"}}
	if more != nil {
		request["timeout"] = more[0]
	}
	return request
}

func TestDialogsAppearOneAtATimeAndNamed(t *testing.T) {
	inWorld(t, func(t *testing.T, silent *world) {
		shown, answers := make(chan prompt.Question, 8), make(chan string)
		w := newWorld(t, Options{Dirs: silent.options.Dirs, Prompter: prompt.NewQueue(prompt.Func(func(ctx context.Context, d prompt.Question) (prompt.Answer, error) {
			shown <- d
			select {
			case value := <-answers:
				return prompt.Answer{Value: value}, nil
			case <-ctx.Done():
				return prompt.Answer{}, ctx.Err()
			}
		}))})
		first, second := w.foreground("explore"), w.foreground("reviewer")
		w.pi(first).emit(dialog("a"))
		contains(t, (<-shown).Title, first, "explore", "Allow?")
		w.pi(second).emit(dialog("b", 1000))
		contains(t, (<-w.pi(second).dialogResponses).Raw, `"cancelled":true`)
		w.pi(second).emit(dialog("c"))
		synctest.Wait()
		equal(t, len(shown), 0)
		answers <- "Yes"
		contains(t, (<-w.pi(first).dialogResponses).Raw, `"id":"a"`, `"value":"Yes"`)
		contains(t, (<-shown).Title, second)
		w.Interrupt()
		w.expect("stopped stopped", first, second)
	})
}

func TestDialogIsRefusedAtOnceWhenNobodyCanAnswer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, start := w.foreground("explore"), time.Now()
		w.pi(id).emit(dialog("a"))
		contains(t, (<-w.pi(id).dialogResponses).Raw, `"cancelled":true`)
		equal(t, time.Since(start), 0)
		w.pi(id).answer("could not")
		contains(t, w.collect(id).Report(), "nobody can answer", "Allow?")
	})
}
