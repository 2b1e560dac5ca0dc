package runner

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// Directive tells a session how to continue after a turn. The session waits for a
// Directive at the end of every turn, which makes limits exact. A message sent at any
// other time to steer or abort the session would race with its next request.
type Directive struct {
	Stop     bool     `json:"stop"`
	Messages []string `json:"messages"` // for the model, which then takes another turn
}

// EndTurn counts a turn and decides what the session does next. calledTools means that
// the model wants another turn.
func (run *Run) EndTurn(calledTools bool) (next Directive, err error) {
	err = run.update(func(c *child) error {
		settings := run.runner.inForce()
		c.Turns++
		c.TurnLimit = run.plan.turnLimit(settings)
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
func (run *Run) takeMessages(settings settings) []string {
	messages := run.steering
	run.steering = nil
	run.child.TurnLimit = run.plan.turnLimit(settings)
	if warning := run.nearLimit(settings); warning != "" && !run.warned {
		run.warned = true
		messages = append(messages,
			warning+", and will then be stopped. Finish now: give your final answer, with what is done and what is not.")
	}
	return messages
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

// Steer queues a message that an active child reads before its next turn.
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
		case !c.Background || !run.runner.inForce().MidRunUpdates:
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
