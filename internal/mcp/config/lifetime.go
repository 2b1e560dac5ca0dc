package config

import (
	"fmt"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Lifetime returns the server's lifecycle as it would be written. A lazy server
// that never stops is [LazyKeepAlive].
func (s *Server) Lifetime() Lifecycle {
	if s.Lifecycle == Lazy && s.IdleTimeout == 0 {
		return LazyKeepAlive
	}
	return s.Lifecycle
}

// SetLifetime saves a server's lifecycle, and returns the file. The entry's own
// idleTimeout goes, since it would overrule the choice.
func (c *Config) SetLifetime(name string, lifecycle Lifecycle) (path string, err error) {
	s, err := c.Server(name)
	if err != nil {
		return "", err
	}
	file := c.options.userFile()
	switch {
	case s.Origin.Project && s.Origin.Import != "":
		return "", fmt.Errorf(`%s is defined in another program's file; add "lifecycle" to its entry in %s`, name, s.Origin)
	case s.Origin.Project:
		file = c.options.ForWriting(c.options.projectFile())
	}
	err = jsonfile.Update(file, func(d *jsonfile.Document) error {
		servers := serversKey(d.Root())
		d.Delete(servers, name, "idleTimeout")
		return d.Set(rawjson.Quote(string(lifecycle)), servers, name, "lifecycle")
	})
	return file.RealPath(), err
}
