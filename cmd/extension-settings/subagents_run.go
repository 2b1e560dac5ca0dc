package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/host"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/runner"
	"github.com/extensionsettings/extension-settings/subagents"
)

// runFlags are the flags of "subagents run".
type runFlags struct {
	parent                   parentFlags
	model, isolation, resume string
	maxTurns                 int
	timeout, maxCost         float64
	quiet                    bool
}

func (a *app) subagentsRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run AGENT PROMPT",
		Short: "Run one subagent from the shell",
		Long: "Run one subagent from the shell. Progress goes to stderr and the answer to stdout.\n" +
			"Piped input is added to the prompt, or is the prompt if that is \"-\". With --resume, AGENT may be left out.\n" +
			"The exit status is 1 unless the run completed.",
		Example: `  extension-settings subagents run explore "Where is the retry delay set?"` + "\n" +
			`  git diff | extension-settings subagents run reviewer "Review this change" --max-cost 0.50`,
		Args: func(cmd *cobra.Command, args []string) error {
			if f.resume != "" {
				return cobra.RangeArgs(1, 2)(cmd, args)
			}
			return cobra.ExactArgs(2)(cmd, args)
		},
		ValidArgsFunction: a.completeAgent,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := a.runRequest(cmd, f, args)
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			result, err := a.runAgent(ctx, f, request)
			if err != nil {
				return err
			}
			return a.printRun(result, f.quiet)
		},
	}
	f.parent.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.model, "model", "", "run on this model, as `provider/id`, in place of the routed one")
	flags.IntVar(&f.maxTurns, "max-turns", 0, "stop after this many `turns`; 0 for no limit (default the agent's)")
	flags.Float64Var(&f.timeout, "timeout", 0, "stop after this many `minutes`; 0 for no limit (default the agent's)")
	flags.Float64Var(&f.maxCost, "max-cost", 0, "stop at this many `dollars`; 0 for no limit (default the agent's)")
	flags.StringVar(&f.isolation, "isolation", "", "the `kind` of isolation, lock or worktree (default the agent's)")
	flags.StringVar(&f.resume, "resume", "", "go on with the conversation of the subagent with this `id`")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no progress")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("isolation", cobra.FixedCompletions([]string{"lock", "worktree"}, cobra.ShellCompDirectiveNoFileComp)))
	return a.withJSON(a.withWorkspace(cmd))
}

func (a *app) runRequest(cmd *cobra.Command, f runFlags, args []string) (runner.Request, error) {
	request := runner.Request{
		Prompt: args[len(args)-1], Model: f.model, Isolation: subagents.Isolation(f.isolation), Resume: f.resume,
		Background: new(false), ByUser: true,
	}
	if len(args) == 2 {
		request.Agent = args[0]
	}
	if cmd.Flags().Changed("max-turns") {
		request.MaxTurns = &f.maxTurns
	}
	if cmd.Flags().Changed("timeout") {
		request.Timeout = &f.timeout
	}
	if cmd.Flags().Changed("max-cost") {
		request.MaxCost = &f.maxCost
	}
	if request.Prompt != "-" && !isPipeOrFile(a.stdin) {
		return request, nil
	}
	const longestInput = 8 << 20
	input, err := io.ReadAll(io.LimitReader(a.stdin, longestInput+1))
	switch {
	case err != nil:
		return request, fmt.Errorf("reading the prompt: %w", err)
	case len(input) > longestInput:
		return request, errors.New("the input is over 8 MB: save it in a file, and name that in the prompt")
	case request.Prompt == "-":
		request.Prompt = string(input)
	case strings.TrimSpace(string(input)) != "":
		if f.resume == "" {
			request.Description = request.Prompt
		}
		request.Prompt += "\n\n" + string(input)
	}
	return request, nil
}

// isPipeOrFile is false of a terminal, and of the socket that some programs
// give their children and never close.
func isPipeOrFile(in io.Reader) bool {
	file, ok := in.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

func (a *app) runAgent(ctx context.Context, f runFlags, request runner.Request) (runner.Result, error) {
	ws, err := a.workspace()
	if err != nil {
		return runner.Result{}, err
	}
	if store, err := a.subagentSettings(); err == nil {
		a.warnAll(store.Load().Problems)
	}
	parent, err := f.parent.shellParent()
	if err != nil {
		return runner.Result{}, err
	}
	var asking atomic.Bool // Progress would break into the question.
	run := host.ShellRun{Request: request, Parent: parent, Progress: func(line string) {
		if !f.quiet && !asking.Load() {
			a.note("%s", printable.Line(line))
		}
	}}
	if person := a.prompter(&busyLine{}); person != nil {
		run.Prompter = prompt.NewQueue(prompt.Func(func(ctx context.Context, question prompt.Question) (prompt.Answer, error) {
			asking.Store(true)
			defer asking.Store(false)
			return person.Ask(ctx, question)
		}))
	}
	return run.Run(ctx, ws)
}

// printRun tells even a quiet run's notes, where its work is, and why it did not complete.
func (a *app) printRun(result runner.Result, quiet bool) (err error) {
	completed := result.State == runner.Completed
	lines := slices.Concat(result.Notes, result.Changes())
	if !quiet || !completed {
		lines = append(lines, result.Summary())
	}
	if result.State == runner.Asking || result.State == runner.Partial {
		lines = append(lines, "To go on: extension-settings subagents run --resume "+result.ID+" PROMPT")
	}
	for _, line := range lines {
		a.note("%s", printable.Line(line))
	}
	switch {
	case a.json:
		err = a.printJSON(result)
	case result.Text != "":
		err = a.printText(result.Text)
	}
	if err == nil && !completed {
		return errNo
	}
	return err
}
