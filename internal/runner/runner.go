// Package runner runs one parent's subagents, each as a child Pi process in RPC
// mode.
//
// The settings are read at every decision, so a change applies to what is
// already queued or running. A child holds a process only while it runs, and
// none outlives the runner. Each model response is charged once, and a
// background result stays in the mail until the parent has it.
package runner

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/subagents"
)

// Options connect a runner to its parent. The functions may be called
// concurrently.
type Options struct {
	Dirs pi.Dirs
	// Session is the parent's session id. A later runner with the same one finds
	// these children again. If it is empty, nothing is kept past [Runner.Close].
	Session string

	Approved func() bool
	// Describe tells how things stand in the parent now.
	Describe func(context.Context, Needs) (Parent, error)
	// Admit lets one run's bridge reach the host until leave is called. It returns
	// the environment by which the bridge finds the way.
	Admit func(id, agent string) (env []string, leave func(), err error)
	// Charge adds one response's cost to the parent's totals.
	Charge func(Charge)
	// Prompter shows a child's dialog to a person. It is nil if nobody can answer.
	Prompter prompt.Prompter

	start func(proc.Command) (process, error)
}

// A Runner is safe for concurrent use.
type Runner struct {
	options  Options
	settings subagents.Store
	folder   *folderLock

	mu       sync.Mutex
	children map[string]*child
	queue    []*child
	running  int
	changed  broadcast.Signal
	timer    *time.Timer
	closed   bool
}

// New returns a runner with the session's earlier children, if any are still kept.
func New(options Options) (*Runner, error) {
	settings, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: options.Dirs.Agent, ProjectDir: options.Dirs.Project})
	if err != nil {
		return nil, err
	}
	if options.start == nil {
		options.start = startProcess
	}
	r := &Runner{
		options: options, settings: settings, folder: newFolderLock(options.Dirs),
		children: map[string]*child{},
	}
	r.update(r.restore)
	return r, nil
}

// Launch queues a new child, or another run of the one that request resumes. It
// fails, starting nothing, if the agent or its model cannot run. The notes of
// what it returns are for the user.
func (r *Runner) Launch(ctx context.Context, request Request) (Result, error) {
	if request.Resume != "" {
		if err := r.with(request.Resume, request.continuing); err != nil {
			return Result{}, err
		}
	}
	plan, err := r.plan(ctx, request)
	if err != nil {
		return Result{}, err
	}
	var launched Result
	enqueue := func(c *child) error {
		if r.closed {
			return errClosed
		}
		if err := c.begin(plan); err != nil {
			return err
		}
		r.children[c.ID], r.queue = c, append(r.queue, c)
		r.schedule()
		if c.State == Queued { // One that starts is saved once its process has, which then need not wait.
			r.save(c)
		}
		launched = c.Result
		return nil
	}
	if request.Resume != "" {
		err = r.with(request.Resume, enqueue)
	} else {
		err = r.withNew(plan, enqueue)
	}
	return launched, err
}

// withNew is like with for a child that it makes, and removes again if f fails.
func (r *Runner) withNew(plan plan, f func(*child) error) error {
	var id [4]byte
	rand.Read(id[:])
	c := r.newChild(hex.EncodeToString(id[:]))
	err := c.createConversation(r.options.Dirs.Project, plan.conversation)
	if err == nil {
		r.update(func() { err = f(c) })
	}
	if err != nil {
		c.remove()
	}
	return err
}

// Wait returns when the child's run has ended, or is not known, or ctx ends.
func (r *Runner) Wait(ctx context.Context, id string) {
	r.await(ctx, func() bool {
		c := r.children[strings.TrimSpace(id)]
		return c == nil || !c.State.Active()
	})
}

// Collect returns how the child stands. If its run has ended, the parent now has
// the result: it leaves the mail, and the shorter retention begins. A question
// counts as collected only once it is answered.
func (r *Runner) Collect(id string) (result Result, err error) {
	err = r.with(id, func(c *child) error {
		result = c.Result
		if c.State.Active() || !c.Collected.IsZero() {
			return nil
		}
		if c.State != Asking {
			c.Collected = time.Now()
		}
		c.dropLetter(c.resultLetterID())
		r.save(c)
		return nil
	})
	return result, err
}

// The reasons for which a run is stopped.
var (
	errInterrupted = errors.New("the user interrupted it")
	errClosed      = errors.New("the parent's session closed")
)

// Stop ends the child's run, if it has one, and returns when its process is gone.
func (r *Runner) Stop(id string) {
	r.stopAll(errInterrupted, func(c *child) bool { return c.ID == id })
}

// Interrupt stops the foreground runs, and with abortAllOnInterrupt the others.
func (r *Runner) Interrupt() {
	all := r.settings.InForce().AbortAllOnInterrupt
	r.stopAll(errInterrupted, func(c *child) bool { return all || !c.Background })
}

// Close stops every run, and returns when no process is left.
func (r *Runner) Close() {
	r.update(func() { r.closed = true })
	r.stopAll(errClosed, func(*child) bool { return true })
	if r.options.Session == "" {
		r.update(func() { r.forget(func(*child) bool { return true }) })
	}
}

func (r *Runner) stopAll(reason error, chosen func(*child) bool) {
	var stopping []*run
	r.update(func() {
		for _, c := range r.children {
			switch {
			case !chosen(c):
			case c.State == Queued:
				r.finish(c, Stopped, reason.Error())
			case c.State == Running:
				c.run.cancel(reason)
				stopping = append(stopping, c.run)
			}
		}
	})
	for _, run := range stopping {
		<-run.done
	}
}

// Changed returns a channel that is closed at the next change of any child.
func (r *Runner) Changed() <-chan struct{} { return r.changed.Next() }

// update runs f under the lock, starts what can start, and tells of the change.
func (r *Runner) update(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
	r.schedule()
	r.changed.Notify()
}

// with is update for one child, which must still be kept.
func (r *Runner) with(id string, f func(*child) error) (err error) {
	r.update(func() {
		var c *child
		if c, err = r.find(id); err == nil {
			err = f(c)
		}
	})
	return err
}

func (r *Runner) find(id string) (*child, error) {
	c := r.children[strings.TrimSpace(id)]
	if c == nil || c.expired(r.settings.InForce()) {
		return nil, fmt.Errorf("there is no subagent %q: the id is wrong, or its retention has run out; start a new one", id)
	}
	return c, nil
}

// await returns when done, which runs under the lock, is true, or ctx ends.
func (r *Runner) await(ctx context.Context, done func() bool) {
	for {
		r.mu.Lock()
		ready, changed := done(), r.changed.Next()
		r.mu.Unlock()
		if ready {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
