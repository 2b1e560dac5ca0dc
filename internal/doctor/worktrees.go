package doctor

import (
	"fmt"
	"time"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

// checkWorktrees notes the worktrees that the user may have forgotten.
func (e *examination) checkWorktrees() {
	const old = 7 * 24 * time.Hour
	worktrees, unreadable := runner.Worktrees{Dirs: e.Dirs}.List()
	for _, err := range unreadable {
		e.report(Problem, problem.From(err))
	}
	for _, worktree := range worktrees {
		if time.Since(worktree.Created) >= old {
			e.report(Note, problem.Problem{
				File:    worktree.Path,
				Message: fmt.Sprintf("this subagent's worktree of %s is %s old", worktree.Root, runner.Age(worktree.Created)),
				Next: fmt.Sprintf("run `extension-settings subagents apply %[1]s` or `extension-settings subagents discard %[1]s`",
					worktree.ID),
			})
		}
	}
}
