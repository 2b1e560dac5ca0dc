package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A plan is everything about a run that is decided at its launch.
type plan struct {
	request      Request
	agent        subagents.Agent // with the request's choices on top
	status       Status
	notes        []string
	fallback     *subagents.Route
	budget       budget
	tools        toolset.Set
	extensions   []toolset.Extension
	needsLock    bool
	spec         Spec
	conversation []json.RawMessage
}

// A Spec is what the bridge needs to create a run's session.
type Spec struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	// PolicyName is the name by which pi-permission-system finds the agent's rules.
	PolicyName   string `json:"policyName"`
	Instructions string `json:"instructions"`
	Portable     bool   `json:"portable"`
	Prompt       string `json:"prompt"`
	Conversation string `json:"conversation"` // the path of its session file
	Folder       string `json:"folder"`
	InWorktree   bool   `json:"inWorktree"`
	Trusted      bool   `json:"trusted"`
	// ShellEnv has further variables for its commands.
	ShellEnv map[string]string `json:"shellEnv"`
	// ShellPath, if it is set, goes at the front of their PATH.
	ShellPath string `json:"shellPath"`
	Choice

	Extensions []string `json:"extensions"`
	// Skills is nil or "*" for the parent's skills.
	Skills []string `json:"skills"`
	toolset.Options
	CanNotify bool `json:"canNotify"`
}

// A Choice is a model and a thinking level, as the bridge looks them up.
type Choice struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Thinking subagents.Level `json:"thinking"`
}

func choiceOf(route subagents.Route) Choice {
	return Choice{route.Model.Provider, route.Model.ID, route.Thinking}
}

func (r *Runner) plan(ctx context.Context, request Request) (plan, error) {
	settings := r.inForce()
	trusted := r.options.Trusted()
	agent, err := r.requestedAgent(request, trusted)
	if err != nil {
		return plan{}, err
	}
	budget, err := request.nextBudget(agent, settings)
	if err != nil {
		return plan{}, err
	}
	parent, err := r.options.Describe(ctx, Needs{Trusted: trusted, Conversation: agent.InheritContext})
	if err != nil {
		return plan{}, err
	}
	r.update(func() { r.spent = max(r.spent, parent.Spent) })
	route, err := request.route(parent.Router(settings.Settings), agent)
	if err != nil {
		return plan{}, err
	}
	p := plan{
		request: request, agent: agent, budget: budget, fallback: route.Fallback, conversation: parent.Conversation,
		spec: Spec{
			Agent: agent.ID, PolicyName: agent.PolicyName, Trusted: trusted, Choice: choiceOf(route), Skills: agent.Skills,
			Portable:  settings.PromptInheritance[route.Model.Provider] == subagents.Portable,
			CanNotify: agent.Background && settings.MidRunUpdates,
		},
		status: Status{
			Agent: agent.ID, DisplayName: cmp.Or(agent.DisplayName, agent.ID), Task: request.task(),
			Background: agent.Background, Isolation: agent.Isolation,
			Model: route.Model.String(), Thinking: route.Thinking, Routing: route.Reason,
		},
	}
	p.status.TurnLimit = p.turnLimit(settings)
	unpriced := noteUnpriced(route.Model, budget.limit(agent, settings), settings)
	p.notes = slices.Concat(p.noteIgnored(settings), settings.notes, unpriced)
	if agent.Ignored != nil {
		p.notes = append(p.notes, agent.Ignored.Error())
	}
	if err := r.chooseTools(ctx, &p, parent, settings); err != nil {
		return plan{}, err
	}
	p.needsLock = p.tools.Writes && agent.Isolation == subagents.IsolationLock
	return p, nil
}

func (r *Runner) roster(trusted bool) (subagents.Roster, error) {
	return subagents.NewRoster(subagents.RosterOptions{
		AgentDir: r.options.Dirs.Agent, ProjectDir: r.options.Dirs.Project, Approved: trusted,
	})
}

// Agents returns the agents that can start, and the problems of those that cannot.
func (r *Runner) Agents() (usable []subagents.Agent, problems []subagents.Problem, err error) {
	roster, err := r.roster(r.options.Trusted())
	if err != nil {
		return nil, nil, err
	}
	agents, _ := roster.List() // An ignored file is named when its agent is launched.
	for _, agent := range agents {
		problems = append(problems, agent.Problems...)
	}
	return slices.DeleteFunc(agents, func(a subagents.Agent) bool { return !a.Usable() }), problems, nil
}

// DescribeAgents lists agents for the parent's model, which pays for the list in
// every request. It names what an agent can do, and not each tool.
func DescribeAgents(agents []subagents.Agent) string {
	lines := make([]string, len(agents))
	for i, agent := range agents {
		var traits []string
		switch {
		case agent.OnlyReads() && (agent.Tools == nil || len(agent.Tools) > 0):
			traits = append(traits, "read-only")
		case agent.Tools != nil, len(agent.DisallowedTools) > 0:
			traits = append(traits, agent.ToolList())
		}
		if agent.InheritContext {
			traits = append(traits, "inherits context")
		}
		if agent.Background {
			traits = append(traits, "background")
		}
		if agent.Isolation == subagents.IsolationWorktree {
			traits = append(traits, "worktree")
		}
		lines[i] = agent.ID
		if len(traits) > 0 {
			lines[i] += " (" + strings.Join(traits, "; ") + ")"
		}
		lines[i] += ": " + strings.Join(strings.Fields(agent.Description), " ")
	}
	return strings.Join(lines, "\n")
}

// requestedAgent returns the agent's definition with the request's choices on top.
func (r *Runner) requestedAgent(request Request, trusted bool) (subagents.Agent, error) {
	if err := request.check(); err != nil {
		return subagents.Agent{}, err
	}
	roster, err := r.roster(trusted)
	if err != nil {
		return subagents.Agent{}, err
	}
	agent, err := roster.Find(request.Agent)
	if err == nil && r.options.Accepted != nil {
		agent, err = r.options.Accepted(agent)
	}
	if err != nil {
		return subagents.Agent{}, err
	}
	agent.Background = *cmp.Or(request.Background, &agent.Background)
	agent.InheritContext = *cmp.Or(request.InheritContext, &agent.InheritContext)
	agent.Isolation = request.isolation(agent)
	if _, inGit := checkout.Root(r.options.Dirs.Project); !inGit && agent.Isolation == subagents.IsolationWorktree {
		return subagents.Agent{}, fmt.Errorf("%s is not in a git repository, so it cannot have a worktree", r.options.Dirs.Project)
	}
	return agent, nil
}

const (
	childRole = `You are a subagent, working in %s. Another agent, the parent, gave you your task. ` +
		`It sees nothing but your last message, so make that a complete answer. ` +
		`If only the parent can settle something that you need, call ask_parent; otherwise decide, and say what you assumed.`
)

func instructions(agent subagents.Agent, folder string, worktree *checkout.Worktree) string {
	parts := []string{fmt.Sprintf("<active_agent name=%q/>", agent.ID), fmt.Sprintf(childRole, folder)}
	if worktree != nil {
		parts = append(parts, worktreeInstructions(worktree))
	}
	return strings.TrimSpace(strings.Join(append(parts, agent.Instructions), "\n\n"))
}
