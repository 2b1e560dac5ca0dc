package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/subagents"
)

// State is the stage of a child's latest run.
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
	ID          string              `json:"id"`
	Agent       string              `json:"agent"`
	DisplayName string              `json:"displayName"`
	Task        string              `json:"task"`
	Model       string              `json:"model"`
	Thinking    subagents.Level     `json:"thinking"`
	Routing     string              `json:"routing"` // why it has that model and level
	Background  bool                `json:"background"`
	Isolation   subagents.Isolation `json:"isolation,omitempty"`

	State State `json:"state"`
	// Detail is what an active run does or waits for, or why one ended early.
	Detail    string    `json:"detail,omitempty"`
	Turns     int       `json:"turns"`
	TurnLimit int       `json:"turnLimit,omitempty"`
	Tokens    int64     `json:"tokens"`
	Cost      float64   `json:"cost"`
	Launched  time.Time `json:"launched"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
}

// child is one subagent: its conversation and its latest run. The runner's lock guards
// it.
type child struct {
	record
	dir string
	run *Run // nil unless its state is active
}

// begin makes plan the child's next run.
func (r *Runner) begin(c *child, plan plan) error {
	if err := c.checkIdle(); err != nil {
		return err
	}
	owner, ok := c.claim()
	if !ok {
		return fmt.Errorf("subagent %s is running in another process: wait for its end", c.ID)
	}
	if c.Runs == 0 {
		c.ByUser = plan.request.ByUser
	}
	c.Budget = plan.budget
	c.Result = Result{Status: plan.status, Notes: plan.notes, Worktree: c.Worktree, Apply: c.Apply}
	c.ID = c.id()
	c.State = Queued
	c.Launched = time.Now()
	c.Runs++
	c.Collected = time.Time{}
	plan.conversation = nil // It is on disk by now.
	c.run = r.newRun(c, plan, owner)
	if c.Background && c.Runs == 1 {
		r.emit(c, "created", map[string]any{"isBackground": true})
	}
	return nil
}

func (c *child) checkIdle() error {
	if c.State.Active() {
		return fmt.Errorf("subagent %s is still %s: wait for its result, or use steer_subagent", c.ID, c.State)
	}
	return nil
}

// finish ends the child's run. Its session, if it had one, is gone.
func (r *Runner) finish(c *child, state State, detail string) {
	run := c.run
	c.State = state
	c.Detail = detail
	c.Ended = time.Now()
	c.run = nil
	c.Text = run.text(state)
	if state == Asking {
		c.Question = run.question
	}
	c.OutOfBudget = run.outOfBudget(r.inForce())
	if c.Text == "" && len(run.calls) > 0 {
		c.note("the subagent gave no answer; its last calls were: " + strings.Join(run.calls, "; "))
	}
	for _, message := range run.steering {
		c.note("the run ended before it read this: " + message)
	}
	c.keepLongText()
	if c.Background {
		// A user who stopped a child, or started it, does not want the parent to take a turn.
		wake := state != Stopped && (!c.ByUser || !run.plan.request.ByUser)
		c.post(Notification{ID: c.resultID(), Text: c.Report(), NextStep: c.NextStep(), Wake: wake})
	}
	r.queue = slices.DeleteFunc(r.queue, func(queued *child) bool { return queued == c })
	r.save(c)
	r.emitEnd(c, run)
	_ = run.owner.Unlock() // It ends with this process at the latest.
	run.cancel(nil)
	close(run.done)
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
	slices.SortFunc(list, byLaunch)
	return list
}

func byLaunch(a, b Status) int {
	return cmp.Or(a.Launched.Compare(b.Launched), cmp.Compare(a.ID, b.ID))
}
