// Package prompt is the one way to ask a person something.
//
// A terminal, Pi and an MCP client's forms each implement [Prompter]. A [Queue]
// in front of one shows a single question at a time. Whoever builds a
// [Question] makes its text safe for a terminal, with package printable.
package prompt

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

var (
	// ErrDismissed says that the person closed the question without an answer.
	ErrDismissed = errors.New("the question was dismissed")
	// ErrBack says that the person went back from a question that offers that.
	ErrBack = errors.New("the person went back")
)

// A Question offers a choice or, if it has no options, asks for text.
type Question struct {
	Title string `json:"title"`
	// Notice says what came of the previous answer.
	Notice string `json:"notice,omitempty"`
	// Detail is shown in full under the title.
	Detail  string   `json:"detail,omitempty"`
	Options []Option `json:"options,omitempty"`
	// Selected is the value of the option to start on, if not the first.
	Selected string `json:"selected,omitempty"`

	// Text is a hint for the answer or, with Multiline, the text to edit.
	Text      string `json:"text,omitempty"`
	Multiline bool   `json:"multiline,omitempty"`
	// Typed is what the field starts with: an earlier answer, or a menu's search.
	Typed string `json:"typed,omitempty"`

	// Permission marks a question whose answer lets a call run. Dismissing it
	// in Pi stops the run.
	Permission bool `json:"permission,omitempty"`
	// Expected marks a question that follows from what the user just did. Any other
	// question ignores keys until the user has had time to read it.
	Expected bool `json:"expected,omitempty"`
	// Back lets the person return to the previous question.
	Back bool `json:"back,omitempty"`
	// Menu marks a screen of a panel in Pi's terminal. Typing searches its
	// options, and it stays up until the next screen, unless it is dismissed.
	Menu bool `json:"menu,omitempty"`
}

// An Option is one possible answer.
type Option struct {
	// Value identifies the option in an [Answer].
	Value string `json:"value"`
	Label string `json:"label"`
	// FollowUp, if set, is a question for text that comes after this choice.
	FollowUp string `json:"followUp,omitempty"`

	// In a menu, Group is the heading above the option, and Note stands beside
	// it.
	Group string `json:"group,omitempty"`
	Note  string `json:"note,omitempty"`
	// Unlisted keeps the option out of sight in Pi's terminal, until a menu's
	// search finds it or the person asks for more answers.
	Unlisted bool `json:"unlisted,omitempty"`
}

// An Answer has the value of the chosen option, or the text that was typed, or both.
type Answer struct {
	Value string `json:"value"`
	Text  string `json:"text"`
	// Back is how a prompter says that the person went back. A [Queue] turns it into [ErrBack].
	Back bool `json:"back"`
}

// A Prompter reaches a person.
type Prompter interface {
	// Ask waits for the answer. The error is [ErrDismissed], the error of ctx, or
	// says why the user cannot be reached. Only a [Queue] has to be safe for
	// concurrent use.
	Ask(ctx context.Context, question Question) (Answer, error)
}

// A Func is a function that is a [Prompter].
type Func func(context.Context, Question) (Answer, error)

// Ask calls f.
func (f Func) Ask(ctx context.Context, question Question) (Answer, error) { return f(ctx, question) }

// A Queue shows one question at a time. It is safe for concurrent use.
type Queue struct {
	prompter Prompter
	showing  chan struct{}
}

// NewQueue returns the queue for a screen. Each screen must have only one.
func NewQueue(prompter Prompter) *Queue {
	return &Queue{prompter, make(chan struct{}, 1)}
}

// Ask waits for its turn, and then for the answer. A value that was not offered
// counts as a dismissal.
func (q *Queue) Ask(ctx context.Context, question Question) (Answer, error) {
	select {
	case q.showing <- struct{}{}:
		defer func() { <-q.showing }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return Answer{}, err
	}
	answer, err := q.prompter.Ask(ctx, question)
	chosen := func(o Option) bool { return o.Value == answer.Value }
	switch {
	case err != nil:
		return Answer{}, err
	case answer.Back && question.Back:
		return Answer{}, ErrBack
	case answer.Back, len(question.Options) > 0 && !slices.ContainsFunc(question.Options, chosen):
		return Answer{}, ErrDismissed
	}
	return answer, nil
}

// Select asks the question with the labels as its options, and returns the position of the answer.
func Select(ctx context.Context, p Prompter, question Question, labels ...string) (int, error) {
	for i, label := range labels {
		question.Options = append(question.Options, Option{Value: strconv.Itoa(i), Label: label})
	}
	answer, err := p.Ask(ctx, question)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(answer.Value)
}
