package subagents

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
)

// A Problem is an error that says where a file is wrong, why, and what to do
// about it. Its fields are File, Line, Column, Message, Next and Err.
type Problem = problem.Problem

// RosterOptions says where a Roster finds the agents.
type RosterOptions struct {
	AgentDir   string
	ProjectDir string
	Approved   bool // whether the project's definitions count
}

// A Roster lists the available agents: the shipped agents, extended by the user's files
// and then by a trusted project's files. Each call reads the files again.
type Roster struct {
	dirs     pi.Dirs
	approved bool
	shipped  map[string]Agent
	settings Store
}

// NewRoster returns the roster. It reads nothing yet.
func NewRoster(options RosterOptions) (Roster, error) {
	dirs, err := pi.Locate(options.AgentDir, options.ProjectDir)
	if err != nil {
		return Roster{}, err
	}
	settings, err := OpenSettings(SettingsOptions{AgentDir: dirs.Agent, ProjectDir: dirs.Project})
	return Roster{dirs, options.Approved, shipped(), settings}, err
}

// A folder is one of the places that hold definitions.
type folder struct {
	agentfile.Folder
	claude, inProject bool
}

// folders returns the places in the order in which their definitions are applied.
func (r Roster) folders() []folder {
	folders := []folder{
		{Folder: agentfile.ClaudeGlobal(), claude: true},
		{Folder: agentfile.Global(r.dirs)},
		{Folder: agentfile.ClaudeProject(r.dirs), claude: true, inProject: true},
		{Folder: agentfile.Project(r.dirs), inProject: true},
	}
	if !r.settings.Load().Values.ClaudeAgents {
		return slices.DeleteFunc(folders, func(f folder) bool { return f.claude })
	}
	if paths.Same(folders[0].Path(), folders[2].Path()) { // The project is the home directory.
		folders = slices.Delete(folders, 2, 3)
	}
	return folders
}

// List returns the agents by id, disabled and broken ones too, and each problem
// or ignored file once.
func (r Roster) List() (agents []Agent, problems []Problem) {
	ids := slices.Collect(maps.Keys(r.shipped))
	folders := r.folders()
	for _, folder := range folders {
		more, _ := folder.IDs() // an unreadable folder is a problem of every agent
		ids = append(ids, more...)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		agent := r.load(id, folders)
		if agent.exists() {
			agents = append(agents, agent)
		}
		for _, p := range agent.Problems {
			if !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
		}
		if agent.Ignored != nil {
			problems = append(problems, *agent.Ignored)
		}
	}
	return agents, problems
}

// Find returns the agent with that id, or else with that name, in any case.
// "general-purpose" is another name for worker. Find fails, saying why, unless
// the agent can start.
func (r Roster) Find(name string) (Agent, error) {
	agent := r.load(agentfile.ID(name), r.folders())
	if !agent.exists() {
		named := r.named(agent.ID)
		if len(named) > 1 {
			return Agent{}, fmt.Errorf("both %s and %s have the name %q: use one of these ids", named[0].ID, named[1].ID, name)
		}
		if len(named) == 1 {
			agent = named[0]
		}
	}
	switch {
	case len(agent.Problems) > 0:
		return Agent{}, fmt.Errorf("the agent %q cannot start: %w", agent.ID, agent.Problems[0])
	case !agent.exists() && agent.Ignored != nil:
		return Agent{}, *agent.Ignored
	case !agent.exists():
		return Agent{}, fmt.Errorf("there is no agent %q: use %s", name, r.choices())
	case !agent.Enabled:
		return Agent{}, fmt.Errorf("the agent %q is disabled by its definition: use %s", agent.ID, r.choices())
	}
	return agent, nil
}

// named returns the agents that have name as their other name.
func (r Roster) named(name string) []Agent {
	agents, _ := r.List()
	agents = slices.DeleteFunc(agents, func(a Agent) bool { return a.Name == "" || agentfile.ID(a.Name) != name })
	if len(agents) == 0 && name == "general-purpose" {
		return []Agent{r.load(workerID, r.folders())}
	}
	return agents
}

func (r Roster) choices() string {
	var ids []string
	agents, _ := r.List()
	for _, agent := range agents {
		if agent.Usable() {
			ids = append(ids, agent.ID)
		}
	}
	if ids == nil {
		return "`extension-settings subagents list` to see why none can start"
	}
	return "one of " + strings.Join(ids, ", ")
}

func (r Roster) load(id string, folders []folder) Agent {
	agent, ok := r.shipped[id]
	if !ok {
		agent = newAgent(id)
	}
	agent.Tools = slices.Clone(agent.Tools)
	for _, folder := range folders {
		if r.approved || !folder.inProject {
			agent.refine(folder)
		} else if file, found, _ := folder.Find(id); found {
			agent.Ignored = &Problem{File: file.Path, Message: "ignored, because the project is not trusted", Next: workspace.HowToTrust}
		}
	}
	if agent.isolated {
		agent.Extensions = []string{}
		agent.fields["extensions"] = agent.fields["isolated"]
	}
	agent.applyRules()
	agent.checkUnsupported()
	return agent
}

func (a Agent) exists() bool { return a.Shipped || len(a.Files) > 0 || len(a.Problems) > 0 }

// Usable reports whether the agent can start.
func (a Agent) Usable() bool { return a.Enabled && len(a.Problems) == 0 }
