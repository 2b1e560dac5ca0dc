//go:build unix

package checkout

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

// A user has a repository with a few files, and a repository "lib" beside it.
type user struct {
	t     *testing.T
	root  string
	store Store
}

func newUser(t *testing.T, scripts ...string) user {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	u := user{t, filepath.Join(home, "it's a project"), Store{filepath.Join(home, "own")}}
	u.sh(home, `printf '[user]\nname=u\nemail=u@example.com\n[protocol "file"]\nallow=always\n[init]\ndefaultBranch=main\n' >.gitconfig
		git init -q lib; cd lib; seq 20 >lib.txt; git add .; git commit -qm lib; cd ..
		git init -q "it's a project"; cd "it's a project"; mkdir src docs; seq 40 >src/a.txt; echo b >src/b.txt; echo doc >docs/d.txt
		printf '*.log\nbuild/\n.env\n.pi\n' >.gitignore; git add .; git commit -qm first`)
	for _, script := range scripts {
		u.sh(u.root, script)
	}
	return u
}

func (u user) sh(folder, script string) string {
	u.t.Helper()
	cmd := exec.CommandContext(u.t.Context(), "sh", "-ec", script)
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (u user) add(id, script string) *Worktree {
	u.t.Helper()
	w, err := u.store.Add(id, "worker", "task", u.root)
	assert.NoError(u.t, err)
	u.sh(w.Path, script)
	return w
}

func (u user) apply(w *Worktree, markers bool) Applied {
	u.t.Helper()
	applied, err := w.Apply(markers)
	assert.NoError(u.t, err)
	return applied
}

// files returns the mode and content of everything below root, apart from git's own files.
func (u user) files(root string) map[string]string {
	u.t.Helper()
	found := map[string]string{}
	assert.NoError(u.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root+"/")
		if err != nil || entry.IsDir() || strings.Contains("/"+name+"/", "/.git/") {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, notLink := os.Readlink(path)
		if notLink != nil {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		found[name] = fmt.Sprint(info.Mode(), " ", content)
		return err
	}))
	return found
}

// awkwardness has what ordinary repositories have. All that is not committed says PRIVATE.
var awkwardness = []string{
	`git submodule -q add ../lib vendor/lib; git commit -qm submodule; echo PRIVATE >>vendor/lib/lib.txt`,
	`git submodule -q add ../lib vendor/empty; git commit -qm submodule; git submodule -q deinit -f vendor/empty`,
	`ln -s src/a.txt link; ln -s src linked; ln -s nowhere dangling; printf '\0\1' >binary; echo x >run; chmod +x run
		git add link linked dangling binary run; git commit -qm kinds`,
	`echo '*.crlf text eol=crlf' >>.gitattributes; printf 'a\r\n' >x.crlf; git add .gitattributes x.crlf; git commit -qm crlf`,
	// As git-crypt does, this filter needs a key in the worktree's own git folder.
	`mkdir .git/git-crypt; echo key >.git/git-crypt/key; filter='test -e "$(git rev-parse --git-dir)/git-crypt/key" && tr a-z n-za-m'
		git config filter.crypt.clean "$filter"; git config filter.crypt.smudge "$filter"; git config filter.crypt.required true
		echo 'vault filter=crypt' >>.gitattributes; echo plain >vault; git add .gitattributes vault; git commit -qm crypt`,
	`git sparse-checkout set src vendor`,
	`git branch subagent`,
	`git checkout -q --detach`,
	`git init -q fresh; echo PRIVATE >fresh/f.txt`,
	`git clone -q ../lib nested; echo PRIVATE >nested/n.txt`,
	`git update-index --skip-worktree src/b.txt; echo PRIVATE >>src/b.txt`,
	`echo PRIVATE >>src/a.txt; git add src/a.txt; echo PRIVATE >>src/a.txt; echo PRIVATE >'un tracked'; echo PRIVATE >staged; git add staged; rm -f docs/d.txt`,
	`mkdir build .pi; echo PRIVATE | tee build/old .pi/rules >.env; echo .env >.worktreeinclude`,
}

// changes are what a subagent may do. $f is one of its files, $d a folder, and $n a new name.
var changes = []string{
	`mkdir -p "$d"; echo $n >"$d/$n"`,
	`mkdir -p "$d"; printf '\0%s' $n >"$d/$n.log"`,
	`mkdir -p "$d"; ln -s ../$n "$d/$n"`,
	`git init -q $n; echo $n >$n/inner`,
	`test -L "$f" || echo $n >>"$f"`,
	`test -L "$f" || chmod 750 "$f"`,
	`test -L "$f" || { cp -p "$f" $n; tr 'a-z1' 'b-za2' <$n >"$f"; touch -r $n "$f"; rm $n; }`, // the same size and time
	`rm "$f"`,
	`mv "$f" $n`,
	`rm "$f"; mkdir "$f"; echo $n >"$f/$n"`,
	`rm "$f"; ln -s $n "$f"`,
	`rm -rf src; echo $n >src; rm src; mkdir src`,
}

func TestApplyGivesTheUserWhatTheSubagentHad(t *testing.T) {
	folders := []string{".", "src", "docs", "build", ".pi/skills", "vendor/lib", "vendor/empty", "fresh", "nested", "new/deep"}
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			u := newUser(t, slices.DeleteFunc(slices.Clone(awkwardness), func(string) bool { return seed > 0 && random.IntN(2) == 0 })...)
			const state = "git ls-files --stage -v; git rev-parse HEAD; git branch; git worktree list"
			stateBefore := u.sh(u.root, state)
			before := u.files(u.root)
			w := u.add("one", "true")
			laid := u.files(w.Path)
			notCopied := maps.Clone(before)
			maps.DeleteFunc(notCopied, func(name, _ string) bool { return name != "build/old" })
			maps.Copy(laid, notCopied)
			assert.Equal(t, cmp.Diff(before, laid), "")
			work, err := w.Work()
			assert.NoError(t, err)
			assert.Equal(t, work.Empty(), true)

			if random.IntN(2) == 0 {
				u.sh(w.Path, "echo own >own; git add --all; git commit -qam own")
				assert.Equal(t, u.sh(w.Path, "git diff --name-only "+w.Base+" HEAD"), "own\n")
			}
			for i := range random.IntN(8) {
				// Apply deletes no ignored file, which has a test of its own.
				names := slices.DeleteFunc(slices.Sorted(maps.Keys(u.files(w.Path))), func(name string) bool { return name == ".env" || name == ".pi/rules" })
				u.sh(w.Path, fmt.Sprintf("f='%s' d='%s' n=n%d\n%s", names[random.IntN(len(names))], folders[random.IntN(len(folders))], i, changes[random.IntN(len(changes))]))
			}
			want := u.files(w.Path)
			maps.Copy(want, notCopied)
			work, err = w.Work()
			assert.NoError(t, err)
			assert.Equal(t, work.Empty() && !maps.Equal(want, before), false)
			assert.Equal(t, strings.Contains(u.sh(u.root, "git log --all --patch"), "PRIVATE"), false)
			assert.Equal(t, cmp.Diff(before, u.files(u.root)), "")

			assert.Equal(t, u.apply(w, false).Removed, true)
			assert.Equal(t, cmp.Diff(want, u.files(u.root)), "")
			assert.Equal(t, u.sh(u.root, state), stateBefore)
		})
	}
}

func TestNearbyEditsMergeAndAConflictChangesNothing(t *testing.T) {
	u := newUser(t, `printf '\0' >binary; echo draft >>src/a.txt`)
	edit := func(line, text string) string {
		return fmt.Sprintf("sed 's/^%s$/%s/' src/a.txt >t; mv t src/a.txt; ", line, text)
	}
	ten := u.add("ten", edit("10", "ten")+`printf '\0a' >binary`)
	twelve := u.add("twelve", edit("12", "twelve"))
	rival := u.add("rival", edit("10", "TEN")+`printf '\0b' >binary; echo new >new`)
	u.apply(ten, false)
	u.apply(twelve, false)
	assert.Equal(t, u.sh(u.root, "sed -n '10,12p;$p' src/a.txt"), "ten\n11\ntwelve\ndraft\n")

	before := u.files(u.root)
	assert.Equal(t, strings.Join(u.apply(rival, false).Conflicts, " "), "binary src/a.txt")
	assert.Equal(t, cmp.Diff(before, u.files(u.root)), "")
	assert.Equal(t, u.apply(rival, true).Removed, false)
	assert.Equal(t, u.sh(u.root, "sed -n 10,14p src/a.txt; cat new binary"), "<<<<<<< yours\nten\n=======\nTEN\n>>>>>>> subagent\nnew\n\x00a")
	assert.Equal(t, u.apply(rival, true).Marked, []string{}, "markers that are written twice")
}

func TestApplyNeverOverwritesWhatTheUserDidMeanwhile(t *testing.T) {
	for _, c := range []struct{ subagent, user string }{
		{"rm src/b.txt", "echo mine >>src/b.txt"},
		{"echo more >>src/b.txt", "rm src/b.txt"},
		{"rm -r docs; echo file >docs", "echo mine >docs/mine.log"},
		{"mkdir x; echo theirs >x/y", "echo mine >x"},
		{"mkdir x; echo theirs >x/y", "ln -s ../lib x"},
		{"echo theirs >x", "echo mine >x"},
	} {
		u := newUser(t)
		w := u.add("one", c.subagent)
		u.sh(u.root, c.user)
		before := u.files(u.root)
		if applied := u.apply(w, false); len(applied.Conflicts) != 1 || applied.Removed {
			t.Errorf("%+v: got %+v", c, applied)
		}
		assert.Equal(t, cmp.Diff(before, u.files(u.root)), "")
	}
}

func TestIgnoredFilesOfBothSidesHoldNothingUp(t *testing.T) {
	u := newUser(t, "mkdir build; echo mine | tee build/out >.env")
	w := u.add("one", "mkdir build; echo theirs | tee build/out build/more .env >src/b.txt")
	assert.Equal(t, strings.Join(w.Missing, " "), ".env build")
	assert.Equal(t, strings.Join(u.apply(w, false).Skipped, " "), ".env build")
	assert.Equal(t, u.sh(u.root, "cat .env build/* src/b.txt"), "mine\nmine\ntheirs\n")
	assert.Equal(t, u.sh(w.Path, "cat .env"), "theirs\n")
}

func TestRepositoriesAndCommitsSurviveApply(t *testing.T) {
	u := newUser(t, awkwardness[0])
	w := u.add("one", `git submodule -q update --init
		(cd vendor/lib; echo new >new; git add --all; git commit -qam inner)
		git init -q made; (cd made; git commit -q --allow-empty -m made)
		echo aside >aside; git add aside; git commit -qm aside; git checkout -q --detach HEAD~`)
	assert.Equal(t, len(u.apply(w, false).Kept), 2)
	got := u.sh(u.root, `git -C vendor/lib show --format=%s --name-only refs/subagents/one/HEAD; git -C made log --format=%s; git show subagent/one:aside`)
	assert.Equal(t, got, "inner\n\nnew\nmade\naside\n")
}

func TestASubmoduleThatTheSubagentInitializedArrivesWithItsCommits(t *testing.T) {
	u := newUser(t, strings.Replace(awkwardness[1], "../lib", `"$HOME/lib"`, 1))
	u.apply(u.add("one", "git submodule -q update --init; cd vendor/empty; echo new >new; git add new; git commit -qm inner"), false)
	assert.Equal(t, u.sh(u.root, "cd vendor/empty; git status --short; git log --format=%s; cat new"), "inner\nlib\nnew\n")
}

func TestIncludedFilesKeepTheirLinksAndAreRefreshed(t *testing.T) {
	u := newUser(t, `mkdir build .pi; echo tool >build/tool; ln -s tool build/link; ln -s ../../lib/lib.txt .pi/rules
		echo old >.env; printf '\357\273\277build/\r\n.env\r\n' >.worktreeinclude`)
	w := u.add("one", "echo changed >build/tool")
	u.sh(u.root, "echo new | tee .env >build/tool")
	assert.NoError(t, w.Refresh())
	assert.Equal(t, u.sh(w.Path, "readlink build/link; cat build/link .env; tail -1 .pi/rules"), "tool\nchanged\nnew\n20\n")
}

func TestTheStoreIsNotCopiedIntoItself(t *testing.T) {
	u := newUser(t)
	u.store.Dir = filepath.Join(u.root, "own")
	u.add("one", "true")
	u.add("two", "test ! -e own")
}

func TestAStartThatFailsLeavesNothing(t *testing.T) {
	u := newUser(t, "git branch subagent; echo broken >.git/index")
	_, err := u.store.Add("one", "worker", "task", u.root)
	assert.Equal(t, err != nil, true)
	assert.Equal(t, u.sh(u.root, "git branch; git worktree list | grep -c .; find ../own/worktree* -mindepth 1"), "* main\n  subagent\n1\n")
}

func TestARepositoryWithNoCommitGetsAWorktree(t *testing.T) {
	u := newUser(t, "rm -rf .git; git init -q")
	u.apply(u.add("one", "echo more >>src/b.txt"), false)
	assert.Equal(t, u.sh(u.root, "cat src/b.txt"), "b\nmore\n")
}

func TestAHalfRemovedWorktreeIsNotApplied(t *testing.T) {
	u := newUser(t)
	w := u.add("one", "rm -r src ../../worktree-records/one/baseline")
	_, err := w.Apply(false)
	assert.Equal(t, err != nil && strings.Contains(err.Error(), "incomplete"), true)
	u.sh(u.root, "test -e src/a.txt")
}

func TestApplyDeletesNothingBeyondRecovery(t *testing.T) {
	u := newUser(t, awkwardness[12], "echo draft | tee notes >>src/a.txt")
	applied := u.apply(u.add("one", "rm -r .env .pi notes src"), false)
	assert.Equal(t, strings.Join(applied.Spared, " "), ".env .pi/rules")
	assert.Equal(t, strings.Join(applied.Deleted, " "), "notes src/a.txt src/b.txt")
	assert.Equal(t, u.sh(u.root, "cat .env .pi/rules; test ! -e src"), "PRIVATE\nPRIVATE\n")
	assert.Equal(t, u.sh(applied.Backup, "find . -type f | sort; cat notes; tail -1 src/a.txt"), "./notes\n./src/a.txt\ndraft\ndraft\n")
}

func TestIncludedFilesStayOutOfCommits(t *testing.T) {
	u := newUser(t, awkwardness[12])
	u.add("one", "echo dist >.gitignore; git add --all --force; git commit -qm all")
	assert.Equal(t, u.sh(u.root, "git diff --name-only HEAD subagent/one"), ".gitignore\n")
}

func TestMergedCommitsAreNotAppliedAgain(t *testing.T) {
	u := newUser(t)
	w := u.add("one", "echo one | tee new >>src/b.txt; git rm -q docs/d.txt; git add new; git commit -qam one; echo two >>src/b.txt")
	u.sh(u.root, "git merge -q subagent/one; rm new; mkdir docs; echo mine >docs/d.txt")
	assert.Equal(t, strings.Join(u.apply(w, false).Files, " "), "src/b.txt")
	assert.Equal(t, u.sh(u.root, "cat src/b.txt docs/d.txt; test ! -e new"), "b\none\ntwo\nmine\n")
}

func TestACommitThatWasLeftOnADetachedHeadIsKept(t *testing.T) {
	u := newUser(t, "git config core.logAllRefUpdates false")
	w := u.add("one", "git checkout -q --detach; echo aside >aside; git add aside; git commit -qm aside; git checkout -q -")
	assert.Equal(t, strings.Join(u.apply(w, false).Kept, " "), "refs/subagents/one/detached-1")
	assert.Equal(t, u.sh(u.root, "git show refs/subagents/one/detached-1:aside"), "aside\n")
}

func TestACommitThatWasLeftInANestedRepositoryIsKept(t *testing.T) {
	u := newUser(t, "git config --global core.logAllRefUpdates false; git init -q inner; cd inner; git commit -q --allow-empty -m first")
	w := u.add("one", "cd inner; git checkout -q --detach; echo aside >aside; git add aside; git commit -qm aside; git checkout -q -")
	work, err := w.Work()
	assert.NoError(t, err)
	assert.Equal(t, work.Empty(), false)
	u.apply(w, false)
	assert.Equal(t, u.sh(u.root, "git -C inner show refs/subagents/one/detached-1:aside"), "aside\n")
}

func TestTheWorkOutlivesMarkersThatAreUndone(t *testing.T) {
	u := newUser(t)
	w := u.add("one", "echo theirs >src/b.txt; echo more >docs/d.txt")
	u.sh(u.root, "echo mine >src/b.txt")
	u.apply(w, true)
	u.sh(u.root, "git checkout -q .")
	reopened, err := u.store.Open("one")
	assert.NoError(t, err)
	assert.Equal(t, u.apply(reopened, false).Removed, true)
	assert.Equal(t, u.sh(u.root, "cat src/b.txt docs/d.txt"), "theirs\nmore\n")
}

func TestNoCommitHasADraft(t *testing.T) {
	u := newUser(t, `echo secret >"my drä ft"; echo more >>src/b.txt; echo key >.env; echo .env >.worktreeinclude; : >empty
		printf '#!/bin/sh\necho ran >>hook.log' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	for i, c := range []struct{ script, refused string }{
		{"git reset -q -- .; git add --all", "my drä ft"},
		{"git read-tree HEAD; echo edit >>src/b.txt; git add src", "src/b.txt"},
		{"cp my*ft copy; git add --all", "copy"},
		{"git checkout -q --detach; cp .env .env.example; git add --all", ".env.example"},
		{"mv my*ft docs; sed -i.log s/secret/still/ docs/my*ft; git add --all", "docs/my drä ft"},
		{": >__init__.py; cp docs/d.txt again; git add --all", ""},
		{"git init -q other; cp my*ft other; cd other; git add --all", ""},
	} {
		w := u.add(fmt.Sprint("w", i), "")
		env, err := w.ShellEnv()
		assert.NoError(t, err)
		script := c.script + "; git commit -qm work 2>&1 && echo saved; true"
		for name, value := range env {
			script = "export " + name + "=" + printable.ShellArgument(value) + "; " + script
		}
		output := u.sh(w.Path, script)
		assert.Equal(t, strings.Contains(output, "  "+c.refused+"\n"), c.refused != "", c.script, output)
		assert.Equal(t, strings.Contains(output, "saved"), c.refused == "", c.script, output)
		assert.Equal(t, exists(filepath.Join(w.Path, "hook.log")), !strings.Contains(c.script, "other"), "the repository's own hook")
	}
}

func TestAppliedFilesDoNotLeadIntoTheRemovedWorktree(t *testing.T) {
	u := newUser(t)
	applied := u.apply(u.add("one", `ln -s "$PWD/src/b.txt" link; echo "cd $PWD" >activate`), false)
	assert.Equal(t, u.sh(u.root, "cat link"), "b\n")
	assert.Equal(t, strings.Join(applied.Tied, " "), "activate")
}

func TestApplyReplacesNothingBeyondRecovery(t *testing.T) {
	u := newUser(t, "echo precious >.env; echo .env >.worktreeinclude; mkdir data; echo rows >data/d; echo draft >notes")
	w := u.add("one", "ln -sf src/b.txt notes; echo new >.env")
	u.sh(w.Path, "rm -r data; ln -s "+printable.ShellArgument(filepath.Join(u.root, "data"))+" data")
	applied := u.apply(w, false)
	assert.Equal(t, u.sh(u.root, "cat data/d .env notes"), "rows\nnew\nb\n")
	assert.Equal(t, u.sh(applied.Backup, "cat .env notes"), "precious\ndraft\n")
}

func TestHooksThatGitIgnoresRunInAWorktree(t *testing.T) {
	u := newUser(t, `mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_
		printf '#!/bin/sh\necho checked' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit`)
	assert.Equal(t, u.sh(u.add("one", "").Path, "git commit -q --allow-empty -m work"), "checked\n")
}

func TestApplyBacksUpWhatAFilterKeepsOutOfGit(t *testing.T) {
	u := newUser(t, `git config filter.f.clean "sed /^OUT/d"; echo "*.nb filter=f" >.gitattributes; echo OUT >x.nb; git add .; git commit -qm nb`)
	applied := u.apply(u.add("one", "rm x.nb src/b.txt; umask 077; mkdir private; echo k >private/k"), false)
	assert.Equal(t, u.sh(applied.Backup, "ls; cat x.nb"), "x.nb\nOUT\n")
	assert.Equal(t, u.sh(u.root, "ls -ld private")[:10], "drwx------")
}

func TestASubagentLeavesTheUsersStashAlone(t *testing.T) {
	u := newUser(t, "echo mine >>src/b.txt; git stash -q")
	w := u.add("one", "")
	folder, err := w.ShellPath()
	assert.NoError(t, err)
	output := u.sh(w.Path, "PATH="+printable.ShellArgument(folder)+`:$PATH; set +e
		git -C src stash drop; git --no-pager -c color.ui=false stash pop; sh -c 'git stash clear'; git stash list
		git init -q other; cd other; echo a >a; git add a; git commit -qm stash; echo b >a; git stash -q; cat a`)
	assert.Equal(t, strings.Count(output, "git stash is refused"), 3, output)
	assert.Equal(t, strings.Contains(output, "stash@{0}") && strings.HasSuffix(output, "\na\n"), true, output)
}

func TestACommitOnTheDetachedHeadThatARunEndsOnIsKept(t *testing.T) {
	u := newUser(t)
	u.apply(u.add("one", "git checkout -q --detach; echo z >z; git add z; git commit -qm detached"), false)
	assert.Equal(t, u.sh(u.root, "git log -1 --format=%s refs/subagents/one/detached-1"), "detached\n")
}

func TestWorkThatIsOnlyStagedIsWork(t *testing.T) {
	work, err := newUser(t).add("one", "echo z >z; git add z; rm z").Work()
	assert.NoError(t, err)
	assert.Equal(t, work.Empty(), false)
}
