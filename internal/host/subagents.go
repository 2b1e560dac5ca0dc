package host

import (
	"context"
	"errors"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

// subagentsPart routes to the runner of the user's Pi.
type subagentsPart struct {
	host *Host
	// tunnels has the *tunnel of each subagent's session, by its key.
	tunnels sync.Map

	mu     sync.Mutex
	runner *runner.Runner // nil until the user's bridge opens it
}

func (p *subagentsPart) plan(context.Context) any { return struct{}{} }

func (p *subagentsPart) attach(s *session) {
	s.calls["subagents/open"] = jsonrpc.Handle(p.open)
	s.calls["subagents/roster"] = withRunner(p, p.roster)
	s.calls["subagents/agents"] = withRunner(p, agentIDs)
	s.calls["subagents/launch"] = withRunner(p, p.launch)
	s.calls["subagents/start"] = withRunner(p, p.start)
	s.calls["subagents/collect"] = withRunner(p, collect)
	s.calls["subagents/pending"] = withRunner(p, deliverable)
	s.calls["subagents/steer"] = withRunner(p, func(_ context.Context, r *runner.Runner, c childParams) (toolResult, error) {
		return toolResult{Text: "The subagent gets the message before its next turn."}, r.Steer(c.ID, c.Message, runner.FromParent)
	})
	s.calls["subagents/reply"] = withRunner(p, func(ctx context.Context, r *runner.Runner, c childParams) (struct{}, error) {
		return struct{}{}, r.Reply(ctx, c.ID, c.Message)
	})
	s.calls["subagents/list"] = withRunner(p, func(_ context.Context, r *runner.Runner, _ any) (runner.Overview, error) {
		return r.Overview(), nil
	})
	s.calls["subagents/page"] = withRunner(p, func(_ context.Context, r *runner.Runner, c childParams) (runner.Page, error) {
		return r.Page(c.ID, c.Offset)
	})
	s.calls["subagents/diff"] = withRunner(p, func(_ context.Context, r *runner.Runner, c childParams) (string, error) {
		diff, err := r.Diff(c.ID)
		return printable.Block(printable.Truncate(diff, 1<<20)), err
	})
	s.calls["subagents/wait"] = withoutResult(p, func(ctx context.Context, r *runner.Runner, id string) { r.Wait(ctx, id) })
	s.calls["subagents/stop"] = withoutResult(p, func(_ context.Context, r *runner.Runner, id string) { r.Stop(id) })
	s.calls["subagents/interrupt"] = withoutResult(p, func(_ context.Context, r *runner.Runner, _ string) { r.Interrupt() })
	s.calls["subagents/close"] = withRunner(p, func(_ context.Context, r *runner.Runner, _ any) (string, error) {
		return r.CloseAndReport(), nil
	})
	p.attachWorktrees(s)
	s.notifications["subagents/message"] = jsonrpc.Listen(p.receive)
	s.notifications["subagents/delivered"] = jsonrpc.Listen(func(id string) {
		if r := p.opened(); r != nil {
			r.Delivered(id)
		}
	})
}

func (p *subagentsPart) close() {
	if r := p.opened(); r != nil {
		r.Close()
	}
}

func (p *subagentsPart) opened() *runner.Runner {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runner
}

// withRunner returns a handler that calls f with the runner, or fails if the runner is
// not open.
func withRunner[P, R any](p *subagentsPart, f func(context.Context, *runner.Runner, P) (R, error)) jsonrpc.Handler {
	return jsonrpc.Handle(func(ctx context.Context, params P) (none R, _ error) {
		if r := p.opened(); r != nil {
			return f(ctx, r, params)
		}
		return none, errors.New("extension-settings has restarted: try again")
	})
}

func withoutResult(p *subagentsPart, f func(ctx context.Context, r *runner.Runner, id string)) jsonrpc.Handler {
	return withRunner(p, func(ctx context.Context, r *runner.Runner, c childParams) (struct{}, error) {
		f(ctx, r, c.ID)
		return struct{}{}, nil
	})
}

// open makes the runner of the user's Pi session, whose id is empty if Pi does not save it.
func (p *subagentsPart) open(_ context.Context, sessionID string) (struct{}, error) {
	user := p.host.user
	r, err := p.startRunner(user, runner.Options{
		Session: sessionID, Prompter: user.prompter(),
		Describe: user.describe,
		Charge:   func(charge runner.Charge) { user.notify("subagents/charge", charge) },
		Emit:     func(event runner.Event) { user.notify("subagents/event", event) },
	})
	if err == nil {
		go r.Watch(user.ctx, func() { user.notify("subagents/status", r.Widget()) })
	}
	return struct{}{}, err
}

// startRunner completes options with the fields that Pi and the shell share, and creates
// the runner. The subagents' sessions run in parent's Pi.
func (p *subagentsPart) startRunner(parent *session, options runner.Options) (*runner.Runner, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runner != nil {
		return nil, errors.New("the subagents are open already")
	}
	options.Dirs = p.host.ws.Dirs
	options.Trusted = p.host.ws.Trusted
	options.MCPTools = p.mcpTools
	options.Accepted = p.host.acceptedAgent
	options.RunSession = func(ctx context.Context, run *runner.Run) error { return p.runSession(ctx, parent, run) }
	var err error
	p.runner, err = runner.New(options)
	return p.runner, err
}

func (s *session) describe(ctx context.Context, needs runner.Needs) (runner.Parent, error) {
	parent, err := jsonrpc.Call[runner.Parent](ctx, s.conn, "subagents/describe", needs)
	parent.Tools.Args = pi.ParseArgs(s.hello.Args)
	return parent, err
}

// roster lists the agents for the system prompt. The model never hears of a
// broken one, so the user is told.
func (p *subagentsPart) roster(_ context.Context, r *runner.Runner, _ any) (string, error) {
	agents, problems, err := r.Agents()
	p.host.user.warn(problems...)
	return runner.DescribeAgents(agents), err
}

func deliverable(ctx context.Context, r *runner.Runner, moment runner.Moment) ([]runner.Notification, error) {
	return r.Deliverable(ctx, moment), nil
}

func agentIDs(_ context.Context, r *runner.Runner, _ any) ([]string, error) {
	agents, _, err := r.Agents()
	ids := make([]string, len(agents))
	for i, agent := range agents {
		ids[i] = printable.Line(agent.ID)
	}
	return ids, err
}

// childParams has the arguments of every call about one child.
type childParams struct {
	ID      string `json:"agent_id"`
	Verbose bool   `json:"verbose"`
	Message string `json:"message"`
	Offset  int64  `json:"offset"`
}

// A toolResult is what one of the parent's tools returns to the model.
type toolResult struct {
	Text     string        `json:"text"`
	NextStep string        `json:"nextStep"`
	IsError  bool          `json:"isError"`
	Status   runner.Status `json:"status"`
}

func toolResultOf(result runner.Result) toolResult {
	return toolResult{
		Text:     result.Report(),
		NextStep: result.NextStep(),
		IsError:  result.State == runner.Failed || result.State == runner.Stopped,
		Status:   result.Status,
	}
}

func (p *subagentsPart) launch(ctx context.Context, r *runner.Runner, request runner.Request) (toolResult, error) {
	launched, err := r.Launch(ctx, request)
	for _, note := range launched.Notes {
		p.host.user.tell(levelWarning, note)
	}
	return toolResultOf(launched), err
}

// start launches a subagent that the user asked for, in the background.
func (p *subagentsPart) start(ctx context.Context, r *runner.Runner, request runner.Request) (toolResult, error) {
	request.ByUser = true
	request.Background = new(true)
	return p.launch(ctx, r, request)
}

func collect(_ context.Context, r *runner.Runner, params childParams) (toolResult, error) {
	result, err := r.Collect(params.ID)
	answer := toolResultOf(result)
	if err == nil && params.Verbose {
		answer.Text += "\n\n" + r.Verbose(result.Status)
	}
	return answer, err
}
