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

// ErrDismissed says that the person closed the question without an answer.
var ErrDismissed = errors.New("the question was dismissed")

// A Question offers a choice or, if it has no options, asks for text.
type Question struct {
	Title string `json:"title"`
	// Detail is shown in full under the title.
	Detail  string   `json:"detail,omitempty"`
	Options []Option `json:"options,omitempty"`
	// Permission marks a question whose answer lets a call run.
	Permission bool `json:"permission,omitempty"`

	// Text is a hint for the answer or, with Multiline, the text to edit.
	Text      string `json:"text,omitempty"`
	Multiline bool   `json:"multiline,omitempty"`
}

// An Option is one possible answer.
type Option struct {
	// Value identifies the option in an [Answer].
	Value string `json:"value"`
	Label string `json:"label"`
	// FollowUp, if set, is a question for text that comes after this choice.
	FollowUp string `json:"followUp,omitempty"`
}

// An Answer has the value of the chosen option, or the text that was typed, or both.
type Answer struct {
	Value string `json:"value"`
	Text  string `json:"text"`
}

// A Prompter reaches a person.
type Prompter interface {
	// Ask waits for the answer. The error is [ErrDismissed], that of ctx, or
	// says why the person cannot be reached. Only a [Queue] need be safe for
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
	if err == nil && len(question.Options) > 0 && !slices.ContainsFunc(question.Options, func(o Option) bool { return o.Value == answer.Value }) {
		return Answer{}, ErrDismissed
	}
	return answer, err
}

// Select asks for one of the labels, and returns its position.
func Select(ctx context.Context, p Prompter, title string, labels []string) (int, error) {
	question := Question{Title: title}
	for i, label := range labels {
		question.Options = append(question.Options, Option{Value: strconv.Itoa(i), Label: label})
	}
	answer, err := p.Ask(ctx, question)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(answer.Value)
}

// Input asks for a line of text.
func Input(ctx context.Context, p Prompter, title string) (string, error) {
	answer, err := p.Ask(ctx, Question{Title: title})
	return answer.Text, err
}
