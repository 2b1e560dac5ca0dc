package config

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// SetEnabled switches a server on or off, and returns the file that says so:
// the mcp.json that has the last word on it. Another program's file is never
// written. The Config itself stays as it is; load it again.
func (c *Config) SetEnabled(name string, on bool) (path string, err error) {
	s, err := c.Server(name)
	if err != nil {
		return "", err
	}
	return setEnabled(c.fileFor(s), name, on)
}

// SetEnabledInProject is like [Config.SetEnabled] for this project alone.
func (c *Config) SetEnabledInProject(name string, on bool) (path string, err error) {
	if _, err := c.Server(name); err != nil {
		return "", err
	}
	if !c.options.trusted {
		return "", problem.Problem{Message: "this project is not trusted, so its mcp.json would not count", Next: workspace.HowToTrust}
	}
	return setEnabled(c.options.ForWriting(c.options.projectFile()), name, on)
}

func setEnabled(f textfile.File, name string, on bool) (string, error) {
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error {
		var edits []jsonfile.Assignment
		for _, key := range switchKeys(d, name) {
			edits = append(edits, jsonfile.Assignment{Path: []string{serversKey(d.Root()), name, key}, Raw: strconv.FormatBool(on == (key == "enabled"))})
		}
		return d.SetAll(edits)
	})
}

// switchKeys returns the keys that switch an entry: those that it has, or else
// that of the file's dialect, so that the program it was written for agrees.
func switchKeys(d *jsonfile.Document, name string) []string {
	servers := d.Get(serversKey(d.Root()))
	own := servers.Get(name)
	keys := slices.DeleteFunc([]string{"enabled", "disabled"}, func(key string) bool { return !own.Get(key).Exists() })
	if len(keys) > 0 {
		return keys
	}
	for _, e := range append([]jsonfile.Value{own}, servers.Members()...) {
		for v := range e.Written() {
			switch v.Key {
			case "enabled", "exposure", "toolExposure", "timeout":
				return []string{"enabled"}
			case "disabled", "directTools", "includeTools", "excludeTools", "approveTools", "lifecycle", "idleTimeout",
				"requestTimeoutMs", "startupTimeoutMs", "toolPrefix", "exposeResources", "bearerToken", "bearerTokenEnv":
				return []string{"disabled"}
			}
		}
	}
	if d.Get("settings").Exists() || d.Get("imports").Exists() {
		return []string{"disabled"}
	}
	return []string{"enabled"}
}

// fileFor returns the mcp.json in which a change to the server takes effect.
func (c *Config) fileFor(s *Server) textfile.File {
	if s.Origin.Project || slices.ContainsFunc(s.AdjustedBy, func(o Origin) bool { return o.Project }) {
		return c.options.ForWriting(c.options.projectFile())
	}
	return c.options.userFile()
}

// CanMakeDirect reports whether directTools is all that a tool lacks. What the
// user hid, or deferred as an exception, is meant to stay so; and a name with a
// wildcard in it would stand for other tools as well.
func (s *Server) CanMakeDirect(tool string) bool {
	return s.Exposure(tool) == Deferred && s.tools.fallback() != Direct && !names.HasWildcard(tool)
}

// MakeDirect adds tools for which [Server.CanMakeDirect] holds to a server's
// directTools, in the file that [Config.SetEnabled] would write, and returns that file.
func (c *Config) MakeDirect(name string, tools []string) (path string, err error) {
	s, err := c.Server(name)
	if err != nil {
		return "", err
	}
	f := c.fileFor(s)
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error { return addDirectTools(d, s, tools) })
}

func addDirectTools(d *jsonfile.Document, s *Server, tools []string) error {
	path := []string{serversKey(d.Root()), s.Name, "directTools"}
	if written := d.Get(path...); written.Raw == "true" {
		return nil // since the configuration was loaded
	} else if !written.IsArray() {
		// A new list replaces the one that the entry inherits.
		list, _ := json.Marshal(slices.Concat(s.tools.direct.Written(), tools)) // strings cannot fail
		return d.Set(string(list), path...)
	}
	listed := map[string]bool{}
	for _, item := range d.Get(path...).Items() {
		listed[item.Str] = true
	}
	var added []string
	for _, tool := range tools {
		if !listed[tool] {
			listed[tool], added = true, append(added, rawjson.Quote(tool))
		}
	}
	return d.AppendAll(added, path...)
}
