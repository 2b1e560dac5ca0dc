package adapter

import (
	"context"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

// Loaded is an extension's settings at one moment. Callers share it, so
// nothing in it may be changed.
type Loaded[T any] struct {
	Values T
	// Problems has each malformed file, and each value or entry that was dropped.
	Problems []Problem

	table        table
	scopes       registry.Scopes
	values       map[string]any
	origins      map[string]Scope
	entryOrigins map[string]Scope
}

// Load returns the settings as they are now. While neither file changes it
// returns the same pointer, at the cost of a look at each.
func (a *Adapter[T]) Load() *Loaded[T] { return a.loadCached(registry.ReadScopes(a.store)) }

// Watch yields the settings as they are, and again whenever a value, its origin
// or the problems change, whichever program changed them. It ends with ctx. An
// error is the last thing that it yields.
func (a *Adapter[T]) Watch(ctx context.Context) iter.Seq2[*Loaded[T], error] {
	return func(yield func(*Loaded[T], error) bool) {
		var previous *Loaded[T]
		for snapshot, err := range watch.Snapshots(ctx, registry.New(a.store)) {
			if err != nil {
				yield(nil, err)
				return
			}
			loaded := a.loadCached(snapshot.Scopes)
			changed := previous == nil || !loaded.same(previous)
			if changed && !yield(loaded, nil) {
				return
			}
			previous = loaded
		}
	}
}

// same reports whether two loads are equal. It ignores the problems' positions, which
// move when other extensions' settings change.
func (l *Loaded[T]) same(other *Loaded[T]) bool {
	return reflect.DeepEqual(l.values, other.values) && maps.Equal(l.origins, other.origins) &&
		maps.Equal(l.entryOrigins, other.entryOrigins) &&
		slices.EqualFunc(l.Problems, other.Problems, func(a, b Problem) bool { return a.File == b.File && a.Message == b.Message })
}

func (a *Adapter[T]) loadCached(scopes registry.Scopes) *Loaded[T] {
	if latest := a.latest.Load(); latest != nil && latest.scopes == scopes {
		return latest
	}
	l := a.load(scopes)
	a.latest.Store(l)
	return l
}

// LoadGlobal returns the settings as they would be without the project's file.
func (a *Adapter[T]) LoadGlobal() *Loaded[T] {
	return a.load(registry.Scopes{Global: a.store.Read(settingsstore.Global), Project: new(settingsstore.Layer)})
}

func (a *Adapter[T]) load(scopes registry.Scopes) *Loaded[T] {
	l := &Loaded[T]{scopes: scopes, values: map[string]any{}, origins: map[string]Scope{}, entryOrigins: map[string]Scope{}}
	l.table = newTable(a.table.name, a.declare(&l.Values))
	for _, layer := range l.layers() {
		if err := layer.Err(); err != nil {
			l.Problems = append(l.Problems, problem.From(err))
		}
	}
	for _, f := range l.table.fields {
		l.load(f)
	}
	return l
}

func (l *Loaded[T]) layers() []*settingsstore.Layer {
	return []*settingsstore.Layer{l.scopes.Global, l.scopes.Project}
}

func (l *Loaded[T]) load(f field) {
	setting := l.scopes.Resolve(l.table.key(f.ID), &f.Definition)
	loaded := f.load(setting.Values)
	l.values[f.ID] = loaded.value
	l.origins[f.ID] = loaded.origin
	for name, origin := range loaded.entryOrigins {
		l.entryOrigins[f.ID+"."+name] = origin
	}
	l.Problems = append(l.Problems, settingscheck.NotText(l.scopes, setting.Key)...)
	l.Problems = append(l.Problems, settingscheck.Rejected(l.scopes, setting)...)
}

// Origin returns where a setting's value came from, or one entry's. For a map
// merged per entry it is the strongest scope that gave an entry. What no scope
// declares comes from [Default].
func (l *Loaded[T]) Origin(id string) Scope {
	for _, origins := range []map[string]Scope{l.origins, l.entryOrigins} {
		if origin, ok := origins[id]; ok {
			return origin
		}
	}
	return Default
}

// MarshalJSON returns {"settings", "origins", "entryOrigins", "problems"},
// with the typed values and the origins by id. Secrets are masked.
func (l *Loaded[T]) MarshalJSON() ([]byte, error) {
	values := maps.Clone(l.values)
	for _, f := range l.table.fields {
		if f.Secret && values[f.ID] != "" {
			values[f.ID] = settingscheck.Mask
		}
	}
	text, err := rawjson.Marshal(struct {
		Settings     map[string]any   `json:"settings"`
		Origins      map[string]Scope `json:"origins"`
		EntryOrigins map[string]Scope `json:"entryOrigins"`
		Problems     []Problem        `json:"problems"`
	}{values, l.origins, l.entryOrigins, emptyForNil(l.Problems)})
	return []byte(text), err
}
