package main

import (
	"bufio"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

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
	workspace, err := a.workspace()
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
	if isTerminal(a.stdin) && isTerminal(a.stderr) {
		run.Ask = a.childDialogs()
	}
	return run.Run(ctx, workspace)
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

// childDialogs puts a child's dialogs to the person at the terminal.
func (a *app) childDialogs() func(context.Context, runner.Dialog) (runner.Answer, error) {
	lines := sync.OnceValue(func() <-chan string {
		typed := make(chan string)
		go func() {
			defer close(typed)
			for scanner := bufio.NewScanner(a.stdin); scanner.Scan(); {
				typed <- scanner.Text()
			}
		}()
		return typed
	})
	return func(ctx context.Context, dialog runner.Dialog) (runner.Answer, error) {
		fmt.Fprint(a.stderr, printable.Block(dialogPrompt(dialog)))
		select {
		case <-ctx.Done():
			return runner.Answer{}, ctx.Err()
		case line := <-lines():
			return dialogAnswer(dialog, strings.TrimSpace(line)), nil
		}
	}
}

func dialogPrompt(dialog runner.Dialog) string {
	var prompt strings.Builder
	prompt.WriteString(strings.TrimSpace(dialog.Title+"\n"+dialog.Text) + "\n")
	for i, option := range dialog.Options {
		prompt.WriteString(fmt.Sprintf("  %d) %s\n", i+1, option))
	}
	switch dialog.Method {
	case "select":
		return prompt.String() + "Number, or Enter to dismiss: "
	case "confirm":
		return prompt.String() + "[y/N] "
	}
	return prompt.String() + "> "
}

func dialogAnswer(dialog runner.Dialog, line string) runner.Answer {
	number, _ := strconv.Atoi(line)
	switch {
	case dialog.Method == "confirm":
		return runner.Answer{Confirmed: strings.EqualFold(line, "y") || strings.EqualFold(line, "yes")}
	case dialog.Method == "select" && number >= 1 && number <= len(dialog.Options):
		return runner.Answer{Value: &dialog.Options[number-1]}
	case dialog.Method != "select" && line != "":
		return runner.Answer{Value: &line}
	}
	return runner.Answer{}
}
