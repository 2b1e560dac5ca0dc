package host

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/mcp/panel"
	"github.com/extensionsettings/extension-settings/internal/mcp/pitools"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/prompt/form"
)

// gatewayPart routes requests to the gateway, which a Pi shares with its subagents.
type gatewayPart struct {
	host *Host

	mu     sync.Mutex
	shared *gateway.Gateway // nil until its first use
}

func (p *gatewayPart) plan(context.Context) any {
	return p.planWith(callerFor(p.host.args), p.host.args)
}

// planFor returns the plan of a subagent, whose limits are all in its caller.
func (p *gatewayPart) planFor(caller authz.Caller) any { return p.planWith(caller, pi.Args{}) }

func (p *gatewayPart) planWith(caller authz.Caller, args pi.Args) any {
	return struct {
		pitools.Plan
		Actions []string `json:"actions"`
	}{pitools.NewSession(p.open(), gateway.Caller{Caller: caller}, args).Plan(), panel.Actions()}
}

func (p *gatewayPart) attach(s *session) {
	gs := &gatewaySession{session: s, part: p}
	if s.agent == "" { // A subagent's limits are in its caller.
		gs.args = pi.ParseArgs(s.hello.Args)
	}
	s.calls["gateway/sync"] = jsonrpc.Handle(gs.sync)
	s.calls["gateway/view"] = jsonrpc.Handle(gs.view)
	s.calls["gateway/search"] = jsonrpc.Handle(gs.search)
	s.calls["gateway/resolve"] = jsonrpc.Handle(gs.resolve)
	s.calls["gateway/explain"] = jsonrpc.Handle(gs.explain)
	s.calls["gateway/read"] = jsonrpc.Handle(gs.read)
	s.calls["gateway/discover"] = jsonrpc.Handle(gs.discover)
	gs.attachPanel()
	gs.attachPrompts()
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
		noSession := p.host.user != nil && p.host.user.base.NoSession
		p.shared = gateway.New(p.host.authorizer, gateway.Options{Report: p.host.report, TemporaryResults: noSession})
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
	args      pi.Args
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

// tools returns the gateway as this Pi uses it.
func (s *gatewaySession) tools(c callContext) pitools.Session {
	return pitools.NewSession(s.open(), s.caller(c), s.args)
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

// sync receives the state that only Pi knows. A subagent uses its parent's servers.
func (s *gatewaySession) sync(ctx context.Context, params syncParams) (struct{}, error) {
	if s.agent == "" {
		s.part.host.authorizer.Loader().Register(params.Registered)
		s.open().Reserve(params.Reserved)
	}
	if params.Prompt {
		s.open().AwaitDirect(ctx, s.tools(callContext{}).Caller, gateway.StartupWait)
	}
	return struct{}{}, nil
}

type viewParams struct {
	callContext
	// Known has the revision of each server's tools that the bridge holds.
	Known map[string]uint32 `json:"known"`
}

func (s *gatewaySession) view(_ context.Context, params viewParams) (pitools.View, error) {
	view := s.tools(params.callContext).View(params.Known)
	if s.agent != "" {
		view.Footer = ""
		view.Problems = nil
	}
	return view, nil
}

func (s *gatewaySession) discover(ctx context.Context, c callContext) (struct{}, error) {
	s.open().Discover(ctx, s.tools(c).Caller)
	return struct{}{}, nil
}

type searchParams struct {
	callContext
	pitools.Query
}

func (s *gatewaySession) search(ctx context.Context, params searchParams) (pitools.Found, error) {
	return s.tools(params.callContext).Search(ctx, params.Query)
}

type resolveParams struct {
	callContext
	Input   json.RawMessage `json:"input"`
	Offered bool            `json:"offered"`
}

func (s *gatewaySession) resolve(ctx context.Context, params resolveParams) (pitools.Call, error) {
	call, err := s.tools(params.callContext).Resolve(ctx, params.Input, params.Offered)
	s.explainRefusal(err)
	return call, err
}

type explainParams struct {
	callContext
	pitools.Failure
}

func (s *gatewaySession) explain(_ context.Context, params explainParams) (string, error) {
	return s.tools(params.callContext).Explain(params.Failure), nil
}

func (s *gatewaySession) read(ctx context.Context, params pitools.Read) (json.RawMessage, error) {
	return s.tools(callContext{}).Read(ctx, params)
}

type callParams struct {
	callContext
	gateway.Call
	pitools.Recipient
	// ID is Pi's id for the tool call.
	ID string `json:"id"`
	// ForScript says that another tool calls, and gets the result as it came.
	ForScript bool `json:"forScript"`
}

// call answers with MCP's result for a script, and with Pi's for a model.
func (s *gatewaySession) call(ctx context.Context, request *jsonrpc.Request) (json.RawMessage, error) {
	params, err := jsonrpc.ParamsOf[callParams](request)
	if err != nil {
		return nil, err
	}
	params.Progress = func(progress json.RawMessage) {
		_ = jsonrpc.Notify(ctx, s.conn, "gateway/progress", map[string]string{"id": params.ID, "text": gateway.ProgressText(progress)})
	}
	tools := s.tools(params.callContext)
	answer, err := tools.Gateway.Call(ctx, tools.Caller, params.Call)
	s.explainRefusal(err)
	host := s.part.host
	host.authorizer.ReviewChanges(ctx, host.person(s.session))
	if params.ForScript {
		return answer.Raw, err
	}
	return tools.ForModel(ctx, params.Recipient, answer, err), nil
}
