package checkout

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// skipMerged moves the baseline past the subagent's commits that the user has merged.
// Otherwise Apply would bring their changes a second time, over whatever the user did next.
func (w *Worktree) skipMerged(b *baseline) error {
	copied := git{dir: w.Path}
	last := cmp.Or(w.Merged, w.Base)
	shared, err := copied.line("merge-base", "HEAD", git{dir: w.Root}.commit("HEAD"))
	if err != nil || shared == last || !copied.isAncestor(last, shared) {
		return nil // The two sides share no newer commit.
	}
	changes, err := copied.list("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules", last, shared)
	if err != nil {
		return err
	}
	for change := range slices.Chunk(changes, 2) { // ":MODE MODE OBJECT OBJECT STATUS", then the name
		name := change[1]
		committed, err := copied.readCommitted(shared, name, strings.Fields(change[0])[1])
		if err != nil {
			return err
		}
		// Git records no permission but the one to execute.
		before := b.entries[name].Version
		if committed.exists() && before.exists() && before.Mode&(fs.ModeSymlink|0o100) == committed.Mode&(fs.ModeSymlink|0o100) {
			committed.Mode = before.Mode
		}
		err = b.set(name, committed, 0)
		if err != nil {
			return err
		}
	}
	w.Merged = shared
	err = b.save()
	if err != nil {
		return err
	}
	return w.save()
}

// readCommitted returns a file as a checkout of commit would write it. Mode is git's.
func (g git) readCommitted(commit, name, mode string) (file, error) {
	if mode == "000000" {
		return file{}, nil
	}
	content, err := g.run("cat-file", "--filters", commit+":"+name)
	if mode == "120000" {
		return linkTo(content), err
	}
	f := file{version: version{Mode: 0o644, Hash: sha256.Sum256([]byte(content))}}
	if mode == "100755" {
		f.Mode = 0o755
	}
	if len(content) <= largestText {
		f.data = []byte(content)
	}
	return f, err
}

func (g git) isAncestor(ancestor, commit string) bool {
	_, err := g.run("merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// leftDetached returns the commits at which the repository's HEAD was detached when it moved on.
func (g git) leftDetached() []string {
	reflog, _ := g.run("reflog", "--format=%gs") // A repository without a commit has none.
	// For a branch, this line has the name in place of the commit.
	line := regexp.MustCompile(`(?m)^checkout: moving from ([0-9a-f]{40,}) to `)
	var commits []string
	for _, match := range line.FindAllStringSubmatch(reflog, -1) {
		commits = append(commits, match[1])
	}
	return commits
}

// hasLeftCommits reports whether only the reflog knows some commit of a detached HEAD.
func (g git) hasLeftCommits() bool {
	left := g.leftDetached()
	if len(left) == 0 {
		return false
	}
	unreachable, err := g.line(slices.Concat([]string{"rev-list", "--max-count=1"}, left, []string{"--not", "--all"})...)
	return err != nil || unreachable != ""
}

// keepDetachedCommits gives a ref below prefix to each commit that the subagent made on a detached
// HEAD. Only HEAD and its reflog know such a commit, and they go with the worktree.
func (g git) keepDetachedCommits(prefix string) (refs []string, err error) {
	tips := append([]string{g.commit("HEAD")}, g.leftDetached()...)
	for _, tip := range slices.DeleteFunc(tips, func(tip string) bool { return tip == "" }) {
		unreachable, err := g.line("rev-list", "--max-count=1", tip, "--not", "--glob=refs/*")
		if err != nil {
			return nil, err
		}
		if unreachable == "" {
			continue
		}
		ref := fmt.Sprintf("%sdetached-%d", prefix, len(refs)+1)
		_, err = g.run("update-ref", ref, tip)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// copySubmodule gives the user the repository of a submodule that the subagent has
// initialized. Git keeps that among the worktree's own files, and removes it with them.
func (w *Worktree) copySubmodule(folder string) error {
	source, err := git{dir: filepath.Join(w.Path, folder)}.gitDir()
	if err != nil || exists(filepath.Join(source, "commondir")) {
		return nil //nolint:nilerr // The folder is no repository, or a worktree of one that stays.
	}
	target := filepath.Join(w.Root, folder, ".git")
	err = os.CopyFS(target, os.DirFS(source))
	if err != nil {
		return errors.Join(err, os.RemoveAll(target))
	}
	_, _ = git{dir: w.Root}.run("config", "--file", filepath.Join(target, "config"), "--unset", "core.worktree") // It fails if that is not set.
	return nil
}

// fetchCommits gives the user's repository in folder all that its copy has, as refs below prefix.
func (w *Worktree) fetchCommits(folder, prefix string) error {
	copied := git{dir: filepath.Join(w.Path, folder)}
	_, err := copied.keepDetachedCommits("refs/")
	if err != nil {
		return err
	}
	_, err = git{dir: filepath.Join(w.Root, folder)}.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head",
		copied.dir, "+HEAD:"+prefix+"HEAD", "+refs/*:"+prefix+"*")
	return err
}

// removeApplied removes the worktree, but first saves the commits that would go with it.
func (w *Worktree) removeApplied(applied *Applied, submodules []string) error {
	prefix := "refs/subagents/" + w.ID + "/"
	moved := w.movedRepositories()
	for _, folder := range submodules {
		if isRepository(filepath.Join(w.Root, folder)) {
			moved = append(moved, folder)
			continue
		}
		err := w.copySubmodule(folder)
		if err != nil {
			return fmt.Errorf("the files are applied, but the worktree is kept for its repository in %s: %w", folder, err)
		}
	}
	for _, folder := range moved {
		err := w.fetchCommits(folder, prefix)
		if err != nil {
			return fmt.Errorf("the files are applied, but the worktree is kept for its commits in %s: %w", folder, err)
		}
		applied.Kept = append(applied.Kept, prefix+"* in "+folder)
	}
	detached, err := git{dir: w.Path}.keepDetachedCommits(prefix)
	if err != nil {
		return fmt.Errorf("the files are applied, but the worktree is kept for its commits: %w", err)
	}
	applied.Kept = append(applied.Kept, detached...)
	// The files account for the branch only if they descend from it.
	keepBranch := !git{dir: w.Path}.isAncestor(w.ref(), "HEAD") && git{dir: w.Root}.commit(w.ref()) != ""
	if keepBranch {
		applied.Kept = append(applied.Kept, "the branch "+w.Branch)
	}
	err = w.remove(!keepBranch)
	applied.Removed = err == nil
	return err
}
