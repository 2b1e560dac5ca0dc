package host

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/panel"
	"github.com/extensionsettings/extension-settings/internal/mcp/pitools"
	"github.com/extensionsettings/extension-settings/internal/prompt/form"
)

// gatewayPart routes to the one gateway of a Pi and its subagents.
type gatewayPart struct {
	host *Host

	mu     sync.Mutex
	shared *gateway.Gateway // nil until its first use
}

func (p *gatewayPart) plan(context.Context) any {
	return struct {
		pitools.Plan
		Actions []string `json:"actions"`
	}{pitools.NewPlan(p.open(), gateway.Caller{Caller: callerFor(p.host.args)}), panel.Actions()}
}

func (p *gatewayPart) attach(s *session) {
	gs := &gatewaySession{session: s, part: p}
	s.calls["gateway/sync"] = jsonrpc.Handle(gs.sync)
	s.calls["gateway/view"] = jsonrpc.Handle(gs.view)
	s.calls["gateway/search"] = jsonrpc.Handle(gs.search)
	s.calls["gateway/discover"] = jsonrpc.Handle(gs.discover)
	gs.attachPanel()
	s.calls["gateway/call"] = gs.call
}

func (p *gatewayPart) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shared != nil {
		_ = p.shared.Close() // Pi has gone, and with it anyone to tell.
	}
}

// open returns the gateway. It is started, unless this process only plans.
func (p *gatewayPart) open() *gateway.Gateway {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shared == nil {
		p.shared = gateway.New(p.host.authorizer, gateway.Options{Report: p.host.report})
		if p.host.user != nil {
			p.shared.Start()
		}
	}
	return p.shared
}

// A gatewaySession is one Pi's use of the gateway.
type gatewaySession struct {
	*session
	part      *gatewayPart
	following sync.Once
}

func (s *gatewaySession) caller(c callContext) gateway.Caller {
	caller := gateway.Caller{Caller: s.session.caller(c)}
	if person := caller.Prompter; person != nil {
		caller.Elicit = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
			return form.Fill(ctx, person, server, params)
		}
	}
	return caller
}

// open returns the gateway, and from then on tells the bridge of each change.
func (s *gatewaySession) open() *gateway.Gateway {
	g := s.part.open()
	s.following.Do(func() { go s.follow(g, g.Changed()) })
	return g
}

func (s *gatewaySession) follow(g *gateway.Gateway, changed <-chan struct{}) {
	for broadcast.Wait(s.ctx, changed) == nil {
		changed = g.Changed()
		_ = s.conn.Notify(s.ctx, "gateway/changed", nil) // It fails only at the session's end.
	}
}

type syncParams struct {
	Registered []config.Registration `json:"registered"`
	// Reserved are the names of Pi's tools that are not ours.
	Reserved []string `json:"reserved"`
	// Prompt says that a request to the model follows, which needs the direct tools.
	Prompt bool `json:"prompt"`
}

// sync takes in what only Pi knows. A subagent has the servers of its parent.
func (s *gatewaySession) sync(ctx context.Context, params syncParams) (struct{}, error) {
	if s.agent == "" {
		s.part.host.authorizer.Loader().Register(params.Registered)
		s.open().Reserve(params.Reserved)
	}
	if params.Prompt {
		s.open().AwaitDirect(ctx, s.caller(callContext{}), gateway.StartupWait)
	}
	return struct{}{}, nil
}

type viewParams struct {
	callContext
	// Known has the revision of each server's tools that the bridge holds.
	Known map[string]uint32 `json:"known"`
}

func (s *gatewaySession) view(_ context.Context, params viewParams) (pitools.View, error) {
	view := pitools.ViewOf(s.open(), s.caller(params.callContext), params.Known)
	if s.agent != "" {
		view.Footer, view.Problems = "", nil
	}
	return view, nil
}

func (s *gatewaySession) discover(ctx context.Context, c callContext) (struct{}, error) {
	s.open().Discover(ctx, s.caller(c))
	return struct{}{}, nil
}

type searchParams struct {
	callContext
	Query string `json:"query"`
}

func (s *gatewaySession) search(ctx context.Context, params searchParams) (pitools.Found, error) {
	return pitools.Search(ctx, s.open(), s.caller(params.callContext), params.Query), nil
}

type callParams struct {
	callContext
	gateway.Target
	ID        string          `json:"id"`
	Arguments json.RawMessage `json:"arguments"`
	// ForScript says that another tool calls, and gets the result as it came.
	ForScript bool `json:"forScript"`
}

// call answers with MCP's result for a script, and with Pi's for a model.
func (s *gatewaySession) call(ctx context.Context, request *jsonrpc.Request) (json.RawMessage, error) {
	var params callParams
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return nil, err
	}
	g := s.open()
	answer, err := g.Call(ctx, s.caller(params.callContext), gateway.Call{
		Target:    params.Target,
		Arguments: params.Arguments,
		Progress: func(progress json.RawMessage) {
			_ = jsonrpc.Notify(ctx, s.conn, "gateway/progress", map[string]string{"id": params.ID, "text": gateway.ProgressText(progress)})
		},
	})
	s.explainRefusal(err)
	if params.ForScript {
		return answer.Raw, err
	}
	return pitools.ForModel(g, answer, err), nil
}
