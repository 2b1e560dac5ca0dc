package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/prompt"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

func (a *app) worktrees() (runner.Worktrees, error) {
	ws, err := a.workspace()
	if err != nil {
		return runner.Worktrees{}, err
	}
	return runner.Worktrees{Dirs: ws.Dirs}, nil
}

type listedWorktree struct {
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Task    string    `json:"task"`
	Project string    `json:"project"`
	Path    string    `json:"path"`
	Branch  string    `json:"branch"`
	Files   []string  `json:"files"`
	Running bool      `json:"running"`
	Created time.Time `json:"created"`
	Age     string    `json:"age"`
}

func (a *app) subagentsWorktreesCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "worktrees",
		Short: "List the worktrees that hold subagents' work, in every project",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listWorktrees() },
	})
}

func (a *app) listWorktrees() error {
	worktrees, err := a.worktrees()
	if err != nil {
		return err
	}
	found, unreadable := worktrees.List()
	for _, err := range unreadable {
		a.warn(err)
	}
	listed := []listedWorktree{}
	rows := [][]string{{"ID", "AGENT", "AGE", "FILES", "PROJECT", "TASK"}}
	for _, w := range found {
		work, err := worktrees.Work(w.ID)
		running := errors.Is(err, runner.ErrRunning)
		files := strconv.Itoa(len(work.Files))
		if running {
			files = "running"
		} else if err != nil {
			files = "?"
			a.warn(err)
		}
		listed = append(listed, listedWorktree{
			ID: w.ID, Agent: w.Agent, Task: w.Task, Project: w.Project, Path: w.Path, Branch: w.Branch,
			Files: append([]string{}, work.Files...), Running: running, Created: w.Created, Age: runner.Age(w.Created),
		})
		rows = append(rows, []string{w.ID, w.Agent, runner.Age(w.Created), files, w.Project, w.Task})
	}
	switch {
	case a.json:
		return a.printJSON(listed)
	case len(listed) == 0:
		a.say("No worktrees are kept.")
		return nil
	}
	return a.printTable(rows)
}

func (a *app) subagentsApplyCommand() *cobra.Command {
	var markers bool
	cmd := &cobra.Command{
		Use:   "apply ID",
		Short: "Merge a worktree's work into your files",
		Long: "Merge a worktree's work into your files, three ways, and remove the worktree. Nothing is staged.\n" +
			"On a conflict nothing is changed, unless --markers is given, and the exit status is 1.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWorktree,
		RunE:              func(_ *cobra.Command, args []string) error { return a.applyWorktree(args[0], markers) },
	}
	cmd.Flags().BoolVar(&markers, "markers", false, "on a conflict, apply the rest and write conflict markers")
	return a.withJSON(cmd)
}

func (a *app) applyWorktree(id string, markers bool) error {
	worktrees, err := a.worktrees()
	if err != nil {
		return err
	}
	applied, err := worktrees.Apply(id, markers)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(applied)
	} else {
		for _, line := range applied.Lines("run: " + programName + " subagents apply " + applied.ID + " --markers") {
			a.say("%s", line)
		}
	}
	if err == nil && len(applied.Conflicts) > 0 {
		return errNo
	}
	return err
}

func (a *app) subagentsDiscardCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:               "discard ID",
		Short:             "Remove a worktree and its branch",
		Long:              "Remove a worktree and its branch. Work that was never applied needs a confirmation, or --force.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWorktree,
		RunE: func(cmd *cobra.Command, args []string) error {
			worktrees, err := a.worktrees()
			if err == nil && !force {
				err = a.confirmDiscard(cmd.Context(), worktrees, args[0])
			}
			if err == nil {
				err = worktrees.Discard(args[0])
			}
			if err == nil {
				a.say("Discarded the worktree of %s.", args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "do not ask about work that was never applied")
	return cmd
}

func (a *app) confirmDiscard(ctx context.Context, worktrees runner.Worktrees, id string) error {
	loss, err := worktrees.Loss(id)
	if err != nil || loss == "" {
		return err
	}
	person := a.prompter(&busyLine{})
	if person == nil {
		a.note("the worktree of %s is kept. %s", id, printable.Line(loss))
		a.note("to discard it all the same, add --force")
		return errNo
	}
	question := prompt.Question{Title: printable.Line("Discard the worktree of " + id + "?"), Detail: printable.Line(loss), Expected: true}
	choice, err := prompt.Select(ctx, person, question, "Keep it", "Discard it")
	if err != nil || choice == 0 {
		a.note("the worktree of %s is kept", id)
		return errNo
	}
	return nil
}

func (a *app) completeWorktree(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	offered := completions{typed: typed}
	worktrees, err := a.worktrees()
	if err == nil && len(args) == 0 {
		found, _ := worktrees.List()
		for _, worktree := range found {
			offered.add(worktree.ID, worktree.Task)
		}
	}
	return offered.words, cobra.ShellCompDirectiveNoFileComp
}
