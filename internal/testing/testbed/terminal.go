package testbed

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// The bytes that a terminal sends for some keys.
const (
	Enter     = "\r"
	Escape    = "\x1b"
	Tab       = "\t"
	Backspace = "\x7f"
	Up        = "\x1b[A"
	Down      = "\x1b[B"
	Right     = "\x1b[C"
	Left      = "\x1b[D"
	CtrlC     = "\x03"
)

// A Terminal is a program on a pseudo-terminal, and the screen that it draws.
type Terminal struct {
	t      testing.TB
	cmd    *exec.Cmd
	device *os.File
	ended  chan struct{}

	mu     sync.Mutex
	screen *vt.Emulator
	output strings.Builder
}

// StartTerminal runs cmd on a terminal of the given size until the test ends.
func StartTerminal(t testing.TB, cmd *exec.Cmd, columns, rows uint16) *Terminal {
	t.Helper()
	device, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: rows})
	check(t, err)
	term := &Terminal{t: t, cmd: cmd, device: device, ended: make(chan struct{}), screen: vt.NewEmulator(int(columns), int(rows))}
	// The emulator answers the program's queries, and blocks until that is read.
	go func() { _, _ = io.Copy(ignoringErrors{device}, term.screen) }()
	go func() {
		defer close(term.ended)
		_, _ = io.Copy(term, device) // It ends with an error when the program does.
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = device.Close()
		<-term.ended
		if answers, ok := term.screen.InputPipe().(io.Closer); ok {
			_ = answers.Close()
		}
	})
	return term
}

type ignoringErrors struct{ io.Writer }

func (w ignoringErrors) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

// Write draws the program's output.
func (term *Terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.output.Write(p)
	return term.screen.Write(p)
}

// Type sends keys to the program.
func (term *Terminal) Type(keys ...string) {
	term.t.Helper()
	_, err := term.device.WriteString(strings.Join(keys, ""))
	check(term.t, err)
}

// Resize changes the terminal's size.
func (term *Terminal) Resize(columns, rows uint16) {
	term.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.Resize(int(columns), int(rows))
	check(term.t, pty.Setsize(term.device, &pty.Winsize{Cols: columns, Rows: rows}))
}

// Screen returns the text on the screen.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

// Output returns every byte that the program has written.
func (term *Terminal) Output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.String()
}

// Await waits until the screen shows all the texts, and returns it.
func (term *Terminal) Await(texts ...string) string {
	term.t.Helper()
	return term.await(texts, true)
}

// AwaitGone waits until the screen shows none of the texts, and returns it.
func (term *Terminal) AwaitGone(texts ...string) string {
	term.t.Helper()
	return term.await(texts, false)
}

func (term *Terminal) await(texts []string, shown bool) (screen string) {
	term.t.Helper()
	if !await(func() bool {
		screen = term.Screen()
		for _, text := range texts {
			if strings.Contains(screen, text) != shown {
				return false
			}
		}
		return true
	}) {
		term.t.Fatalf("gave up waiting for %q to be shown=%v on:\n%s", texts, shown, screen)
	}
	return screen
}

// AwaitExit waits for the program's end and returns its exit status.
func (term *Terminal) AwaitExit() int {
	term.t.Helper()
	Eventually(term.t, "the program ends", func() bool {
		select {
		case <-term.ended:
			return true
		default:
			return false
		}
	})
	return term.cmd.ProcessState.ExitCode()
}
