package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// AddServer defines a server in the user's mcp.json or the project's, and returns
// that file. An entry that would be skipped is not saved. If the name is taken,
// the new entry replaces how the server is reached, and its restrictions stay.
func (c *Config) AddServer(name, entryJSON string, inProject bool) (path string, err error) {
	return c.AddServers([]NamedEntry{{name, entryJSON}}, inProject)
}

// A NamedEntry is a member of mcpServers.
type NamedEntry struct{ Name, JSON string }

// AddServers is [Config.AddServer] for several, all or none of which are saved.
func (c *Config) AddServers(entries []NamedEntry, inProject bool) (path string, err error) {
	f, err := c.ownFile(inProject)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(f.Path); err != nil && !inProject {
		f.Private = true // Entries often hold tokens.
	}
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error {
		for _, e := range entries {
			if err := c.addServer(d, e); err != nil {
				return fmt.Errorf("cannot add %q: %w", e.Name, err)
			}
		}
		return nil
	})
}

func (c *Config) addServer(d *jsonfile.Document, e NamedEntry) error {
	if e.Name != strings.TrimSpace(e.Name) || printable.Line(e.Name) != e.Name || strings.ContainsAny(e.Name, names.Wildcards+"()") {
		return errors.New("a server's name cannot hold *, ?, parentheses, control characters or space at its ends")
	}
	path := []string{serversKey(d.Root()), e.Name}
	var err error
	if d.Get(path...).IsObject() {
		err = replaceConnection(d, path, e.JSON)
	} else {
		err = d.Set(e.JSON, path...)
	}
	if err != nil {
		return err
	}
	written := entry{Value: d.Get(path...), file: &file{source: source{dialect: dialect{ours: true}}}}
	return readDefinition(written, c.options.Workspace).firstError()
}

// replaceConnection writes a new entry over an old one. The old variables stay
// if the program is the same. No other program gets them, since they may be secrets.
func replaceConnection(d *jsonfile.Document, path []string, entryJSON string) error {
	fields := rawjson.ParseObject(entryJSON)
	sameProgram := programOf(d.Get(path...).Result) == programOf(gjson.Parse(entryJSON))
	d.RemoveFunc(d.Get(path...), func(v jsonfile.Value) bool {
		stays := fields.Get(v.Key) != "" || sameProgram && (v.Key == "env" || v.Key == "envFile")
		return isConnectionKey(v) && !stays
	})
	for _, field := range fields {
		at := append(slices.Clip(path), field.Key)
		old := d.Get(at...)
		value := gjson.Parse(field.Value)
		overridden := overriddenBy(field.Key, d.Get(path...), d.Get("settings"))
		var err error
		switch {
		case field.Key == "env" && sameProgram && old.IsObject() && value.IsObject():
			for name, variable := range value.ForEach {
				err = errors.Join(err, d.Set(variable.Raw, append(slices.Clip(at), name.Str)...))
			}
		case old.IsArray() && value.IsArray() && (field.Key == "excludeTools" || field.Key == "approveTools"):
			for _, item := range value.Array() {
				if !slices.ContainsFunc(old.Items(), func(v jsonfile.Value) bool { return v.Str == item.Str }) {
					err = errors.Join(err, d.Append(item.Raw, at...))
				}
			}
		case overridden.Exists() && restrictsTools(overridden) && !old.Exists():
			err = overridden.Problem(fmt.Sprintf("the new entry's %q would lift the restriction %q", field.Key, overridden.Key),
				"edit the file, or leave it out")
		case old.Exists() && restrictsTools(old) && old.Result.Get("@ugly").Raw != value.Get("@ugly").Raw:
			err = old.Problem(fmt.Sprintf("the new entry would replace the restriction %q", field.Key), "edit it there, or leave it out")
		default:
			err = d.Set(field.Value, at...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// overriddenBy returns the more general key, in the entry or the settings, to which a key makes exceptions.
func overriddenBy(key string, entry, settings jsonfile.Value) jsonfile.Value {
	switch key {
	case "directTools", "toolExposure":
		return entry.Get("exposure")
	case "approveTools":
		return settings.Get(key)
	}
	return jsonfile.Value{}
}

func restrictsTools(v jsonfile.Value) bool {
	return wouldRestrict(v.Key, v) && v.Key != "enabled" && v.Key != "disabled"
}

// programOf returns the command and its first argument that is no option, less any version.
func programOf(entry gjson.Result) string {
	program := entry.Get("command").Raw
	for _, arg := range entry.Get("args").Array() {
		if word := arg.String(); !strings.HasPrefix(word, "-") {
			name, _, _ := strings.Cut(strings.TrimPrefix(word, "@"), "@")
			return program + " " + name
		}
	}
	return program
}

func isConnectionKey(v jsonfile.Value) bool {
	if v.Key == "roots" || v.Key == "inheritEnv" { // They restrict whatever program takes the place.
		return false
	}
	var trial draft
	return trial.readProgram(v) || trial.readRemote(v) || v.Key == "type" || v.Key == "transport"
}

// Credentials names, without their values, the entry's variables, headers and other means of signing in.
func (s *Server) Credentials() []string {
	c := &s.connection
	var list []string
	for _, p := range c.Env {
		list = append(list, "the variable "+p.Name)
	}
	for _, p := range slices.Concat(c.Headers, c.EnvHeaders) {
		list = append(list, "the header "+p.Name)
	}
	for _, key := range []pair{
		{"envFile", c.EnvFile},
		{"bearerToken", c.BearerToken},
		{"bearerTokenEnv", c.BearerEnv},
		{"headersHelper", c.HeadersHelper},
		{"oauth", c.OAuth.ClientID + c.OAuth.ClientSecret},
	} {
		if key.Value != "" {
			list = append(list, key.Name)
		}
	}
	return list
}
