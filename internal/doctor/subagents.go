package doctor

import (
	"os"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (e *examination) checkSubagents() {
	e.checkAgents()
	e.checkRetiredSubagentSettings()
}

func (e *examination) checkAgents() {
	roster, err := subagents.NewRoster(subagents.RosterOptions{
		AgentDir: e.Agent, ProjectDir: e.Project, Approved: e.Trusted(),
	})
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	agents, problems := roster.List()
	for _, agent := range agents {
		e.report(Problem, agent.Problems...)
		if agent.Model != "" && !strings.Contains(agent.Model, "/") {
			e.report(Problem, problem.Problem{
				File: agent.Files[len(agent.Files)-1], Message: "the agent " + agent.ID + " has the model " + agent.Model + ", which is not a provider/id",
				Next: "name one from `pi --list-models`, or write model: null to have it routed",
			})
		}
	}
	e.report(Note, problems...) // What is left are the files of a project that is not trusted.
}

func (e *examination) checkRetiredSubagentSettings() {
	for _, file := range []textfile.File{e.Global("subagents.json"), e.Local("subagents.json")} {
		if _, err := os.Lstat(file.Path); err == nil {
			e.report(Problem, problem.Problem{
				File: file.Path, Message: "is not read: the subagent settings are in settings-extensions.json",
				Next: "save each with `extension-settings subagents set ID VALUE` (wrapUpTurns replaces graceTurns), then remove the file",
			})
		}
	}
	store, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: e.Agent, ProjectDir: e.Project})
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	loaded := store.Load()
	for _, p := range loaded.Undeclared("graceTurns") {
		p.Message = "graceTurns is not read: wrapUpTurns replaces it, and counts the turns before the limit"
		p.Next = "set wrapUpTurns, and run `extension-settings unset " + subagents.ExtensionName + " graceTurns`"
		e.report(Problem, p)
	}
}
