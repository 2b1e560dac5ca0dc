package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/subagents"
)

func (e *examination) checkSubagents() {
	store, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: e.Agent, ProjectDir: e.Project})
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	e.checkAgents(store.Load().Values.FamilyProfiles)
	e.report(Note, UnreadAgents(e.Dirs)...)
	e.checkRetiredSubagentSettings()
}

func (e *examination) checkAgents(profiles map[string]subagents.Profile) {
	roster, err := subagents.NewRoster(subagents.RosterOptions{
		AgentDir: e.Agent, ProjectDir: e.Project, Approved: e.Trusted(),
	})
	if err != nil {
		e.report(Problem, problem.From(err))
		return
	}
	agents, problems := roster.List()
	tools := e.knownTools()
	var extensions []toolset.Extension
	for _, x := range e.Extensions(pi.Args{}) {
		extensions = append(extensions, toolset.Extension{Package: x.Source})
	}
	for _, agent := range agents {
		e.report(Problem, agent.Problems...)
		fields := e.checkAgentKeys(agent)
		if agent.Usable() {
			e.checkAgentTools(agent, tools, fields)
			e.checkAgentModel(agent, profiles, fields["model"])
			if p := toolset.UnenforcedRules(agent, extensions); p != nil {
				e.report(Problem, *p)
			}
		}
	}
	e.report(Note, problems...) // What is left are the files of a project that is not trusted.
}

// checkAgentKeys notes the keys that have no effect. It returns the last value written for each of the others.
func (e *examination) checkAgentKeys(agent subagents.Agent) map[string]agentfile.Value {
	fields := map[string]agentfile.Value{}
	folders := []agentfile.Folder{
		agentfile.ClaudeGlobal(), agentfile.Global(e.Dirs),
		agentfile.ClaudeProject(e.Dirs), agentfile.Project(e.Dirs),
	}
	for _, folder := range folders {
		if file, _, _ := folder.Find(agent.ID); !slices.Contains(agent.Files, file.Path) {
			continue
		}
		definition, _ := folder.Read(agent.ID) // Any error is among the agent's problems.
		var unknown []string
		for _, field := range definition.Front.Members() {
			if key, known := agentfile.KnownKey(field.Key); known {
				fields[key] = field
			} else if agentfile.MeantKey(field.Key) == "" {
				unknown = append(unknown, field.Key)
			}
		}
		if len(unknown) > 0 {
			e.report(Note, definition.Front.Get(unknown[0]).Problem("unknown keys have no effect: "+strings.Join(unknown, ", "),
				"remove them, unless another program reads them"))
		}
		if name := definition.Front.Get("name"); name.Kind == agentfile.String && agentfile.ID(name.Text) != agent.ID {
			message := fmt.Sprintf("the agent is listed as %s, after its file, and answers to %s unless that is another agent's id",
				agent.ID, name.Text)
			e.report(Note, name.Problem(message, "rename the file to have one name"))
		}
	}
	return fields
}

// knownTools returns the tools that are known without starting Pi or a server.
func (e *examination) knownTools() toolset.Parent {
	tools := toolset.Parent{Absent: true, Unlisted: map[string]string{}}
	for _, name := range []string{
		names.SearchTool, names.CallTool, "powershell", "codemode", "tool_search",
		"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource",
	} {
		tools.Tools = append(tools.Tools, toolset.Tool{Name: name})
	}
	cfg := config.Load(e.Workspace)
	servers := pool.New(pool.Options{Workspace: e.Workspace, Report: func(error) {}})
	defer servers.Close()
	servers.Configure(cfg.Servers)
	var listed []names.Tool
	for _, server := range servers.Servers() {
		listing := server.Listing()
		if listing == nil {
			tools.Unlisted[server.Name()] = cfg.Spellings.Prefix(server.Name())
			continue
		}
		for _, name := range listing.Names() {
			listed = append(listed, listing.Identify(server.Name(), name))
		}
	}
	for i, alias := range cfg.Spellings.Aliases(listed, nil) {
		tools.Tools = append(tools.Tools, toolset.Tool{Name: alias, Server: listed[i].Server, OriginalName: listed[i].Name})
	}
	return tools
}

// checkAgentTools reports the names that match no tool. Only a running Pi knows
// its extensions' tools, so with other extensions installed these are notes.
func (e *examination) checkAgentTools(agent subagents.Agent, tools toolset.Parent, fields map[string]agentfile.Value) {
	if len(agent.Files) == 0 {
		return
	}
	severity := Problem
	unless := ""
	if slices.ContainsFunc(e.Extensions(pi.Args{}), func(x pi.Extension) bool { return x.Name != "extension-settings" }) {
		severity = Note
		unless = "unless an extension adds the missing names, "
	}
	set, err := toolset.Resolve(agent, tools)
	if err != nil {
		p := problem.From(err)
		p.Message = unless + "the agent does not start: " + p.Message
		e.report(severity, p)
		return
	}
	var listed, disallowed []string
	for _, name := range set.Unknown {
		if slices.Contains(agent.Tools, name) {
			listed = append(listed, name)
		} else {
			disallowed = append(disallowed, name)
		}
	}
	if len(listed) > 0 {
		message := unless + "these match no tool: " + strings.Join(listed, ", ")
		e.report(severity, fields["tools"].Problem(message, "correct or remove the names"))
	}
	if len(disallowed) > 0 {
		message := unless + "these disallowed names match no tool: " + strings.Join(disallowed, ", ")
		e.report(Note, fields["disallowedTools"].Problem(message, "check their spelling"))
	}
}

// checkAgentModel notes an agent whose model names neither a provider nor a tier, so
// that it runs only under some parents.
func (e *examination) checkAgentModel(agent subagents.Agent, profiles map[string]subagents.Profile, field agentfile.Value) {
	parent := subagents.Model{Provider: "any provider", ID: "any model"}
	router := subagents.Router{Parent: parent.String(), Models: []subagents.Model{parent}, Profiles: profiles}
	if _, err := router.Route(agent, subagents.Override{}); err == nil || strings.Contains(agent.Model, "/") {
		return
	}
	message := "the model " + agent.Model + " is neither a provider/id nor a tier, " +
		"so the agent starts only if the parent's provider has that id"
	e.report(Note, field.Problem(message, "name one from `pi --list-models`, or write model: null to have it routed"))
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
	for _, p := range e.whereStored(subagents.ExtensionName, "graceTurns") {
		p.Message = "graceTurns is not read: wrapUpTurns replaces it, and counts the turns before the limit"
		p.Next = "set wrapUpTurns, and run `extension-settings unset " + subagents.ExtensionName + " graceTurns`"
		e.report(Problem, p)
	}
}

// UnreadAgents points to the setting claudeAgents, if Claude Code has agents that are not read.
func UnreadAgents(dirs pi.Dirs) []problem.Problem {
	store, err := subagents.OpenSettings(subagents.SettingsOptions{AgentDir: dirs.Agent, ProjectDir: dirs.Project})
	if err != nil || store.Load().Values.ClaudeAgents {
		return nil
	}
	for _, folder := range []agentfile.Folder{agentfile.ClaudeGlobal(), agentfile.ClaudeProject(dirs)} {
		if ids, _ := folder.IDs(); len(ids) > 0 {
			return []problem.Problem{{
				File: folder.Path(), Message: "has Claude Code's agents, which Pi does not read",
				Next: "to use them, run `extension-settings subagents set --global claudeAgents true`",
			}}
		}
	}
	return nil
}
