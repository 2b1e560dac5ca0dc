package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// administer runs one command at a time, across processes. Git fails on a worktree
// that another git has half made.
func (w *Worktree) administer(args ...string) error {
	administering.Lock()
	defer administering.Unlock()
	lock := flock.New(filepath.Join(w.store.Dir, "writers", "git.lock"))
	_ = os.MkdirAll(filepath.Dir(lock.Path()), 0o700)
	_ = lock.Lock() // Where files cannot be locked, the mutex still covers this process.
	defer lock.Close()
	_, err := git{dir: w.Root}.run(args...)
	return err
}

var administering sync.Mutex

// Add makes a worktree with the files of project's checkout as they are. Its branch
// begins at the checkout's HEAD. If it fails, it leaves nothing behind.
func (s Store) Add(id, agent, task, project string) (*Worktree, error) {
	w := &Worktree{ID: id, Agent: agent, Task: task, Project: project, Created: time.Now(), store: s}
	w.Root, _ = Root(project)
	w.Path = s.path(id)
	if exists(w.Path) {
		return nil, fmt.Errorf("%s exists already", w.Path)
	}
	err := w.create()
	if err != nil {
		return nil, errors.Join(err, w.Discard())
	}
	return w, nil
}

func (w *Worktree) create() error {
	// The folder may have been removed by hand, without its record.
	err := os.RemoveAll(w.recordDir())
	if err != nil {
		return err
	}
	// Git would let other users read the copy, whatever guards the original.
	err = os.MkdirAll(filepath.Dir(w.Path), 0o700)
	if err != nil {
		return err
	}
	w.Base, err = git{dir: w.Root}.headOrEmptyCommit()
	if err != nil {
		return err
	}
	err = w.createBranch()
	if err != nil {
		return err
	}
	err = w.save()
	if err != nil {
		return err
	}
	err = w.administer("worktree", "add", "--quiet", "--force", "--no-checkout", w.Path, w.Branch)
	if err != nil {
		return err
	}
	return w.fill()
}

func (g git) headOrEmptyCommit() (string, error) {
	if head := g.commit("HEAD"); head != "" {
		return head, nil
	}
	tree, err := g.line("mktree")
	if err != nil {
		return "", err
	}
	return g.line("commit-tree", "--no-gpg-sign", "-m", "Start", tree)
}

// createBranch has other names in reserve: a branch "subagent" rules out the first,
// and an earlier run may have left its branch.
func (w *Worktree) createBranch() (err error) {
	for _, name := range []string{"subagent/" + w.ID, "subagent-" + w.ID, fmt.Sprintf("subagent-%s-%d", w.ID, w.Created.Unix())} {
		_, err = git{dir: w.Root}.run("branch", "--no-track", name, w.Base)
		if err == nil {
			w.Branch = name
			return nil
		}
	}
	return err
}

// Folder returns the worktree's counterpart of a folder in the user's checkout.
func (w *Worktree) Folder(project string) (string, error) {
	relative, inside := Relative(w.Root, project)
	if !inside {
		return "", fmt.Errorf("the worktree %s is a copy of %s, and not of %s", w.Path, w.Root, project)
	}
	folder := filepath.Join(w.Path, relative)
	return folder, os.MkdirAll(folder, 0o700)
}

// Work is what a worktree has that the user's checkout was not given.
type Work struct {
	// Files were added, changed or deleted. A new folder with many files stands for them, as "folder/".
	Files []string
	// Commits says that a repository in the worktree has moved to a commit of its own, or has staged one.
	Commits bool
}

// Empty reports whether removing the worktree would lose nothing.
func (w Work) Empty() bool { return len(w.Files) == 0 && !w.Commits }

// Work compares the worktree with its baseline.
func (w *Worktree) Work() (Work, error) {
	b, err := w.openBaseline()
	if err != nil {
		return Work{}, err
	}
	defer b.close()
	found, err := w.compare(b)
	return Work{Files: b.summarize(found.changed), Commits: w.hasCommits()}, err
}

func (w *Worktree) compare(b *baseline) (comparison, error) {
	var gitDirs []string
	for folder := range w.Nested {
		gitDirs = append(gitDirs, path.Join(folder, ".git"))
	}
	return b.compare(w.Path, append(gitDirs, ".git"))
}

func (w *Worktree) ref() string { return "refs/heads/" + w.Branch }

func (w *Worktree) hasCommits() bool {
	// The reflog has the commits of a detached HEAD, which go with the worktree.
	visited, err := git{dir: w.Path}.run("rev-list", "--walk-reflogs", "HEAD")
	tips, tipsErr := git{dir: w.Path}.run("rev-parse", "HEAD", w.ref())
	if err != nil || tipsErr != nil {
		return true
	}
	moved := slices.ContainsFunc(strings.Fields(visited+tips), func(commit string) bool { return commit != w.Base })
	_, stagedErr := git{dir: w.Path}.run("diff", "--cached", "--quiet", "--ignore-submodules") // A difference is a failure.
	return moved || stagedErr != nil || len(w.movedRepositories()) > 0
}

// refs lists the commits that a repository's HEAD and refs name.
func refs(repository string) string {
	list, _ := git{dir: repository}.run("show-ref", "--head") // It fails where there are none.
	return list
}

// movedRepositories returns the nested repositories whose refs have changed, or that have commits which no ref names.
func (w *Worktree) movedRepositories() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.Nested)), func(folder string) bool {
		repository := filepath.Join(w.Path, folder)
		return !isRepository(repository) || refs(repository) == w.Nested[folder] && !git{dir: repository}.hasLeftCommits()
	})
}

// Discard removes the worktree and its branch, whatever they hold.
func (w *Worktree) Discard() error { return w.remove(true) }

func (w *Worktree) remove(withBranch bool) error {
	// Should the removal be cut short, a record without a baseline keeps the missing files from being applied.
	if w.Version == 1 {
		err := w.save()
		if err != nil {
			return err
		}
	}
	err := os.RemoveAll(baselinePath(w.recordDir()))
	if err != nil {
		return err
	}
	err = removeAll(w.Path)
	if err != nil {
		return err
	}
	// These fail if the user has removed the repository or the branch, or has the branch checked out.
	if w.Root != "" {
		_ = w.administer("worktree", "remove", "--force", w.Path)
	}
	if w.Root != "" && w.Branch != "" && withBranch {
		_ = w.administer("branch", "--delete", "--force", w.Branch)
	}
	return os.RemoveAll(w.recordDir())
}

// removeAll also removes read-only folders, such as those of Go's module cache.
func removeAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The second removal reports what is left.
		}
		return nil
	})
	return os.RemoveAll(root)
}

// Diff returns the work so far, of at most mostFiles files.
func (w *Worktree) Diff(mostFiles int) (string, error) {
	b, err := w.openBaseline()
	if err != nil {
		return "", err
	}
	defer b.close()
	found, err := w.compare(b)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(w.recordDir(), "diff")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	err = errors.Join(os.Mkdir(filepath.Join(scratch, "a"), 0o700), os.Mkdir(filepath.Join(scratch, "b"), 0o700))
	names := b.summarize(found.changed)
	var newFolders strings.Builder
	for _, name := range names[:min(len(names), mostFiles)] {
		if strings.HasSuffix(name, "/") {
			newFolders.WriteString("New folder: " + name + "\n")
			continue
		}
		now, readErr := readFile(filepath.Join(w.Path, name))
		err = errors.Join(err, readErr, b.file(name).show(filepath.Join(scratch, "a", name)), now.show(filepath.Join(scratch, "b", name)))
	}
	// With --no-index, a difference is a failure.
	diff, _ := git{dir: scratch}.run("diff", "--no-index", "--no-prefix", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "a", "b")
	return diff + newFolders.String(), err
}

// show writes f for git to compare. A short binary text stands in for content that is not at hand.
func (f file) show(path string) error {
	if !f.exists() {
		return nil
	}
	if !f.isText() && !f.isLink() {
		f.data = append([]byte{0}, f.Hash[:]...)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), f.create(path))
}
