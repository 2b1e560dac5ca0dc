package tsstore

import (
	"context"
	"reflect"
	"sync"

	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

// A Feed keeps the stores of a Pi and its subagents up to date, with one watcher
// for all. A subscriber gets its views in the order in which the files held
// them, its own writes included, so it never goes back to an older value. A Feed
// is safe for concurrent use.
type Feed struct {
	settings *registry.Registry

	mu            sync.Mutex
	subscriptions map[subscriptionKey]*subscription
}

// A Subscriber is one session. It must be comparable, and Send must not call the feed.
type Subscriber interface {
	Send(View)
}

type subscriptionKey struct {
	Subscriber
	extension string
}

type subscription struct {
	store
	sent View
}

// NewFeed returns a feed with no subscribers.
func NewFeed(settings *registry.Registry) *Feed {
	return &Feed{settings: settings, subscriptions: map[subscriptionKey]*subscription{}}
}

// Answer serves a request, and sends its extension's values to the subscriber:
// before it returns, and then after each change.
func (f *Feed) Answer(to Subscriber, request Request) error {
	s, err := open(f.settings, request)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	key := subscriptionKey{to, s.name}
	if known := f.subscriptions[key]; known == nil || known.registration != s.registration {
		f.subscriptions[key] = &subscription{store: s}
	}
	f.publish(registry.ReadScopes(f.settings.Store()))
	return nil
}

// Unsubscribe stops sending to a subscriber.
func (f *Feed) Unsubscribe(subscriber Subscriber) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.subscriptions {
		if key.Subscriber == subscriber {
			delete(f.subscriptions, key)
		}
	}
}

// Run sends the changes that other programs make, until ctx ends.
func (f *Feed) Run(ctx context.Context) error {
	for snapshot, err := range watch.Snapshots(ctx, f.settings) {
		if err != nil {
			return err
		}
		f.mu.Lock()
		if snapshot.Scopes == registry.ReadScopes(f.settings.Store()) { // If not, a newer one is on its way.
			f.publish(snapshot.Scopes)
		}
		f.mu.Unlock()
	}
	return nil
}

func (f *Feed) publish(scopes registry.Scopes) {
	for key, s := range f.subscriptions {
		if view := s.view(scopes); !reflect.DeepEqual(view, s.sent) {
			s.sent = view
			key.Send(view)
		}
	}
}
