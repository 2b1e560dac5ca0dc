package mcpperm

import (
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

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

func (c consideration) refusal(why, hint string) *Refusal {
	return &Refusal{
		Message:  printable.Line("Permission for " + c.op.String() + " was refused: " + why),
		Hint:     printable.Line(hint),
		Decision: c.decision,
	}
}

func (c consideration) denied() *Refusal {
	why := "the policy denies it"
	if rule := c.decision.Rule; rule != nil {
		why = withReason("the rule "+strconv.Quote(rule.Pattern)+" denies it", rule.Reason)
	}
	return c.refusal(why, "Denied because "+c.decision.Reason)
}

func (c consideration) declined(reason string) *Refusal {
	return c.refusal(withReason("the user said no", strings.TrimSpace(reason)), "")
}

func (c consideration) unanswered(cause string) *Refusal {
	why, hint := "it needs the user's approval, and "+cause, "Approval is needed because "+c.decision.Reason
	if broken := c.decision.Broken; broken != nil {
		why = broken.Position() + " cannot be understood, so " + why
	}
	if pattern := c.lastingPattern(); pattern != "" && printable.Line(pattern) == pattern {
		hint = "To permit " + c.op.String() + ", run: extension-settings mcp allow " + printable.ShellArgument(pattern)
	}
	return c.refusal(why, hint)
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (" + reason + ")"
}
