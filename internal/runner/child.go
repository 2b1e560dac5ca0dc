package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/extensionsettings/extension-settings/subagents"
)

// A State is how far a child's latest run has come.
type State string

// The states. All but the first two are those of a run that has ended.
const (
	Queued    State = "queued"
	Running   State = "running"
	Completed State = "completed"
	Asking    State = "asking"  // it ended with a question for the parent
	Partial   State = "partial" // it reached a limit
	Stopped   State = "stopped"
	Failed    State = "failed"
)

// Active reports whether the run has yet to end.
func (s State) Active() bool { return s == Queued || s == Running }

// A Status describes a child's latest run.
type Status struct {
	ID          string          `json:"id"`
	Agent       string          `json:"agent"`
	DisplayName string          `json:"displayName"`
	Task        string          `json:"task"`
	Model       string          `json:"model"`
	Thinking    subagents.Level `json:"thinking"`
	Routing     string          `json:"routing"` // why it has that model and level
	Background  bool            `json:"background"`

	State State `json:"state"`
	// Detail is what an active run does or waits for, or why one ended early.
	Detail    string    `json:"detail,omitempty"`
	Turns     int       `json:"turns"`
	TurnLimit int       `json:"turnLimit,omitempty"`
	Tokens    int64     `json:"tokens"`
	Cost      float64   `json:"cost"`
	Launched  time.Time `json:"launched"`
	Ended     time.Time `json:"ended,omitzero"`
}

// A child is a conversation and its latest run. The runner's lock guards it.
type child struct {
	record
	dir string
	run *run // nil unless its state is active
}

// A run is what a child needs only from its launch to its end.
type run struct {
	plan    plan
	cancel  context.CancelCauseFunc // nil while it is queued
	done    chan struct{}
	briefed atomic.Bool

	steers   []string // not yet delivered
	warned   bool     // it was told to finish
	limited  bool     // it wanted to go on past its limit
	question string
	said     []string // the text of each response that had any
	calls    []string // the latest few
	last     response
}

// begin makes plan the child's next run.
func (c *child) begin(plan plan) error {
	if err := c.idle(); err != nil {
		return err
	}
	c.Result = Result{Status: plan.status, Notes: plan.notes}
	c.ID, c.State, c.Launched = c.id(), Queued, time.Now()
	c.Runs, c.Collected = c.Runs+1, time.Time{}
	plan.conversation = nil // it is on disk by now
	c.run = &run{plan: plan, done: make(chan struct{})}
	return nil
}

func (c *child) idle() error {
	if c.State.Active() {
		return fmt.Errorf("subagent %s is still %s: wait for its result, or use steer_subagent", c.ID, c.State)
	}
	return nil
}

// finish ends the child's run. The process, if there was one, is gone.
func (r *Runner) finish(c *child, state State, detail string) {
	run := c.run
	c.State, c.Detail, c.Ended, c.run = state, detail, time.Now(), nil
	c.Text = run.text(state)
	if c.Text == "" && len(run.calls) > 0 {
		c.note("it had said nothing yet; its last calls were: " + strings.Join(run.calls, "; "))
	}
	for _, steer := range run.steers {
		c.note("it ended before this steering message reached it: " + steer)
	}
	c.keepLongText()
	if c.Background {
		// The user who stopped a child does not want the parent to start up again.
		c.post(Notification{ID: c.resultLetterID(), Text: c.Report(), Wake: state != Stopped})
	}
	r.queue = slices.DeleteFunc(r.queue, func(queued *child) bool { return queued == c })
	r.save(c)
	close(run.done)
}

// text is what a run that ended in state has to show.
func (r *run) text(state State) string {
	switch {
	case state == Asking:
		return strings.TrimSpace(r.last.text + "\n\n" + r.question)
	case state == Completed && r.last.text != "":
		return r.last.text
	}
	return strings.Join(r.said, "\n\n")
}

func (c *child) note(text string) {
	if !slices.Contains(c.Notes, text) {
		c.Notes = append(slices.Clip(c.Notes), text)
	}
}

// List returns the children that are kept, in the order of their latest launch.
func (r *Runner) List() []Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := make([]Status, 0, len(r.children))
	for _, c := range r.children {
		list = append(list, c.Status)
	}
	slices.SortFunc(list, func(a, b Status) int { return cmp.Or(a.Launched.Compare(b.Launched), cmp.Compare(a.ID, b.ID)) })
	return list
}
