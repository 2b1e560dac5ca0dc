package host

import (
	"context"
	"slices"
	"sync"

	"github.com/tidwall/sjson"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// gatewayPart is the one gateway of a Pi and its subagents.
type gatewayPart struct {
	host *Host

	mu     sync.Mutex
	shared *gateway.Gateway // nil until its first use
	// registered are the servers of other extensions. No file holds them, so
	// switched says which were switched on or off for this session.
	registered []config.Registration
	switched   map[string]bool
	loader     *config.Loader
}

type gatewayPlan struct {
	View gatewayView `json:"view"`
	// Project and Approved are what the view assumes.
	Project  string `json:"project"`
	Approved bool   `json:"approved"`
	// Busy says that the host has work as soon as the session starts.
	Busy         bool     `json:"busy"`
	SearchSchema string   `json:"searchSchema"`
	Actions      []string `json:"actions"`
}

func (p *gatewayPart) plan(context.Context) any {
	plan := gatewayPlan{Project: p.host.ws.Project, SearchSchema: gateway.SearchSchema, Actions: actionWords()}
	g, err := p.open()
	if err != nil {
		plan.View.Servers, plan.Busy = []serverView{}, true
		return plan
	}
	plan.View, plan.Approved = viewOf(g, gateway.Caller{}, nil), p.host.ws.Trusted()
	// Problems are the host's to report: Pi may yet approve the project.
	plan.Busy, plan.View.Problems = g.HasWorkAtStart() || len(plan.View.Problems) > 0, nil
	return plan
}

func (p *gatewayPart) attach(s *session) {
	gs := &gatewaySession{session: s, part: p}
	s.calls["gateway/sync"] = jsonrpc.Handle(gs.sync)
	s.calls["gateway/view"] = jsonrpc.Handle(gs.view)
	s.calls["gateway/search"] = jsonrpc.Handle(gs.search)
	s.calls["gateway/discover"] = jsonrpc.Handle(gs.discover)
	s.calls["gateway/command"] = jsonrpc.Handle(gs.command)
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
func (p *gatewayPart) open() (*gateway.Gateway, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shared != nil {
		return p.shared, nil
	}
	manager, err := p.host.permissions.manager()
	if err != nil {
		return nil, err
	}
	options := gateway.Options{Dirs: p.host.ws.Dirs, Config: p.load(), Permissions: manager}
	if p.host.user == nil {
		p.shared = gateway.New(options)
		return p.shared, nil
	}
	options.Report = func(err error) { p.host.user.warn(problem.From(err)) }
	p.shared = gateway.New(options)
	p.shared.Start()
	return p.shared, nil
}

// reload puts the files in force as they are now. While an mcp.json is half
// edited, the servers stay as they were.
func (p *gatewayPart) reload() (unreadable []problem.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shared == nil {
		return nil
	}
	cfg := p.load()
	if cfg.Incomplete && !p.shared.Config().Incomplete {
		return cfg.Problems
	}
	p.shared.Reconfigure(cfg)
	return nil
}

func (p *gatewayPart) register(servers []config.Registration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.registered = servers
}

// switchRegistered switches a server on or off if an extension is what defines it.
func (p *gatewayPart) switchRegistered(server *config.Server, on bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.ContainsFunc(p.registered, func(r config.Registration) bool {
		return r.Name == server.Name && r.Source == server.Origin.File && len(server.AdjustedBy) == 0
	}) {
		return false
	}
	if p.switched == nil {
		p.switched = map[string]bool{}
	}
	p.switched[server.Name] = on
	return true
}

// load reads the configuration. Its caller holds the lock.
func (p *gatewayPart) load() *config.Config {
	registered := slices.Clone(p.registered)
	for i, r := range registered {
		if on, switched := p.switched[r.Name]; switched {
			registered[i].Entry, _ = sjson.SetBytes(r.Entry, "enabled", on) // Pi has checked that it is an object.
		}
	}
	if p.loader == nil {
		p.loader = config.NewLoader(p.host.ws)
	}
	p.loader.Register(registered)
	return p.loader.Load()
}
