package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// A Request is a call that waits for permission.
type Request struct {
	Call
	// Policy decides the call. Reload returns the policy as it is later, and is
	// used only if the call has had to wait for a person.
	Policy *Policy
	Reload func() *Policy

	// Prompter reaches a person. Nil means that there is nobody to ask.
	Prompter prompt.Prompter
	// Yes says that the person consents already, as with --yes. It does not
	// count while a file cannot be understood.
	Yes bool
}

// Authorize decides a call. The error is nil if the call may go ahead, and otherwise a
// [*Refusal] or the error of ctx. If the decision is ask, Authorize asks the user, and
// saves an answer that is meant to last. Parallel calls ask one at a time, and a call
// that an earlier answer covers is not asked about.
func (m *Manager) Authorize(ctx context.Context, request Request) (Decision, error) {
	for policy := request.Policy; ; policy = request.Reload() {
		changed := m.session.changed.Next()
		j := policy.judge(request.Call)
		if !request.needsAnswer(j) {
			return request.result(j)
		}
		select {
		case m.session.turn <- struct{}{}:
			return m.askInTurn(ctx, request)
		case <-changed:
		case <-ctx.Done():
			return j.decision, ctx.Err()
		}
	}
}

// askInTurn asks about a request whose turn has come, and releases the turn. It decides
// again before and after the question, because the rules may have changed meanwhile.
func (m *Manager) askInTurn(ctx context.Context, request Request) (Decision, error) {
	defer func() { <-m.session.turn }()
	j := request.Reload().judge(request.Call)
	if ctx.Err() != nil {
		return j.decision, ctx.Err()
	}
	if !request.needsAnswer(j) {
		return request.result(j)
	}
	err := m.ask(ctx, request.Prompter, j, j.question())
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Decision, err
	}
	if err != nil {
		return j.decision, err
	}
	// A deny that was written, or a link that was made, while the question was open still holds.
	now := request.Reload().judge(request.Call)
	if now.decision.Action == Deny {
		return request.result(now)
	}
	return j.approved(), nil
}

func (m *Manager) ask(ctx context.Context, person prompt.Prompter, j judgement, question prompt.Question) error {
	answer, err := person.Ask(ctx, question)
	wasOffered := slices.ContainsFunc(question.Options, func(option prompt.Option) bool { return option.Value == answer.Value })
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, prompt.ErrDismissed):
		return j.declined("")
	case err != nil:
		return j.unanswered("asking failed: " + err.Error())
	case answer.Value == No, !wasOffered:
		return j.declined(answer.Text)
	case answer.Value == ForSession:
		m.session.grant(j.op.grant(), j.asks...)
		return nil
	case answer.Value == ServerForSession:
		m.session.grant(Grant{Server: j.op.tool.Server})
		return nil
	case answer.Value == Once:
		return nil
	}
	rule, _ := j.ruleFor(answer.Value)
	_, err = m.AddRule(rule)
	if err == nil {
		return nil
	}
	question.Detail = printable.Block("The rule was not saved: "+err.Error()+"\n") + question.Detail
	question.Options = slices.DeleteFunc(slices.Clone(question.Options), func(o prompt.Option) bool {
		return o.Value != Once && o.Value != ForSession && o.Value != No
	})
	return m.ask(ctx, person, j, question)
}

func (r Request) consented(j judgement) bool { return r.Yes && j.decision.Broken == nil }

func (r Request) needsAnswer(j judgement) bool {
	return j.decision.Action == Ask && !r.consented(j) && r.Prompter != nil
}

// result returns the outcome of a request that needs no answer from the user.
func (r Request) result(j judgement) (Decision, error) {
	switch {
	case j.decision.Action == Allow:
		return j.decision, nil
	case j.decision.Action == Deny:
		return j.decision, j.denied()
	case r.consented(j):
		return j.approved(), nil
	}
	return j.decision, j.unanswered("nobody is there to ask")
}

func (j judgement) approved() Decision {
	d := j.decision
	d.Action = Allow
	d.By = ByUser
	d.Reason = "the user approved it"
	return d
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

// HintOf returns what to tell the person about err, or "" if it is no refusal.
func HintOf(err error) string {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return ""
	}
	return refusal.Hint
}

func (j judgement) refusal(why, hint string) *Refusal {
	return &Refusal{
		Message:  printable.Line("Permission for " + j.op.String() + " was refused: " + why),
		Hint:     printable.Line(hint),
		Decision: j.decision,
	}
}

func (j judgement) denied() *Refusal {
	d := j.decision
	why := "the policy denies it"
	switch {
	case d.BadArguments != "":
		why = d.BadArguments
	case d.By == ByConfig && d.Accepted == "":
		refusal := j.refusal("", "Denied: "+d.Reason)
		hidden := fmt.Sprintf("there is no tool %.200q: the configuration hides it", j.op.tool)
		refusal.Message = printable.Line(cmp.Or(d.Rule.Reason, hidden))
		return refusal
	case d.Accepted != "" && d.Rule != nil:
		why = withReason(d.Accepted, d.Rule.Reason) + j.whatWasWrong()
	case d.Accepted != "":
		why = d.Accepted + j.whatWasWrong()
	case d.Rule != nil:
		why = withReason("the rule "+strconv.Quote(d.Rule.Pattern)+" denies it", d.Rule.Reason)
	}
	if d.how != "" {
		why += ", because " + d.how
	}
	return j.refusal(why, "Denied: "+d.Reason)
}

// whatWasWrong returns the end of a refusal's sentence, which says why the arguments
// were not accepted.
func (j judgement) whatWasWrong() string {
	d := j.decision
	if len(d.Missed) > 0 {
		return ", and " + d.Missed[0].Why
	}
	return ", and " + newPattern(d.Rule).conditions.whyUnsatisfied(true, j.op)
}

func (j judgement) declined(reason string) *Refusal {
	j.decision.Action = Deny
	j.decision.By = ByUser
	return j.refusal(withReason("the user said no", strings.TrimSpace(reason)), "")
}

func (j judgement) unanswered(cause string) *Refusal {
	d := j.decision
	why := "it needs the user's approval, and " + cause
	if d.Broken != nil {
		why = d.Broken.Position() + " cannot be understood, so " + why
	} else if d.Accepted != "" {
		why += "; without approval, " + d.Accepted
	}
	hint := "Approval is needed because " + d.Reason
	rule, ok := j.ruleFor(Always)
	// A rule for the whole tool would undo a limit, or the narrower rule that was missed.
	if ok && printable.Line(rule.Pattern) == rule.Pattern && d.Accepted == "" {
		command := "extension-settings mcp allow "
		if rule.Scope == Project {
			command += "--project "
		}
		hint = "To permit " + j.op.String() + ", run: " + command + printable.ShellArgument(rule.Pattern)
	}
	return j.refusal(why, hint)
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (" + reason + ")"
}
