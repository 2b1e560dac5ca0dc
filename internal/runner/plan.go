package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/subagents"
)

// A Request is the arguments of the subagent tool.
type Request struct {
	Prompt         string `json:"prompt"`
	Description    string `json:"description"`
	Agent          string `json:"subagent_type"`
	Model          string `json:"model"`
	Thinking       string `json:"thinking"`
	MaxTurns       *int   `json:"max_turns"`
	Background     *bool  `json:"run_in_background"`
	InheritContext *bool  `json:"inherit_context"`
	Resume         string `json:"resume"`

	resumed Status // the run that Resume follows
}

// continuing fills in what a resumed child keeps from its last run.
func (q *Request) continuing(c *child) error {
	q.resumed, q.Agent, q.InheritContext = c.Status, c.Agent, new(false)
	q.Description = cmp.Or(q.Description, c.Task)
	q.Background = cmp.Or(q.Background, new(c.Background))
	return errors.Join(c.idle(), c.conversationKept())
}

// A plan is everything about a run that is settled at its launch.
type plan struct {
	status       Status
	notes        []string
	prompt       string
	maxTurns     *int
	writes       bool
	command      commandLine // less the conversation's file
	brief        Brief
	conversation []json.RawMessage
}

func (r *Runner) plan(ctx context.Context, request Request) (plan, error) {
	settings, approved := r.settings.InForce(), r.options.Approved()
	exclusions := settings.ExcludedExtensionPackages.InProject(approved)
	agent, err := r.requestedAgent(request, approved)
	if err != nil {
		return plan{}, err
	}
	parent, err := r.options.Describe(ctx, Needs{
		Extensions: len(exclusions.Sources) > 0, Conversation: agent.InheritContext,
	})
	if err != nil {
		return plan{}, err
	}
	route, err := request.route(parent.Router(settings), agent)
	if err != nil {
		return plan{}, err
	}
	p := plan{
		prompt: request.Prompt, maxTurns: agent.MaxTurns, conversation: parent.Conversation,
		command: newCommandLine(parent, route, approved),
		brief:   newBrief(agent, settings, route, r.options.Dirs.Project),
		status: Status{
			Agent: agent.ID, DisplayName: cmp.Or(agent.DisplayName, agent.ID), Task: request.task(), Background: agent.Background,
			Model: route.Model.String(), Thinking: route.Thinking, Routing: route.Reason, TurnLimit: settings.TurnLimit(agent.MaxTurns),
		},
	}
	p.brief.APIKey = parent.APIKeys[route.Model.Provider]
	if agent.Ignored != nil {
		p.notes = append(p.notes, agent.Ignored.Error())
	}
	p.giveTools(agent.Tools, parent)
	if settings.ExcludedExtensionPackages.ByProject && !approved {
		p.notes = append(p.notes, "this project's excludedExtensionPackages is ignored, because the project is not trusted")
	}
	p.giveExtensions(exclusions, parent)
	return p, nil
}

// Roster returns the agents in force.
func (r *Runner) Roster() (subagents.Roster, error) { return r.roster(r.options.Approved()) }

func (r *Runner) roster(approved bool) (subagents.Roster, error) {
	return subagents.NewRoster(subagents.RosterOptions{AgentDir: r.options.Dirs.Agent, ProjectDir: r.options.Dirs.Project, Approved: approved})
}

// requestedAgent returns the agent's definition with the request's choices on top.
func (r *Runner) requestedAgent(request Request, approved bool) (subagents.Agent, error) {
	switch {
	case strings.TrimSpace(request.Prompt) == "":
		return subagents.Agent{}, errors.New("the prompt is empty: say what the subagent is to do")
	case request.MaxTurns != nil && *request.MaxTurns < 0:
		return subagents.Agent{}, errors.New("max_turns is negative: give a limit, or 0 for none")
	}
	roster, err := r.roster(approved)
	if err != nil {
		return subagents.Agent{}, err
	}
	agent, err := roster.Find(request.Agent)
	agent.MaxTurns = cmp.Or(request.MaxTurns, agent.MaxTurns)
	agent.Background = *cmp.Or(request.Background, &agent.Background)
	agent.InheritContext = *cmp.Or(request.InheritContext, &agent.InheritContext)
	return agent, err
}

func (q Request) route(router subagents.Router, agent subagents.Agent) (subagents.Route, error) {
	thinking, err := subagents.ParseLevel(q.Thinking)
	if err != nil {
		return subagents.Route{}, err
	}
	route, err := router.Route(agent, subagents.Override{
		Model: cmp.Or(q.Model, q.resumed.Model), Thinking: cmp.Or(thinking, q.resumed.Thinking),
	})
	if q.Resume != "" && q.Model == "" && thinking == "" {
		route.Reason = "it goes on with the model and the level of its last run"
	}
	return route, err
}

// task is a few words for what the child does.
func (q Request) task() string {
	const longest = 80
	return printable.Truncate(strings.Join(strings.Fields(cmp.Or(strings.TrimSpace(q.Description), printable.Truncate(q.Prompt, 4*longest))), " "), longest)
}

// A Brief is what a child's bridge needs to know.
type Brief struct {
	// PolicyName is the name by which pi-permission-system finds the agent's rules.
	PolicyName   string `json:"policyName"`
	Instructions string `json:"instructions"`
	Portable     bool   `json:"portable"`
	// ActiveTools, unless nil, are the tools to start with.
	ActiveTools []string `json:"activeTools"`
	// ActivateAll is for a child that has only the tools written for it. Pi leaves
	// deferred ones inactive even then.
	ActivateAll bool `json:"activateAll"`
	CanNotify   bool `json:"canNotify"`
	// APIKey is the parent's --api-key, if that is for the child's provider. Here it
	// stays off the command line, out of files, and from the commands that the child runs.
	APIKey string `json:"apiKey,omitempty"`
}

const childRole = `You are a subagent, working in %s. Another agent, the parent, gave you your task. ` +
	`It sees nothing but your last message, so make that a complete answer. ` +
	`If only the parent can settle something that you need, call ask_parent; otherwise decide, and say what you assumed.`

func newBrief(agent subagents.Agent, settings subagents.Settings, route subagents.Route, folder string) Brief {
	parts := []string{fmt.Sprintf("<active_agent name=%q/>", agent.ID), fmt.Sprintf(childRole, folder), agent.Instructions}
	return Brief{
		PolicyName:   agent.PolicyName,
		Instructions: strings.TrimSpace(strings.Join(parts, "\n\n")),
		Portable:     settings.PromptInheritance[route.Model.Provider] == subagents.Portable,
		CanNotify:    agent.Background && settings.MidRunUpdates,
	}
}
