package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// Ask shows the user a question, titled with the child's name. The dialog closes when
// the run stops.
func (run *Run) Ask(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
	person := run.runner.options.Prompter
	var before string
	run.change(func(c *child) {
		if person == nil {
			c.note(fmt.Sprintf("a dialog was refused, because nobody can answer here: %q",
				printable.Truncate(question.Title, longestDetail)))
		}
		question.Title = printable.Line(c.title()) + " asks: " + question.Title
		before = c.Detail
		c.Detail = "waiting for your answer"
	})
	defer run.change(func(c *child) { c.Detail = before })
	if person == nil {
		return prompt.Answer{}, prompt.ErrDismissed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(run.ctx, cancel)()
	answer, err := person.Ask(ctx, question)
	if errors.Is(err, prompt.ErrDismissed) && question.Permission { // Dismissing a permission dialog interrupts the run.
		run.cancel(errInterrupted)
	}
	return answer, err
}

// A Dialog is one that an extension opens in a child.
type Dialog struct {
	Title      string   `json:"title"`
	Options    []string `json:"options"` // nil if it asks for text
	Text       string   `json:"text"`
	Multiline  bool     `json:"multiline"`
	Permission bool     `json:"permission"`
}

// ShowDialog returns the option that was chosen or the text that was typed, and
// nil if there is no answer.
func (run *Run) ShowDialog(ctx context.Context, dialog Dialog) *string {
	if dialog.Options != nil && len(dialog.Options) == 0 {
		return nil
	}
	title, detail, _ := strings.Cut(dialog.Title, "\n")
	question := prompt.Question{
		Title: printable.Line(title), Detail: printable.Block(detail), Text: printable.Block(dialog.Text),
		Multiline: dialog.Multiline, Permission: dialog.Permission,
	}
	for _, option := range dialog.Options {
		question.Options = append(question.Options, prompt.Option{Value: option, Label: printable.Line(option)})
	}
	answer, err := run.Ask(ctx, question)
	if err != nil {
		return nil
	}
	return new(answer.Value + answer.Text)
}
