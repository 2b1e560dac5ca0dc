package host

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/runner"
)

type subagentsPart struct {
	host     *Host
	reported sync.Map // the problems of agents that the user has been told

	mu     sync.Mutex
	runner *runner.Runner // nil until the user's bridge opens it
}

func (p *subagentsPart) plan(context.Context) any {
	return map[string]bool{"isChild": os.Getenv(parentVariable) != ""}
}

// attach serves the user's Pi. A child gets its own methods when it is admitted.
func (p *subagentsPart) attach(s *session) {
	if s != p.host.user {
		return
	}
	s.calls["subagents/open"] = jsonrpc.Handle(p.open)
	s.calls["subagents/roster"] = withRunner(p, p.describeRoster)
	s.calls["subagents/launch"] = withRunner(p, p.launch)
	s.calls["subagents/wait"] = withRunner(p, waitForChild)
	s.calls["subagents/collect"] = withRunner(p, collectChild)
	s.calls["subagents/steer"] = withRunner(p, steerChild)
	s.calls["subagents/stop"] = withRunner(p, stopChild)
	s.calls["subagents/interrupt"] = withRunner(p, simply((*runner.Runner).Interrupt))
	s.calls["subagents/close"] = withRunner(p, simply((*runner.Runner).Close))
	s.calls["subagents/mail"] = withRunner(p, readMail)
	s.calls["subagents/list"] = withRunner(p, listChildren)
	s.calls["subagents/transcript"] = withRunner(p, readTranscript)
	s.notifications["subagents/delivered"] = jsonrpc.Listen(func(letter string) {
		if r := p.opened(); r != nil {
			r.Delivered(letter)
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

func withRunner[P, R any](p *subagentsPart, f func(context.Context, *runner.Runner, P) (R, error)) jsonrpc.Handler {
	return jsonrpc.Handle(func(ctx context.Context, params P) (none R, _ error) {
		if r := p.opened(); r != nil {
			return f(ctx, r, params)
		}
		return none, errors.New("the subagents' host was started again: try once more")
	})
}

func simply(f func(*runner.Runner)) func(context.Context, *runner.Runner, any) (any, error) {
	return func(_ context.Context, r *runner.Runner, _ any) (any, error) {
		f(r)
		return struct{}{}, nil
	}
}

// open makes the runner of the user's Pi session, whose id is empty if Pi does not save it.
func (p *subagentsPart) open(_ context.Context, sessionID string) (any, error) {
	user := p.host.user
	options := runner.Options{
		Session:  sessionID,
		Prompter: user.prompter(),
		Describe: func(ctx context.Context, needs runner.Needs) (runner.Parent, error) {
			return p.describe(ctx, user, needs)
		},
		Charge: func(charge runner.Charge) {
			_ = jsonrpc.Notify(user.ctx, user.conn, "subagents/charge", charge) // It fails only when Pi is gone.
		},
	}
	r, err := p.startRunner(options)
	if err == nil {
		go watchChildren(user.ctx, r, func() { publishChildren(user, r) })
	}
	return struct{}{}, err
}

// startRunner adds what is the same inside Pi and in the shell.
func (p *subagentsPart) startRunner(options runner.Options) (*runner.Runner, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runner != nil {
		return nil, errors.New("the subagents are open already")
	}
	ws, hasUI := p.host.ws, options.Prompter != nil
	options.Dirs, options.Approved = ws.Dirs, ws.Trusted
	describe := options.Describe
	options.Describe = func(ctx context.Context, needs runner.Needs) (runner.Parent, error) {
		parent, err := describe(ctx, needs)
		if p.host.runs(bridge.Gateway) { // Otherwise a child does not know the flag.
			parent.MCPConfig = ws.MCPConfig
		}
		return parent, err
	}
	options.Admit = func(id, agent string) ([]string, func(), error) {
		return p.admit(agent, hasUI, func(s *session) { p.register(s, id) })
	}
	var err error
	p.runner, err = runner.New(options)
	return p.runner, err
}

// describe asks a Pi how things stand in it.
func (p *subagentsPart) describe(ctx context.Context, s *session, needs runner.Needs) (runner.Parent, error) {
	parent, err := jsonrpc.Call[runner.Parent](ctx, s.conn, "subagents/describe", needs)
	if err != nil {
		return parent, err
	}
	parent.Command = s.hello.Command
	parent.Bridge, err = bridgeEntry(p.host.ws.Dirs)
	return parent, err
}
