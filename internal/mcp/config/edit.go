package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/spelling"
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
	f, err := c.ownFile(true)
	if err != nil {
		return "", err
	}
	return setEnabled(f, name, on)
}

// ownFile returns the user's mcp.json or the project's, to be written.
func (c *Config) ownFile(inProject bool) (textfile.File, error) {
	switch {
	case !inProject:
		return c.options.userFile(), nil
	case !c.options.Trusted():
		return textfile.File{}, problem.Problem{Message: "this project is not trusted, so its mcp.json would not count", Next: workspace.HowToTrust}
	}
	return c.options.ForWriting(c.options.projectFile()), nil
}

func setEnabled(f textfile.File, name string, on bool) (string, error) {
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error {
		var edits []jsonfile.Assignment
		for _, key := range switchKeys(d.Get(serversKey(d.Root()), name), on) {
			edits = append(edits, jsonfile.Assignment{Path: []string{serversKey(d.Root()), name, key}, Raw: strconv.FormatBool(on == (key == "enabled"))})
		}
		return d.SetAll(edits)
	})
}

// switchKeys returns the keys to write in an entry. Pi knows only "enabled" and pi-mcp-adapter
// only "disabled", and a server that is off must stay off if the user goes back to either.
func switchKeys(entry jsonfile.Value, on bool) []string {
	keys := []string{"enabled", "disabled"}
	if !on {
		return keys
	}
	if !entry.Get("disabled").Exists() {
		return keys[:1]
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !entry.Get(key).Exists() })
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
		list, _ := json.Marshal(slices.Concat(s.tools.direct.Written, tools)) // strings cannot fail
		return d.Set(string(list), path...)
	}
	listed := map[string]bool{}
	for _, item := range d.Get(path...).Items() {
		listed[item.Str] = true
	}
	var added []string
	for _, tool := range tools {
		if !listed[tool] {
			listed[tool] = true
			added = append(added, rawjson.Quote(tool))
		}
	}
	return d.AppendAll(added, path...)
}

// SetToolExposure makes one tool direct, deferred or hidden, and returns the file
// that says so. It fails, and changes nothing, if a restriction would overrule it.
func (c *Config) SetToolExposure(name, tool string, exposure Exposure) (path string, err error) {
	s, err := c.Server(name)
	if err != nil {
		return "", err
	}
	t := names.Tool{Server: name, Name: tool}
	if names.HasWildcard(tool) {
		return "", fmt.Errorf("the name %q would stand for other tools as well; edit %s", tool, s.Origin)
	}
	f := c.fileFor(s)
	for _, restriction := range s.Restrictions() {
		rules := restriction.Rules()
		isEdited := slices.Contains(s.tools.hidden, restriction) && rules[0].File == f.Path
		if exposure != Hidden && !isEdited && restriction.Action(t) == policy.Deny {
			return "", fmt.Errorf("%s is hidden by %s; edit %s", t, rules[0].Key, Origin{File: rules[0].File, Line: rules[0].Line})
		}
	}
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error {
		entry := []string{serversKey(d.Root()), name}
		if exposure == Deferred && s.tools.direct.Has(t) { // That list would overrule toolExposure.
			others := slices.DeleteFunc(slices.Clone(s.tools.direct.Written), func(item string) bool {
				return !names.HasWildcard(item) && policy.NewList(item).Has(t)
			})
			if policy.NewList(others...).Has(t) {
				return fmt.Errorf("a pattern in directTools makes %s direct; edit %s", t, s.Origin)
			}
			list, _ := rawjson.Marshal(others) // Strings cannot fail.
			if err := d.Set(list, append(entry, "directTools")...); err != nil {
				return err
			}
		}
		// A new toolExposure replaces the one that the entry inherits, so it starts as a copy of that.
		if !d.Get(append(entry, "toolExposure")...).Exists() && s.tools.written != "" {
			if err := d.Set(s.tools.written, append(entry, "toolExposure")...); err != nil {
				return err
			}
		}
		return d.Set(rawjson.Quote(string(exposure)), append(entry, "toolExposure", tool)...)
	})
}

// A Setting is one key of "settings" in the user's mcp.json.
type Setting struct {
	Key string
	// Written is the value as JSON, or empty if the file does not set it.
	Written string
	Default string
	// Choices are the usual values as JSON. Others may be valid too.
	Choices     []string
	Description string
}

// SettingsAsWritten returns every setting, with what the user's mcp.json says of it.
func (c *Config) SettingsAsWritten() []Setting {
	flag := []string{"true", "false"}
	settings := []Setting{
		{Key: "toolPrefix", Default: `"server"`, Choices: []string{`"server"`, `"short"`, `"none"`, `"mcp"`}, Description: "What the names of tools start with"},
		{Key: "idleTimeout", Default: fmt.Sprint(defaultIdleTimeout.Minutes()), Description: "Minutes without a call before a lazy server stops; 0 means never"},
		{Key: "requestTimeoutMs", Default: fmt.Sprint(defaultRequestTimeout.Milliseconds()), Description: "Milliseconds that a call may go without an answer or progress"},
		{Key: "approveTools", Default: "false", Choices: []string{"true", "false", `"destructive"`}, Description: "Tools to ask about even where a rule allows them"},
		{Key: "toonEncode", Default: "false", Choices: flag, Description: "Rewrite JSON results as TOON, which takes fewer tokens"},
		{Key: "outputGuard", Default: "true", Choices: flag, Description: "Cut long results, and keep the whole in a file"},
		{Key: "captureStats", Default: "false", Choices: flag, Description: "Count each tool's calls in the project"},
		{Key: "callLog", Default: "true", Choices: flag, Description: "Log what ran and what was refused"},
	}
	d, _ := jsonfile.Read(c.options.userFile()) // A malformed file sets nothing, and is among the problems.
	for i, setting := range settings {
		settings[i].Written = gjson.Get(d.Get("settings", setting.Key).Raw, "@ugly").Raw
	}
	return settings
}

// SetSetting saves a value, given as JSON, in the user's mcp.json. An empty one
// removes the setting. A value that would be rejected is not saved.
func (c *Config) SetSetting(key, value string) (path string, err error) {
	f := c.options.userFile()
	return f.Path, jsonfile.Update(f, func(d *jsonfile.Document) error {
		if value == "" {
			d.Delete("settings", key)
			return nil
		}
		if !rawjson.Valid(value) {
			return fmt.Errorf("%s is not JSON; write true, false, a number, a \"text\" or a [list]", value)
		}
		if err := d.Set(value, "settings", key); err != nil {
			return err
		}
		var r reader
		trial := Config{options: c.options}
		trial.readSetting(&r, d.Get("settings", key), &file{source: source{File: f}})
		return r.firstError()
	})
}

// RemoveServer takes a server's entry out of the user's mcp.json or the
// project's, and returns that file. Its sign-in and its rules stay.
func (c *Config) RemoveServer(name string, inProject bool) (path string, err error) {
	f := c.options.userFile()
	if inProject {
		f = c.options.ForWriting(c.options.projectFile())
	}
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error {
		if c.keepRestrictions(d, name) || d.Delete(serversKey(d.Root()), name) {
			return nil
		}
		s, err := c.Server(name)
		if err != nil {
			return err
		}
		next := "switch it off with extension-settings mcp disable " + printable.ShellArgument(name)
		if s.Origin.Import == "" {
			next = "choose that file with or without --project"
		}
		return problem.Problem{Message: fmt.Sprintf("the server %q is defined in %s, not in %s", name, s.Origin, f.Path), Next: next}
	})
}

// keepRestrictions takes only the connection out of an entry, if it has restrictions and another
// file's definition of the server would run without them. It reports whether it did.
func (c *Config) keepRestrictions(d *jsonfile.Document, name string) bool {
	written := d.Get(serversKey(d.Root()), name)
	definesServer := func(f *file) bool {
		isDefinition := func(v jsonfile.Value) bool { return v.Key == name && slices.ContainsFunc(members(v), isConnectionKey) }
		return f.Path != d.Path() && slices.ContainsFunc(slices.Concat(f.entries, f.local), isDefinition)
	}
	if !c.restrictsIn(d.Path(), name) || !slices.ContainsFunc(c.files, definesServer) {
		return false
	}
	d.RemoveFunc(written, isConnectionKey)
	return true
}

// restrictsIn reports whether a file's entry for a server restricts its tools, or may be meant to.
func (c *Config) restrictsIn(path, name string) bool {
	server := c.Policy.Servers[name]
	isInFile := func(rule policy.Rule) bool { return rule.File == path && rule.Action != policy.Allow }
	return server.Unreadable != nil && server.Unreadable.File == path ||
		slices.ContainsFunc(server.Restrictions, func(r *policy.Restriction) bool { return slices.ContainsFunc(r.Rules(), isInFile) })
}

// ImportNames returns the values that "imports" may hold.
func ImportNames() []string { return strings.Fields(importNames) }

// AddImports adds programs to "imports" in the user's mcp.json or the project's, and returns that file.
func (c *Config) AddImports(programs []string, inProject bool) (path string, err error) {
	for _, name := range programs {
		if !slices.Contains(ImportNames(), name) {
			next := strings.TrimSpace(spelling.Suggest(name, ImportNames()) + " the sources are " + strings.Join(ImportNames(), ", "))
			return "", problem.Problem{Message: fmt.Sprintf("there is no source %q", name), Next: next}
		}
	}
	f, err := c.ownFile(inProject)
	if err != nil {
		return "", err
	}
	return f.RealPath(), jsonfile.Update(f, func(d *jsonfile.Document) error {
		for _, name := range programs {
			if slices.ContainsFunc(d.Get("imports").Items(), func(item jsonfile.Value) bool { return item.Str == name }) {
				continue
			}
			if err := d.Append(rawjson.Quote(name), "imports"); err != nil {
				return err
			}
		}
		return nil
	})
}
