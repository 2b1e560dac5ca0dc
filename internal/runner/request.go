package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A Request is the arguments of the subagent tool. The model's request can only
// tighten what the agent's file and the settings say, and a zero in it means "not given".
type Request struct {
	Prompt         string              `json:"prompt"`
	Description    string              `json:"description"`
	Agent          string              `json:"subagent_type"`
	Model          string              `json:"model"`
	Thinking       string              `json:"thinking"`
	MaxTurns       *int                `json:"max_turns"`
	Timeout        *float64            `json:"timeout"`  // in minutes
	MaxCost        *float64            `json:"max_cost"` // in dollars
	Isolation      subagents.Isolation `json:"isolation"`
	Background     *bool               `json:"run_in_background"`
	InheritContext *bool               `json:"inherit_context"`
	Resume         string              `json:"resume"`

	// ByUser says that a person asks, whose values replace the agent's. A limit of zero then means none.
	ByUser bool `json:"-"`

	// resumed and budget belong to the child that Resume names.
	resumed Status
	budget  budget
}

// inheritFrom fills in what a resumed child keeps from its last run.
func (q *Request) inheritFrom(c *child) error {
	q.resumed = c.Status
	q.budget = c.Budget
	q.Agent = c.Agent
	q.InheritContext = new(false)
	q.Description = cmp.Or(q.Description, c.Task)
	q.Background = cmp.Or(q.Background, new(c.Background))
	if q.ByUser && c.Worktree != nil && q.Isolation == subagents.IsolationLock {
		return fmt.Errorf("subagent %s has work in a worktree, and goes on there: leave isolation out, or start a new one", c.ID)
	}
	return cmp.Or(c.checkIdle(), c.checkConversation())
}

func (q *Request) check() error {
	switch {
	case strings.TrimSpace(q.Prompt) == "":
		return errors.New("the prompt is empty: say what the subagent is to do")
	case valueOf(q.MaxTurns) < 0:
		return errors.New("max_turns must be a number of turns, and not negative")
	case !isLimit(q.Timeout):
		return errors.New("timeout must be a number of minutes, and not negative")
	case !isLimit(q.MaxCost):
		return errors.New("max_cost must be a number of dollars, and not negative")
	case q.Isolation != "" && q.Isolation != subagents.IsolationLock && q.Isolation != subagents.IsolationWorktree:
		return fmt.Errorf("isolation must be lock or worktree, not %q; only an agent's definition can say none", q.Isolation)
	}
	return nil
}

// isLimit reports whether value is absent or at least zero. NaN is not a limit.
func isLimit(value *float64) bool { return value == nil || *value >= 0 }

// isolation returns the isolation for the requested run. The user may choose any. The
// model gets the strictest of its request, the agent's definition and the previous run.
func (q *Request) isolation(agent subagents.Agent) subagents.Isolation {
	if q.ByUser && q.resumed.Isolation != subagents.IsolationNone {
		return cmp.Or(q.Isolation, q.resumed.Isolation, agent.Isolation)
	}
	if q.ByUser {
		return cmp.Or(q.Isolation, agent.Isolation)
	}
	weakestFirst := []subagents.Isolation{subagents.IsolationNone, subagents.IsolationLock, subagents.IsolationWorktree}
	strength := func(isolation subagents.Isolation) int { return slices.Index(weakestFirst, isolation) }
	return weakestFirst[max(strength(agent.Isolation), strength(q.resumed.Isolation), strength(q.Isolation))]
}

// model returns the requested model, or "" if the parent's model may not override the
// agent's file.
func (q *Request) model(agent subagents.Agent) string {
	if !q.ByUser && agent.Model != "" {
		return ""
	}
	return strings.TrimSpace(q.Model)
}

func (q *Request) route(router subagents.Router, agent subagents.Agent) (subagents.Route, error) {
	thinking, err := subagents.ParseLevel(q.Thinking)
	if err != nil {
		return subagents.Route{}, err
	}
	model := q.model(agent)
	override := subagents.Override{Model: model, Thinking: thinking}
	if model == "" { // A new model may bring a level of its own.
		override = subagents.Override{Model: q.resumed.Model, Thinking: cmp.Or(thinking, q.resumed.Thinking)}
	}
	route, err := router.Route(agent, override)
	if q.Resume != "" && model == "" && thinking == "" {
		route.Reason = "the subagent goes on with the model and the level of its last run"
	}
	return route, err
}

// task returns a short description of the child's task.
func (q *Request) task() string {
	const longest = 80
	text := cmp.Or(strings.TrimSpace(q.Description), printable.Truncate(q.Prompt, 4*longest))
	return printable.Truncate(strings.Join(strings.Fields(text), " "), longest)
}

// noteIgnored names what the model asked for and did not get.
func (p plan) noteIgnored(settings settings) []string {
	q := p.request
	if q.ByUser {
		return nil
	}
	var ignored []string
	if q.Isolation != "" && q.Isolation != p.agent.Isolation {
		ignored = append(ignored, fmt.Sprintf("isolation (it stays %s)", p.agent.Isolation))
	}
	if model := strings.TrimSpace(q.Model); model != q.model(p.agent) && model != p.status.Model && model != p.agent.Model {
		ignored = append(ignored, fmt.Sprintf("model (the agent's file names %s)", p.agent.Model))
	}
	if limit := p.turnLimit(settings); exceeds(q.MaxTurns, limit) {
		ignored = append(ignored, fmt.Sprintf("max_turns (the limit is %d)", limit))
	}
	if limit := p.timeLimit(settings); exceeds(q.Timeout, limit.Minutes()) {
		ignored = append(ignored, fmt.Sprintf("timeout (the limit is %s)", limit))
	}
	if limit := p.budget.limit(p.agent, settings); exceeds(q.MaxCost, limit) {
		ignored = append(ignored, fmt.Sprintf("max_cost (the limit is %s)", dollars(limit)))
	}
	if ignored == nil {
		return nil
	}
	return []string{"a request can only tighten an agent's limits, so these were ignored: " + strings.Join(ignored, ", ")}
}

// exceeds reports whether a request asks for more than the limit that applies.
func exceeds[T int | float64](request *T, limit T) bool {
	const rounding = 1e-6
	return limit > 0 && float64(valueOf(request)) > float64(limit)+rounding
}
