package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (a *app) subagentCommands() []*cobra.Command {
	return []*cobra.Command{
		a.subagentsShowCommand(), withDashedArguments(a.subagentsSetCommand()), a.subagentsClearCommand(),
		a.subagentsListCommand(), a.subagentsRouteCommand(), withDashedArguments(a.subagentsRunCommand()),
		a.subagentsWorktreesCommand(), a.subagentsApplyCommand(), a.subagentsDiscardCommand(),
	}
}

func (a *app) subagentsListCommand() *cobra.Command {
	return a.withJSON(a.withWorkspace(&cobra.Command{
		Use:   "list",
		Short: "List the agents, and the file that defines each",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, roster, err := a.roster()
			if err != nil {
				return err
			}
			agents, problems := roster.List()
			a.warnAll(problems)
			if a.json {
				listed := make([]listedAgent, len(agents))
				for i, agent := range agents {
					listed[i] = listedAgent{agent, ownLimit(agent.Timeout.Minutes()), ownLimit(agent.MaxCost)}
				}
				return a.printJSON(listed)
			}
			rows := [][]string{{"AGENT", "STATE", "MODEL", "TOOLS", "FROM"}}
			for _, agent := range agents {
				rows = append(rows, agentRow(agent))
			}
			return a.printTable(rows)
		},
	}))
}

// A listedAgent has its limits in the units of its file.
type listedAgent struct {
	subagents.Agent
	Minutes *float64 `json:"timeout,omitempty"`
	Dollars *float64 `json:"maxCost,omitempty"`
}

// ownLimit returns nil where the setting counts, and 0 for no limit, as for maxTurns.
func ownLimit(limit float64) *float64 {
	if limit == 0 {
		return nil
	}
	return new(max(limit, 0))
}

func agentRow(agent subagents.Agent) []string {
	state := "foreground"
	from := agent.Files
	switch {
	case len(agent.Problems) > 0:
		state = "broken"
	case !agent.Enabled:
		state = "disabled"
	case agent.Background:
		state = "background"
	}
	if agent.Shipped {
		from = append([]string{"shipped"}, from...)
	}
	return []string{agent.ID, state, cmp.Or(agent.Model, "routed"), agent.ToolList(), strings.Join(from, " + ")}
}

func (a *app) roster() (*workspace.Workspace, subagents.Roster, error) {
	ws, err := a.workspace()
	if err != nil {
		return ws, subagents.Roster{}, err
	}
	roster, err := subagents.NewRoster(subagents.RosterOptions{
		AgentDir: ws.Agent, ProjectDir: ws.Project, Approved: ws.Trusted(),
	})
	return ws, roster, err
}

func (a *app) completeAgent(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	offered := completions{typed: typed}
	if _, roster, err := a.roster(); err == nil && len(args) == 0 {
		agents, _ := roster.List()
		for _, agent := range agents {
			if agent.Usable() {
				offered.add(agent.ID, agent.Description)
			}
		}
	}
	return offered.words, cobra.ShellCompDirectiveNoFileComp
}
