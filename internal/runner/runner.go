// Package runner makes every decision about one parent's subagents: the queue,
// routing, limits, isolation, retention, cost and delivery. Each run is a session
// in the parent's Pi, which [Options.RunSession] creates.
//
// The settings are read at every decision, so a change applies to what is
// already queued or running. A child holds a session only while it runs, and
// none outlives the runner. Each model response is charged once, and a
// background result stays pending until the parent has it.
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
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/subagents"
)

// Options connects a Runner to its parent. The functions may be called concurrently.
type Options struct {
	Dirs pi.Dirs
	// Session is the parent's session id. A later runner with the same one finds
	// these children again. If it is empty, nothing is kept past [Runner.Close].
	Session string

	Trusted func() bool
	// Accepted, if set, returns the version of an agent that the person has accepted.
	Accepted func(subagents.Agent) (subagents.Agent, error)
	// Describe returns the parent as it is now.
	Describe func(context.Context, Needs) (Parent, error)
	// MCPTools lists the servers in list, and returns the Gateway and Unlisted of a [toolset.Parent].
	MCPTools func(ctx context.Context, agent string, list []string) (tools []toolset.Tool, unlisted map[string]string)
	// RunSession creates the run's session, and returns when that is gone. The
	// session aborts once [Run.Stopped] is closed, and is given up when ctx ends.
	RunSession func(context.Context, *Run) error
	// Charge adds one response's cost to the parent's totals.
	Charge func(Charge)
	// Emit tells the parent's other extensions of an event. It must not call the runner.
	Emit func(Event)
	// Prompter shows a child's dialog to a person. It is nil if nobody can answer.
	Prompter prompt.Prompter
}

// Runner queues, runs and keeps the subagents of one parent. It is safe for concurrent
// use.
type Runner struct {
	options Options
	store   subagents.Store
	writer  *writerLock

	mu       sync.Mutex
	children map[string]*child
	queue    []*child
	running  int
	spent    float64 // by all the session's subagents, in dollars
	changed  broadcast.Signal
	timer    *time.Timer
	closed   bool
}

// New returns a runner with the session's earlier children, if any are still kept.
func New(options Options) (*Runner, error) {
	store, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: options.Dirs.Agent, ProjectDir: options.Dirs.Project})
	if err != nil {
		return nil, err
	}
	r := &Runner{
		options: options, store: store, writer: newWriterLock(options.Dirs),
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
		if err := r.with(request.Resume, request.inheritFrom); err != nil {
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
			return ErrClosed
		}
		if err := r.checkSessionCost(r.inForce()); err != nil {
			return err
		}
		if err := r.begin(c, plan); err != nil {
			return err
		}
		r.children[c.ID] = c
		r.queue = append(r.queue, c)
		r.schedule()
		if c.State == Queued { // One that starts is saved while its session starts.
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

// withNew creates a child and calls f on it under the lock. The child is removed if f
// fails.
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

// Peek returns the child's result so far, and changes nothing.
func (r *Runner) Peek(id string) (Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := r.find(id)
	if err != nil {
		return Result{}, err
	}
	return c.Result, nil
}

// Collect returns the child's result so far. If its run has ended, the parent now has
// the result: it is no longer pending, and the shorter retention begins. A question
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
		c.dropNotification(c.resultID())
		r.save(c)
		return nil
	})
	return result, err
}

// The reasons for which a run is stopped.
var (
	errInterrupted = errors.New("the user interrupted the run")
	// ErrClosed is also for [Options.RunSession] to return once the parent is gone.
	ErrClosed = errors.New("the parent's session closed")
)

// Stop ends the child's run, if it has one, and returns when its session is gone.
func (r *Runner) Stop(id string) {
	r.stopAll(errInterrupted, func(c *child) bool { return c.ID == id })
}

// Interrupt stops the foreground runs, and with abortAllOnInterrupt the others.
func (r *Runner) Interrupt() {
	all := r.inForce().AbortAllOnInterrupt
	r.stopAll(errInterrupted, func(c *child) bool { return all || !c.Background })
}

// Close stops every run, and returns when no session is left.
func (r *Runner) Close() {
	r.update(func() { r.closed = true })
	r.stopAll(ErrClosed, func(*child) bool { return true })
	if r.options.Session == "" {
		r.update(func() { r.forget(func(*child) bool { return true }) })
	}
}

func (r *Runner) stopAll(reason error, chosen func(*child) bool) {
	var stopping []*Run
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

// update runs f under the lock, starts any queued runs that can start, and notifies
// watchers.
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
		c, err = r.find(id)
		if err == nil {
			err = f(c)
		}
	})
	return err
}

func (r *Runner) find(id string) (*child, error) {
	c := r.children[strings.TrimSpace(id)]
	if c == nil || c.expired(r.inForce()) {
		return nil, fmt.Errorf("there is no subagent %q: the id is wrong, or it ended too long ago; start a new one", id)
	}
	return c, nil
}

// await returns when done, which runs under the lock, is true, or ctx ends.
func (r *Runner) await(ctx context.Context, done func() bool) {
	for {
		r.mu.Lock()
		ready := done()
		changed := r.changed.Next()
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
