// Package checkout is what subagents need of git: the root of a checkout, the
// files that changed in it, and worktrees.
//
// A worktree is a copy of the user's files as they are on disk. Its work is found
// by comparing the folder with a baseline of what was copied, and never by asking
// git, which does not see ignored files, nested repositories or anything outside
// a sparse cone.
//
// Only [Worktree.Apply] changes the user's files. Nothing changes the user's
// index, HEAD or existing branches, or runs the repository's hooks.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/paths"
)

// Root returns the top folder of the checkout that holds folder. Outside any, it
// returns folder and false. Links are resolved.
func Root(folder string) (string, bool) {
	folder = paths.Resolve(folder)
	for dir := folder; ; dir = filepath.Dir(dir) {
		if isRepository(dir) {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return folder, false
		}
	}
}

func isRepository(folder string) bool { return exists(filepath.Join(folder, ".git")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Relative returns an absolute path as git would name it under root. For a
// path outside root, it returns that path and false.
func Relative(root, path string) (string, bool) {
	relative, inside := paths.Below(root, path)
	if !inside {
		return path, false
	}
	return filepath.ToSlash(relative), true
}

// A git runs commands in one checkout.
type git struct {
	dir   string
	index string // replaces the checkout's own, if set
	input string
	// whole makes git disregard a sparse checkout's patterns.
	whole bool
	// timeout is only for a command that writes nothing. Another would leave lock files behind.
	timeout time.Duration
}

// locatingVariables would send git to another repository, as they do inside a hook.
var locatingVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}

func (g git) run(args ...string) (string, error) {
	options := []string{"--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"}
	// Only a reflog knows the commits that a subagent leaves behind. Git writes to one that exists, even if the user has turned them off.
	options = append(options, "-c", "core.logAllRefUpdates=true")
	if g.whole {
		options = append(options, "-c", "core.sparseCheckout=false")
	}
	ctx := context.Background()
	if g.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.timeout)
		defer cancel()
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(locatingVariables, name)
	})
	for _, role := range []string{"AUTHOR", "COMMITTER"} { // The user may have no identity set.
		cmd.Env = append(cmd.Env, "GIT_"+role+"_NAME=Subagent", "GIT_"+role+"_EMAIL=subagent@localhost")
	}
	if g.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+g.index)
	}
	var stderr bytes.Buffer
	cmd.Dir = g.dir
	cmd.Stdin = strings.NewReader(g.input)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return string(output), fmt.Errorf("git %s failed: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return string(output), nil
}

// line runs a command that prints one value.
func (g git) line(args ...string) (string, error) {
	output, err := g.run(args...)
	return strings.TrimSuffix(output, "\n"), err
}

// list runs a command that was given -z.
func (g git) list(args ...string) ([]string, error) {
	output, err := g.run(args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// gitDir returns the folder that holds the checkout's HEAD and index.
func (g git) gitDir() (string, error) { return g.line("rev-parse", "--absolute-git-dir") }

// commit returns the commit that ref names, or "" if there is none.
func (g git) commit(ref string) string {
	id, _ := g.line("rev-parse", "--quiet", "--verify", ref+"^{commit}") // It prints nothing when it fails.
	return id
}

// A Snapshot is enough of a checkout's state to tell later what has changed.
type Snapshot struct {
	root string
	head string
	// dirty has the files that differ from head.
	dirty map[string]stamp
}

// A stamp is zero for a file that does not exist.
type stamp struct {
	size, modified int64
	mode           fs.FileMode
}

func stampOf(path string) stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

// TakeSnapshot notes the state of the checkout at root. It writes nothing, and gives
// up on a checkout as vast as a home folder.
func TakeSnapshot(root string) (*Snapshot, error) {
	g := git{dir: root, timeout: 10 * time.Second}
	entries, err := g.list("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
	if err != nil {
		return nil, err
	}
	s := &Snapshot{root: root, head: g.commit("HEAD"), dirty: map[string]stamp{}}
	for _, entry := range entries {
		name := entry[len("XY "):]
		s.dirty[name] = stampOf(filepath.Join(root, name))
	}
	return s, nil
}

// Changed returns the files that have changed since the snapshot, whoever changed them.
func (s *Snapshot) Changed() ([]string, error) {
	now, err := TakeSnapshot(s.root)
	if err != nil {
		return nil, err
	}
	candidates := slices.Concat(slices.Collect(maps.Keys(s.dirty)), slices.Collect(maps.Keys(now.dirty)))
	if s.head != "" && now.head != "" && now.head != s.head {
		committed, err := git{dir: s.root}.list("diff-tree", "-r", "-z", "--name-only", s.head, now.head)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, committed...)
	}
	slices.Sort(candidates)
	return slices.DeleteFunc(slices.Compact(candidates), func(name string) bool {
		before, wasDirty := s.dirty[name]
		return wasDirty && before == stampOf(filepath.Join(s.root, name))
	}), nil
}

// Diff returns how these files of the checkout at root differ from its HEAD.
func Diff(root string, files []string) (string, error) {
	g := git{dir: root}
	var diff strings.Builder
	for _, name := range files {
		if !filepath.IsLocal(name) {
			continue
		}
		literal := ":(literal)" + name
		tracked, err := g.run("ls-files", "--with-tree=HEAD", "--", literal)
		if err != nil {
			return "", err
		}
		compared := []string{"HEAD", "--", literal}
		if tracked == "" {
			compared = []string{"--no-index", "--", os.DevNull, name}
		}
		// With --no-index, a difference is a failure.
		text, _ := g.run(append([]string{"diff", "--no-color", "--no-ext-diff", "--no-textconv"}, compared...)...)
		diff.WriteString(text)
	}
	return diff.String(), nil
}
