package host

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

// A ShellRun is one subagent run with no Pi for a parent.
type ShellRun struct {
	Request runner.Request
	Parent  StandIn
	// Ask is nil if nobody can answer a dialog.
	Ask func(context.Context, runner.Dialog) (runner.Answer, error)
	// Tell gets each line of progress.
	Tell func(line string)
}

// Run is the child's host, until its run or ctx ends.
func (run ShellRun) Run(ctx context.Context, workspace pi.Workspace) (runner.Result, error) {
	if os.Getenv(parentVariable) != "" {
		return runner.Result{}, errors.New("a subagent cannot start subagents")
	}
	running, err := runningParts(workspace)
	if err != nil {
		return runner.Result{}, err
	}
	h := newHost(workspace, running)
	defer h.close()
	r, err := h.subagents.startRunner(runner.Options{
		Ask: run.Ask, Charge: func(runner.Charge) {},
		Describe: func(ctx context.Context, needs runner.Needs) (runner.Parent, error) {
			return run.Parent.Describe(ctx, workspace, needs)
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

// follow tells what the runner's one child does, until it or ctx ends.
func (run ShellRun) follow(ctx context.Context, r *runner.Runner) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	var last string
	watchChildren(ctx, r, func() {
		switch status := r.List()[0]; {
		case !status.State.Active():
			done()
		case status.Detail != last && status.Detail != runner.AwaitingAnswer:
			last = status.Detail
			run.Tell(fmt.Sprintf("turn %d: %s", status.Turns+1, last))
		}
	})
}

func runningParts(workspace pi.Workspace) (running []bridge.Part, err error) {
	states, err := bridge.Survey(workspace, pi.Args{})
	for _, state := range states {
		if state.Runs() {
			running = append(running, state.Part)
		}
	}
	return running, err
}
