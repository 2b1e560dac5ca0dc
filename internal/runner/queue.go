package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/extensionsettings/extension-settings/internal/pi"
)

// Nothing announces a changed setting, an expired child, or a folder that another
// Pi has let go of, so the runner looks.
const (
	lookWhileQueued = 250 * time.Millisecond
	lookWhileKept   = 15 * time.Second
)

// schedule starts queued runs in order while there is room. One that waits only
// for the folder keeps its place, and lets those that cannot write go by.
func (r *Runner) schedule() {
	if len(r.queue) > 0 && !r.closed {
		limit, folderBusy := r.settings.InForce().MaxConcurrent, false
		r.queue = slices.DeleteFunc(r.queue, func(c *child) bool {
			switch {
			case r.running >= limit:
				c.Detail = "waiting for its turn"
			case c.run.plan.writes && (folderBusy || !r.folder.take()):
				c.Detail, folderBusy = "waiting for another subagent that can write in this folder", true
			default:
				r.startRun(c)
			}
			return c.State == Running
		})
	}
	r.lookAgainLater()
}

func (r *Runner) lookAgainLater() {
	if r.timer != nil {
		r.timer.Stop()
	}
	switch {
	case r.closed:
	case len(r.queue) > 0:
		r.timer = time.AfterFunc(lookWhileQueued, r.look)
	case len(r.children) > 0:
		r.timer = time.AfterFunc(lookWhileKept, r.look)
	}
}

// look is like update, but is silent if it finds nothing to do.
func (r *Runner) look() {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.children) + len(r.queue)
	r.forgetExpired()
	r.schedule()
	if len(r.children)+len(r.queue) != before {
		r.changed.Notify()
	}
}

func (r *Runner) startRun(c *child) {
	ctx, cancel := context.WithCancelCause(context.Background())
	run := c.run
	c.State, c.Detail, run.cancel = Running, "starting", cancel
	r.running++
	go func() {
		err := r.converse(ctx, c, run)
		r.update(func() {
			r.running--
			if run.plan.writes {
				r.folder.release()
			}
			state, detail := run.outcome(err, c.TurnLimit)
			r.finish(c, state, detail)
		})
		cancel(nil)
	}()
}

// A folderLock is held for the one child that may write in the project's folder.
// It is a file, so that it also holds against other Pi sessions and the shell.
type folderLock struct {
	file *flock.Flock
	held bool
}

func newFolderLock(dirs pi.Dirs) *folderLock {
	folder, err := filepath.EvalSymlinks(dirs.Project)
	if err != nil {
		folder = dirs.Project
	}
	name := fmt.Sprintf("writers/%.8x.lock", sha256.Sum256([]byte(folder)))
	return &folderLock{file: flock.New(dirs.Own(name).Path)}
}

func (l *folderLock) take() bool {
	if l.held {
		return false
	}
	_ = os.MkdirAll(filepath.Dir(l.file.Path()), 0o700) // TryLock fails if this did
	// Where files cannot be locked, waiting would never end.
	locked, err := l.file.TryLock()
	l.held = locked || err != nil
	return l.held
}

func (l *folderLock) release() {
	l.held = false
	_ = l.file.Unlock() // it ends with this process at the latest
}
