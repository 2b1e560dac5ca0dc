package config

import (
	"reflect"
	"slices"
	"sync"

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
}

// NewLoader returns a loader. It reads nothing yet.
func NewLoader(ws *workspace.Workspace) *Loader {
	return &Loader{options: options{Workspace: ws}, caches: map[source]*textfile.Cache[*file]{}}
}

// Load returns the configuration as the files have it now: the same pointer
// until one of them, or the project's trust, changes.
func (l *Loader) Load() *Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	if trusted := l.options.Trusted(); l.latest == nil || trusted != l.options.trusted || slices.ContainsFunc(l.files, l.changed) {
		l.options.trusted, l.files = trusted, nil
		l.latest = merge(l.options, l.read)
	}
	return l.latest
}

// Register sets the servers that Pi's extensions add. Any file overrides them.
func (l *Loader) Register(servers []Registration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(servers)+len(l.options.registered) > 0 && !reflect.DeepEqual(servers, l.options.registered) {
		l.options.registered, l.latest = servers, nil
	}
}

func (l *Loader) changed(f *file) bool { return l.caches[f.source].Get() != f }

func (l *Loader) read(s source) *file {
	if l.caches[s] == nil {
		l.caches[s] = s.newCache(l.options.Project)
	}
	f := l.caches[s].Get()
	l.files = append(l.files, f)
	return f
}
