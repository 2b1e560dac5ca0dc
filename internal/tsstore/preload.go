package tsstore

import (
	"os"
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
	// Binary is how defineSettings finds us when Pi loads it before the bridge.
	// Extensions carry copies of that helper, so this field must stay as it is.
	Binary string `json:"binary"`
	// Registrations has the newest first.
	Registrations []string `json:"registrations"`
}

// cacheFile is private, since a registration may have a secret as its default.
func cacheFile(settings *registry.Registry) textfile.File {
	file := pi.Dirs{Agent: settings.Store().Options().AgentDir}.Own("store-cache.json")
	file.Private = true
	return file
}

// readCache returns the cache. A damaged cache, or a cache of another version, reads as
// empty.
func readCache(settings *registry.Registry) cache {
	var c cache
	document, _ := jsonfile.Read(cacheFile(settings))
	if document.Root().Decode(&c) != nil || c.Version != cacheVersion {
		return cache{Version: cacheVersion}
	}
	return c
}

// save writes the cache. If the write fails or another Pi overwrites it, the next start
// tries again.
func (c cache) save(settings *registry.Registry) {
	c.Binary, _ = os.Executable() // Without it, the helper looks in binaries.json.
	var document jsonfile.Document
	if document.Encode(c) == nil {
		_ = cacheFile(settings).Write(document.Content())
	}
}

// Preload returns the values of the extensions that asked for a store before.
// It also records where this binary is.
func Preload(settings *registry.Registry) []View {
	c := readCache(settings)
	if binary, err := os.Executable(); err == nil && binary != c.Binary {
		c.save(settings)
	}
	var views []View
	for _, registration := range c.Registrations {
		if s, err := open(settings, Request{Registration: registration}); err == nil {
			views = append(views, s.view(registry.ReadScopes(settings.Store())))
		}
	}
	return views
}

// remember caches a registration.
func remember(settings *registry.Registry, registration string) {
	c := readCache(settings)
	if slices.Contains(c.Registrations, registration) {
		return
	}
	kept := []string{registration}
	size := len(registration)
	for _, older := range c.Registrations[:min(len(c.Registrations), maxCached-1)] {
		size += len(older)
		if size <= maxCachedSize {
			kept = append(kept, older)
		}
	}
	c.Registrations = kept
	c.save(settings)
}
