package mcpconfig

import (
	"slices"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A Loader keeps a Config up to date at the cost of one stat a file. It is
// safe for concurrent use.
type Loader struct {
	options Options

	mu     sync.Mutex
	caches map[source]*textfile.Cache[*file]
	files  []*file // that latest was made of
	latest *Config
}

// NewLoader returns a loader. It reads nothing yet.
func NewLoader(options Options) *Loader {
	return &Loader{options: options, caches: map[source]*textfile.Cache[*file]{}}
}

// Load returns the configuration as the files have it now: the same pointer
// until one of them changes.
func (l *Loader) Load() *Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil || slices.ContainsFunc(l.files, l.changed) {
		l.files = nil
		l.latest = merge(l.options, l.read)
	}
	return l.latest
}

func (l *Loader) changed(f *file) bool { return l.caches[f.source].Get() != f }

func (l *Loader) read(s source) *file {
	if l.caches[s] == nil {
		l.caches[s] = s.newCache(l.options.Dirs.Project)
	}
	f := l.caches[s].Get()
	l.files = append(l.files, f)
	return f
}
