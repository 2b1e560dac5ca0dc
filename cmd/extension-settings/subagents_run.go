package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/host"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

func (a *app) subagentsRunCommand() *cobra.Command {
	var parent parentFlags
	cmd := &cobra.Command{
		Use:   "run AGENT PROMPT",
		Short: "Run one subagent from the shell",
		Long: "Run one subagent from the shell. Progress goes to stderr and the answer to stdout.\n" +
			"The exit status is 1 unless the run completed.",
		Example:           `  extension-settings subagents run explore "Where is the retry delay set?"`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeAgent,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			result, err := a.runAgent(ctx, parent, runner.Request{Agent: args[0], Prompt: args[1], Background: new(false)})
			if err != nil {
				return err
			}
			return a.printRun(result)
		},
	}
	parent.addTo(cmd)
	return a.withJSON(a.withWorkspace(cmd))
}

func (a *app) runAgent(ctx context.Context, parent parentFlags, request runner.Request) (runner.Result, error) {
	ws, err := a.workspace()
	if err != nil {
		return runner.Result{}, err
	}
	if store, err := a.subagentSettings(); err == nil {
		a.warnAll(store.Load().Problems)
	}
	run := host.ShellRun{Request: request, Tell: func(line string) { a.note("%s", printable.Line(line)) }}
	if run.Parent, err = parent.standIn(); err != nil {
		return runner.Result{}, err
	}
	run.Prompter = a.prompter(&busyLine{})
	return run.Run(ctx, ws)
}

func (a *app) printRun(result runner.Result) (err error) {
	switch {
	case a.json:
		err = a.printJSON(result)
	case result.Text != "":
		err = a.printText(result.Text)
	}
	if err == nil && result.State != runner.Completed {
		return errNo
	}
	return err
}
