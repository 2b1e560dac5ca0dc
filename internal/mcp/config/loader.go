package config

import (
	"reflect"
	"slices"
	"sync"

	"github.com/tidwall/sjson"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A Loader keeps a Config up to date at the cost of one stat a file. It is
// safe for concurrent use.
type Loader struct {
	mu      sync.Mutex
	options options
	caches  map[source]*textfile.Cache[*file]
	files   []*file // that latest was made of
	latest  *Config
	inForce *Config
	// suspended is inForce as it counts while a file cannot be read.
	suspended *Config
	// No file holds the servers of Pi's extensions, so switched says which of
	// them were switched on or off for this session.
	registered []Registration
	switched   map[string]bool
}

// NewLoader returns a loader. It reads nothing yet.
func NewLoader(ws *workspace.Workspace) *Loader {
	return &Loader{options: options{Workspace: ws, learned: new(learnedSecrets)}, caches: map[source]*textfile.Cache[*file]{}, switched: map[string]bool{}}
}

// Load returns the configuration as the files have it now: the same pointer
// until one of them, or the project's trust, changes.
func (l *Loader) Load() *Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	return l.latest
}

// InForce is [Loader.Load] for a program that lasts. While an mcp.json is half
// edited, it returns the last configuration that could be read, and why. The
// servers then stay up, but no call runs unasked, since the edit may restrict it.
func (l *Loader) InForce() (_ *Config, unreadable []problem.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	if l.inForce != nil && l.latest.Incomplete && !l.inForce.Incomplete && l.inForce.options.trusted == l.options.trusted {
		if l.suspended == nil || l.suspended.unreadable != l.latest.unreadable {
			l.suspended = new(*l.inForce)
			l.suspended.unreadable = l.latest.unreadable
			l.suspended.Policy = l.suspended.forPolicy()
		}
		return l.suspended, l.latest.Problems
	}
	l.inForce = l.latest
	return l.inForce, nil
}

func (l *Loader) refresh() {
	if l.latest != nil && !slices.ContainsFunc(l.files, l.changed) && !l.policyFilesChanged() {
		return
	}
	l.options.trusted = l.options.Trusted()
	l.options.registered = slices.Clone(l.registered)
	l.files = nil
	for i, r := range l.registered {
		if on, switched := l.switched[r.Name]; switched {
			l.options.registered[i].Entry, _ = sjson.SetBytes(r.Entry, "enabled", on) // Pi has checked that it is an object.
		}
	}
	l.latest = merge(l.options, l.read)
}

// Register sets the servers that Pi's extensions add. Any file overrides them.
func (l *Loader) Register(servers []Registration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(servers)+len(l.registered) > 0 && !reflect.DeepEqual(servers, l.registered) {
		l.registered = servers
		l.latest = nil
	}
}

// SwitchRegistered switches a server on or off for this session, and reports
// whether it could: only if an extension is what defines it.
func (l *Loader) SwitchRegistered(server *Server, on bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defines := func(r Registration) bool { return r.Name == server.Name && r.Source == server.Origin.File }
	if len(server.AdjustedBy) > 0 || !slices.ContainsFunc(l.registered, defines) {
		return false
	}
	l.switched[server.Name] = on
	l.latest = nil
	return true
}

// changed looks at the trust only where the project has a file, which saves most calls a stat.
func (l *Loader) changed(f *file) bool {
	needsTrust := f.Project != "" && f.exists && !f.restrictsOnly
	return l.caches[f.source].Get() != f || needsTrust && l.options.trusts(f.source) != l.latest.counts(f)
}

// policyFilesChanged reports whether one of Gemini's policy files has come or gone.
func (l *Loader) policyFilesChanged() bool {
	known := l.latest.geminiPolicies
	return known != nil && !slices.Equal(*known, l.options.geminiPolicyFiles())
}

func (l *Loader) read(s source) *file {
	if l.caches[s] == nil {
		l.caches[s] = s.newCache(l.options.Workspace)
	}
	f := l.caches[s].Get()
	l.files = append(l.files, f)
	return f
}
