package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
)

func (a *app) mcpStatsCommand() *cobra.Command {
	var promote bool
	cmd := a.withJSON(a.withWorkspace(&cobra.Command{
		Use:   "stats",
		Short: "Show the most called tools, and make them direct",
		Long: `Show the calls of each tool in this project, and the few tools that cover 90% of them.

Calls are counted while "captureStats" is on in the settings of mcp.json.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := a.loadServers()
			if err != nil {
				return err
			}
			return a.showStats(cfg, promote)
		},
	}))
	cmd.Flags().BoolVar(&promote, "promote", false, "add the tools that cover 90% of the calls to directTools")
	return cmd
}

type statsReport struct {
	File     string            `json:"file"`
	Calls    int64             `json:"calls"`
	Tools    stats.Ranking     `json:"tools"`
	Promoted []stats.Promotion `json:"promoted,omitempty"`
}

func (a *app) showStats(cfg *config.Config, promote bool) error {
	totals, err := stats.Read(cfg.StatsFile())
	if err != nil {
		return err
	}
	ranking := totals.Ranking()
	report := statsReport{File: cfg.StatsFile().Path, Calls: ranking.Calls(), Tools: ranking}
	if promote {
		report.Promoted, err = ranking.Promote(cfg)
	}
	if cfg.Settings.Stats == nil {
		a.note(`calls are not being counted; set "captureStats": true in the "settings" of mcp.json`)
	}
	switch {
	case a.json:
		return cmp.Or(a.printJSON(report), err)
	case report.Calls == 0:
		a.say("No calls in %s.", report.File)
		return nil
	}
	err = cmp.Or(a.printChart(ranking), err)
	for _, p := range report.Promoted {
		a.say("Made %s of %s direct in %s.", strings.Join(p.Tools, ", "), p.Server, p.File)
	}
	switch pending := len(ranking.Promotions(cfg)) > 0; {
	case pending && !promote:
		a.say("To make them direct: %s mcp stats --promote", programName)
	case !pending && promote:
		a.say("Nothing to promote. These tools are direct already, have an exposure that you chose, or are gone.")
	}
	return err
}

func (a *app) printChart(ranking stats.Ranking) error {
	all := ranking.Calls()
	core := ranking.Core()
	share := func(calls int64) float64 { return 100 * float64(calls) / float64(all) }
	rows := [][]string{{"", "TOOL", "CALLS", "ERRORS", "SHARE"}}
	for _, row := range ranking {
		mark := " "
		if row.Core {
			mark = "*"
		}
		rows = append(rows, []string{
			mark, row.Server + ":" + row.Tool, fmt.Sprintf("%5d", row.Calls), fmt.Sprintf("%6d", row.Errors),
			fmt.Sprintf("%4.0f%%", share(row.Calls)), bar(float64(row.Calls) / float64(ranking[0].Calls)),
		})
	}
	err := a.printTable(rows)
	a.say("")
	a.say("* %d of %d tools, with %.1f%% of the calls (%d of %d).", len(core), len(ranking), share(core.Calls()), core.Calls(), all)
	return err
}

// bar draws a fraction of the full width, to an eighth of a column and never as nothing.
func bar(fraction float64) string {
	const width = 24
	eighths := max(1, int(fraction*width*8+0.5))
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
