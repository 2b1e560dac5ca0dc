// Package pool keeps the connections to MCP servers, and what each server lists.
//
// It knows no session, caller or policy: whoever reaches a [Server] here may use
// it. With a cached listing, a lazy server starts only when it is used. A slow
// or broken server delays no other, and no server outlives [Pool.Close].
package pool

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/extensionsettings/extension-settings/internal/broadcast"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// Options configures a Pool.
type Options struct {
	Workspace *workspace.Workspace
	// Report hears of what goes wrong while no caller is waiting.
	Report func(error)
	// Connect, if set, takes the place of real connections in tests.
	Connect Connector
}

// A Pool is safe for concurrent use.
type Pool struct {
	options Options
	cache   cache

	life    context.Context
	end     context.CancelFunc
	tasks   tasks
	changed broadcast.Signal
	// started says that the pool serves a session, and so keeps servers and listings up to
	// date.
	started atomic.Bool
	logs    atomic.Pointer[logListener]

	configuring sync.Mutex
	servers     atomic.Pointer[[]*Server] // switched on, and sorted by name
}

// New returns a pool with no servers.
func New(options Options) *Pool {
	p := &Pool{options: options, cache: cache{options.Workspace.Dirs}}
	if options.Connect == nil {
		p.options.Connect = p.connect
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.servers.Store(new([]*Server))
	return p
}

// Configure sets the servers, whose definitions must be sorted by name. A server that is
// dropped, switched off or redefined is stopped. The others keep their connections.
func (p *Pool) Configure(definitions []*config.Server) {
	p.configuring.Lock()
	defer p.configuring.Unlock()
	var next []*Server
	for _, definition := range definitions {
		switch old := p.Server(definition.Name); {
		case !definition.Enabled:
		case old == nil:
			next = append(next, newServer(p, definition))
		default:
			next = append(next, old.redefined(definition))
		}
	}
	for _, old := range *p.servers.Swap(&next) {
		if p.Server(old.name) != old {
			old.end(errRedefined)
		}
	}
	p.changed.Notify()
}

// Servers returns the servers that are on, by name. Do not change the list.
func (p *Pool) Servers() []*Server { return *p.servers.Load() }

// Server returns the server of that name, or nil if there is none that is on.
func (p *Pool) Server(name string) *Server {
	servers := p.Servers()
	if i, found := slices.BinarySearchFunc(servers, name, func(s *Server, name string) int { return strings.Compare(s.name, name) }); found {
		return servers[i]
	}
	return nil
}

// Start connects the servers that are not lazy. In the background, it lists each server
// whose listing is stale, or that has direct tools but no listing. A keep-alive server
// is connected again only while mayStart returns it. A program that makes one call and
// ends need not call Start.
func (p *Pool) Start(mayStart func() []*Server) {
	p.started.Store(true)
	for _, s := range mayStart() {
		s.start(func() bool { return slices.Contains(mayStart(), s) })
	}
}

// Started reports whether [Pool.Start] has been called.
func (p *Pool) Started() bool { return p.started.Load() }

// HasWorkAtStart reports whether [Pool.Start] would start the server.
func (s *Server) HasWorkAtStart() bool { return s.neededAtStart() || s.Listing().Stale() }

// Changed returns a channel that is closed at the next change of a listing or of
// a server's state. Take it before looking, so as to miss none.
func (p *Pool) Changed() <-chan struct{} { return p.changed.Next() }

// Close stops every server.
func (p *Pool) Close() {
	p.end()
	p.tasks.wait()
}
