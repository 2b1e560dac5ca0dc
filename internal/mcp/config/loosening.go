package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Loosenings describes each way in which the configuration may allow more than an
// earlier one, or start a different command. It runs nothing, and shows no known secret.
func (c *Config) Loosenings(earlier *Config) []string {
	var found []string
	for _, s := range c.Servers {
		for _, change := range s.changesSince(earlier) {
			found = append(found, s.Name+": "+change)
		}
	}
	found = append(found, c.Policy.Loosenings(earlier.Policy)...)
	if earlier.Settings.CallLog && !c.Settings.CallLog {
		found = append(found, "switches the call log off")
	}
	if c.Settings.Stats != nil && c.StatsFile().Path != earlier.StatsFile().Path {
		found = append(found, "writes the statistics to "+c.StatsFile().Path)
	}
	return found
}

// TightenedBy returns the configuration under the restrictions of a later one too.
func (c *Config) TightenedBy(later *Config) *Config {
	tightened := *c
	tightened.Policy = c.Policy.TightenedBy(later.Policy)
	return &tightened
}

// isRegistered reports whether an extension's code, and no file, says how to reach the server.
func (s *Server) isRegistered() bool { return s.Origin.Import == "extension" && len(s.AdjustedBy) == 0 }

func (s *Server) changesSince(earlier *Config) []string {
	old := earlier.Find(s.Name)
	// Even a server that is off changes which server a name such as db_wipe belongs to.
	wasNamed := slices.ContainsFunc(earlier.Entries, func(entry names.Server) bool { return entry.Name == s.Name })
	switch {
	case !s.Enabled && wasNamed, s.isRegistered() && (old == nil || old.isRegistered()):
		return nil
	case old == nil:
		return append([]string{"is added in " + s.Origin.File}, s.connectionChanges(&Server{})...)
	case !old.Enabled:
		return append([]string{"is switched on in " + s.Origin.File}, s.connectionChanges(&Server{})...)
	}
	changes := s.connectionChanges(old)
	if len(changes) > 0 {
		changes = slices.Insert(changes, 0, "is changed in "+s.Origin.File)
	} else if !reflect.DeepEqual(s.connection.dialect, old.connection.dialect) {
		changes = []string{"is now defined in " + s.Origin.File}
	}
	if s.Prefix != old.Prefix {
		changes = append(changes, fmt.Sprintf("has the prefix %q for its tools", s.Prefix))
	}
	return changes
}

// connectionChanges goes through the connection's JSON, so that a field added to it later is compared too.
func (s *Server) connectionChanges(old *Server) []string {
	fields := func(c connection) map[string]gjson.Result {
		text, _ := rawjson.Marshal(c) // Strings and numbers cannot fail.
		return gjson.Parse(text).Map()
	}
	before := fields(old.connection)
	now := fields(s.connection)
	for name := range before {
		if !now[name].Exists() {
			now[name] = gjson.Parse("null")
		}
	}
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name].Raw == before[name].Raw {
			continue
		}
		change := name + " " + s.Redact(now[name].Raw)
		if name == "Command" || name == "URL" {
			changes = slices.Insert(changes, 0, change)
		} else {
			changes = append(changes, change)
		}
	}
	return changes
}
