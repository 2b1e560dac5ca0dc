package mcpperm

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/prompt"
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
	// Ask puts a question to a person, and gives up when ctx is done. A manager
	// asks one question at a time. Nil means that there is nobody to ask.
	Ask func(ctx context.Context, question Question) (Answer, error)
	// Yes says that the person consents already, as with --yes. It does not
	// count while a file cannot be understood.
	Yes bool
}

// Authorize returns nil if the call may go ahead, and otherwise a [*Refusal] or
// the error of ctx. Where the decision is ask, it asks, and keeps an answer
// that is meant to last. Parallel calls take turns, and one that an earlier
// answer covers is not asked about.
func (m *Manager) Authorize(ctx context.Context, request Request) error {
	call := request.Subject.call()
	call.Description = request.Description
	if call.Arguments == nil {
		call.Arguments = request.Arguments
	}
	current := func() *policy.Policy { return m.Policy(request.Caller).engine }
	_, err := m.engine.Authorize(ctx, policy.Request{Call: call, Policy: current(), Reload: current, Prompter: request.prompter(), Yes: request.Yes})
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return &Refusal{refusal.Message, refusal.Hint, publicDecision(refusal.Decision)}
	}
	return err
}

func (r Request) prompter() prompt.Prompter {
	if r.Ask == nil {
		return nil
	}
	return prompt.Func(func(ctx context.Context, asked prompt.Question) (prompt.Answer, error) {
		question := Question{Title: asked.Title, Detail: asked.Detail}
		for _, option := range asked.Options {
			if option.FollowUp == "" { // Any answer can have a reason.
				question.Options = append(question.Options, Option{Choice(option.Value), option.Label})
			}
		}
		answer, err := r.Ask(ctx, question)
		return prompt.Answer{Value: string(answer.Choice), Text: answer.Reason}, err
	})
}

// A Question asks whether a call may go ahead. Its text is safe for a terminal.
type Question struct {
	// Title is one line, which names the agent, the server and the tool.
	Title string `json:"title"`
	// Detail has every argument in full, the tool's description and hints, and
	// why the question is asked. It can be longer than a screen.
	Detail string `json:"detail"`
	// Options start with Once and end with No.
	Options []Option `json:"options"`
}

// An Option is a choice as it is offered.
type Option struct {
	Choice Choice `json:"choice"`
	Label  string `json:"label"`
}

// A Choice is one of the answers to a question.
type Choice string

// The choices. Any that was not offered counts as No.
const (
	Once             Choice = "once"
	ForSession       Choice = "session"        // for this tool
	ServerForSession Choice = "server-session" // for all the server's tools
	Always           Choice = "always"         // for this tool
	AlwaysInProject  Choice = "project"        // for this tool, in this project
	AlwaysReadOnly   Choice = "read-only"      // for the server's read-only tools
	AlwaysServer     Choice = "server"
	No               Choice = "no"
)

// An Answer is a person's reply to a question.
type Answer struct {
	Choice Choice `json:"choice"`
	// Reason is what the model is told of a No.
	Reason string `json:"reason,omitempty"`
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
