package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/paths"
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
	worktree, err = run.openWorktree(root)
	if err == nil {
		run.change(func(c *child) {
			c.Worktree = worktree
			run.runner.save(c) // before there is any work to lose
		})
		run.root = worktree.Path
		folder, err = worktree.Enter(project)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot make the subagent's worktree: %w", err)
	}
	return folder, worktree, nil
}

func (run *Run) openWorktree(root string) (*checkout.Worktree, error) {
	result := run.result()
	if result.Worktree != nil {
		earlier := *result.Worktree
		if exists, err := earlier.Reopen(); exists || err != nil {
			return &earlier, err
		}
	}
	// It lies apart from the conversation, which retention removes.
	return checkout.AddWorktree(root, run.runner.options.Dirs.Own("worktrees/"+result.ID).Path, "subagent/"+result.ID)
}

// absolute reads the path in a tool's arguments as Pi does.
func (run *Run) absolute(path string) string {
	home, _ := os.UserHomeDir() // Without one, the path stays relative.
	path = paths.ExpandHome(strings.TrimPrefix(path, "@"), home)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(run.spec.Folder, path)
}

// CheckWrite refuses an edit or a write by which a run in a worktree would change
// the user's checkout, as it would by following a path from its task.
func (run *Run) CheckWrite(path string) error {
	worktree, path := run.result().Worktree, run.absolute(path)
	if _, inside := checkout.Relative(run.root, path); inside || worktree == nil {
		return nil
	}
	if name, inside := checkout.Relative(worktree.Root, path); inside {
		return fmt.Errorf("%s is in the user's checkout; change %s in your worktree instead", path, filepath.Join(worktree.Path, name))
	}
	return nil
}

// TakeLock returns once a run in a worktree holds the writer's lock, which it then
// keeps. It is for a call of an MCP tool that can write, since servers see the
// user's checkout.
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

func (run *Run) beginWrite(id, tool string, arguments gjson.Result) {
	if tool == "edit" || tool == "write" {
		run.writing[id], _ = checkout.Relative(run.root, run.absolute(arguments.Get("path").Str))
	} else if !subagents.ReadOnly(tool) && tool != "ask_parent" && tool != "notify_parent" {
		run.ranOthers = true
	}
}

func (run *Run) endWrite(id string, failed bool) {
	name, c := run.writing[id], run.child
	delete(run.writing, id)
	if name != "" && !failed && !slices.Contains(c.Files, name) {
		c.Files = append(slices.Clip(c.Files), name)
		run.runner.save(c) // for the result, should the host die
	}
}

// changes are what a run has left behind.
type changes struct {
	files    []string
	worktree *checkout.Worktree
	apply    string
	notes    []string
}

// collectChanges is for a run whose session is gone. It commits the work in a
// worktree, and removes a worktree that has none.
func (run *Run) collectChanges(result Result) changes {
	found := changes{files: slices.Clone(result.Files), worktree: result.Worktree}
	if found.worktree == nil {
		// Git cannot tell who changed a file, so it is asked only if edit and write cannot say.
		if run.snapshot != nil && run.ranOthers {
			changed, _ := run.snapshot.Changed() // Those of edit and write are still named.
			found.files = append(found.files, changed...)
		}
		return found
	}
	committed, commitErr := found.worktree.Commit(result.Task)
	ignored, err := found.worktree.Ignored(result.Files)
	if err = cmp.Or(commitErr, err); err != nil {
		found.notes = append(found.notes, "the work could not be committed, and stays in the worktree's files: "+err.Error())
		return found
	}
	found.files = slices.Concat(committed, slices.DeleteFunc(found.files, filepath.IsLocal))
	if len(ignored) > 0 {
		found.notes = append(found.notes, "git ignores these files, so they are only in the worktree: "+listFiles(ignored))
	}
	switch {
	case len(committed) > 0:
		found.apply = found.worktree.ApplyCommand()
	case len(ignored) == 0 && !run.child.KeepWorktree && found.worktree.RemoveIfUnchanged():
		found.worktree, found.notes = nil, append(found.notes, "nothing changed in the worktree, so it was removed")
	}
	return found
}

func (c *child) setChanges(found changes) {
	slices.Sort(found.files)
	c.Files, c.Worktree, c.Apply = slices.Compact(found.files), found.worktree, found.apply
	c.KeepWorktree = c.Worktree != nil
	for _, note := range found.notes {
		c.note(note)
	}
}

// Diff returns the changes of a child's latest run, as far as git can show them.
func (r *Runner) Diff(id string) (string, error) {
	const mostFiles = 200
	result, err := r.Peek(id)
	if err != nil {
		return "", err
	}
	if result.Worktree != nil {
		return result.Worktree.Diff()
	}
	root, _ := checkout.Root(r.options.Dirs.Project)
	return checkout.Diff(root, result.Files[:min(len(result.Files), mostFiles)])
}
