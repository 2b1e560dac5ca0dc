package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/prompt"
)

func (w *world) foldersKept() int {
	entries, _ := os.ReadDir(childrenDir(w.options.Dirs))
	return len(entries)
}

func TestResultAndCostComeOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fetched, delivered := w.background("explore"), w.background("explore")
		w.session(fetched).answer("first")
		assert.Equal(t, w.collect(fetched).Text, "first")
		assert.Equal(t, w.collect(fetched).Tokens, 100)
		assert.Equal(t, w.charged, 100)
		assert.Equal(t, len(w.Pending()), 0)

		w.session(delivered).answer("second")
		w.Interrupt()
		pending := w.Pending()[0]
		contains(t, pending.Text, delivered, "completed", "second")
		assert.Equal(t, w.Pending()[0], pending)
		w.Delivered(pending.ID)
		assert.Equal(t, len(w.Pending()), 0)
		assert.Equal(t, w.charged, 200)
	})
}

func TestAllThatAChildSpendsIsCharged(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("explore")
		usage := func(tokens int) object { return object{"totalTokens": tokens} }
		w.session(id).emit(object{"type": "compaction_end", "result": object{"usage": usage(1000)}})
		w.session(id).emit(object{"type": "entry_appended", "entry": object{"type": "usage", "usage": usage(200)}})
		w.session(id).emit(object{"type": "message_end", "message": object{"role": "toolResult", "usage": usage(30)}})
		w.session(id).emit(object{"type": "turn_end", "message": object{"usage": usage(99)}})
		w.Stop(id) // the aborted request costs 7
		assert.Equal(t, w.charged, 1237)
	})
}

func TestOneWriterAFolder(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		ids := []string{w.foreground("worker"), w.foreground("debug"), w.foreground("reviewer")}
		w.expect("running queued running", ids...)
		contains(t, w.collect(ids[1]).Detail, "waiting for "+ids[0])
		w.session(ids[0]).answer("done")
		w.expect("completed running running", ids...)

		other := newWorld(t, Options{Dirs: w.options.Dirs, Session: "two"})
		queued := other.foreground("worker")
		other.expect("queued", queued)
		w.session(ids[1]).answer("done")
		time.Sleep(time.Second)
		other.expect("running", queued)
	})
}

func TestSteering(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		running, queued := w.background("worker"), w.background("worker")
		w.must(w.Steer(queued, "early", FromParent))
		w.must(w.Steer(running, "left", FromParent))
		contains(t, w.session(running).answer("about to end"), "left")
		w.expect("running queued", running, queued)
		w.session(running).answer("went left")
		assert.Equal(t, w.collect(running).Text, "went left")
		contains(t, w.Steer(running, "late", FromParent), "resume")
		contains(t, w.session(queued).Spec().Prompt, "do it", "early")

		w.must(w.Steer(queued, "never heard", FromParent))
		w.Stop(queued)
		contains(t, w.collect(queued).Report(), "before it read this: A message from the parent: never heard")
	})
}

func TestQuestionAndResume(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("worker")
		first := w.session(id)
		_, err := w.Launch(t.Context(), Request{Resume: id, Prompt: "too soon"})
		contains(t, err, "still running")
		_, err = first.AskParent("Tabs or spaces?")
		w.must(err)
		first.work("I looked around.")
		contains(t, w.collect(id).Report(), "has a question", "I looked around.", "Tabs or spaces?", `resume: "`+id)
		assert.Equal(t, w.sessions(), 0)

		time.Sleep(time.Hour) // the user is asked, and is away
		w.parent.Model = "p/claude-haiku-5"
		assert.Equal(t, w.launch(Request{Resume: id, Agent: "explore", Prompt: "Tabs."}), id)
		second := w.session(id)
		assert.Equal(t, second.Spec().Conversation, first.Spec().Conversation)
		assert.Equal(t, second.Spec().Model+second.Spec().PolicyName+second.Spec().Prompt, "claude-sonnet-5workerTabs.")
		second.answer("Used tabs.")
		assert.Equal(t, w.collect(id).Text, "Used tabs.")
		assert.Equal(t, w.charged, 200)
	})
}

func TestFailuresAreReportedAsSuch(t *testing.T) {
	for want, play := range map[string]func(*fakeSession){
		"an extension failed": func(f *fakeSession) { f.work("so far"); f.finish(errors.New("an extension failed")) },
		"529 overloaded":      func(f *fakeSession) { f.work("so far"); f.fail("529 overloaded"); f.finish(nil) },
		"never answered":      func(f *fakeSession) { f.finish(nil) },
	} {
		inWorld(t, func(t *testing.T, w *world) {
			id := w.background("worker")
			w.session(id).write("half.txt")
			play(w.session(id))
			contains(t, w.Pending()[0].Text, "failed", want, "Changed files: half.txt")
			w.expect("failed running", id, w.foreground("worker"))
		})
	}
}

func TestRefusedRoutedModelFallsBackToTheParents(t *testing.T) {
	for failure, fallsBack := range map[string]bool{
		"404 The model does not exist": true, `403 {"type":"error"}`: true, "429 Too many requests": true,
		`{"error":{"code":404,"message":"not found"}}`: true, "400 too long: 404 tokens over": false, "529 overloaded": false,
	} {
		inWorld(t, func(t *testing.T, w *world) {
			routed, late := w.session(w.foreground("explore")), w.session(w.foreground("explore"))
			pinned := w.session(w.launch(Request{Agent: "explore", Model: "p/claude-haiku-5"}))
			late.work("")
			for _, f := range []*fakeSession{routed, late, pinned} {
				f.fail(failure)
			}
			assert.Equal(t, late.Fallback(), nil)
			assert.Equal(t, pinned.Fallback(), nil)
			next := routed.Fallback()
			assert.Equal(t, next != nil, fallsBack)
			if fallsBack {
				assert.Equal(t, next.Model, "claude-opus-5")
				assert.Equal(t, routed.Fallback(), nil)
				routed.answer("found")
				contains(t, w.collect(routed.Spec().ID).Report(), "completed [p/claude-opus-5", "refused p/claude-haiku-5")
			}
		})
	}
}

func TestEvents(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("explore")
		w.must(w.Steer(id, "left", FromParent))
		_, err := w.session(id).NotifyParent("halfway")
		w.must(err)
		w.session(id).emit(object{"type": "compaction_end", "result": object{}})
		w.session(id).work("")
		w.session(id).answer("done")
		w.session(w.launch(Request{Resume: id})).answer("again")
		w.Stop(w.foreground("explore"))
		assert.Equal(t, strings.Join(w.events, " "), "created started steered update compacted completed resuming resumed started failed")
	})
}

func TestPersonSteersAndAnswers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("worker")
		w.must(w.Reply(t.Context(), id, "left"))
		page, err := w.Page(id, 0)
		w.must(err)
		assert.Equal(t, page.Pending[0], w.session(id).work(""))
		_, err = w.session(id).AskParent("Tabs\nor spaces?")
		w.must(err)
		w.session(id).work("")
		assert.Equal(t, w.Widget().Heading+"; "+w.Widget().Rows[0].Detail, "Subagents: 1 asking; Tabs or spaces?")

		w.must(w.Reply(t.Context(), id, "Tabs."))
		w.expect("running", id)
		w.session(id).answer("done")
		assert.Equal(t, w.Pending()[0].Wake, true) // The parent started it, and is waiting.
		w.session(w.launch(Request{Agent: "explore", Background: new(true), ByUser: true})).answer("mine")
		assert.Equal(t, slices.IndexFunc(w.Pending(), func(n Notification) bool { return !n.Wake }) >= 0, true)
	})
}

func TestRecordOfTheFirstReleaseIsResumed(t *testing.T) {
	inWorld(t, func(t *testing.T, first *world) {
		dirs := first.options.Dirs
		first.must(dirs.Own("subagents/0a0b0c0d/conversation.jsonl").Write("{}\n"))
		first.must(dirs.Own("subagents/0a0b0c0d/record.json").Write(`{"version":1,"session":"old","runs":1,"inherited":3,
			"result":{"id":"0a0b0c0d","agent":"worker","model":"p/claude-haiku-5","state":"completed","ended":"2000-01-01T00:00:00Z","text":"kept"},
			"letters":[{"id":"0a0b0c0d/result/1","text":"undelivered","wake":true}]}`))
		w := newWorld(t, Options{Dirs: dirs, Session: "old"})
		assert.Equal(t, w.Pending()[0].Text, "undelivered")
		assert.Equal(t, w.session(w.launch(Request{Resume: "0a0b0c0d"})).Spec().Model, "claude-haiku-5")
	})
}

func TestRunOfAnotherProcessIsLeftAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.background("worker")
		newWorld(t, w.options).expect("gone", id)
		w.session(id).answer("done")
		newWorld(t, w.options).expect("completed", id)
	})
}

func TestStuckChildIsStopped(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id := w.foreground("explore")
		w.session(id).emit(object{"type": "tool_execution_start", "toolName": "grep", "args": object{"pattern": "needle"}})
		w.session(id).work("")
		w.session(id).stuck.Store(true)
		w.Interrupt()
		assert.Equal(t, w.sessions(), 0)
		contains(t, w.collect(id).Report(), "was stopped", "grep needle")
	})
}

func TestLongResultIsCutForTheModelAndKeptWhole(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, text := w.foreground("explore"), strings.Repeat("€", longestText)
		w.session(id).answer(text)
		result := w.collect(id)
		whole, err := os.ReadFile(result.Whole)
		w.must(err)
		assert.Equal(t, string(whole) == text && result.Text == text, true)
		assert.Equal(t, len(result.Report()) < longestText+500, true)
		contains(t, result.Report(), "€…", result.Whole)
	})
}

func TestChildrenAreFoundAgainByTheirSession(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		done, running := w.background("explore"), w.background("explore")
		w.session(done).answer("kept")
		w.Close()
		_, err := w.Launch(t.Context(), Request{Agent: "explore", Prompt: "late"})
		contains(t, err, "closed")

		newWorld(t, Options{Dirs: w.options.Dirs, Session: "two"}).expect("gone gone", done, running)
		again := newWorld(t, w.options)
		again.expect("completed stopped", done, running)
		assert.Equal(t, len(again.Pending()), 2)
		assert.Equal(t, again.Pending()[0].Wake, false)
		again.session(again.launch(Request{Resume: running})).answer("went on")
		again.Close()

		time.Sleep(13 * time.Hour)
		assert.Equal(t, newWorld(t, Options{Dirs: w.options.Dirs, Session: "two"}).foldersKept(), 0)
	})
}

func TestUnsavedSessionLeavesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, saved *world) {
		w := newWorld(t, Options{Dirs: saved.options.Dirs})
		w.foreground("explore")
		w.Close()
		assert.Equal(t, w.foldersKept(), 0)
	})
}

// ask opens a dialog, and gives its answer, or "" for none.
func (f *fakeSession) ask(timeout time.Duration) <-chan string {
	answer := make(chan string, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		answer <- *cmp.Or(f.ShowDialog(ctx, Dialog{Title: "Allow?", Options: []string{"Yes", "No"}}), new(""))
	}()
	return answer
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
		firstAnswer := w.session(first).ask(time.Hour)
		contains(t, (<-shown).Title, first, "explore", "Allow?")
		assert.Equal(t, <-w.session(second).ask(time.Second), "")
		secondAnswer := w.session(second).ask(time.Hour)
		synctest.Wait()
		assert.Equal(t, len(shown), 0)
		answers <- "Yes"
		assert.Equal(t, <-firstAnswer, "Yes")
		contains(t, (<-shown).Title, second)
		w.Interrupt()
		w.expect("stopped stopped", first, second)
		assert.Equal(t, <-secondAnswer, "")
	})
}

func TestDialogIsRefusedAtOnceWhenNobodyCanAnswer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, start := w.foreground("explore"), time.Now()
		assert.Equal(t, <-w.session(id).ask(time.Hour), "")
		assert.Equal(t, time.Since(start), 0)
		w.session(id).answer("could not")
		contains(t, w.collect(id).Report(), "nobody can answer", "Allow?")
	})
}
