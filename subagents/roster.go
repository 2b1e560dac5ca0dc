package subagents

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/settingsstore/problem"
)

// A Problem is an error that says where a file is wrong, why, and what to do
// about it. See [problem.Problem] for its fields.
type Problem = problem.Problem

// RosterOptions say where definitions come from. The zero value means Pi's
// agent directory and the working directory, not approved.
type RosterOptions struct {
	AgentDir   string
	ProjectDir string
	Approved   bool // whether the project's definitions count
}

// A Roster is the agents in force: the shipped ones, refined and added to by the
// user's files and then by a trusted project's. Each call reads the files anew.
type Roster struct {
	dirs     pi.Dirs
	approved bool
	shipped  map[string]Agent
}

// NewRoster returns the roster. It reads nothing yet.
func NewRoster(options RosterOptions) (Roster, error) {
	dirs, err := pi.Locate(options.AgentDir, options.ProjectDir)
	return Roster{dirs, options.Approved, shipped()}, err
}

// List returns the agents by id, disabled and broken ones too, and each problem
// or ignored file once.
func (r Roster) List() (agents []Agent, problems []Problem) {
	ids := slices.Collect(maps.Keys(r.shipped))
	global, project := agentfile.Global(r.dirs), agentfile.Project(r.dirs)
	for _, folder := range []agentfile.Folder{global, project} {
		more, _ := folder.IDs() // an unreadable folder is a problem of every agent
		ids = append(ids, more...)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		agent := r.load(id, global, project)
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

// Find returns the agent of that name, in any case. It fails, saying why, unless
// the agent can start.
func (r Roster) Find(name string) (Agent, error) {
	agent := r.load(agentfile.ID(name), agentfile.Global(r.dirs), agentfile.Project(r.dirs))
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

func (r Roster) load(id string, global, project agentfile.Folder) Agent {
	agent, ok := r.shipped[id]
	if !ok {
		agent = newAgent(id)
	}
	agent.Tools = slices.Clone(agent.Tools)
	agent.refine(global)
	if r.approved {
		agent.refine(project)
	} else if file, found, _ := project.Find(id); found {
		agent.Ignored = &Problem{File: file.Path, Message: "ignored, because the project is not trusted", Next: workspace.HowToTrust}
	}
	agent.disallowDenied()
	agent.checkUnsupported()
	return agent
}

func (a Agent) exists() bool { return a.Shipped || len(a.Files) > 0 || len(a.Problems) > 0 }

// Usable reports whether the agent can start.
func (a Agent) Usable() bool { return a.Enabled && len(a.Problems) == 0 }
