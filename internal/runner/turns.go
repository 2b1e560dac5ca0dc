package runner

import (
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A child's bridge makes the calls in this file, all but Steer. Pi's own steer
// and abort commands race with the child's next request. So the child waits at
// the end of each turn for a Directive, and a limit is exact.

// A Directive tells a child how to go on after a turn.
type Directive struct {
	Stop     bool     `json:"stop"`
	Messages []string `json:"messages"` // for the model, which then takes another turn
}

// Brief returns what the running child's bridge needs to know.
func (r *Runner) Brief(id string) (brief Brief, err error) {
	err = r.withRunning(id, func(c *child) error {
		brief = c.run.plan.brief
		c.run.briefed.Store(true)
		return nil
	})
	return brief, err
}

// EndTurn counts one of the child's turns. It called tools if it wants another.
func (r *Runner) EndTurn(id string, calledTools bool) (next Directive, err error) {
	err = r.withRunning(id, func(c *child) error {
		settings := r.settings.InForce()
		c.Turns++
		c.TurnLimit = settings.TurnLimit(c.run.plan.maxTurns)
		switch {
		case c.run.question != "":
			next.Stop = true
		case c.TurnLimit > 0 && c.Turns >= c.TurnLimit:
			next.Stop, c.run.limited = true, c.run.limited || calledTools
		case calledTools || len(c.run.steers) > 0:
			next.Messages = c.takeMessages(settings)
		}
		return nil
	})
	return next, err
}

// takeMessages returns what the child is to be told before its next turn.
func (c *child) takeMessages(settings subagents.Settings) []string {
	var messages []string
	for _, steer := range c.run.steers {
		messages = append(messages, "A message from the parent: "+steer)
	}
	c.run.steers = nil
	c.TurnLimit = settings.TurnLimit(c.run.plan.maxTurns)
	if left := c.TurnLimit - c.Turns; c.TurnLimit > 0 && left <= settings.WrapUpTurns && !c.run.warned {
		c.run.warned = true
		messages = append(messages, fmt.Sprintf("You have %s left, and will then be stopped. "+
			"Finish now: give your final answer, with what is done and what is not.", count(int64(left), "turn")))
	}
	return messages
}

var errEmptyMessage = errors.New("the message is empty")

// Steer has message reach an active child before its next turn.
func (r *Runner) Steer(id, message string) error {
	return r.with(id, func(c *child) error {
		switch {
		case strings.TrimSpace(message) == "":
			return errEmptyMessage
		case !c.State.Active():
			return fmt.Errorf("subagent %s is not running (%s): call subagent with resume to go on with it", c.ID, c.State)
		}
		c.run.steers = append(c.run.steers, message)
		return nil
	})
}

// AskParent ends the child's run, after this turn, with a question.
func (r *Runner) AskParent(id, question string) error {
	return r.withRunning(id, func(c *child) error {
		if strings.TrimSpace(question) == "" {
			return errors.New("the question is empty")
		}
		c.run.question = strings.TrimSpace(c.run.question + "\n\n" + question)
		return nil
	})
}

// NotifyParent mails the parent an update from a background child.
func (r *Runner) NotifyParent(id, message string) error {
	return r.withRunning(id, func(c *child) error {
		switch {
		case strings.TrimSpace(message) == "":
			return errEmptyMessage
		case !c.Background || !r.settings.InForce().MidRunUpdates:
			return errors.New("updates are switched off: put it in your final answer")
		}
		c.Updates++
		c.post(Notification{
			ID: fmt.Sprintf("%s/update/%d", c.ID, c.Updates), Update: true, Wake: true,
			Text: fmt.Sprintf("%s sends an update, and goes on.\n\n%s", c.title(), printable.Truncate(message, longestText)),
		})
		return nil
	})
}

func (r *Runner) withRunning(id string, f func(*child) error) error {
	return r.with(id, func(c *child) error {
		if c.State != Running {
			return fmt.Errorf("subagent %s is not running", c.ID)
		}
		return f(c)
	})
}
