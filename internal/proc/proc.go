// Package proc runs child processes that cannot outlive this one.
//
// When a child is stopped, or exits, or this process dies in any way, SIGKILL
// included, the child's whole tree is ended: its process group and all its
// descendants, or its job object on Windows. Only a Unix daemon survives: a
// process that has left the group and lost its parent, as tmux and gpg-agent
// do on purpose.
//
// The package also serves this process where it is the child: see
// [WhileParentLives] and [TuneForRelay].
package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// How long a tree gets to exit after each request.
const (
	afterEndOfInput = 500 * time.Millisecond
	afterTerminate  = 2 * time.Second
	// afterKill is for a daemon that holds the child's output open.
	afterKill = 100 * time.Millisecond
)

// A Command says what to run.
type Command struct {
	Name string   // a path, or a name to find in the PATH of Env
	Args []string // without the name
	Env  []string // the whole environment; nil for our own
	Dir  string   // empty for our own
}

// A Process is a running child. It is safe for concurrent use.
type Process struct {
	// Stdin is closed by Stop.
	Stdin io.Writer
	// Stdout must be read to its end, which comes no later than just after Done.
	Stdout io.Reader

	cmd    *exec.Cmd
	pipes  pipes
	tree   *tree
	stderr tail

	stop   func()
	exited chan struct{} // closed when the child itself has exited
	silent chan struct{} // closed when no process holds the child's stderr
	done   chan struct{}
	err    error
}

// Start starts a child.
func Start(c Command) (*Process, error) {
	path, err := c.Find()
	if err != nil {
		return nil, err
	}
	p := &Process{exited: make(chan struct{}), silent: make(chan struct{}), done: make(chan struct{})}
	p.cmd = &exec.Cmd{Path: path, Args: append([]string{c.Name}, c.Args...), Env: c.Env, Dir: c.Dir}
	if err := p.start(); err != nil {
		if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == path {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("cannot run %s: %w", c.Name, err)
	}
	stopping := make(chan struct{})
	p.stop = sync.OnceFunc(func() { close(stopping) })
	p.Stdin = p.pipes.stdin
	p.Stdout = &output{p.pipes.stdout}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	go func() {
		p.stderr.readFrom(p.pipes.stderr)
		close(p.silent)
	}()
	go p.supervise(stopping)
	return p, nil
}

func (p *Process) start() error {
	theirs, err := p.pipes.open()
	defer theirs.close()
	if err == nil {
		p.cmd.Stdin = theirs.stdin
		p.cmd.Stdout = theirs.stdout
		p.cmd.Stderr = theirs.stderr
		p.tree, err = startTree(p.cmd, p.pipes.stdin)
	}
	if err != nil {
		p.pipes.close()
	}
	return err
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the child has exited and its tree has been ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for [Process.Done] and returns how the child exited, as
// [exec.Cmd.Wait] does.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop closes the child's input, then sends SIGTERM, then SIGKILL, going on to
// each step only as needed. It returns at [Process.Done], within 3 seconds.
func (p *Process) Stop() {
	p.stop()
	<-p.done
}

// Stderr returns the last lines that the tree has written to stderr, 4 KiB at most.
func (p *Process) Stderr() string { return p.stderr.String() }

// supervise waits until the child exits or is to be stopped, and then ends its tree in
// three steps: end of input, SIGTERM and SIGKILL.
func (p *Process) supervise(stopping <-chan struct{}) {
	timeout := afterEndOfInput
	select {
	case <-stopping:
	case <-p.exited:
		timeout = 0
	}
	p.tree.endInput()
	_ = p.pipes.stdin.Close()
	p.awaitExit(timeout)
	p.tree.terminate()
	p.awaitExit(afterTerminate)
	p.tree.kill()
	<-p.exited
	p.awaitExit(afterKill)

	_ = p.pipes.stderr.Close()
	_ = p.pipes.stdout.SetReadDeadline(time.Now().Add(afterKill))
	close(p.done)
}

// awaitExit waits for the child and for the processes that share its stderr. Behind a
// wrapper such as npx, those processes do the real work and need the time to exit.
func (p *Process) awaitExit(timeout time.Duration) {
	expired := time.After(timeout)
	for _, event := range []chan struct{}{p.exited, p.silent} {
		select {
		case <-event:
		case <-expired:
			return
		}
	}
}
