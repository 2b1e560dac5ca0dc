package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func (a *app) logCommand() *cobra.Command {
	var filter authz.LogFilter
	var since string
	var thisProject, follow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show the calls that ran or were refused",
		Long: `Show the calls that ran or were refused, from every project and the oldest first.
The log keeps 30 days or 64 MiB. Secrets are taken out of the arguments, and long ones are clipped.`,
		Example: "  extension-settings mcp log --since 2h --refused\n  extension-settings mcp log --project -n 20 --follow",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ws, err := a.workspace()
			if err != nil {
				return err
			}
			filter.Since, err = parseSince(since, time.Now())
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("count") && filter.Limit < 1 {
				return errors.New("--count must be 1 or more")
			}
			if strings.HasSuffix(filter.Tool, ")") {
				return errors.New("--tool takes a pattern without conditions, since the log keeps no hints and not every argument")
			}
			if thisProject {
				filter.Project = ws.Project
			}
			if follow {
				return a.followLog(cmd.Context(), ws, filter)
			}
			return a.showLog(ws, filter)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&since, "since", "", "only since this `time`: 30m, 12h, 7d or a date such as 2027-01-31")
	flags.StringVar(&filter.Server, "server", "", "only the server with this `name`")
	flags.StringVar(&filter.Tool, "tool", "", "only the tools that this `pattern` names, such as wipe or 'db:read_*'")
	flags.BoolVar(&thisProject, "project", false, "only the calls made in this project, or in a folder below it")
	flags.BoolVar(&filter.RefusedOnly, "refused", false, "only the calls that were refused")
	flags.IntVarP(&filter.Limit, "count", "n", 0, "only this `number` of calls, the latest")
	flags.BoolVarP(&follow, "follow", "f", false, "go on showing new calls until Ctrl+C; with --json, one object a line")
	return a.withJSON(a.withWorkspace(cmd))
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	duration := text
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		duration = days + "h"
		scale = 24
	}
	span, err := time.ParseDuration(duration)
	if err != nil || span < 0 || span > math.MaxInt64/scale {
		return time.Time{}, fmt.Errorf("--since %s is not a time; write one such as 30m, 12h, 7d or 2027-01-31", text)
	}
	return now.Add(-span * scale), nil
}

// noteEmptyLog says why there may be nothing to show.
func (a *app) noteEmptyLog(ws *workspace.Workspace, filter authz.LogFilter, isEmpty bool) {
	cfg := config.Load(ws)
	if !cfg.Settings.CallLog {
		a.note(`calls are not being logged, because mcp.json has "callLog": false`)
	}
	if _, err := cfg.Server(filter.Server); err != nil && filter.Server != "" && isEmpty {
		a.warn(err)
	}
}

func (a *app) showLog(ws *workspace.Workspace, filter authz.LogFilter) error {
	entries, problems := authz.ReadLog(ws.Dirs, filter)
	a.warnAll(problems)
	a.noteEmptyLog(ws, filter, len(entries) == 0)
	switch {
	case a.json:
		return a.printJSON(entries)
	case len(entries) == 0:
		a.note("no calls")
		return nil
	}
	rows := [][]string{{"TIME", "PROJECT", "TOOL", "OUTCOME", "BY", "ARGUMENTS"}}
	for _, e := range entries {
		rows = append(rows, logRow(e))
	}
	return a.printTable(rows)
}

// followLog prints lines and no table, because the widths of the columns are not known beforehand.
func (a *app) followLog(ctx context.Context, ws *workspace.Workspace, filter authz.LogFilter) error {
	a.noteEmptyLog(ws, filter, true)
	return authz.NewLogReader(ws.Dirs, filter).Follow(ctx, func(entries []authz.Entry, problems []problem.Problem) error {
		a.warnAll(problems)
		for _, e := range entries {
			if !a.json {
				a.say("%s", strings.Join(logRow(e), "  "))
				continue
			}
			line, err := rawjson.Marshal(e)
			if err == nil {
				err = a.printRawJSON(line)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func logRow(e authz.Entry) []string {
	who := filepath.Base(e.Project)
	if e.Agent != "" {
		who += " (" + e.Agent + ")"
	}
	arguments := printable.Truncate(strings.TrimPrefix(string(e.Arguments), "null"), 80)
	return []string{e.Time.Local().Format(time.DateTime), who, strings.Trim(e.Server+":"+e.Tool, ":"), string(e.Outcome), e.Decider(), arguments}
}
