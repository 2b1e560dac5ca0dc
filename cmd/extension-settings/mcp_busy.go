package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
)

// frameTime is also how long work may take before anything is drawn.
const frameTime = 120 * time.Millisecond

// A busyLine shows on a terminal what a command is waiting for, and leaves no
// trace. Where stderr is no terminal it shows nothing.
type busyLine struct {
	screen  *os.File
	gateway *gateway.Gateway
	began   time.Time

	mu     sync.Mutex // held while drawing, and while something else has the terminal
	timer  *time.Timer
	text   string // for when no server is starting
	drawn  bool
	frames int
}

func (a *app) showBusy(g *gateway.Gateway) *busyLine {
	b := &busyLine{gateway: g, began: time.Now()}
	if screen, ok := a.stderr.(*os.File); ok && isTerminal(screen) && os.Getenv("TERM") != "dumb" {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.screen = screen
		b.timer = time.AfterFunc(frameTime, b.draw)
	}
	return b
}

func (b *busyLine) draw() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		return
	}
	b.timer.Reset(frameTime)
	text := b.text
	if servers := b.gateway.Starting(); len(servers) > 0 {
		text = "starting " + strings.Join(servers, ", ")
	}
	if text == "" {
		b.erase()
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	line := fmt.Sprintf("%c %.0fs %s", spinner[b.frames%len(spinner)], time.Since(b.began).Seconds(), printable.Line(text))
	line = ansi.Truncate(line, terminalWidth(b.screen)-1, "…")
	fmt.Fprint(b.screen, "\r"+line+ansi.EraseLineRight)
	b.drawn = true
	b.frames++
}

func (b *busyLine) erase() {
	if b.drawn {
		fmt.Fprint(b.screen, "\r"+ansi.EraseLineRight)
		b.drawn = false
	}
}

// say sets the text, unless the line is paused: a server's progress cannot wait for a person.
func (b *busyLine) say(text string) {
	if b.mu.TryLock() {
		b.text = text
		b.mu.Unlock()
	}
}

// pause gives the terminal to the caller until it resumes.
func (b *busyLine) pause() (resume func()) {
	b.mu.Lock()
	b.erase()
	return func() {
		b.began = time.Now()
		b.mu.Unlock()
	}
}

func (b *busyLine) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.erase()
	b.timer = nil
}

// prompter reaches the person at the terminal, or is nil if there is none. It
// takes busy off the screen while it asks.
func (a *app) prompter(busy *busyLine) prompt.Prompter {
	keyboard, ok := a.stdin.(*os.File)
	if !ok || !isTerminal(keyboard) || !isTerminal(a.stderr) {
		return nil
	}
	terminal := prompt.NewTerminal(keyboard, a.stderr)
	return prompt.NewQueue(prompt.Func(func(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
		defer busy.pause()()
		return terminal.Ask(ctx, question)
	}))
}
