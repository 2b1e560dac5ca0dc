package mcpperm

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Request is a call that waits for permission.
type Request struct {
	Caller
	Subject Subject
	// Arguments are the call's, as a JSON object. They are only shown.
	Arguments json.RawMessage

	// Ask reaches a person. Nil means that there is nobody to ask.
	Ask Asker
	// Yes says that the person consents already, as with --yes. It does not
	// count while a policy cannot be understood.
	Yes bool
}

// Authorize returns nil if the call may go ahead, and otherwise a [*Refusal] or
// the error of ctx. Where the decision is ask, it asks, and keeps an answer
// that is meant to last. Parallel calls take turns, and one that an earlier
// answer has settled is not asked about.
func (m *Manager) Authorize(ctx context.Context, request Request) error {
	for {
		changed := m.session.changed.Next()
		c := m.consider(request)
		if settled, err := c.settled(); settled {
			return err
		}
		select {
		case m.session.turn <- struct{}{}:
			return m.askInTurn(ctx, request)
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *Manager) askInTurn(ctx context.Context, request Request) error {
	defer func() { <-m.session.turn }()
	if err := ctx.Err(); err != nil {
		return err
	}
	c := m.consider(request)
	if settled, err := c.settled(); settled {
		return err
	}
	if err := m.ask(ctx, c, newQuestion(request, c.op, c.decision, c.lastingPattern())); err != nil {
		return err
	}
	// A deny that was written while the question was open still holds.
	if c = m.consider(request); c.decision.Action == Deny {
		return c.denied()
	}
	return nil
}

func (m *Manager) ask(ctx context.Context, c consideration, question Question) error {
	answer, err := c.request.Ask(ctx, question)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrNobodyToAsk):
		return c.unanswered(ErrNobodyToAsk.Error())
	case err != nil:
		return c.unanswered("asking failed: " + err.Error())
	case answer.Choice == No, !slices.ContainsFunc(question.Options, answer.Choice.is):
		return c.declined(answer.Reason)
	case answer.Choice == ForSession:
		m.session.approve(approval{c.op.mode, c.op.server, c.op.tool})
	case answer.Choice == Always:
		if _, err := m.AddRule(Rule{Pattern: c.lastingPattern(), Action: Allow, Scope: Global}); err != nil {
			question.Detail += printable.Block("\nThe rule was not saved: " + err.Error())
			question.Options = slices.DeleteFunc(slices.Clone(question.Options), Always.is)
			return m.ask(ctx, c, question)
		}
	}
	return nil
}

func (c Choice) is(option Option) bool { return option.Choice == c }

// A consideration is a request with its decision at one moment.
type consideration struct {
	request  Request
	policy   *Policy
	op       operation
	decision Decision
}

func (m *Manager) consider(request Request) consideration {
	policy := m.Policy(request.Caller)
	op := request.Subject.resolve(policy)
	return consideration{request, policy, op, policy.decide(op)}
}

// settled reports whether no question is to be asked, and then any refusal.
func (c consideration) settled() (bool, error) {
	switch d := c.decision; {
	case d.Action == Deny:
		return true, c.denied()
	case d.Action == Allow, c.request.Yes && d.Broken == nil:
		return true, nil
	case c.request.Ask == nil:
		return true, c.unanswered(ErrNobodyToAsk.Error())
	}
	return false, nil
}

// lastingPattern returns the pattern that would allow the call for good as the
// last global rule, or "" if it would not, or would allow other calls too.
func (c consideration) lastingPattern() string {
	rule := Rule{Pattern: c.op.narrowestPattern(), Action: Allow, Scope: Global}
	if names.HasWildcard(rule.Pattern) || checkRule(rule) != nil || c.op.mode == modeTool && c.op.server == "" {
		return ""
	}
	if c.policy.withGlobal(rule).decide(c.op).Action != Allow {
		return ""
	}
	return rule.Pattern
}
