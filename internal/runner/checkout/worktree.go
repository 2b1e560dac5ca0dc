package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Worktree is a second checkout of a repository, on a branch of its own.
type Worktree struct {
	Root   string `json:"root"` // the user's checkout
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// Base is the commit that holds the user's files as they were at the start.
	Base string `json:"base"`
}

// administering is held while a worktree is added or removed. Git fails on
// another's that is half made.
var administering sync.Mutex

func administer(root string, args ...string) error {
	administering.Lock()
	defer administering.Unlock()
	_, err := git{dir: root}.run(args...)
	return err
}

// AddWorktree makes a worktree at path with root's files as they are, uncommitted
// and untracked ones included.
func AddWorktree(root, path, branch string) (*Worktree, error) {
	g := git{dir: root}
	tree, err := g.withAllStaged(func(g git) (string, error) { return g.line("write-tree") })
	if err != nil {
		return nil, err
	}
	base, err := g.commitTree(tree, "Uncommitted work that a subagent started from", g.commit("HEAD"))
	if err != nil {
		return nil, err
	}
	// Git would let other users read the copy, whatever guards the original.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := administer(root, "worktree", "add", "--quiet", "-b", branch, path, base); err != nil {
		return nil, err
	}
	return &Worktree{Root: root, Path: path, Branch: branch, Base: base}, nil
}

// commitTree returns a commit of tree. That is the parent itself if there is
// one, and it has that tree. Empty parents are skipped.
func (g git) commitTree(tree, message string, parents ...string) (string, error) {
	parents = slices.Compact(slices.DeleteFunc(parents, func(id string) bool { return id == "" }))
	if len(parents) == 1 {
		if has, _ := g.line("rev-parse", parents[0]+"^{tree}"); has == tree {
			return parents[0], nil
		}
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return g.line(append(args, tree)...)
}

// Enter returns the worktree's counterpart of a folder in the user's checkout.
// It copies that folder's ignored .pi files there, because extensions read
// their rules from the folder of the session.
func (w *Worktree) Enter(project string) (string, error) {
	relative, _ := Relative(w.Root, project)
	folder := filepath.Join(w.Path, relative)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	ignored, err := git{dir: project}.list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--",
		".pi", ":!.pi/npm", ":!.pi/git", ":!.pi/sessions", ":!*/node_modules/*")
	for _, name := range ignored {
		from, to := filepath.Join(project, name), filepath.Join(folder, name)
		if info, statErr := os.Stat(from); statErr == nil && info.IsDir() { // a link, or a repository
			_ = os.Symlink(from, to) // It is there already on a resume.
		} else if statErr == nil {
			err = errors.Join(err, copyFile(from, to))
		}
	}
	return folder, err
}

func (w *Worktree) ref() string { return "refs/heads/" + w.Branch }

// Reopen readies the worktree for more work. It reports false if the user has
// removed both it and its branch. Work that the user has applied becomes part
// of Base, so that it is not applied twice.
func (w *Worktree) Reopen() (bool, error) {
	g := git{dir: w.Root}
	tip := g.commit(w.ref())
	if _, err := os.Stat(w.Path); err != nil {
		if tip == "" {
			return false, nil
		}
		if err := administer(w.Root, "worktree", "add", "--quiet", "--force", w.Path, w.Branch); err != nil {
			return false, err
		}
	}
	patch, err := g.run("diff-tree", "-p", "--binary", w.Base, w.ref())
	if err != nil {
		return false, err
	}
	g.input = patch
	if _, err := g.run("apply", "--check", "--reverse"); err == nil {
		w.Base = tip
	}
	return true, nil
}

// Commit puts all the work on the branch, and returns the files that differ from Base.
func (w *Worktree) Commit(message string) ([]string, error) {
	g := git{dir: w.Path}
	// Without its .git file, git would take whatever repository lies above the folder.
	if _, err := os.Lstat(filepath.Join(w.Path, ".git")); err != nil {
		return nil, fmt.Errorf("%s is no longer a git worktree", w.Path)
	}
	tree, err := g.withAllStaged(func(g git) (string, error) { return g.line("write-tree") })
	if err != nil {
		return nil, err
	}
	// The subagent may have made commits of its own, and on another branch.
	tip, err := g.commitTree(tree, message, g.commit(w.ref()), g.commit("HEAD"))
	if err != nil {
		return nil, err
	}
	if _, err := g.run("update-ref", w.ref(), tip); err != nil {
		return nil, err
	}
	_, _ = g.run("reset", "--quiet") // It only tidies the index, which a killed git may have left locked.
	return g.list("diff-tree", "-r", "-z", "--name-only", w.Base, tip)
}

// Ignored returns the work that git ignores, and that is therefore on no branch.
// Of what [Worktree.Enter] may have copied, only the written files count.
func (w *Worktree) Ignored(written []string) ([]string, error) {
	g := git{dir: w.Path}
	ignored, err := g.list("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	inPiFolder := func(name string) bool {
		return filepath.IsLocal(name) && slices.Contains(strings.Split(name, "/"), ".pi")
	}
	g.input = strings.Join(slices.DeleteFunc(slices.Clone(written), func(name string) bool { return !inPiFolder(name) }), "\x00")
	configuration, _ := g.list("check-ignore", "-z", "--stdin") // It fails if there are none.
	return append(slices.DeleteFunc(ignored, inPiFolder), configuration...), err
}

// RemoveIfUnchanged removes the worktree and its branch if, after [Worktree.Commit],
// the branch is still at Base.
func (w *Worktree) RemoveIfUnchanged() bool {
	if (git{dir: w.Root}).commit(w.ref()) != w.Base {
		return false
	}
	// Without --force, git refuses if anything but ignored files would be lost.
	return administer(w.Root, "worktree", "remove", w.Path) == nil && administer(w.Root, "branch", "--delete", "--force", w.Branch) == nil
}

// Diff returns the work so far, committed or not.
func (w *Worktree) Diff() (string, error) {
	if _, err := os.Stat(w.Path); err != nil {
		return git{dir: w.Root}.run("diff-tree", "-p", w.Base, w.ref())
	}
	return git{dir: w.Path}.withAllStaged(func(g git) (string, error) { return g.run("diff-index", "--cached", "-p", w.Base) })
}

// ApplyCommand returns the shell command that applies the work to the user's
// files. It stages nothing, and changes nothing if any part conflicts.
func (w *Worktree) ApplyCommand() string {
	in := "git -C " + printable.ShellArgument(w.Root)
	return fmt.Sprintf("%s diff-tree -p --binary %.12s %s | %s apply --whitespace=nowarn", in, w.Base, w.Branch, in)
}

// RemoveCommand returns the shell command that discards the worktree and its branch.
func (w *Worktree) RemoveCommand() string {
	in := "git -C " + printable.ShellArgument(w.Root)
	return fmt.Sprintf("%s worktree remove %s && %s branch -D %s", in, printable.ShellArgument(w.Path), in, w.Branch)
}
