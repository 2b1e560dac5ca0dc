package pool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const cacheVersion = 4

// abandonedAfter is the age at which a cached listing is removed. A listing that is in
// use is written again every week.
const abandonedAfter = 90 * 24 * time.Hour

// A cache keeps each server's listing in a private file, named by a hash of the
// server's definition and working folder. The definition itself is not saved.
type cache struct{ Dirs pi.Dirs }

type cacheFile struct {
	Version int `json:"version"`
	*Listing
}

func (c cache) file(server *config.Server) textfile.File {
	file := c.Dirs.Own("mcp-cache/" + server.Hash() + ".json")
	file.Private = true
	file.Disposable = true
	return file
}

// load returns the server's listing, or nil if there is none that can be used.
func (c cache) load(server *config.Server) *Listing {
	text, err := c.file(server).Read()
	var cached cacheFile
	if err != nil || json.Unmarshal([]byte(text.Content), &cached) != nil || cached.Version != cacheVersion {
		return nil
	}
	return cached.Listing
}

// save replaces the server's listing, and removes those long out of use.
func (c cache) save(server *config.Server, listing *Listing) error {
	if len(listing.Resources) > maxResourceTools { // Every start of Pi reads the cache.
		listing = listing.with(func(l *Listing) {
			l.Resources = nil
			l.Partial = true
		})
	}
	content, err := jsonrpc.Marshal(cacheFile{cacheVersion, listing})
	if err != nil {
		return err
	}
	file := c.file(server)
	removeAbandoned(filepath.Dir(file.Path))
	return file.Write(string(content))
}

func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder) // tidying up is optional
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
