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

	"github.com/gofrs/flock"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
)

// Worktrees manages the subagent worktrees of every session and project. A worktree
// outlasts its subagent's conversation, until the user applies or discards it.
type Worktrees struct{ Dirs pi.Dirs }

func (s Worktrees) store() checkout.Store {
	return checkout.Store{Dir: filepath.Dir(s.Dirs.Own("worktrees").Path)}
}

// open opens a worktree. A worktree in format version 1 gets its missing fields from its
// subagent's record, if that still exists.
func (s Worktrees) open(id string) (*checkout.Worktree, error) {
	worktree, err := s.store().Open(id)
	if errors.Is(err, checkout.ErrNotFound) {
		return nil, fmt.Errorf(
			"%w as %q: it may have been applied or discarded; `extension-settings subagents worktrees` lists the others",
			err, id,
		)
	}
	if err != nil || worktree.Version > 1 {
		return worktree, err
	}
	if stored := storedChild(s.Dirs, id); stored.Worktree != nil {
		worktree.Root = stored.Worktree.Root
		worktree.Project = stored.Worktree.Root
		worktree.Base = stored.Worktree.Base
		worktree.Agent = stored.Agent
		worktree.Task = stored.Task
		worktree.Created = stored.Launched
	}
	return worktree, nil
}

// List returns the worktrees, oldest first, and why any cannot be read. It changes nothing.
func (s Worktrees) List() (worktrees []*checkout.Worktree, problems []error) {
	for _, id := range s.store().IDs() {
		worktree, err := s.open(id)
		if err != nil {
			problems = append(problems, err)
		} else {
			worktrees = append(worktrees, worktree)
		}
	}
	slices.SortStableFunc(worktrees, func(a, b *checkout.Worktree) int { return a.Created.Compare(b.Created) })
	return worktrees, problems
}

// Originals returns, for each of the absolute paths, the path in a user's checkout
// that it is a worktree's copy of, or "". It fails for a worktree whose checkout is not
// known, since the rules for the original cannot be checked then.
func (s Worktrees) Originals(copies []string) ([]string, error) {
	originals := make([]string, len(copies))
	roots := map[string]string{}
	for i, path := range copies {
		below, inside := checkout.Relative(s.Dirs.Own("worktrees").Path, path)
		if !inside {
			continue
		}
		id, name, _ := strings.Cut(below, "/")
		if roots[id] == "" {
			worktree, err := s.open(id)
			switch {
			case errors.Is(err, checkout.ErrNotFound):
				continue
			case err != nil:
				return nil, fmt.Errorf("cannot tell which rules hold for %s: %w", path, err)
			case worktree.Root == "":
				return nil, fmt.Errorf("cannot tell which rules hold for %s: the checkout that it was copied from is gone", path)
			}
			roots[id] = worktree.Root
		}
		originals[i] = filepath.Join(roots[id], name)
	}
	return originals, nil
}

// ErrRunning is for a worktree whose subagent is at work in it.
var ErrRunning = errors.New("is still running")

// with keeps the subagent from resuming while f runs. One f runs at a time across all
// processes, since a merge must see the result of the merge before it.
func (s Worktrees) with(id string, f func(*checkout.Worktree) error) error {
	turn := flock.New(s.Dirs.Own("writers/worktrees.lock").Path)
	_ = os.MkdirAll(filepath.Dir(turn.Path()), 0o700)
	_ = turn.Lock() // Where files cannot be locked, nobody has it.
	defer turn.Close()
	worktree, err := s.open(strings.TrimSpace(id))
	if err != nil {
		return err
	}
	c := child{dir: filepath.Join(childrenDir(s.Dirs), worktree.ID)}
	owner, free := c.claim()
	if !free {
		return fmt.Errorf("subagent %s %w: wait for its end, or stop it", worktree.ID, ErrRunning)
	}
	defer owner.Close()
	return f(worktree)
}

// Work returns what has yet to be applied of a worktree.
func (s Worktrees) Work(id string) (work checkout.Work, err error) {
	err = s.with(id, func(worktree *checkout.Worktree) error {
		work, err = worktree.Work()
		return err
	})
	return work, err
}

var errInsideSubagent = errors.New("a subagent cannot apply or discard a worktree")

// Apply merges a worktree's work into the user's files. See [checkout.Worktree.Apply].
func (s Worktrees) Apply(id string, markers bool) (applied Applied, err error) {
	if InsideSubagent(s.Dirs) {
		return applied, errInsideSubagent
	}
	err = s.with(id, func(worktree *checkout.Worktree) error {
		applied.ID = worktree.ID
		applied.Root = worktree.Root
		applied.Path = worktree.Path
		applied.markers = markers
		applied.Applied, err = worktree.Apply(markers)
		return err
	})
	return applied, err
}

// Loss says what discarding a worktree would lose, or "" if nothing.
func (s Worktrees) Loss(id string) (string, error) {
	work, err := s.Work(id)
	switch {
	case errors.Is(err, checkout.ErrNotFound), errors.Is(err, ErrRunning):
		return "", err
	case err != nil:
		return "It may have work that was never applied (" + err.Error() + ")", nil //nolint:nilerr // The user decides.
	case len(work.Files) > 0:
		return "It has work that was never applied, or only with conflicts: " + listFiles(work.Files), nil
	case work.Commits:
		return "It has commits or staged changes of its own", nil
	}
	return "", nil
}

// Discard removes a worktree and its branch, whatever they hold.
func (s Worktrees) Discard(id string) error {
	if InsideSubagent(s.Dirs) {
		return errInsideSubagent
	}
	return s.with(id, (*checkout.Worktree).Discard)
}

// Applied is the outcome of applying a worktree.
type Applied struct {
	ID   string `json:"id"`
	Root string `json:"root"`
	Path string `json:"path"`
	checkout.Applied

	markers bool
}

// Lines describes the outcome. withMarkers tells the reader how to ask for conflict
// markers.
func (a Applied) Lines(withMarkers string) []string {
	if len(a.Conflicts) > 0 && !a.markers {
		return []string{
			"Nothing was changed, because these files conflict: " + listFiles(a.Conflicts),
			"To apply the rest and write conflict markers, " + withMarkers,
		}
	}
	lines := []string{"Applied " + a.ID + ": " + cmp.Or(listFiles(a.Files), "no file needed a change")}
	add := func(heading string, names []string) {
		if len(names) > 0 {
			lines = append(lines, heading+listFiles(names))
		}
	}
	unmarked := slices.DeleteFunc(slices.Clone(a.Conflicts), func(name string) bool { return slices.Contains(a.Marked, name) })
	add("Resolve the conflict markers in: ", a.Marked)
	add("These conflict, cannot take markers, and are left as they were: ", unmarked)
	add("These are ignored by git, exist on both sides, and are left as they were: ", a.Skipped)
	add("Deleted: ", a.Deleted)
	if a.Backup != "" {
		lines = append(lines, "Your earlier versions that git cannot give back are saved in "+printable.Line(a.Backup))
	}
	add("The subagent deleted these ignored files, and yours are kept: ", a.Spared)
	add("These have the worktree's path in their text, so correct them or make them again: ", a.Tied)
	add("Its other commits are kept as ", a.Kept)
	if a.Removed {
		return append(lines, "The worktree is removed.")
	}
	removal := "To remove it: " + worktreeCommand("discard", a.ID)
	if len(a.Conflicts) > 0 {
		removal = "To remove it, once you have resolved the conflicts: " + worktreeCommand("discard", a.ID) + " --force"
	}
	return append(lines, "The worktree is kept: "+printable.Line(a.Path), removal)
}

func worktreeCommand(verb, id string) string {
	return "extension-settings subagents " + verb + " " + printable.ShellArgument(id)
}

// Age formats how long ago created was, such as "3 hours".
func Age(created time.Time) string {
	const day = 24 * time.Hour
	switch age := max(0, time.Since(created)); {
	case age < time.Hour:
		return count(int64(age/time.Minute), "minute")
	case age < day:
		return count(int64(age/time.Hour), "hour")
	default:
		return count(int64(age/day), "day")
	}
}

// Worktrees returns the worktrees of every session.
func (r *Runner) Worktrees() Worktrees { return Worktrees{r.options.Dirs} }

// ApplyForModel is [Worktrees.Apply] for the parent's model, which may change the
// user's files in this way only if it may write them itself.
func (r *Runner) ApplyForModel(ctx context.Context, id string) (Applied, error) {
	parent, err := r.options.Describe(ctx, Needs{Trusted: r.options.Trusted()})
	if err != nil {
		return Applied{}, err
	}
	mayWrite := slices.ContainsFunc(parent.Tools.Tools, func(tool toolset.Tool) bool {
		return tool.Active && (tool.Name == "edit" || tool.Name == "write")
	})
	if !mayWrite {
		return Applied{}, errors.New("you may not change files now; the user can apply the work in /subagents")
	}
	id = strings.TrimSpace(id)
	if !slices.ContainsFunc(r.keptWorktrees(), func(w *checkout.Worktree) bool { return w.ID == id }) {
		return Applied{}, fmt.Errorf("this checkout has no worktree %q: the id is wrong, or it has been applied or discarded", id)
	}
	return r.Worktrees().Apply(id, false)
}

// keptWorktrees returns the worktrees of the parent's checkout.
func (r *Runner) keptWorktrees() []*checkout.Worktree {
	all, _ := r.Worktrees().List() // `subagents worktrees` and doctor name those that cannot be read.
	root, _ := checkout.Root(r.options.Dirs.Project)
	return slices.DeleteFunc(all, func(w *checkout.Worktree) bool { return w.Root == "" || !paths.Same(w.Root, root) })
}

// CloseAndReport is [Runner.Close]. It says what was stopped and left behind, or "" if nothing.
func (r *Runner) CloseAndReport() string {
	children := r.List()
	r.Close()
	var stopped int64
	var kept []string
	worktrees := r.Worktrees().store().IDs()
	for _, status := range children {
		if status.State.Active() {
			stopped++
		}
		if slices.Contains(worktrees, status.ID) {
			kept = append(kept, status.ID)
		}
	}
	var sentences []string
	if stopped > 0 {
		sentences = append(sentences, "Stopped "+count(stopped, "subagent")+".")
	}
	if len(kept) > 0 {
		sentences = append(sentences, "Work is kept in "+count(int64(len(kept)), "worktree")+": "+strings.Join(kept, ", ")+".",
			"See /subagents, or run: extension-settings subagents worktrees")
	}
	return strings.Join(sentences, " ")
}
