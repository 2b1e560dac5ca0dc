package runner

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A Directive tells a session how to go on after a turn. A message to steer or
// abort it would race with its next request. So it waits for one of these at the
// end of each turn, and a limit is exact.
type Directive struct {
	Stop     bool     `json:"stop"`
	Messages []string `json:"messages"` // for the model, which then takes another turn
}

// A limitError ends a run with a partial result.
type limitError string

func (e limitError) Error() string { return string(e) }

func (run *Run) timeLimit(settings subagents.Settings) time.Duration {
	minutes := min(*cmp.Or(run.plan.request.Timeout, new(0.0)), subagents.LongestRetention.Minutes())
	return settings.TimeLimit(run.plan.agent, time.Duration(minutes*float64(time.Minute)))
}

func (run *Run) costLimit(settings subagents.Settings) float64 {
	return settings.CostLimit(run.plan.agent, *cmp.Or(run.plan.request.MaxCost, new(0.0)))
}

// reachedLimit returns the limit on turns or cost that allows no further turn, or nil.
func (run *Run) reachedLimit(settings subagents.Settings) error {
	const rounding = 1e-9
	c, dollars := run.child, run.costLimit(settings)
	switch {
	case c.TurnLimit > 0 && c.Turns >= c.TurnLimit:
		return limitError(fmt.Sprintf("the limit of %d turns was reached", c.TurnLimit))
	case dollars > 0 && c.Cost+rounding >= dollars:
		return limitError(fmt.Sprintf("the cost limit of $%g was reached", dollars))
	}
	return nil
}

// EndTurn counts one of the child's turns. It called tools if it wants another.
func (run *Run) EndTurn(calledTools bool) (next Directive, err error) {
	err = run.update(func(c *child) error {
		settings := run.runner.settings.InForce()
		c.Turns++
		c.TurnLimit = settings.TurnLimit(run.plan.agent.MaxTurns)
		switch limit := run.reachedLimit(settings); {
		case run.question != "", run.ctx.Err() != nil:
			next.Stop = true
		case limit != nil:
			next.Stop = true
			if calledTools {
				run.limit = limit
			}
		case calledTools || len(run.steering) > 0:
			next.Messages = run.takeMessages(settings)
		}
		return nil
	})
	return next, err
}

// takeMessages returns what the child is to be told before its next turn.
func (run *Run) takeMessages(settings subagents.Settings) []string {
	messages := run.steering
	run.steering = nil
	run.child.TurnLimit = settings.TurnLimit(run.plan.agent.MaxTurns)
	if warning := run.nearLimit(settings); warning != "" && !run.warned {
		run.warned = true
		messages = append(messages, warning+", and will then be stopped. Finish now: give your final answer, with what is done and what is not.")
	}
	return messages
}

// nearLimit words a limit that is about wrapUpTurns away, at the pace so far.
func (run *Run) nearLimit(settings subagents.Settings) string {
	c, turns := run.child, settings.WrapUpTurns
	duration, dollars := run.timeLimit(settings), run.costLimit(settings)
	switch {
	case c.TurnLimit > 0 && c.TurnLimit-c.Turns <= turns:
		return fmt.Sprintf("You have %s left", count(int64(c.TurnLimit-c.Turns), "turn"))
	case c.Turns == 0:
	case dollars > 0 && dollars-c.Cost <= run.last.cost*float64(turns):
		return "You have almost used up your budget"
	case duration > 0 && duration-c.elapsed() <= max(c.elapsed()/time.Duration(c.Turns)*time.Duration(turns), duration/10):
		return fmt.Sprintf("You have %s left", (duration - c.elapsed()).Round(time.Second))
	}
	return ""
}

// elapsed is how long the run has taken, not counting its time in the queue.
func (s Status) elapsed() time.Duration {
	switch {
	case s.Started.IsZero():
		return 0
	case s.Ended.IsZero():
		return time.Since(s.Started)
	}
	return s.Ended.Sub(s.Started)
}

var errEmptyMessage = errors.New("the message is empty")

// A Sender is who steers a child.
type Sender string

// The senders.
const (
	FromParent Sender = "the parent"
	FromUser   Sender = "the user"
)

// Steer has message reach an active child before its next turn.
func (r *Runner) Steer(id, message string, from Sender) error {
	return r.with(id, func(c *child) error {
		switch {
		case strings.TrimSpace(message) == "":
			return errEmptyMessage
		case !c.State.Active():
			return fmt.Errorf("subagent %s is not running (%s): call subagent with resume to go on with it", c.ID, c.State)
		}
		c.run.steering = append(c.run.steering, fmt.Sprintf("A message from %s: %s", from, message))
		r.emit(c, "steered", map[string]any{"message": message})
		return nil
	})
}

// AskParent ends the run, after this turn, with a question. It returns the tool's result.
func (run *Run) AskParent(question string) (string, error) {
	return "Your run ends here. The parent's answer will be your next message.", run.update(func(*child) error {
		if strings.TrimSpace(question) == "" {
			return errors.New("the question is empty")
		}
		run.question = strings.TrimSpace(run.question + "\n\n" + question)
		return nil
	})
}

// NotifyParent sends the parent an update from a background child. It returns the tool's result.
func (run *Run) NotifyParent(message string) (string, error) {
	return "Sent. There will be no reply; go on.", run.update(func(c *child) error {
		switch {
		case strings.TrimSpace(message) == "":
			return errEmptyMessage
		case !c.Background || !run.runner.settings.InForce().MidRunUpdates:
			return errors.New("updates are switched off: put it in your final answer")
		}
		c.Updates++
		c.post(Notification{
			ID: fmt.Sprintf("%s/update/%d", c.ID, c.Updates), Update: true, Wake: !c.ByUser,
			Text: fmt.Sprintf("%s sends an update, and goes on.\n\n%s", c.title(), printable.Truncate(message, longestText)),
		})
		run.runner.emit(c, "update", map[string]any{"message": message})
		return nil
	})
}
