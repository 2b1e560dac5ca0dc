package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/gateway/form"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// A prompter asks the person at the terminal. Its texts are already safe to show.
type prompter struct {
	screen io.Writer
	busy   *busyLine
	// typed has each line. A read cannot be interrupted, so one reader serves every question.
	typed func() <-chan string
}

func (a *app) newPrompter(busy *busyLine) *prompter {
	return &prompter{a.stderr, busy, sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for keyboard := bufio.NewScanner(a.stdin); keyboard.Scan(); {
				lines <- keyboard.Text()
			}
		}()
		return lines
	})}
}

// Input implements [form.Dialogs].
func (p *prompter) Input(ctx context.Context, title string) (string, error) {
	defer p.busy.pause()()
	return p.readLine(ctx, title+"\n> ")
}

// Select implements [form.Dialogs]. An option is chosen by its number, and an
// empty line dismisses the question.
func (p *prompter) Select(ctx context.Context, title string, options []string) (int, error) {
	defer p.busy.pause()()
	fmt.Fprintln(p.screen, title)
	for i, option := range options {
		fmt.Fprintf(p.screen, "  %d. %s\n", i+1, option)
	}
	for {
		line, err := p.readLine(ctx, fmt.Sprintf("Choose 1 to %d: ", len(options)))
		if line = strings.TrimSpace(line); err != nil || line == "" {
			return 0, cmp.Or(err, form.ErrDismissed)
		}
		if n, _ := strconv.Atoi(line); 1 <= n && n <= len(options) {
			return n - 1, nil
		}
	}
}

// askPermission takes a choice by its first letter, and anything unclear as no.
func (p *prompter) askPermission(ctx context.Context, question mcpperm.Question) (mcpperm.Answer, error) {
	defer p.busy.pause()()
	fmt.Fprintf(p.screen, "%s\n%s\n", question.Title, question.Detail)
	prompt := "[y]es, once; [N]o: "
	// This run makes one call, so "for this session" would mean once.
	if slices.ContainsFunc(question.Options, func(o mcpperm.Option) bool { return o.Choice == mcpperm.Always }) {
		prompt = "[y]es, once; [a]lways; [N]o: "
	}
	line, err := p.readLine(ctx, prompt)
	if err != nil && !errors.Is(err, form.ErrDismissed) {
		return mcpperm.Answer{}, err
	}
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return mcpperm.Answer{Choice: mcpperm.Once}, nil
	case "a", "always":
		return mcpperm.Answer{Choice: mcpperm.Always}, nil
	}
	return mcpperm.Answer{Choice: mcpperm.No}, nil
}

func (p *prompter) readLine(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(p.screen, prompt)
	select {
	case line, open := <-p.typed():
		if open {
			return line, nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(p.screen)
	return "", cmp.Or(ctx.Err(), form.ErrDismissed)
}
