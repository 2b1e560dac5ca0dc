package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

func (a *app) logCommand() *cobra.Command {
	var filter authz.LogFilter
	var since string
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show the calls that ran, and those that were refused",
		Long: `Show the calls that ran, and those that were refused, from every project and the oldest first.
The log keeps 30 days or 64 MiB. Secrets are taken out of the arguments, and long ones are clipped.`,
		Example: "  extension-settings mcp log --since 2h --refused",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if filter.Since, err = parseSince(since, time.Now()); err != nil {
				return err
			}
			return a.showLog(filter)
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "only since this `time`: 30m, 12h, 7d or a date such as 2027-01-31")
	cmd.Flags().StringVar(&filter.Server, "server", "", "only the server with this `name`")
	cmd.Flags().BoolVar(&filter.RefusedOnly, "refused", false, "only the calls that were refused")
	return a.withJSON(a.withWorkspace(cmd))
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	duration, scale := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		duration, scale = days+"h", 24
	}
	span, err := time.ParseDuration(duration)
	if err != nil || span < 0 || span > math.MaxInt64/scale {
		return time.Time{}, fmt.Errorf("--since %s is not a time; write one such as 30m, 12h, 7d or 2027-01-31", text)
	}
	return now.Add(-span * scale), nil
}

func (a *app) showLog(filter authz.LogFilter) error {
	ws, err := a.workspace()
	if err != nil {
		return err
	}
	entries, problems := authz.ReadLog(ws.Dirs, filter)
	a.warnAll(problems)
	cfg := config.Load(ws)
	if !cfg.Settings.CallLog {
		a.note(`calls are not being logged, because mcp.json has "callLog": false`)
	}
	if _, err := cfg.Server(filter.Server); err != nil && filter.Server != "" && len(entries) == 0 {
		a.warn(err)
	}
	switch {
	case a.json:
		return a.printJSON(entries)
	case len(entries) == 0:
		a.note("no calls")
		return nil
	}
	rows := [][]string{{"TIME", "PROJECT", "TOOL", "OUTCOME", "BY", "ARGUMENTS"}}
	for _, e := range entries {
		who := filepath.Base(e.Project)
		if e.Agent != "" {
			who += " (" + e.Agent + ")"
		}
		arguments := printable.Truncate(strings.TrimPrefix(string(e.Arguments), "null"), 80)
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), who, strings.Trim(e.Server+":"+e.Tool, ":"), string(e.Outcome), e.By, arguments})
	}
	return a.printTable(rows)
}
