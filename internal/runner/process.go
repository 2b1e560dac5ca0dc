package runner

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/proc"
)

// A process is a running Pi. Reads give its output, and each write is one whole
// command, so writes may be concurrent.
type process interface {
	io.ReadWriter
	// stop ends it and all that it started.
	stop()
	// exitSummary says how a process that was stopped had ended, in its own last words.
	exitSummary() string
	// endOrphans ends what a process that died had started.
	endOrphans()
}

type piProcess struct {
	*proc.Process
	// mark is an entry in the environment of this process and its descendants alone.
	mark string
}

func startProcess(command proc.Command) (process, error) {
	mark := "EXTENSION_SETTINGS_RUN=" + rand.Text()
	command.Env = append(command.Env, mark)
	p, err := proc.Start(command)
	return piProcess{p, mark}, err
}

func (p piProcess) Read(b []byte) (int, error)  { return p.Stdout.Read(b) }
func (p piProcess) Write(b []byte) (int, error) { return p.Stdin.Write(b) }
func (p piProcess) stop()                       { p.Stop() }

func (p piProcess) exitSummary() string {
	exit := "exit status 0"
	if err := p.Wait(); err != nil {
		exit = err.Error()
	}
	return fmt.Sprintf("%s; %s", exit, cmp.Or(strings.TrimSpace(p.Stderr()), "it gave no reason"))
}

// endOrphans is needed because Pi gives each shell command a session of its own,
// so once Pi has died only the mark ties the two together. It takes Linux's
// /proc to find it; on Windows they end with the job.
func (p piProcess) endOrphans() {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ") // the pattern is well formed
	for _, path := range environments {
		environment, _ := os.ReadFile(path) // another user's, or gone: not ours
		if !slices.Contains(strings.Split(string(environment), "\x00"), p.mark) {
			continue
		}
		id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if orphan, err := os.FindProcess(id); err == nil {
			_, _ = orphan.Kill(), orphan.Release() // it may have ended meanwhile
		}
	}
}
