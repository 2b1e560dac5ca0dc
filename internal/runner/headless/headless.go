// Package headless runs a Pi with no conversation of its own, in which the shell's
// commands create subagents.
//
// The command is that Pi's host. Their messages travel inside Pi's RPC mode: to
// the bridge as the argument of a slash command, and back as the text of a status.
package headless

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// channel names the flag, the slash command and the status. The bridge has it too.
const channel = "extension-settings-host"

// A Pi is a [jsonrpc.Transport] to the bridge in a running Pi.
type Pi struct {
	process *proc.Process
	lines   *jsonrpc.LineReader
	writing sync.Mutex
}

// Start runs the pi on PATH with the bridge at entry, and returns once that has loaded.
func Start(ctx context.Context, ws *workspace.Workspace, entry string) (*Pi, error) {
	approval := "--no-approve"
	if ws.Trusted() {
		approval = "--approve"
	}
	process, err := proc.Start(proc.Command{
		Name: "pi", Dir: ws.Project, Env: append(os.Environ(), pi.AgentDirVariable+"="+ws.Agent),
		Args: []string{"--mode", "rpc", "--no-session", "--no-mcp", approval, "--extension", entry, "--" + channel},
	})
	if err != nil {
		return nil, fmt.Errorf("%w; install Pi, and put it on PATH", err)
	}
	p := &Pi{process: process, lines: jsonrpc.NewLineReader(process.Stdout)}
	defer context.AfterFunc(ctx, process.Stop)()
	// Until the bridge has spoken, its slash command might go to the model as a prompt.
	if _, err := p.Receive(); err != nil {
		process.Stop()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, fmt.Errorf("pi ended as it started: %s", p.Stderr())
	}
	return p, nil
}

// Receive returns the bridge's next message.
func (p *Pi) Receive() ([]byte, error) {
	for {
		line, err := p.lines.Next()
		if errors.Is(err, jsonrpc.ErrTooLarge) {
			continue
		}
		if err != nil {
			return nil, err
		}
		event := gjson.ParseBytes(line)
		switch event.Get("method").Str {
		case "setStatus":
			if event.Get("statusKey").Str == channel {
				return []byte(event.Get("statusText").Str), nil
			}
		case "select", "confirm", "input", "editor":
			// Nobody uses this Pi's own session. A subagent's dialogs come through the bridge.
			go func() {
				_ = p.write(map[string]any{"type": "extension_ui_response", "id": event.Get("id").Str, "cancelled": true})
			}()
		}
	}
}

// Send passes a message to the bridge.
func (p *Pi) Send(_ context.Context, m jsonrpc.Message) error {
	return p.write(map[string]any{"type": "prompt", "message": string(m.Append([]byte("/" + channel + " ")))})
}

func (p *Pi) write(command map[string]any) error {
	line, err := jsonrpc.Marshal(command)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.process.Stdin.Write(append(line, '\n')); err != nil {
		return fmt.Errorf("%w: %w", jsonrpc.ErrClosed, io.ErrClosedPipe)
	}
	return nil
}

// Stderr returns the last that Pi has printed there.
func (p *Pi) Stderr() string { return strings.TrimSpace(p.process.Stderr()) }

// Stop ends Pi and all that it started.
func (p *Pi) Stop() { p.process.Stop() }
