package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/client/npx"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// stderrLines is how much of a server's stderr an error shows: enough for the
// message above a Node stack trace.
const stderrLines = 20

// maxBannerBraces limits how many opening braces answerEnding tries, which keeps it
// linear in the length of the line.
const maxBannerBraces = 64

// child is the transport to a server that runs as a child process.
type child struct {
	jsonrpc.Transport
	process *proc.Process
	// guarded says that the server was kept from loading the project's files.
	guarded  bool
	answered bool // whether the server has answered a request yet
}

// withoutRelativePath takes the likes of ./node_modules/.bin out of an inherited PATH. In a project
// that is not trusted, they would let the project stand in for Node, or for any program of a script.
func withoutRelativePath(env workspace.Env) []string {
	if env == nil {
		env = os.Environ()
	}
	folders := filepath.SplitList(env.Get("PATH"))
	absolute := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return !filepath.IsAbs(folder) })
	if len(absolute) == len(folders) {
		return env
	}
	// An empty PATH would stand for the working folder.
	return append(slices.Clip(env), "PATH="+cmp.Or(strings.Join(absolute, string(filepath.ListSeparator)), os.DevNull))
}

func startChild(ctx context.Context, server config.Endpoint, dirs pi.Dirs) (*child, error) {
	var p *proc.Process
	if server.UntrustedDir {
		server.Env = withoutRelativePath(server.Env)
	}
	command, err := npx.Command(ctx, server, dirs)
	if err == nil && server.UntrustedDir {
		command.Env = guardPython(command.Env, server.Dir, dirs)
	}
	if err == nil {
		command.Env = append(slices.Clip(command.Env), serverVariable+"="+server.Name)
		p, err = proc.Start(command)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf(`%w; install it, or give its full path as "command" and its arguments as "args"`, err)
	case err != nil:
		return nil, err
	}
	return &child{Transport: jsonrpc.Stream(p.Stdout, p.Stdin), process: p, guarded: server.UntrustedDir}, nil
}

// Receive also finds the first answer behind a banner that has no newline. Later
// lines get no such search: a message that a server logs may not be meant for us.
func (c *child) Receive() ([]byte, error) {
	line, err := c.Transport.Receive()
	if err == nil && !c.answered {
		if answer := answerEnding(line); answer != nil {
			c.answered = true
			line = answer
		}
	}
	return line, err
}

// answerEnding returns the JSON-RPC answer that a line ends with, or nil.
func answerEnding(line []byte) []byte {
	for range maxBannerBraces {
		start := bytes.IndexByte(line, '{')
		if start < 0 {
			break
		}
		if jsonrpc.IsAnswer(line[start:]) {
			return line[start:]
		}
		line = line[start+1:]
	}
	return nil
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
	if c.guarded && strings.Contains(tail, "No module named") {
		tail += "\nIf that module is the project's, " + workspace.HowToTrust
	}
	lines := strings.Split(tail, "\n")
	return fmt.Errorf("%w; its stderr ends:\n  %s", err, strings.Join(lines[max(0, len(lines)-stderrLines):], "\n  "))
}
