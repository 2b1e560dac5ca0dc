package mcpperm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A Request is a call that waits for permission.
type Request struct {
	Caller
	Subject Subject
	// Arguments are the call's, as a JSON object. They are shown, and the
	// conditions of rules are checked on them. Nil means that they are not known.
	Arguments json.RawMessage
	// Description is the tool's. It is only shown.
	Description string
	// Ask reaches a person. Nil means that there is nobody to ask.
	Ask Asker
	// Yes says that the person consents already, as with --yes. It does not
	// count while a policy cannot be understood.
	Yes bool
	// ForProject makes an answer of "always" a rule of the project and not a
	// global one, for a server that other projects may define differently.
	ForProject bool
}

func (r Request) scope() Scope {
	if r.ForProject {
		return Project
	}
	return Global
}

// Authorize returns nil if the call may go ahead, and otherwise a [*Refusal] or
// the error of ctx. Where the decision is ask, it asks, and keeps an answer
// that is meant to last. Parallel calls take turns, and one that an earlier
// answer covers is not asked about.
func (m *Manager) Authorize(ctx context.Context, request Request) error {
	_, err := m.Resolve(ctx, request)
	return err
}

// Resolve is [Manager.Authorize], and also returns the decision that it came to.
func (m *Manager) Resolve(ctx context.Context, request Request) (Decision, error) {
	for {
		changed := m.session.changed.Next()
		e := m.evaluate(request)
		if !e.needsAnswer() {
			return e.result()
		}
		select {
		case m.session.turn <- struct{}{}:
			return m.askInTurn(ctx, request)
		case <-changed:
		case <-ctx.Done():
			return e.decision, ctx.Err()
		}
	}
}

func (m *Manager) askInTurn(ctx context.Context, request Request) (Decision, error) {
	defer func() { <-m.session.turn }()
	e := m.evaluate(request)
	if err := ctx.Err(); err != nil {
		return e.decision, err
	}
	if !e.needsAnswer() {
		return e.result()
	}
	if err := m.ask(ctx, e, e.question()); err != nil {
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			return refusal.Decision, err
		}
		return e.decision, err
	}
	// A deny that was written while the question was open still holds.
	if now := m.evaluate(request); now.decision.Action == Deny {
		return now.result()
	}
	return e.approved(), nil
}

func (m *Manager) ask(ctx context.Context, e evaluation, question Question) error {
	answer, err := e.request.Ask(ctx, question)
	chosen := func(option Option) bool { return option.Choice == answer.Choice }
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrNobodyToAsk):
		return e.unanswered(ErrNobodyToAsk.Error())
	case err != nil:
		return e.unanswered("asking failed: " + err.Error())
	case answer.Choice == No, !slices.ContainsFunc(question.Options, chosen):
		return e.declined(answer.Reason)
	case answer.Choice == ForSession:
		m.session.grant(e.op.grant())
	case answer.Choice != Once:
		rule, _ := e.ruleFor(answer.Choice)
		if _, err := m.AddRule(rule); err != nil {
			question.Detail = printable.Block("The rule was not saved: "+err.Error()+"\n") + question.Detail
			question.Options = slices.DeleteFunc(slices.Clone(question.Options), func(o Option) bool {
				return o.Choice != Once && o.Choice != ForSession && o.Choice != No
			})
			return m.ask(ctx, e, question)
		}
	}
	return nil
}

// An evaluation is a request with its decision at one moment.
type evaluation struct {
	request  Request
	policy   *Policy
	op       operation
	decision Decision
}

func (m *Manager) evaluate(request Request) evaluation {
	policy := m.Policy(request.Caller)
	op := request.Subject.resolve(policy)
	if op.arguments == nil && request.Arguments != nil {
		op.arguments = newArguments(request.Arguments, nil, m.workspace)
	}
	return evaluation{request, policy, op, policy.decide(op)}
}

func (e evaluation) consented() bool { return e.request.Yes && e.decision.Broken == nil }

func (e evaluation) needsAnswer() bool {
	return e.decision.Action == Ask && !e.consented() && e.request.Ask != nil
}

// result is the end of a request that needs no answer.
func (e evaluation) result() (Decision, error) {
	switch {
	case e.decision.Action == Allow:
		return e.decision, nil
	case e.decision.Action == Deny:
		return e.decision, e.denied()
	case e.consented():
		return e.approved(), nil
	}
	return e.decision, e.unanswered(ErrNobodyToAsk.Error())
}

func (e evaluation) approved() Decision {
	d := e.decision
	d.Action, d.By, d.Reason = Allow, ByUser, "the user approved it"
	return d
}

// ruleFor returns the rule that an answer of "always" saves. There is none if
// the rule would not allow this call, would mean more than the answer says, or
// would let through anything that is denied now.
func (e evaluation) ruleFor(choice Choice) (Rule, bool) {
	server := e.op.tool.Server
	// typical is a call that the rule covers, with nothing in particular about it.
	name, typical := e.op.narrowestPattern(), e.op
	if choice != Always {
		name, typical = server, toolCall(server, names.AnyName)
		typical.tool.Hints = map[string]bool{"readOnlyHint": choice == AlwaysReadOnly}
	}
	typical.arguments = newArguments([]byte("{}"), nil, e.policy.workspace)
	rule := Rule{Pattern: name, Action: Allow, Scope: e.request.scope()}
	if choice == AlwaysReadOnly {
		rule.Pattern += "(" + readOnly + ")"
	}
	switch {
	case strings.ContainsAny(name, names.Wildcards+"()"), checkRule(rule) != nil,
		e.op.mode == modeTool && server == "",
		choice != Always && (e.op.mode != modeTool || e.op.guessed || !slices.Contains(e.policy.Servers(), server) || newMatcher(&rule).catchAll),
		e.policy.outcome(typical).action == Deny:
		return Rule{}, false
	}
	return rule, e.policy.withRule(rule).decide(e.op).Action == Allow
}

// A Refusal says why a call may not go ahead: once for the model, and once for
// the person. Both texts are one line, safe for a terminal.
type Refusal struct {
	// Message is for the model. It never says how to change the policy.
	Message string
	// Hint is for the person alone: the rule behind the refusal, or the command
	// that would permit the call. It is empty if the person refused.
	Hint string

	Decision Decision
}

// Error returns the message for the model.
func (r *Refusal) Error() string { return r.Message }

func (e evaluation) refusal(why, hint string) *Refusal {
	return &Refusal{
		Message:  printable.Line("Permission for " + e.op.String() + " was refused: " + why),
		Hint:     printable.Line(hint),
		Decision: e.decision,
	}
}

func (e evaluation) denied() *Refusal {
	why := cmp.Or(e.decision.BadArguments, "the policy denies it")
	if rule := e.decision.Rule; rule != nil {
		why = withReason("the rule "+strconv.Quote(rule.Pattern)+" denies it", rule.Reason)
	}
	return e.refusal(why, "Denied because "+e.decision.Reason)
}

func (e evaluation) declined(reason string) *Refusal {
	e.decision.Action, e.decision.By = Deny, ByUser
	return e.refusal(withReason("the user said no", strings.TrimSpace(reason)), "")
}

func (e evaluation) unanswered(cause string) *Refusal {
	why, hint := "it needs the user's approval, and "+cause, "Approval is needed because "+e.decision.Reason
	if broken := e.decision.Broken; broken != nil {
		why = broken.Position() + " cannot be understood, so " + why
	}
	if rule, ok := e.ruleFor(Always); ok && printable.Line(rule.Pattern) == rule.Pattern {
		command := "extension-settings mcp allow "
		if rule.Scope == Project {
			command += "--project "
		}
		hint = "To permit " + e.op.String() + ", run: " + command + printable.ShellArgument(rule.Pattern)
	}
	return e.refusal(why, hint)
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (" + reason + ")"
}
