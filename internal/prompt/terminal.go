package prompt

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// readingTime is how long the keyboard must rest before a question takes an answer.
const readingTime = 600 * time.Millisecond

// bell draws attention to a question that nobody expects, in a window that may not be in front.
const bell = "\a"

// backWord is the line that goes back to the previous question.
const backWord = "<"

// A Terminal asks the person at a shell, a line at a time. What they typed
// before they could have read a question does not answer it.
type Terminal struct {
	keyboard *os.File
	screen   io.Writer
	// lines has what is typed. A read cannot be interrupted, so one reader serves every question.
	lines func() <-chan string
}

// NewTerminal returns a prompter. It reads nothing before its first question.
func NewTerminal(keyboard *os.File, screen io.Writer) *Terminal {
	return &Terminal{keyboard, screen, sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for scanner := bufio.NewScanner(keyboard); scanner.Scan(); {
				lines <- scanner.Text()
			}
		}()
		return lines
	})}
}

// Ask takes a permission by a letter, and any other option by its number. An
// empty line dismisses a choice.
func (t *Terminal) Ask(ctx context.Context, question Question) (Answer, error) {
	for _, text := range []string{question.Title, question.Detail, question.Notice} {
		if text != "" {
			fmt.Fprintln(t.screen, text)
		}
	}
	keys, hint := keysFor(question)
	for i, option := range question.Options {
		fmt.Fprintf(t.screen, "  %s. %s\n", keys[i], option.Label)
	}
	if question.Back {
		fmt.Fprintf(t.screen, "  (%s goes back)\n", backWord)
	}
	if !question.Expected {
		fmt.Fprint(t.screen, bell)
		if err := t.skipTypedAhead(ctx); err != nil {
			return Answer{}, err
		}
	}
	if len(question.Options) == 0 {
		return t.askText(ctx, question)
	}
	for {
		line, err := t.readLine(ctx, hint)
		line = strings.ToLower(strings.TrimSpace(line))
		chosen := slices.Index(keys, cmp.Or(longAnswers[line], line))
		switch {
		case err != nil:
			return Answer{}, err
		case chosen >= 0:
			return t.choose(ctx, question.Options[chosen])
		case line == backWord && question.Back:
			return Answer{Back: true}, nil
		case slices.Contains(keys, "n"): // Anything unclear refuses.
			return t.choose(ctx, question.Options[slices.Index(keys, "n")])
		case line == "":
			return Answer{}, ErrDismissed
		}
	}
}

// permissionHints name the answers to a permission question. Each has its key in brackets.
var permissionHints = map[string]string{
	"once":           "[y]es",
	"session":        "[s]ession",
	"always":         "[a]lways",
	"read-only":      "[r]ead-only",
	"project":        "[p]roject",
	"server-session": "[t]his server",
	"server":         "[e]very tool",
	"no":             "[N]o",
}

var longAnswers = map[string]string{"yes": "y", "session": "s", "always": "a", "read-only": "r", "no": "n"}

// keysFor returns what to type for each option, and the prompt that says so.
func keysFor(question Question) (keys []string, prompt string) {
	var hints []string
	for _, option := range question.Options {
		hint := permissionHints[option.Value]
		if option.FollowUp != "" {
			hint = "[w]hy not"
		}
		if !question.Permission || hint == "" {
			break
		}
		keys = append(keys, strings.ToLower(hint[1:2]))
		if !option.Unlisted { // The prompt must fit on a line.
			hints = append(hints, hint)
		}
	}
	if len(keys) == len(question.Options) {
		return keys, strings.Join(hints, ", ") + ": "
	}
	keys = nil
	for i := range question.Options {
		keys = append(keys, strconv.Itoa(i+1))
	}
	return keys, fmt.Sprintf("Choose 1 to %d: ", len(keys))
}

func (t *Terminal) choose(ctx context.Context, option Option) (Answer, error) {
	if option.FollowUp == "" {
		return Answer{Value: option.Value}, nil
	}
	text, err := t.readLine(ctx, option.FollowUp+"\n> ")
	return Answer{Value: option.Value, Text: text}, err
}

func (t *Terminal) askText(ctx context.Context, question Question) (Answer, error) {
	// Any line is an answer here, so the end of a slowly typed one would be too.
	for ready := question.Expected; !ready; {
		line, err := t.readLine(ctx, "Press Enter, and then type the answer: ")
		if err != nil {
			return Answer{}, err
		}
		ready = line == ""
	}
	text, err := t.readLine(ctx, "> ")
	return Answer{Text: text, Back: question.Back && text == backWord}, err
}

// skipTypedAhead drops whole lines until the keyboard rests, and then the start of a line.
func (t *Terminal) skipTypedAhead(ctx context.Context) error {
	for {
		select {
		case _, open := <-t.lines():
			if !open {
				return ErrDismissed
			}
		case <-time.After(readingTime):
			return discardInput(t.keyboard)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *Terminal) readLine(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(t.screen, prompt)
	select {
	case line, open := <-t.lines():
		if open {
			return line, nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(t.screen)
	return "", cmp.Or(ctx.Err(), ErrDismissed)
}
