package checkout

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file keeps the user's drafts out of a subagent's commits. A draft is a file that
// is untracked, has uncommitted changes, or is ignored and was copied all the same.
//
// Drafts are hidden from git in the index, so that ordinary commands just work. Many
// commands can undo that, and a copy of a draft was never hidden. So a hook also
// refuses any commit that has a draft's name or its content.

// hideAllBut keeps the user's uncommitted work out of the subagent's commits, even
// after `git add --all`. An untracked file is entered as "intent to add", which no
// commit includes, so that it can be flagged like the changed files.
func (g git) hideAllBut(clean map[string]bool) error {
	_, err := g.run("add", "--intent-to-add", "--ignore-removal", ".")
	if err != nil {
		return err
	}
	names, err := g.list("ls-files", "-z")
	if err != nil {
		return err
	}
	g.input = strings.Join(slices.DeleteFunc(names, func(name string) bool { return clean[name] }), "\x00")
	// In a sparse checkout, git clears skip-worktree from each file that is present.
	for _, flag := range []string{"--skip-worktree", "--assume-unchanged"} {
		_, err = g.run("update-index", flag, "-z", "--stdin")
		if err != nil {
			return err
		}
	}
	return nil
}

// shallowest returns the first few ignored files. They are the keys and settings, and
// the rest is a folder such as node_modules, over which git would take quadratic time.
func shallowest(ignored []string) []string {
	const mostFiles = 200
	slices.SortFunc(ignored, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return ignored[:min(len(ignored), mostFiles)]
}

// intendToAdd enters ignored files in the index, so that they stay hidden if the subagent rewrites .gitignore.
func (g git) intendToAdd(ignored []string) error {
	g.input = strings.Join(ignored, "\x00")
	_, err := g.run("--literal-pathspecs", "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}

//go:embed hook.sh
var hookScript []byte

// hookNames are the hooks that git runs in a checkout. Git takes all hooks from one
// folder, so ours needs each of them, to pass the call on to the repository's own.
const hookNames = `reference-transaction applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite sendemail-validate`

func (w *Worktree) hooksDir() string { return filepath.Join(w.recordDir(), "hooks") }

// guardDrafts writes the hooks, if the top repository has any drafts.
func (w *Worktree) guardDrafts(b *baseline, top repository, included []string) error {
	copied := git{dir: w.Path}
	indexed, err := copied.list("ls-files", "-z")
	if err != nil {
		return err
	}
	drafts := slices.DeleteFunc(indexed, func(name string) bool { return top.clean[name] })
	if len(drafts) == 0 {
		return nil
	}
	objects, err := copied.newObjects(b, drafts)
	if err != nil {
		return err
	}
	hooks := w.hooksDir()
	err = os.MkdirAll(hooks, 0o700)
	if err != nil {
		return err
	}
	// A tracked file that the user has deleted or changed is a draft too, but its name is no secret.
	untracked := slices.DeleteFunc(slices.Clone(drafts), func(name string) bool { return top.objects[name] != "" })
	err = errors.Join(
		writeLines(filepath.Join(hooks, "drafts"), slices.Concat(drafts, included, objects)),
		writeLines(filepath.Join(hooks, "untracked"), untracked),
	)
	for name := range strings.FieldsSeq(hookNames) {
		err = errors.Join(err, os.WriteFile(filepath.Join(hooks, name), hookScript, 0o700))
	}
	return err
}

// writeLines leaves out a name with a line break, which would read as two other names.
func writeLines(path string, lines []string) error {
	var text strings.Builder
	for _, line := range lines {
		if !strings.Contains(line, "\n") {
			text.WriteString(line + "\n")
		}
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

// newObjects returns the ids that the files' contents would have in git, less the
// empty file's and those in HEAD, which give nothing away. It writes no object.
func (g git) newObjects(b *baseline, names []string) ([]string, error) {
	var input strings.Builder
	for _, name := range names {
		e := b.entries[name]
		isEmpty := e.Offset >= 0 && e.Size == 0
		if e.Version.exists() && !e.Version.isLink() && !isEmpty && !strings.ContainsAny(name, "\r\n") {
			input.WriteString("./" + name + "\n") // Git would unquote a name that starts with a quote.
		}
	}
	committed, err := g.list("ls-tree", "-r", "-z", "HEAD")
	if err != nil {
		return nil, err
	}
	g.input = input.String()
	hashes, err := g.run("hash-object", "--stdin-paths")
	objects := map[string]bool{}
	for id := range strings.FieldsSeq(hashes) {
		objects[id] = true
	}
	for _, line := range committed { // "MODE TYPE OBJECT\tNAME"
		details, _, _ := strings.Cut(line, "\t")
		delete(objects, details[strings.LastIndexByte(details, ' ')+1:])
	}
	return slices.Collect(maps.Keys(objects)), err
}

// ShellEnv returns the variables under which git runs the worktree's hooks there, and
// in no other repository. Any other way to set them would change the user's configuration.
func (w *Worktree) ShellEnv() (map[string]string, error) {
	hooks := w.hooksDir()
	gitDir, err := git{dir: w.Path}.gitDir()
	if err != nil || !exists(hooks) {
		return nil, nil //nolint:nilerr,nilnil // There is no repository to commit to, or no draft.
	}
	settings := filepath.Join(hooks, "config")
	_, err = git{dir: hooks}.run("config", "--file", settings, "core.hooksPath", filepath.ToSlash(hooks))
	pattern := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`).Replace(gitDir)
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // It is usually not set.
	return map[string]string{
		"GIT_CONFIG_COUNT":                     strconv.Itoa(count + 1),
		fmt.Sprint("GIT_CONFIG_KEY_", count):   "includeIf.gitdir:" + pattern + ".path",
		fmt.Sprint("GIT_CONFIG_VALUE_", count): settings,
	}, err
}
