package tsstore

import (
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// An extension reads its values while Pi loads, when there is no host to ask.
// The bridge can run the binary for each, but that slows every start. So the
// registrations that asked for a store are cached, and their values go to the
// bridge with the plan. A registration that is new or has changed misses.

const (
	cacheVersion = 1
	// These keep old versions and removed extensions from adding up.
	maxCached     = 32
	maxCachedSize = 256 << 10
)

type cache struct {
	Version int `json:"version"`
	// Registrations has the newest first.
	Registrations []string `json:"registrations"`
}

func cacheFile(settings *registry.Registry) textfile.File {
	return pi.Dirs{Agent: settings.Store().Options().AgentDir}.Own("store-cache.json")
}

// readCache takes a cache that is damaged, or of another version, for empty.
func readCache(settings *registry.Registry) []string {
	var c cache
	document, _ := jsonfile.Read(cacheFile(settings))
	if document.Root().Decode(&c) != nil || c.Version != cacheVersion {
		return nil
	}
	return c.Registrations
}

// Preload returns the values of the extensions that asked for a store before.
func Preload(settings *registry.Registry) []View {
	var views []View
	for _, registration := range readCache(settings) {
		if s, err := open(settings, Request{Registration: registration}); err == nil {
			views = append(views, s.view(registry.ReadScopes(settings.Store())))
		}
	}
	return views
}

// remember caches a registration. If that fails, or another Pi
// overwrites it, the next start misses and tries again.
func remember(settings *registry.Registry, registration string) {
	cached := readCache(settings)
	if slices.Contains(cached, registration) {
		return
	}
	kept, size := []string{registration}, len(registration)
	for _, older := range cached[:min(len(cached), maxCached-1)] {
		size += len(older)
		if size <= maxCachedSize {
			kept = append(kept, older)
		}
	}
	var document jsonfile.Document
	if document.Encode(cache{Version: cacheVersion, Registrations: kept}) == nil {
		_ = cacheFile(settings).Write(document.Content())
	}
}
