package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/internal/runner/headless"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A ShellParent describes the parent for a command in the shell, which has none.
type ShellParent struct {
	// Model and Thinking are what routing starts from. If both are empty, they
	// are those with which Pi would start.
	Model    string
	Thinking subagents.Level
	// ModelsFile, if set, lists the models, and Pi is not asked.
	ModelsFile string
}

// Describe tells what the parent would be like.
func (p ShellParent) Describe(ctx context.Context, ws *workspace.Workspace) (runner.Parent, error) {
	if p.ModelsFile != "" {
		models, err := runner.ReadModels(p.ModelsFile)
		return p.apply(runner.Parent{Models: models}), err
	}
	s := newSession()
	process, err := startHeadless(ctx, ws, s)
	if err != nil {
		return runner.Parent{}, err
	}
	defer process.Stop()
	parent, err := s.describe(ctx, runner.Needs{Trusted: ws.Trusted()})
	return p.apply(parent), err
}

func (p ShellParent) apply(parent runner.Parent) runner.Parent {
	parent.Tools.Absent = true
	if p.Model != "" || p.Thinking != "" {
		parent.Model = cmp.Or(p.Model, parent.Model)
		parent.Thinking = p.Thinking
	}
	return parent
}

// startHeadless starts a Pi of our own, and serves it as s until it ends.
func startHeadless(ctx context.Context, ws *workspace.Workspace, s *session) (*headless.Pi, error) {
	entry, err := bridge.WriteForShell(ws.Dirs)
	if err != nil {
		return nil, err
	}
	process, err := headless.Start(ctx, ws, entry)
	if err != nil {
		return nil, err
	}
	s.connect(process)
	// The session outlives ctx, so that a run that is interrupted can be stopped.
	served, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.ctx = served
	go func() {
		defer cancel()
		_ = s.conn.Run(served) // Whoever has a call open hears of the failure.
	}()
	return process, nil
}

// A ShellRun is one subagent run from the shell.
type ShellRun struct {
	Request runner.Request
	Parent  ShellParent
	// Prompter is nil if nobody can answer a dialog.
	Prompter prompt.Prompter
	// Progress gets each line of progress.
	Progress func(line string)
}

// Run starts the subagent and hosts it until it finishes or ctx ends.
func (run ShellRun) Run(ctx context.Context, ws *workspace.Workspace) (runner.Result, error) {
	if runner.InsideSubagent(ws.Dirs) {
		return runner.Result{}, errors.New("a subagent cannot start subagents")
	}
	sessionID, err := run.sessionID(ws)
	if err != nil {
		return runner.Result{}, err
	}
	running, err := runningParts(ws)
	if err != nil {
		return runner.Result{}, err
	}
	h := newHost(ws, running)
	s := newSession()
	var process *headless.Pi
	s.hello.HasUI = run.Prompter != nil
	s.notifications["subagents/message"] = jsonrpc.Listen(h.subagents.receive)
	defer func() {
		h.close()
		if process != nil {
			process.Stop()
		}
	}()
	r, err := h.subagents.startRunner(s, runner.Options{
		Session: sessionID, Prompter: run.Prompter, Charge: func(runner.Charge) {}, Emit: func(runner.Event) {},
		// Pi starts only once the request is known to be sound.
		Describe: func(ctx context.Context, needs runner.Needs) (runner.Parent, error) {
			process, err = startHeadless(ctx, ws, s)
			if err != nil {
				return runner.Parent{}, err
			}
			if h.runs(bridge.Gateway) {
				h.gateway.open().Start()
			}
			parent, err := s.describe(ctx, needs)
			return run.Parent.apply(parent), err
		},
	})
	if err != nil {
		return runner.Result{}, err
	}
	result, err := r.RunToEnd(ctx, run.Request, run.Progress)
	if result.Detail == runner.ErrClosed.Error() {
		result.State = runner.Failed
		result.Detail = "Pi ended during the run: " + cmp.Or(process.Stderr(), "no reason was given")
	}
	return result, err
}

// sessionID gives each child a session of its own, so that commands running side
// by side do not touch each other's.
func (run ShellRun) sessionID(ws *workspace.Workspace) (string, error) {
	prefix := "shell\n" + ws.Project + "\n"
	if run.Request.Resume == "" {
		return prefix + rand.Text(), nil
	}
	id := runner.SessionOf(ws.Dirs, run.Request.Resume)
	if id != "" && !strings.HasPrefix(id, prefix) {
		return "", fmt.Errorf("subagent %s was not started from the shell in this folder: resume it where it was", run.Request.Resume)
	}
	return id, nil
}

func runningParts(ws *workspace.Workspace) (running []bridge.Part, err error) {
	states, err := bridge.Survey(ws, pi.Args{})
	for _, state := range states {
		if state.Runs() {
			running = append(running, state.Part)
		}
	}
	return running, err
}
