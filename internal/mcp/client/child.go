package client

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/proc"
)

// stderrLines is how much of a server's stderr an error shows: enough for the
// message above a Node stack trace.
const stderrLines = 20

// A child is the link to a server that runs as our process.
type child struct {
	jsonrpc.Transport
	process *proc.Process
}

func startChild(server config.Endpoint) (*child, error) {
	p, err := proc.Start(proc.Command{Name: server.Command, Args: server.Args, Env: server.Env, Dir: server.Dir})
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf(`%w; install it, or give its full path as "command" and its arguments as "args"`, err)
	case err != nil:
		return nil, err
	}
	return &child{jsonrpc.Stream(p.Stdout, p.Stdin), p}, nil
}

func (c *child) Close() {
	// A server that writes on its way out must not be left waiting for a reader.
	go io.Copy(io.Discard, c.process.Stdout) //nolint:errcheck // It ends with the process.
	c.process.Stop()
}

func (c *child) exitError(redact func(string) string) error {
	err := errors.New("the server exited")
	if status := c.process.Wait(); status != nil {
		err = fmt.Errorf("the server exited (%w)", status)
	}
	return c.withStderr(err, redact)
}

func (c *child) withStderr(err error, redact func(string) string) error {
	tail := redact(c.process.Stderr())
	if tail == "" {
		return err
	}
	lines := strings.Split(tail, "\n")
	return fmt.Errorf("%w; its stderr ends:\n  %s", err, strings.Join(lines[max(0, len(lines)-stderrLines):], "\n  "))
}
