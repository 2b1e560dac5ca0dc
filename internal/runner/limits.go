package runner

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/subagents"
)

// A limitError ends a run with a partial result.
type limitError string

func (e limitError) Error() string { return string(e) }

// A budget is a child's spending over all its runs.
type budget struct {
	// Earlier is the cost of the runs before the latest.
	Earlier float64 `json:"earlier,omitempty"`
	// Forgiven is the spending that no longer counts, because the user let the child continue.
	Forgiven float64 `json:"forgiven,omitempty"`
	// ByUser is the user's limit, which replaces the agent's. Zero means no limit.
	ByUser *float64 `json:"byUser,omitempty"`
	// ByModel is the lowest limit that the parent's model has asked for.
	ByModel float64 `json:"byModel,omitempty"`
}

func (b budget) limit(agent subagents.Agent, settings settings) float64 {
	limit := cmp.Or(agent.MaxCost, settings.DefaultMaxCost)
	if b.ByUser != nil {
		limit = *b.ByUser
	}
	return lower(limit, b.ByModel)
}

// spent returns the amount that counts against the limit, given the cost of the latest
// run.
func (b budget) spent(cost float64) float64 { return b.Earlier + cost - b.Forgiven }

// nextBudget returns the budget of the run that is requested. It refuses the
// model's request to resume a child that has reached its limit.
func (q *Request) nextBudget(agent subagents.Agent, settings settings) (budget, error) {
	b := q.budget
	b.Earlier += q.resumed.Cost
	if q.ByUser {
		if q.MaxCost != nil || reached(b.spent(0), b.limit(agent, settings)) {
			b.Forgiven = b.Earlier
		}
		if q.MaxCost != nil {
			b.ByUser = q.MaxCost
			b.ByModel = 0
		}
		return b, nil
	}
	b.ByModel = lower(b.ByModel, valueOf(q.MaxCost))
	if limit := b.limit(agent, settings); reached(b.spent(0), limit) {
		return b, fmt.Errorf("subagent %s has spent %s, and its cost limit is %s: only the user can let it go on, from /subagents",
			q.resumed.ID, dollars(b.spent(0)), dollars(limit))
	}
	return b, nil
}

// checkSessionCost returns an error if the session's subagents may spend no more. The runner's lock must be held.
func (r *Runner) checkSessionCost(settings settings) error {
	if reached(r.spent, settings.SessionMaxCost) {
		return limitError(
			fmt.Sprintf("this session's subagents have reached their cost limit of %s; only the user can raise sessionMaxCost",
				dollars(settings.SessionMaxCost)),
		)
	}
	return nil
}

// noteUnpriced returns a warning if a cost limit is set but the model has no price, so
// that the limit could never be reached.
func noteUnpriced(model subagents.Model, limit float64, settings settings) []string {
	if model.Cost > 0 || lower(limit, settings.SessionMaxCost) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the cost limit of %s cannot be measured, "+
		"because Pi has no price for %s; a limit on turns or time still works",
		dollars(lower(limit, settings.SessionMaxCost)), model)}
}

func (p plan) turnLimit(settings settings) int {
	limit := *cmp.Or(p.agent.MaxTurns, &settings.DefaultMaxTurns)
	limit = requested(limit, p.request.MaxTurns, p.request.ByUser)
	if limit == 1 { // That would leave no turn in which to answer.
		return 2
	}
	return limit
}

func (p plan) timeLimit(settings settings) time.Duration {
	minutes := cmp.Or(p.agent.Timeout.Minutes(), float64(settings.DefaultTimeoutMinutes))
	minutes = min(requested(minutes, p.request.Timeout, p.request.ByUser), longestRetention.Minutes())
	return time.Duration(minutes * float64(time.Minute)).Round(time.Microsecond)
}

// requested applies a request to a limit. The user's request replaces the limit. The
// model's request can only lower it.
func requested[T int | float64](limit T, request *T, byUser bool) T {
	if byUser && request != nil {
		return *request
	}
	return lower(limit, valueOf(request))
}

// lower returns the stricter of two limits, or 0 for none. Only a limit above zero counts.
func lower[T int | float64](a, b T) T {
	if b > 0 && (a <= 0 || b < a) {
		return b
	}
	return max(a, 0)
}

func valueOf[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func reached(spent, limit float64) bool {
	const rounding = 1e-9
	return limit > 0 && spent+rounding >= limit
}

// dollars writes an amount with cents, and with more digits only if it has them.
func dollars(amount float64) string {
	text := strconv.FormatFloat(amount, 'f', 4, 64)
	return "$" + strings.TrimSuffix(strings.TrimSuffix(text, "0"), "0")
}

// outOfBudget reports whether a cost limit has been reached, so that only the user can
// let the child continue.
func (run *Run) outOfBudget(settings settings) bool {
	c := run.child
	return reached(c.Budget.spent(c.Cost), c.Budget.limit(run.plan.agent, settings)) || run.runner.checkSessionCost(settings) != nil
}

// reachedLimit returns the limit on turns or cost that allows no further turn, or nil.
func (run *Run) reachedLimit(settings settings) error {
	c := run.child
	costLimit := c.Budget.limit(run.plan.agent, settings)
	switch {
	case reached(c.Budget.spent(c.Cost), costLimit):
		return limitError(fmt.Sprintf("the cost limit of %s was reached", dollars(costLimit)))
	case c.TurnLimit > 0 && c.Turns >= c.TurnLimit:
		return limitError(fmt.Sprintf("the limit of %d turns was reached", c.TurnLimit))
	case run.warned:
		// Other runs can use up the session's budget at any moment, so a run is first told to finish.
		return run.runner.checkSessionCost(settings)
	}
	return nil
}

// nearLimit returns a warning for the child if it will reach a limit within about
// wrapUpTurns turns at its current pace, or else "".
func (run *Run) nearLimit(settings settings) string {
	c := run.child
	turns := settings.WrapUpTurns
	duration := run.plan.timeLimit(settings)
	nextTurnsCost := run.last.cost * float64(turns)
	switch {
	case c.TurnLimit > 0 && c.TurnLimit-c.Turns <= turns:
		return fmt.Sprintf("You have %s left", count(int64(c.TurnLimit-c.Turns), "turn"))
	case c.Turns == 0:
	case reached(c.Budget.spent(c.Cost)+nextTurnsCost, c.Budget.limit(run.plan.agent, settings)),
		reached(run.runner.spent+nextTurnsCost, settings.SessionMaxCost):
		return "You have almost used up your budget"
	case duration > 0 && duration-c.elapsed() <= max(c.elapsed()/time.Duration(c.Turns)*time.Duration(turns), duration/10):
		return fmt.Sprintf("You have %s left", (duration - c.elapsed()).Round(time.Second))
	}
	return ""
}
