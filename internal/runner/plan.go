package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A Request is the arguments of the subagent tool.
type Request struct {
	Prompt         string              `json:"prompt"`
	Description    string              `json:"description"`
	Agent          string              `json:"subagent_type"`
	Model          string              `json:"model"`
	Thinking       string              `json:"thinking"`
	MaxTurns       *int                `json:"max_turns"`
	Timeout        *float64            `json:"timeout"`  // in minutes
	MaxCost        *float64            `json:"max_cost"` // in dollars
	Isolation      subagents.Isolation `json:"isolation"`
	Background     *bool               `json:"run_in_background"`
	InheritContext *bool               `json:"inherit_context"`
	Resume         string              `json:"resume"`

	// ByUser says that a person asks, who may also raise Timeout and MaxCost.
	ByUser bool `json:"-"`

	resumed Status // the run that Resume follows
}

// continuing fills in what a resumed child keeps from its last run.
func (q *Request) continuing(c *child) error {
	q.resumed, q.Agent, q.InheritContext = c.Status, c.Agent, new(false)
	q.Description = cmp.Or(q.Description, c.Task)
	q.Background = cmp.Or(q.Background, new(c.Background))
	if c.Isolation == subagents.IsolationWorktree && c.Worktree != nil && q.Isolation == subagents.IsolationLock {
		return fmt.Errorf("subagent %s has work in a worktree, and goes on there: leave isolation out, or start a new one", c.ID)
	}
	if c.Isolation != subagents.IsolationNone {
		q.Isolation = cmp.Or(q.Isolation, c.Isolation)
	}
	return cmp.Or(c.checkIdle(), c.checkConversation())
}

func (q *Request) check() error {
	switch {
	case strings.TrimSpace(q.Prompt) == "":
		return errors.New("the prompt is empty: say what the subagent is to do")
	case q.MaxTurns != nil && *q.MaxTurns < 0:
		return errors.New("max_turns is negative: give a limit, or 0 for none")
	case !isLimit(q.Timeout):
		return errors.New("timeout must be a number of minutes, and not negative")
	case !isLimit(q.MaxCost):
		return errors.New("max_cost must be a number of dollars, and not negative")
	case q.Isolation != "" && q.Isolation != subagents.IsolationLock && q.Isolation != subagents.IsolationWorktree:
		return fmt.Errorf("isolation must be lock or worktree, not %q; only an agent's definition can say none", q.Isolation)
	}
	return nil
}

// isLimit is false of NaN too.
func isLimit(value *float64) bool { return value == nil || *value >= 0 }

// A plan is everything about a run that is decided at its launch.
type plan struct {
	request      Request
	agent        subagents.Agent // with the request's choices on top
	status       Status
	notes        []string
	fallback     *subagents.Route
	tools        subagents.Toolset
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
	Choice

	Extensions []string `json:"extensions"`
	// Tools, unless nil, and ExcludeTools are as Pi's flags of those names.
	Tools        []string `json:"tools"`
	ExcludeTools []string `json:"excludeTools"`
	// ActiveTools, unless nil, are the tools to start with.
	ActiveTools []string `json:"activeTools"`
	// ActivateAll is for a child that has only the tools written for it. Pi leaves
	// deferred ones inactive even then.
	ActivateAll bool `json:"activateAll"`
	MCP         bool `json:"mcp"` // it may call some MCP tool
	CanNotify   bool `json:"canNotify"`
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
	settings, trusted := r.settings.InForce(), r.options.Trusted()
	agent, err := r.requestedAgent(request, trusted)
	if err != nil {
		return plan{}, err
	}
	parent, err := r.options.Describe(ctx, Needs{Trusted: trusted, Conversation: agent.InheritContext})
	if err != nil {
		return plan{}, err
	}
	route, err := request.route(parent.Router(settings), agent)
	if err != nil {
		return plan{}, err
	}
	p := plan{
		request: request, agent: agent, fallback: route.Fallback, conversation: parent.Conversation,
		spec: Spec{
			Agent: agent.ID, PolicyName: agent.PolicyName, Trusted: trusted, Choice: choiceOf(route),
			Portable:  settings.PromptInheritance[route.Model.Provider] == subagents.Portable,
			CanNotify: agent.Background && settings.MidRunUpdates,
		},
		status: Status{
			Agent: agent.ID, DisplayName: cmp.Or(agent.DisplayName, agent.ID), Task: request.task(),
			Background: agent.Background, Isolation: agent.Isolation,
			Model: route.Model.String(), Thinking: route.Thinking, Routing: route.Reason, TurnLimit: settings.TurnLimit(agent.MaxTurns),
		},
	}
	if agent.Ignored != nil {
		p.notes = append(p.notes, agent.Ignored.Error())
	}
	p.chooseExtensions(settings.ExcludedExtensionPackages, &parent)
	if err := r.chooseTools(ctx, &p, parent); err != nil {
		return plan{}, err
	}
	p.needsLock = p.tools.Writes && agent.Isolation == subagents.IsolationLock
	return p, nil
}

func (r *Runner) roster(trusted bool) (subagents.Roster, error) {
	return subagents.NewRoster(subagents.RosterOptions{AgentDir: r.options.Dirs.Agent, ProjectDir: r.options.Dirs.Project, Approved: trusted})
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
		case agent.ReadOnly, len(agent.Tools) > 0 && !slices.ContainsFunc(agent.Tools, func(tool string) bool { return !subagents.ReadOnly(tool) }):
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
	if err != nil {
		return subagents.Agent{}, err
	}
	agent.MaxTurns = cmp.Or(request.MaxTurns, agent.MaxTurns)
	agent.Background = *cmp.Or(request.Background, &agent.Background)
	agent.InheritContext = *cmp.Or(request.InheritContext, &agent.InheritContext)
	agent.Isolation = cmp.Or(request.Isolation, agent.Isolation)
	// A person's limit replaces the agent's: with that gone, there is nothing to lower.
	if request.ByUser && request.Timeout != nil {
		agent.Timeout = -1
	}
	if request.ByUser && request.MaxCost != nil {
		agent.MaxCost = -1
	}
	if _, inGit := checkout.Root(r.options.Dirs.Project); !inGit && agent.Isolation == subagents.IsolationWorktree {
		return subagents.Agent{}, fmt.Errorf("a worktree needs a git repository, and %s is in none: set isolation to lock", r.options.Dirs.Project)
	}
	return agent, nil
}

func (q *Request) route(router subagents.Router, agent subagents.Agent) (subagents.Route, error) {
	thinking, err := subagents.ParseLevel(q.Thinking)
	if err != nil {
		return subagents.Route{}, err
	}
	override := subagents.Override{Model: q.Model, Thinking: thinking}
	if q.Model == "" { // A new model may bring a level of its own.
		override = subagents.Override{Model: q.resumed.Model, Thinking: cmp.Or(thinking, q.resumed.Thinking)}
	}
	route, err := router.Route(agent, override)
	if q.Resume != "" && q.Model == "" && thinking == "" {
		route.Reason = "the subagent goes on with the model and the level of its last run"
	}
	return route, err
}

// task is a few words for what the child does.
func (q *Request) task() string {
	const longest = 80
	text := cmp.Or(strings.TrimSpace(q.Description), printable.Truncate(q.Prompt, 4*longest))
	return printable.Truncate(strings.Join(strings.Fields(text), " "), longest)
}

// chooseExtensions gives the child the parent's extensions less the exclusions,
// and takes the excluded ones' tools out of parent. No exclusion reaches the
// bridge, which holds the MCP gate.
func (p *plan) chooseExtensions(configured subagents.Exclusions, parent *Parent) {
	exclusions := configured.InProject(p.spec.Trusted)
	kept, _, spared := exclusions.Apply(parent.Extensions)
	p.spec.Extensions = []string{}
	for _, extension := range parent.Extensions {
		if slices.Contains(kept, extension) {
			p.spec.Extensions = append(p.spec.Extensions, extension.Path)
		} else {
			parent.Tools = slices.DeleteFunc(slices.Clone(parent.Tools), func(t subagents.Tool) bool { return strings.HasSuffix(t.Source, extension.Path) })
		}
	}
	if problem := p.agent.UnenforcedRules(kept); problem != nil {
		p.notes = append(p.notes, problem.Error())
	}
	if configured.ByProject && !p.spec.Trusted {
		p.notes = append(p.notes, "this project's excludedExtensionPackages is ignored, because the project is not trusted")
	}
	if exclusions.ByProject && len(exclusions.Sources) > 0 {
		p.notes = append(p.notes, "this project's excludedExtensionPackages names "+strings.Join(exclusions.Sources, ", "))
	}
	if len(spared) > 0 {
		p.notes = append(p.notes, "a project cannot exclude the permission extension, so subagents keep "+strings.Join(spared, ", "))
	}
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
