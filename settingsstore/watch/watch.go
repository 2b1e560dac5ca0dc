// Package watch follows the settings as they change, whichever program changes
// them. It is apart from the store so that only those who watch link fsnotify.
//
// A file that another program is in the middle of rewriting is never taken for
// an empty one. Changes that follow each other closely may be seen as one.
package watch

import (
	"context"
	"iter"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

const (
	// quietPeriod is how long a file that has lost all its settings must stay
	// so. Editors move a file away, or truncate it, before they write it.
	quietPeriod = textfile.QuietPeriod
	// recheck bounds the delay of what sends no event: a link that is pointed
	// elsewhere, or a write from the other side of a network or container mount.
	recheck = time.Second
)

// Snapshots yields the settings as they are, and again after each change to
// the values or the definitions, until ctx ends. An error is the last thing
// that it yields.
func Snapshots(ctx context.Context, r *registry.Registry) iter.Seq2[registry.Snapshot, error] {
	return func(yield func(registry.Snapshot, error) bool) {
		events, err := fsnotify.NewWatcher()
		if err != nil {
			yield(registry.Snapshot{}, err)
			return
		}
		defer events.Close()
		w := &watcher{registry: r, events: events}
		latest := w.read()
		for ctx.Err() == nil && yield(latest, nil) {
			latest = w.next(ctx, latest)
		}
	}
}

type watcher struct {
	registry *registry.Registry
	events   *fsnotify.Watcher
	// files are the paths whose change matters, and those that they link to.
	files []string
}

// next waits for a snapshot that differs from latest, or for the end of ctx.
func (w *watcher) next(ctx context.Context, latest registry.Snapshot) registry.Snapshot {
	current, since := latest, time.Now()
	for ctx.Err() == nil {
		wait := recheck
		if current != latest {
			wait = quietPeriod - time.Since(since)
			if wait <= 0 || !emptied(latest.Global, current.Global) && !emptied(latest.Project, current.Project) {
				break
			}
		}
		w.await(ctx, wait)
		if fresh := w.read(); fresh != current {
			current, since = fresh, time.Now()
		}
	}
	return current
}

func emptied(before, after *settingsstore.Layer) bool {
	return before != after && len(after.Extensions()) == 0
}

// read watches before it reads, so that no write falls between the two.
func (w *watcher) read() registry.Snapshot {
	store := w.registry.Store()
	w.files = w.files[:0]
	for _, path := range []string{store.Path(settingsstore.Global), store.Path(settingsstore.Project), w.registry.Path()} {
		w.follow(path)
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			w.follow(target)
		}
	}
	return w.registry.Read()
}

// follow watches the nearest folder around a file that exists, because the
// file itself is replaced at each write, and may not be there yet.
func (w *watcher) follow(file string) {
	w.files = append(w.files, file)
	for folder := filepath.Dir(file); w.events.Add(folder) != nil && folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
	}
}

// await returns when one of the files may have changed, or after limit.
func (w *watcher) await(ctx context.Context, limit time.Duration) {
	timeout := time.After(limit)
	for {
		select {
		case event := <-w.events.Events:
			if !w.concerns(event.Name) {
				continue
			}
		case <-w.events.Errors: //nolint:errcheck // Events were lost, so anything may have changed.
		case <-timeout:
		case <-ctx.Done():
		}
		return
	}
}

// concerns reports whether a path is one of the files, or a folder around one.
func (w *watcher) concerns(path string) bool {
	for _, file := range w.files {
		if strings.HasPrefix(file, path) {
			return true
		}
	}
	return false
}
