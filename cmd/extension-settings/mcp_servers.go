package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

func (a *app) serverCommands() []*cobra.Command {
	return []*cobra.Command{
		a.mcpAddCommand(), a.mcpAddJSONCommand(), a.mcpImportCommand(), a.mcpListCommand(),
		a.mcpSwitchCommand("enable", true), a.mcpSwitchCommand("disable", false), a.mcpRemoveCommand(), a.mcpStatsCommand(),
	}
}

// loadServers returns the configuration that the flags select, and says what it skipped.
func (a *app) loadServers() (*config.Config, error) {
	ws, err := a.workspace()
	if err != nil {
		return nil, err
	}
	cfg := config.Load(ws)
	a.warnAll(cfg.Problems)
	return cfg, nil
}

func (a *app) mcpListCommand() *cobra.Command {
	return a.withJSON(a.withWorkspace(&cobra.Command{
		Use:   "list",
		Short: "List the servers, and the file that defines each, without connecting",
		Long: `List the servers, and the file that defines each, without connecting.

Under a server are the entries that adjust it, and the other definitions of its name, which it hides.
What was skipped goes to stderr. The exit status is 2 if an mcp.json cannot be read.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := a.loadServers()
			if err != nil {
				return err
			}
			if a.json {
				err = a.printJSON(listedServers(cfg.Servers))
			} else {
				err = a.printServers(cfg)
			}
			if err == nil && cfg.Incomplete {
				return errors.New("the list is incomplete")
			}
			return err
		},
	}))
}

type listedServer struct {
	Name        string           `json:"name"`
	Transport   config.Transport `json:"transport"`
	Source      string           `json:"source"`
	Enabled     bool             `json:"enabled"`
	Line        int              `json:"line"`
	Import      string           `json:"import,omitempty"`
	Target      string           `json:"target"`
	Lifecycle   config.Lifecycle `json:"lifecycle"`
	Description string           `json:"description,omitempty"`
	AdjustedBy  []config.Origin  `json:"adjustedBy,omitempty"`
	Hides       []config.Origin  `json:"hides,omitempty"`
}

func listedServers(servers []*config.Server) []listedServer {
	listed := make([]listedServer, len(servers))
	for i, s := range servers {
		listed[i] = listedServer{
			Name: s.Name, Transport: s.Transport, Source: s.Origin.File, Enabled: s.Enabled, Line: s.Origin.Line, Import: s.Origin.Import,
			Target: s.Target(), Lifecycle: s.Lifecycle, Description: s.Description, AdjustedBy: s.AdjustedBy, Hides: s.Overrides,
		}
	}
	return listed
}

func (a *app) printServers(cfg *config.Config) error {
	if len(cfg.Servers) == 0 {
		a.note("there are no servers; add one with %s mcp add", programName)
		a.warnAll(cfg.Unimported())
		return nil
	}
	rows := [][]string{{"SERVER", "STARTS", "TRANSPORT", "TARGET", "DEFINED IN"}}
	for _, s := range cfg.Servers {
		starts := string(s.Lifecycle)
		if !s.Enabled {
			starts = "off"
		}
		rows = append(rows, []string{s.Name, starts, string(s.Transport), cmp.Or(s.Target(), "-"), s.Origin.String()})
		for _, origin := range s.AdjustedBy {
			rows = append(rows, []string{"", "", "", "", "  adjusted by " + origin.String()})
		}
		for _, origin := range s.Overrides {
			rows = append(rows, []string{"", "", "", "", "  hides " + origin.String()})
		}
	}
	return a.printTable(rows)
}
