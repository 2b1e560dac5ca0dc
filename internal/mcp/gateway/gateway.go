// Package gateway is one session's view of the MCP servers: one catalog of tools,
// a search over it, and one way to call them, for any number of callers at once.
//
// Every call goes through package authz on the true server and tool before
// anything is sent. A tool that is hidden or denied is not listed, found or
// called, and a server that is denied as a whole is never started. A change to
// mcp.json counts from the next use.
package gateway

import (
	"context"
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/mcp/authz"
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/catalog"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/result"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway/stats"
	"github.com/extensionsettings/extension-settings/internal/mcp/pool"
)

// Options configures a Gateway.
type Options struct {
	// Report receives errors that occur while no caller is waiting. It may be nil.
	Report func(error)
	// TemporaryResults deletes the large results saved for the model when the gateway
	// closes.
	TemporaryResults bool

	// connect takes the place of real connections in tests.
	connect pool.Connector
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	authorizer *authz.Authorizer
	pool       *pool.Pool
	report     func(error)
	results    *result.Store
	turns      sync.Map // by the server's name, a *pathTurns

	mu       sync.Mutex
	current  *setup
	reserved []string
	// catalog was built from sources. It is nil once the setup or reserved has changed.
	catalog *catalog.Catalog
	sources []catalog.Source
}

// setup is one version of the configuration, with the objects built from it.
type setup struct {
	config *config.Config
	guard  func() *result.Guard
	stats  *stats.Recorder
}

// New returns a gateway. It starts nothing, and reads the cache only as needed.
func New(authorizer *authz.Authorizer, options Options) *Gateway {
	g := &Gateway{authorizer: authorizer, report: options.Report, current: &setup{}}
	if g.report == nil {
		g.report = func(error) {}
	}
	g.results = result.NewStore(authorizer.Workspace().Dirs, options.TemporaryResults)
	g.pool = pool.New(pool.Options{Workspace: authorizer.Workspace(), Report: g.report, Connect: options.connect})
	return g
}

// Authorizer returns the authorizer that decides the gateway's calls.
func (g *Gateway) Authorizer() *authz.Authorizer { return g.authorizer }

// Config returns the configuration in force. It starts and stops nothing.
func (g *Gateway) Config() *config.Config { return g.authorizer.Config() }

// Reload puts any change to mcp.json into effect, which may start and stop servers.
func (g *Gateway) Reload() { g.apply(g.Config()) }

// snapshot is the policy and configuration that one request uses from start to end.
type snapshot struct {
	authz.View
	setup *setup
}

// begin starts a request: it reads the files once, and puts any change into effect.
func (g *Gateway) begin(caller Caller) snapshot {
	view := g.authorizer.View(caller.Caller)
	return snapshot{view, g.apply(view.Config)}
}

// apply makes cfg the current configuration, unless it already is, and returns its
// setup.
func (g *Gateway) apply(cfg *config.Config) *setup {
	g.mu.Lock()
	old := g.current
	if cfg != old.config {
		cfg = g.Config() // Another request may have applied a newer one meanwhile.
	}
	if cfg == old.config {
		g.mu.Unlock()
		return old
	}
	dirs := g.authorizer.Workspace().Dirs
	next := &setup{
		config: cfg,
		guard:  sync.OnceValue(func() *result.Guard { return result.NewGuard(g.results, cfg.Settings.Guard) }),
		stats:  stats.NewRecorder(cfg.Settings.Stats, dirs.Project, g.report),
	}
	g.current = next
	g.catalog = nil
	g.pool.Configure(cfg.Servers)
	g.mu.Unlock()

	if err := old.stats.Close(); err != nil {
		g.report(err)
	}
	if g.pool.Started() {
		g.Start()
	}
	return next
}

// Start is [pool.Pool.Start] for the servers that the policy lets the user's session reach.
func (g *Gateway) Start() {
	g.pool.Start(func() []*pool.Server { return g.reachable(g.begin(Caller{})) })
}

// HasWorkAtStart reports whether [Gateway.Start] would start any server.
func (g *Gateway) HasWorkAtStart() bool {
	return slices.ContainsFunc(g.reachable(g.begin(Caller{})), (*pool.Server).HasWorkAtStart)
}

// Reserve marks other programs' tool names as taken, so that no MCP tool gets one as its
// alias.
func (g *Gateway) Reserve(names []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Equal(names, g.reserved) {
		g.reserved = names
		g.catalog = nil
	}
}

// Changed returns a channel that is closed at the next change of the tools or of a
// server's state. Call it before reading the state, so that no change is missed.
func (g *Gateway) Changed() <-chan struct{} { return g.pool.Changed() }

// Guard returns the guard that shortens large results for a model.
func (g *Gateway) Guard() *result.Guard {
	g.mu.Lock()
	current := g.current
	g.mu.Unlock()
	if current.config == nil {
		current = g.apply(g.Config())
	}
	return current.guard()
}

// Login signs in to a server with OAuth.
func (g *Gateway) Login(ctx context.Context, name string, prompt client.Prompt) error {
	definition, err := g.begin(Caller{}).Config.Server(name)
	if err != nil {
		return err
	}
	return g.pool.Login(ctx, definition, prompt)
}

// Logout forgets the sign-in to a server, and reports whether there was one.
func (g *Gateway) Logout(name string) (bool, error) {
	definition, err := g.begin(Caller{}).Config.Server(name)
	if err != nil {
		return false, err
	}
	return g.pool.Logout(definition)
}

// Close stops every server, and saves the counts of calls.
func (g *Gateway) Close() error {
	g.results.Close()
	g.pool.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current.stats.Close()
}
