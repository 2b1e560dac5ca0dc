package runner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
)

// Nothing announces a changed setting, an expired child, or a lock that another
// Pi has let go of, so the runner polls.
const (
	pollWhileQueued = 250 * time.Millisecond
	pollWhileKept   = 15 * time.Second
)

// schedule starts queued runs in order, up to the concurrency limit. A run that waits
// for the writer's lock keeps its place in the queue, and runs that do not need the lock
// may start before it. The runner's lock must be held.
func (r *Runner) schedule() {
	if len(r.queue) > 0 && !r.closed {
		limit := r.inForce().MaxConcurrent
		waiting := ""
		r.queue = slices.DeleteFunc(r.queue, func(c *child) bool {
			if r.running >= limit {
				c.Detail = "waiting for its turn"
				return false
			}
			// Once one run waits for the lock, later runs may not take it first.
			if c.run.plan.needsLock && (waiting != "" || !r.writer.take(c)) {
				if waiting == "" {
					waiting = r.writer.describeWait()
				}
				c.Detail = waiting
				return false
			}
			r.start(c)
			return true
		})
	}
	r.pollLater()
}

func (r *Runner) pollLater() {
	if r.timer != nil {
		r.timer.Stop()
	}
	switch {
	case r.closed:
	case len(r.queue) > 0:
		r.timer = time.AfterFunc(pollWhileQueued, r.poll)
	case len(r.children) > 0:
		r.timer = time.AfterFunc(pollWhileKept, r.poll)
	}
}

// poll removes expired children and starts queued runs. Unlike update, it notifies
// watchers only if something changed.
func (r *Runner) poll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.children) + len(r.queue)
	r.forgetExpired()
	r.schedule()
	if len(r.children)+len(r.queue) != before {
		r.changed.Notify()
	}
}

func (r *Runner) start(c *child) {
	run := c.run
	c.State = Running
	c.Detail = "starting"
	c.Started = time.Now()
	r.running++
	r.emitStart(c)
	go func() {
		err := run.execute()
		changes := run.collectChanges(run.result())
		r.update(func() {
			r.running--
			r.writer.release(c)
			c.setChanges(changes)
			state, detail := run.outcome(err)
			r.finish(c, state, detail)
		})
	}()
}

// A writerLock is held for the one child that may write in the project's checkout.
// It is a file, so that it also holds against other Pi sessions and the shell.
type writerLock struct {
	file   *flock.Flock
	holder *child
}

func newWriterLock(dirs pi.Dirs) *writerLock {
	root, _ := checkout.Root(dirs.Project)
	name := fmt.Sprintf("writers/%.8x.lock", sha256.Sum256([]byte(root)))
	return &writerLock{file: flock.New(dirs.Own(name).Path)}
}

// holderPath returns the file that names the lock's holder. It is separate from the lock
// file, because Windows does not allow reading a locked file.
func (l *writerLock) holderPath() string { return l.file.Path() + ".holder" }

// take tries to get the lock for c, and reports whether c holds it.
func (l *writerLock) take(c *child) bool {
	if l.holder != nil {
		return l.holder == c
	}
	_ = os.MkdirAll(filepath.Dir(l.file.Path()), 0o700) // TryLock fails if this did.
	// Where files cannot be locked, waiting would never end.
	if locked, err := l.file.TryLock(); !locked && err == nil {
		return false
	}
	l.holder = c
	_ = os.WriteFile(l.holderPath(), []byte(c.label()), 0o600) // It only serves a message.
	return true
}

func (l *writerLock) release(c *child) {
	if l.holder == c {
		l.holder = nil
		_ = os.Remove(l.holderPath())
		_ = l.file.Unlock() // It ends with this process at the latest.
	}
}

func (l *writerLock) describeWait() string {
	if l.holder != nil {
		return "waiting for " + l.holder.label() + ", which can write in this checkout"
	}
	label, _ := os.ReadFile(l.holderPath()) // An older release leaves none.
	return "waiting for " + cmp.Or(string(label), "a subagent") + " in another session, which can write in this checkout"
}
