package host

import (
	"context"
	"errors"
	"os"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A ShellRun is one subagent run with no Pi for a parent.
type ShellRun struct {
	Request runner.Request
	Parent  StandIn
	// Prompter is nil if nobody can answer a dialog.
	Prompter prompt.Prompter
	// Tell gets each line of progress.
	Tell func(line string)
}

// Run is the child's host, until its run or ctx ends.
func (run ShellRun) Run(ctx context.Context, ws *workspace.Workspace) (runner.Result, error) {
	if os.Getenv(parentVariable) != "" {
		return runner.Result{}, errors.New("a subagent cannot start subagents")
	}
	running, err := runningParts(ws)
	if err != nil {
		return runner.Result{}, err
	}
	h := newHost(ws, running)
	defer h.close()
	r, err := h.subagents.startRunner(runner.Options{
		Prompter: run.Prompter, Charge: func(runner.Charge) {},
		Describe: func(ctx context.Context, needs runner.Needs) (runner.Parent, error) {
			return run.Parent.Describe(ctx, ws, needs)
		},
	})
	if err != nil {
		return runner.Result{}, err
	}
	launched, err := r.Launch(ctx, run.Request)
	if err != nil {
		return runner.Result{}, err
	}
	run.tellAll(append(launched.Notes, launched.Choice()))
	run.follow(ctx, r)
	r.Stop(launched.ID)
	result, err := r.Collect(launched.ID)
	if err == nil {
		run.tellAll(append(result.Notes[len(launched.Notes):], result.Summary()))
	}
	result.Whole = "" // That file goes with the runner, and Text is whole.
	return result, err
}

func (run ShellRun) tellAll(lines []string) {
	for _, line := range lines {
		run.Tell(line)
	}
}

// follow tells the calls and errors of the runner's one child, until it or ctx ends.
func (run ShellRun) follow(ctx context.Context, r *runner.Runner) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	var offset int64
	watchChildren(ctx, r, func() {
		status := r.List()[0]
		if status.State == runner.Queued && offset == 0 {
			run.Tell(status.Detail)
		}
		passages, next, _ := r.Transcript(status.ID, offset) // Progress can be done without.
		offset = max(offset, next)
		for _, passage := range passages {
			if passage.Kind == runner.Call || passage.Kind == runner.Error {
				run.Tell(string(passage.Kind) + ": " + passage.Text)
			}
		}
		if !status.State.Active() {
			done()
		}
	})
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
