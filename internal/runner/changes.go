package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
	"github.com/extensionsettings/extension-settings/subagents"
)

// prepareFolder returns the folder that the run works in, and its worktree if it has one.
func (run *Run) prepareFolder() (folder string, worktree *checkout.Worktree, err error) {
	project := run.runner.options.Dirs.Project
	root, inGit := checkout.Root(project)
	if run.plan.agent.Isolation != subagents.IsolationWorktree {
		run.root = root
		if inGit && run.plan.tools.Writes {
			run.snapshot, _ = checkout.TakeSnapshot(root) // Without git, edit and write still name their files.
		}
		return project, nil, nil
	}
	worktree, err = run.openWorktree()
	if err == nil {
		run.change(func(c *child) {
			c.Worktree = &worktree.Location
			c.WorkOnBranch = false
			run.runner.save(c) // before there is any work to lose
		})
		run.root = worktree.Path
		folder, err = worktree.Folder(project)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot make the subagent's worktree: %w", err)
	}
	return folder, worktree, nil
}

// openWorktree returns the worktree of an earlier run, or else a new one.
func (run *Run) openWorktree() (*checkout.Worktree, error) {
	var stored record
	run.change(func(c *child) { stored = c.record })
	worktrees := run.runner.Worktrees()
	if stored.WorkOnBranch && stored.Worktree != nil {
		err := worktrees.store().Restore(stored.ID, *stored.Worktree)
		if err != nil {
			return nil, err
		}
	}
	earlier, err := worktrees.open(stored.ID)
	if errors.Is(err, checkout.ErrNotFound) {
		return worktrees.store().Add(stored.ID, stored.Agent, stored.Task, run.runner.options.Dirs.Project)
	}
	if err != nil {
		return nil, err
	}
	return earlier, earlier.Refresh()
}

// worktreeInstructions tells a subagent where its worktree is, and which ignored files
// it lacks.
func worktreeInstructions(worktree *checkout.Worktree) string {
	text := fmt.Sprintf("%s is your own git worktree, a copy of %s. Work only in the copy, whatever paths your task names. "+
		"The user gets your files as you leave them, so you need not commit. "+
		"Files with the user's uncommitted work are hidden from git, so do not stash, reset or rebase.", worktree.Path, worktree.Root)
	if len(worktree.Missing) > 0 {
		text += " The copy lacks ignored files, such as: " + listFiles(worktree.Missing)
	}
	return text
}

// absolute resolves a path from a tool's arguments against the run's folder.
func (run *Run) absolute(path string) string {
	home, _ := os.UserHomeDir() // Without one, the path stays relative.
	path = paths.ExpandHome(path, home)
	if rest, isURL := strings.CutPrefix(path, "file://"); isURL {
		path = paths.Unescape(rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(run.spec.Folder, path)
}

// CheckWrite refuses an edit or write in the user's checkout by a run that has a
// worktree. That can happen when the task names an absolute path. The bridge has already
// asked Pi to resolve path.
func (run *Run) CheckWrite(path string) error {
	worktree := run.result().Worktree
	path = run.absolute(path)
	if _, inside := checkout.Relative(run.root, path); inside || worktree == nil {
		return nil
	}
	if name, inside := checkout.Relative(worktree.Root, path); inside {
		return fmt.Errorf("%s is in the user's checkout; change %s in your worktree instead", path, filepath.Join(worktree.Path, name))
	}
	return nil
}

// Originals is like [Worktrees.Originals]. For a run in a worktree, a path in the user's
// checkout is its own original: the run's folder is elsewhere, so relative rules miss that path.
func (run *Run) Originals(named []string) ([]string, error) {
	originals, err := run.runner.Worktrees().Originals(named)
	worktree := run.result().Worktree
	if err != nil || worktree == nil {
		return originals, err
	}
	for i, path := range named {
		if _, inCheckout := checkout.Relative(worktree.Root, path); inCheckout {
			originals[i] = cmp.Or(originals[i], path)
		}
	}
	return originals, nil
}

// TakeLock waits until a run in a worktree holds the writer's lock, which it keeps until
// it ends. The run needs the lock before it calls an MCP tool that can write, because
// MCP servers work on the user's checkout and not on the worktree.
func (run *Run) TakeLock(ctx context.Context) error {
	for {
		var held bool
		err := run.update(func(c *child) error {
			held = run.runner.writer.take(c)
			if !held {
				c.Detail = run.runner.writer.describeWait()
			}
			return nil
		})
		if held || err != nil {
			return err
		}
		select {
		case <-time.After(pollWhileQueued):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// beginWrite notes a tool call that may change files. Only edit and write name their
// file.
func (run *Run) beginWrite(id, tool string, arguments gjson.Result) {
	if tool == "edit" || tool == "write" {
		run.writing[id], _ = checkout.Relative(run.root, run.absolute(arguments.Get("path").Str))
	} else if !pi.OnlyReads(tool) && tool != "ask_parent" && tool != "notify_parent" {
		run.ranOthers = true
	}
}

func (run *Run) endWrite(id string, failed bool) {
	name := run.writing[id]
	c := run.child
	delete(run.writing, id)
	if name != "" && !failed && !slices.Contains(c.Files, name) {
		c.Files = append(slices.Clip(c.Files), name)
		run.runner.save(c) // for the result, should the host die
	}
}

// changes are what a run has left behind.
type changes struct {
	files    []string
	worktree *checkout.Location
	notes    []string
}

// collectChanges finds the files that a finished run changed. It removes the run's
// worktree if that has no work.
func (run *Run) collectChanges(result Result) changes {
	found := changes{files: slices.Clone(result.Files), worktree: result.Worktree}
	if found.worktree == nil {
		// Git cannot tell who changed a file, so it is asked only if edit and write cannot say.
		if run.snapshot != nil && run.ranOthers {
			changed, _ := run.snapshot.Changed() // On failure, the files of edit and write are still reported.
			found.files = append(found.files, changed...)
		}
		return found
	}
	worktree, err := run.runner.Worktrees().open(result.ID)
	if errors.Is(err, checkout.ErrNotFound) {
		found.worktree = nil
		return found
	}
	var work checkout.Work
	if err == nil {
		work, err = worktree.Work()
	}
	if err != nil {
		found.notes = append(found.notes, "the worktree is kept, since its changes cannot be read: "+err.Error())
		return found
	}
	outside := slices.DeleteFunc(found.files, filepath.IsLocal)
	found.files = slices.Concat(work.Files, outside)
	if work.Empty() && worktree.Discard() == nil {
		found.worktree = nil
		found.notes = append(found.notes, "nothing changed in the worktree, so it was removed")
	}
	return found
}

func (c *child) setChanges(found changes) {
	slices.Sort(found.files)
	c.Files = slices.Compact(found.files)
	c.Worktree = found.worktree
	c.Apply = ""
	if c.Worktree != nil {
		c.Apply = worktreeCommand("apply", c.ID)
	}
	for _, note := range found.notes {
		c.note(note)
	}
}

// hasWorktree reports whether the worktree still exists. It checks the disk, because any
// session or shell can apply or discard a worktree.
func (r Result) hasWorktree() bool {
	if r.Worktree == nil {
		return false
	}
	_, err := os.Lstat(r.Worktree.Path)
	return err == nil
}

// Diff returns the changes of a child's latest run, or of a kept worktree.
func (r *Runner) Diff(id string) (string, error) {
	const mostFiles = 200
	worktree, err := r.Worktrees().open(id)
	if err == nil {
		return worktree.Diff(mostFiles)
	}
	result, err := r.Peek(id)
	if err != nil {
		return "", err
	}
	root, _ := checkout.Root(r.options.Dirs.Project)
	return checkout.Diff(root, result.Files[:min(len(result.Files), mostFiles)])
}
