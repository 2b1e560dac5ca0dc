// Package gateway puts the configured MCP servers behind one catalog of tools
// and one way to call them, for any number of callers at once.
//
// Every call is decided by [mcpperm] on the true server and tool before
// anything is sent. A tool that is hidden or denied is not listed, found or
// called, and a server that is denied as a whole is never started. With a cached
// listing, a lazy server starts only when it is called. A slow or broken server
// delays no other, and no server outlives [Gateway.Close].
package gateway

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

// Options are what a gateway stands on.
type Options struct {
	Dirs        pi.Dirs
	Config      *config.Config
	Permissions *mcpperm.Manager
	// Report, if set, hears of what goes wrong while no caller is waiting.
	Report func(error)

	// connect stands in for real connections in tests.
	connect connector
}

// NewPermissions returns the manager of a workspace's policies.
func NewPermissions(w *workspace.Workspace) (*mcpperm.Manager, error) {
	return mcpperm.New(mcpperm.Options{AgentDir: w.Agent, ProjectDir: w.Project, Approval: w.Approval, MCPConfig: w.MCPConfig})
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	options Options
	cache   catalog.Cache

	life    context.Context
	end     context.CancelFunc
	tasks   tasks
	changed broadcast.Signal
	// started says that the gateway lasts, and so keeps servers and listings up to date.
	started atomic.Bool
	setup   atomic.Pointer[setup]

	mu       sync.Mutex // guards changes of setup, and what follows
	reserved []string
	catalog  *catalog.Catalog // nil when a listing or the setup has changed
}

// A setup is one configuration, and what follows from it.
type setup struct {
	cfg     *config.Config
	names   []string
	servers []*server // those that are on, by name
	guard   func() *result.Guard
	stats   *stats.Recorder
}

// New returns a gateway. It starts nothing, and reads the cache only as needed.
func New(options Options) *Gateway {
	g := &Gateway{options: options, cache: catalog.Cache{Dirs: options.Dirs}}
	if options.Report == nil {
		g.options.Report = func(error) {}
	}
	if options.connect == nil {
		g.options.connect = g.connect
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.setup.Store(g.newSetup(options.Config, &setup{}))
	return g
}

// newSetup takes over from old the servers whose connections still fit.
func (g *Gateway) newSetup(cfg *config.Config, old *setup) *setup {
	next := &setup{
		cfg:   cfg,
		names: cfg.Names(),
		guard: sync.OnceValue(func() *result.Guard { return result.NewGuard(g.options.Dirs, cfg.Settings.Guard) }),
		stats: stats.NewRecorder(cfg.Settings.Stats, g.options.Dirs.Project, g.options.Report),
	}
	for _, definition := range cfg.Servers {
		if !definition.Enabled {
			continue
		}
		s := old.server(definition.Name)
		if s == nil {
			s = newServer(g, definition)
		} else {
			s = s.redefined(definition)
		}
		next.servers = append(next.servers, s)
	}
	return next
}

func (s *setup) server(name string) *server {
	for _, server := range s.servers {
		if server.name == name {
			return server
		}
	}
	return nil
}

// Start connects the servers that are not lazy, and lists in the background
// those that have direct tools but no listing, or a stale one. A gateway that
// makes one call and ends has no need of it.
func (g *Gateway) Start() {
	g.started.Store(true)
	for _, s := range g.reachable(Caller{}) {
		s.start()
	}
}

// HasWorkAtStart reports whether [Gateway.Start] would start any server.
func (g *Gateway) HasWorkAtStart() bool {
	return slices.ContainsFunc(g.reachable(Caller{}), func(s *server) bool { return s.neededAtStart() || s.offers().Stale() })
}

// Config returns the configuration in force.
func (g *Gateway) Config() *config.Config { return g.setup.Load().cfg }

// Reconfigure puts config in force. Servers that it drops, switches off or
// defines anew are stopped; the others keep their connections.
func (g *Gateway) Reconfigure(cfg *config.Config) {
	g.mu.Lock()
	old := g.setup.Load()
	if cfg == old.cfg {
		g.mu.Unlock()
		return
	}
	next := g.newSetup(cfg, old)
	g.setup.Store(next)
	g.catalog = nil
	g.mu.Unlock()

	for _, s := range old.servers {
		if !slices.Contains(next.servers, s) {
			s.retire()
		}
	}
	if err := old.stats.Close(); err != nil {
		g.options.Report(err)
	}
	if g.started.Load() {
		g.Start()
	}
	g.changed.Notify()
}

// Reserve keeps the names of other programs' tools from being given to ours.
func (g *Gateway) Reserve(names []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Equal(names, g.reserved) {
		g.reserved, g.catalog = names, nil
	}
}

// Changed returns a channel that is closed at the next change of the tools or
// of a server's state. Take it before looking, so as to miss none.
func (g *Gateway) Changed() <-chan struct{} { return g.changed.Next() }

// Guard returns what cuts a result down for a model.
func (g *Gateway) Guard() *result.Guard { return g.setup.Load().guard() }

// Close stops every server, and saves the counts of calls.
func (g *Gateway) Close() error {
	g.end()
	g.tasks.wait()
	return g.setup.Load().stats.Close()
}
