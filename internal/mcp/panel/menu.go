package panel

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// An action is what choosing a row does. It returns a notice for the next screen.
type action func(context.Context) (notice string, err error)

// A menu is one screen of the panel. Its text is made safe when it is shown.
type menu struct {
	title, detail string
	rows          []row
	// top marks the first screen, which has nothing to go back to.
	top bool
}

type row struct {
	group, label, note string
	// unlisted rows show only in a search. The current one is selected at first.
	unlisted, current bool
	run               action
}

func (m *menu) add(rows ...row) { m.rows = append(m.rows, rows...) }

// A position is the user's place in a menu. It is kept when the menu is built again.
type position struct{ notice, selected, search string }

// ask shows the menu once, and returns the action of the chosen row.
func (c Command) ask(ctx context.Context, m *menu, at *position) (action, error) {
	question := prompt.Question{
		Title: printable.Line(m.title), Detail: printable.Block(m.detail), Notice: printable.Block(at.notice),
		Selected: at.selected, Typed: at.search, Menu: true, Expected: true, Back: !m.top,
	}
	actions := map[string]action{}
	repeats := map[string]int{}
	for _, r := range m.rows {
		option := prompt.Option{Group: r.group, Label: printable.Line(r.label), Note: printable.Line(r.note), Unlisted: r.unlisted}
		name := option.Group + "\n" + option.Label + "\n"
		option.Value = name + strconv.Itoa(repeats[name])
		repeats[name]++
		if r.current && question.Selected == "" {
			question.Selected = option.Value
		}
		question.Options = append(question.Options, option)
		actions[option.Value] = r.run
	}
	answer, err := c.Prompter.Ask(ctx, question)
	*at = position{selected: answer.Value, search: answer.Text}
	return actions[answer.Value], err
}

// browse returns the action that shows a menu until the user goes back. The menu is
// built again after each action. build returns nil once the menu's subject, such as a
// server, is gone.
func (c Command) browse(build func() *menu) action {
	return func(ctx context.Context) (string, error) { return c.browseFrom(ctx, build, position{}) }
}

func (c Command) browseFrom(ctx context.Context, build func() *menu, at position) (string, error) {
	for m := build(); m != nil; m = build() {
		run, err := c.ask(ctx, m, &at)
		if err != nil {
			return "", err
		}
		at.notice, err = run(ctx)
		if errors.Is(err, prompt.ErrDismissed) {
			return "", err
		} else if err != nil && !errors.Is(err, prompt.ErrBack) {
			at.notice = err.Error()
		}
	}
	return at.notice, nil
}

// choose returns the action that shows a menu for a single choice.
func (c Command) choose(build func() *menu) action {
	return func(ctx context.Context) (string, error) {
		run, err := c.ask(ctx, build(), &position{})
		if err != nil {
			return "", err
		}
		return run(ctx)
	}
}

// back is the action of a row that changes nothing.
func back(context.Context) (string, error) { return "", prompt.ErrBack }

// enter asks for a line until use accepts it. A rejected line stays, to be corrected.
func (c Command) enter(ctx context.Context, title, detail, typed string, use func(line string) (string, error)) (string, error) {
	question := prompt.Question{
		Title: printable.Line(title), Detail: printable.Block(detail), Typed: printable.Line(typed), Menu: true, Expected: true, Back: true,
	}
	for {
		answer, err := c.Prompter.Ask(ctx, question)
		if err != nil {
			return "", err
		}
		notice, err := use(answer.Text)
		if err == nil || errors.Is(err, prompt.ErrDismissed) {
			return notice, err
		}
		question.Typed = answer.Text
		question.Notice = ""
		if !errors.Is(err, prompt.ErrBack) {
			question.Notice = printable.Block(err.Error())
		}
	}
}

// waitShownAfter keeps quick work from flashing a screen.
const waitShownAfter = 200 * time.Millisecond

// wait runs work that may be slow, behind a screen that lets the person stop waiting.
func (c Command) wait(ctx context.Context, title string, work action) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		select {
		case <-time.After(waitShownAfter):
			_, err := c.choose(func() *menu { return &menu{title: title, rows: []row{{label: "Stop waiting", run: back}}} })(ctx)
			cancel(err)
		case <-ctx.Done():
		}
	}()
	notice, err := work(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	<-closed
	return notice, err
}
