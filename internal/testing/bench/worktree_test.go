//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// BenchmarkWorktree makes a worktree of a dirty checkout, and finds the one file that was then changed.
func BenchmarkWorktree(b *testing.B) {
	const files = 100_000
	home := testbed.NewHome(b)
	b.Setenv("HOME", home.Dir)
	for i := range files {
		home.Write(fmt.Sprintf("project/%d/%d.txt", i/100, i), strings.Repeat(fmt.Sprintln("line of", i), 70))
	}
	sh := func(script string) {
		_, err := home.Command("sh", "-ec", script).Output() // Must would give up on a slow disk.
		check(b, err)
	}
	sh("git init -q; git config gc.auto 0; git -c core.bigFileThreshold=1 add .; git -c user.name=u -c user.email=u@example.com commit -qm first; echo draft >draft")
	store := checkout.Store{Dir: home.Agent}
	ours := func() time.Duration {
		start := time.Now()
		worktree, err := store.Add("one", "worker", "task", home.Project)
		check(b, err)
		check(b, os.WriteFile(filepath.Join(worktree.Path, "0/0.txt"), nil, 0o600))
		work, err := worktree.Work()
		elapsed := time.Since(start)
		check(b, err)
		if len(work.Files) != 1 {
			b.Fatal(work)
		}
		check(b, worktree.Discard())
		return elapsed
	}
	git := func() time.Duration {
		defer sh("git worktree remove --force ../plain")
		return timed(1, func() { sh("git worktree add -q --detach ../plain; cd ../plain; : >0/0.txt; git status --porcelain") })()
	}
	compare(b, row{
		work: "Making and checking a worktree of 100,000 files", ours: ours,
		peerName: "git worktree add, git status", peer: git, target: within(2), samples: 3,
	})
}
