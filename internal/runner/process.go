package runner

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/proc"
)

// A process is a running Pi. Reads give its output, and each write is one whole
// command, so writes may be concurrent.
type process interface {
	io.ReadWriter
	// stop ends it and all that it started.
	stop()
	// epitaph says how a process that was stopped had ended, in its own last words.
	epitaph() string
}

type piProcess struct{ *proc.Process }

func startProcess(command proc.Command) (process, error) {
	p, err := proc.Start(command)
	return piProcess{p}, err
}

func (p piProcess) Read(b []byte) (int, error)  { return p.Stdout.Read(b) }
func (p piProcess) Write(b []byte) (int, error) { return p.Stdin.Write(b) }
func (p piProcess) stop()                       { p.Stop() }

func (p piProcess) epitaph() string {
	exit := "exit status 0"
	if err := p.Wait(); err != nil {
		exit = err.Error()
	}
	return fmt.Sprintf("%s; %s", exit, cmp.Or(strings.TrimSpace(p.Stderr()), "it gave no reason"))
}
