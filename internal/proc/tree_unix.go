//go:build unix

package proc

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// No Unix can end a process tree when its owner is killed, so something has to
// stay behind and do it. A shell blocked on a pipe is the cheapest such thing.
//
//go:embed watchdog.sh
var watchdogScript string

// A tree is a child and all that it starts.
type tree struct {
	child    *os.Process
	watchdog *exec.Cmd
	steps    io.WriteCloser
}

func startTree(cmd *exec.Cmd, stdin *os.File) (*tree, error) {
	f := &tree{}
	if err := f.startWatchdog(stdin); err != nil {
		return nil, err
	}
	// With no controlling terminal, a password prompt fails rather than hangs.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		f.stopWatchdog()
		return nil, err
	}
	f.child = cmd.Process
	_, _ = fmt.Fprintln(f.steps, f.child.Pid)
	return f, nil
}

func (f *tree) startWatchdog(stdin *os.File) (err error) {
	f.watchdog = &exec.Cmd{
		Path: "/bin/sh",
		// Passing the script as a variable keeps it out of process listings.
		Args:        []string{"sh", "-c", `eval "$SCRIPT"`, "extension-settings-watchdog"},
		Env:         []string{"SCRIPT=" + watchdogScript, "PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")},
		Dir:         "/",
		ExtraFiles:  []*os.File{stdin},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	f.steps, err = f.watchdog.StdinPipe()
	if err != nil {
		return err
	}
	fd := int(stdin.Fd())
	if err := f.watchdog.Start(); err != nil {
		return err
	}
	_ = syscall.SetNonblock(fd, true) // as it was before it was passed on
	return nil
}

func (f *tree) stopWatchdog() {
	_ = f.steps.Close()
	_ = f.watchdog.Wait()
}

func (f *tree) step() { _, _ = io.WriteString(f.steps, "\n") }

func (f *tree) endInput()  { f.step() }
func (f *tree) terminate() { f.step() }

func (f *tree) kill() {
	f.step()
	f.stopWatchdog()
	if !f.watchdog.ProcessState.Exited() { // someone killed it
		_ = syscall.Kill(-f.child.Pid, syscall.SIGKILL)
	}
}
