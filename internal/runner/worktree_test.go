package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/extensionsettings/extension-settings/internal/pi"
)

// sh runs a script in a folder, and returns its output.
func (w *world) sh(folder, script string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), "sh", "-ec", script)
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// inRepository gives test a project in the folder "app" of a repository with work of every kind in it.
func inRepository(t *testing.T, test func(t *testing.T, w *world, root string)) {
	t.Helper()
	testbed.NeedProgram(t, "sh")
	testbed.SetHome(t, t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		root := filepath.Join(t.TempDir(), "it's here")
		setup := &world{t: t}
		setup.must(os.MkdirAll(filepath.Join(root, "app", ".pi"), 0o700))
		setup.sh(root, `git init -q; printf '*.log\n.pi\n' >.gitignore; echo old >app/kept; echo old >gone; git add .
			git -c user.name=u -c user.email=u@example.com commit -qm first; git config diff.noprefix true
			printf '#!/bin/sh\nexit 1\n' | tee .git/hooks/post-checkout >.git/hooks/pre-commit; chmod +x .git/hooks/*
			echo staged >app/kept; git add app; echo unstaged >>app/kept; echo new >app/untracked; rm gone; echo rule >app/.pi/rules; echo x >app/a.log`)
		test(t, newWorld(t, Options{Dirs: pi.Dirs{Agent: t.TempDir(), Project: filepath.Join(root, "app")}, Session: "one"}), root)
	})
}

const stateOfCheckout = "git status --short --branch; git diff; git diff --cached; git rev-parse HEAD"

func (w *world) inWorktree() *fakeSession {
	return w.session(w.launch(Request{Agent: "worker", Isolation: "worktree"}))
}

func (w *world) apply(id string) {
	w.t.Helper()
	applied, err := w.Worktrees().Apply(id, false)
	w.must(err)
	assert.Equal(w.t, applied.Removed, true)
}

func TestWorktreesStartFromTheFilesAsTheyAre(t *testing.T) {
	inRepository(t, func(t *testing.T, w *world, root string) {
		before := w.sh(root, stateOfCheckout)
		writer, committer, idle := w.inWorktree(), w.inWorktree(), w.inWorktree()
		assert.Equal(t, w.sh(idle.Spec().Folder, "cat kept untracked .pi/rules; ls . .."), "staged\nunstaged\nnew\nrule\n.:\nkept\nuntracked\n\n..:\napp\n")
		contains(t, writer.CheckWrite(filepath.Join(root, "gone")), "user's checkout")
		w.must(writer.CheckWrite("../gone"))
		writer.write("ä b")
		writer.answer("done")
		w.sh(committer.Spec().Folder, `git -c core.hooksPath=none switch -qc other; echo more >>kept; printf '\0\1' >binary
			git add --all; git -c user.name=u -c user.email=u@example.com commit -qnam mine; rm untracked`)
		assert.Equal(t, w.sh(root, "git log --format=%s --name-only HEAD..other"), "mine\n\napp/binary\n")
		_, err := w.Worktrees().Apply(committer.Spec().ID, false)
		contains(t, err, "is still running")
		contains(t, w.Worktrees().Discard(committer.Spec().ID), "is still running")
		w.Stop(committer.Spec().ID)
		idle.answer("nothing to do")
		assert.Equal(t, w.sh(root, stateOfCheckout), before)

		assert.Equal(t, w.collect(idle.Spec().ID).Worktree, nil)
		assert.Equal(t, strings.Count(w.sh(root, "git worktree list; git branch"), "subagent/"), 3) // One worktree is on "other".
		written, committed := w.collect(writer.Spec().ID), w.collect(committer.Spec().ID)
		contains(t, written.Report(), "Changed files: app/ä b\n", "subagents apply "+written.ID)
		assert.Equal(t, strings.Join(committed.Files, " "), "app/binary app/kept app/untracked")
		w.apply(written.ID)
		w.apply(committed.ID)
		contains(t, w.collect(written.ID).Report(), "has been applied or discarded")
		assert.Equal(t, w.sh(root, "cat app/kept app/binary; git show :app/kept; test -e 'app/ä b'; test ! -e app/untracked"), "staged\nunstaged\nmore\n\x00\x01staged\n")

		resumed := w.session(w.launch(Request{Resume: written.ID}))
		resumed.write("second")
		resumed.answer("done")
		written = w.collect(written.ID)
		assert.Equal(t, strings.Join(written.Files, " "), "app/second") // What was applied is not offered again.

		time.Sleep(time.Hour)
		w.expect("gone", written.ID)
		assert.Equal(t, w.Overview().Rows[0].State, kept)
		_, err = w.ApplyForModel(t.Context(), written.ID)
		contains(t, err, "may not change files")
		w.apply(written.ID)
		w.sh(root, "test -e app/second")
	})
}

func TestWorktreeWithOnlyIgnoredWorkIsKept(t *testing.T) {
	inRepository(t, func(t *testing.T, w *world, _ string) {
		f := w.inWorktree()
		w.sh(f.Spec().Folder, "echo made >report.log")
		f.answer("done")
		contains(t, w.collect(f.Spec().ID).Report(), "Changed files: app/report.log")
		w.session(w.launch(Request{Resume: f.Spec().ID})).answer("nothing more")
		w.sh(f.Spec().Folder, "test -e report.log")
	})
}

func TestLockCoversTheWholeCheckout(t *testing.T) {
	inRepository(t, func(t *testing.T, w *world, root string) {
		w.must(w.options.Dirs.Global("agents/scout.md").Write("---\nisolation: none\n---\n"))
		above := newWorld(t, Options{Dirs: pi.Dirs{Agent: w.options.Dirs.Agent, Project: root}})
		holder := above.foreground("worker")
		waiting, scout, apart := w.foreground("worker"), w.foreground("scout"), w.inWorktree()
		w.expect("queued running", waiting, scout)
		contains(t, w.collect(waiting).Detail, holder, "another session")
		w.Stop(waiting)

		locked := make(chan error, 1)
		go func() { locked <- apart.TakeLock(t.Context()) }()
		time.Sleep(time.Second)
		assert.Equal(t, len(locked), 0)
		above.session(holder).emit(object{"type": "tool_execution_start", "toolName": "bash"})
		w.sh(root, "echo more >>app/kept; echo made >made")
		above.Stop(holder)
		contains(t, above.collect(holder).Report(), "Changed files: app/kept, made")
		diff, err := above.Diff(holder)
		w.must(err)
		contains(t, diff, "+more", "+made")
		w.must(<-locked)
		w.expect("queued", w.foreground("worker"))
	})
}

func TestACopyWhoseOriginalIsNotKnownIsRefused(t *testing.T) {
	inRepository(t, func(t *testing.T, w *world, root string) {
		session := w.inWorktree()
		copies := []string{filepath.Join(session.Spec().Folder, "kept"), root}
		originals, err := w.Worktrees().Originals(copies)
		w.must(err)
		assert.Equal(t, originals, []string{filepath.Join(root, "app", "kept"), ""})

		record := w.Worktrees().Dirs.Own("worktree-records/" + session.Spec().ID + "/record.json")
		w.must(record.Write("{"))
		_, err = w.Worktrees().Originals(copies)
		contains(t, err, "cannot tell which rules hold")
	})
}
