package prompt

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Terminal asks the person at a shell, a line at a time.
type Terminal struct {
	screen io.Writer
	// lines has what is typed. A read cannot be interrupted, so one reader serves every question.
	lines func() <-chan string
}

// NewTerminal returns a prompter. It reads nothing before its first question.
func NewTerminal(keyboard io.Reader, screen io.Writer) *Terminal {
	return &Terminal{screen, sync.OnceValue(func() <-chan string {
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

// Ask takes an option by its number. An empty line dismisses a choice.
func (t *Terminal) Ask(ctx context.Context, question Question) (Answer, error) {
	fmt.Fprintln(t.screen, strings.TrimSpace(question.Title+"\n"+question.Detail))
	switch {
	case len(question.Options) == 0:
		text, err := t.readLine(ctx, "> ")
		return Answer{Text: text}, err
	case question.Permission:
		return t.askPermission(ctx, question.Options)
	}
	for i, option := range question.Options {
		fmt.Fprintf(t.screen, "  %d. %s\n", i+1, option.Label)
	}
	for {
		line, err := t.readLine(ctx, fmt.Sprintf("Choose 1 to %d: ", len(question.Options)))
		if line = strings.TrimSpace(line); err != nil || line == "" {
			return Answer{}, cmp.Or(err, ErrDismissed)
		}
		if n, _ := strconv.Atoi(line); 1 <= n && n <= len(question.Options) {
			return Answer{Value: question.Options[n-1].Value}, nil
		}
	}
}

// askPermission takes a choice by its first letter, and anything unclear as no.
func (t *Terminal) askPermission(ctx context.Context, options []Option) (Answer, error) {
	prompt := "[y]es, once; [N]o: "
	// A command makes one call, so "for this session" would mean once.
	if slices.ContainsFunc(options, func(o Option) bool { return o.Value == "always" }) {
		prompt = "[y]es, once; [a]lways; [N]o: "
	}
	line, err := t.readLine(ctx, prompt)
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return Answer{Value: "once"}, nil
	case "a", "always":
		return Answer{Value: "always"}, nil
	}
	return Answer{Value: "no"}, err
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
