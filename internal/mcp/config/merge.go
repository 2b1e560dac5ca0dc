package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/spelling"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

func merge(options options, read func(source) *file) *Config {
	c := &Config{options: options, Entries: []names.Server{}, skipped: map[string]problem.Problem{}, unread: map[string]*problem.Problem{}, Settings: Settings{
		Guard:              Guard{MaxBytes: defaultMaxBytes, MaxLines: defaultMaxLines},
		AutoEnableCodemode: true,
		CallLog:            true,
		idleTimeout:        defaultIdleTimeout,
	}}
	all := c.gather(read)
	files := slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return !c.counts(f) })
	for _, f := range slices.Backward(files) {
		c.Problems = append(c.Problems, f.problems...)
		if f.dialect.ours {
			c.readSettings(f)
			c.noteUnknownKeys(f)
		}
		// Such a file may have held a restriction on a server that another defines.
		if len(f.problems) > 0 && (f.dialect.ours || f.dialect.layout == claudeSettings) {
			c.unreadable = &f.problems[0]
		}
	}
	for _, f := range all {
		// Those of an mcp.json that counts have been read with its other settings.
		if slices.Contains(c.imports, adapter) && c.adapterReads(f) && (f.importName != "" || !c.counts(f)) {
			c.addAdapterApprovals(f.root.Get("settings", "approveTools"))
		}
	}
	entries := entriesByName(files)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		prefix := c.Settings.prefix.Of(name)
		if s := c.mergeEntries(entries[name], all); s != nil {
			c.Servers, prefix = append(c.Servers, s), s.Prefix
		}
		c.Entries = append(c.Entries, names.Server{Name: name, Prefix: prefix})
	}
	c.Spellings = names.NewServers(c.Entries)
	c.Policy = c.forPolicy()
	return c
}

// gather returns the files, the one that wins first.
func (c *Config) gather(read func(source) *file) []*file {
	files := c.ownFiles(read)
	var r reader
	for _, f := range slices.Backward(files) {
		if c.counts(f) {
			c.imports = append(c.imports, r.readImports(f)...)
			c.Incomplete = c.Incomplete || len(f.problems) > 0
		}
	}
	if slices.Contains(c.imports, adapter) { // Its files may have imports too.
		for _, s := range c.options.sources(adapter) {
			if f := read(s); c.counts(f) {
				c.imports = names.AppendNew(c.imports, r.readImports(f)...)
			}
		}
	}
	c.Problems = append(c.Problems, r.errors...)
	c.programs = map[string][]string{}
	for _, name := range c.imports {
		for _, s := range c.options.sources(name) {
			c.programs[s.Path] = append(c.programs[s.Path], name)
		}
	}
	for _, s := range c.options.distinctSources(c.imports) {
		files = append(files, read(s))
	}
	for _, registration := range c.options.registered {
		files = append(files, registration.file())
	}
	c.reportUntrusted(files)
	return files
}

// ownFiles returns the project's mcp.json and the user's.
func (c *Config) ownFiles(read func(source) *file) []*file {
	ours := dialect{ours: true, piValues: true}
	user := read(source{File: c.options.userFile(), dialect: ours})
	if c.options.MCPConfig != "" && !user.exists {
		c.Incomplete = true
		c.unreadable = &problem.Problem{File: user.Path, Message: "there is no such file", Next: "check the path after --mcp-config"}
		c.Problems = append(c.Problems, *c.unreadable)
	}
	if project := c.options.projectFile(); project.Path != user.Path {
		return []*file{read(source{File: project, dialect: ours}), user}
	}
	return []*file{user}
}

func (c *Config) counts(f *file) bool { return f.Project == "" || c.options.trusted }

// distinctSources returns the imports' files, each once. A file that is both
// the project's and the user's, as in the home directory, is the user's.
func (o options) distinctSources(imports []string) []source {
	var distinct []source
	for _, name := range imports {
		for _, s := range o.sources(name) {
			if i := slices.IndexFunc(distinct, func(seen source) bool { return seen.Path == s.Path }); i >= 0 && s.Project == "" {
				distinct[i].Project = ""
			} else if i < 0 && s.Path != o.userFile().Path {
				distinct = append(distinct, s)
			}
		}
	}
	return distinct
}

// reportUntrusted says in one line what the project would have added.
func (c *Config) reportUntrusted(files []*file) {
	var skipped, servers []string
	for _, f := range files {
		if c.counts(f) || f.isEmpty() {
			continue
		}
		name, _ := filepath.Rel(f.Project, f.Path)
		if len(f.entries) > 0 {
			name += " (" + strings.Join(f.names(), ", ") + ")"
		}
		skipped, servers = append(skipped, name), append(servers, f.names()...)
	}
	if len(skipped) == 0 {
		return
	}
	c.untrusted = problem.Problem{Message: "this project is not trusted, so these are skipped: " + strings.Join(skipped, ", "), Next: workspace.HowToTrust}
	c.Problems = append(c.Problems, c.untrusted)
	for _, name := range servers {
		c.skipped[name] = c.untrusted
	}
}

func (c *Config) noteUnknownKeys(f *file) {
	var r reader
	for _, v := range members(f.root) {
		switch {
		case v.Key == serversKey(f.root):
		case v.Key == "servers" || v.Key == "mcp" || spelling.Resembles(v.Key, "mcpServers") && v.Key != "mcpServers":
			r.fail(v, fmt.Sprintf("the servers under %q are skipped", v.Key), `rename it "mcpServers"`)
		case isDefinition(v):
			r.fail(v, fmt.Sprintf("the server %q is skipped, because it is not under \"mcpServers\"", v.Key), `wrap it: {"mcpServers": {…}}`)
		case !slices.Contains(strings.Fields(rootKeys), v.Key):
			r.unknown(v, rootKeys)
		}
	}
	c.Problems = append(c.Problems, r.errors...)
	c.ignored = append(c.ignored, r.ignored...)
}

// entriesByName returns each name's entries, the one that wins first.
func entriesByName(files []*file) map[string][]entry {
	entries := map[string][]entry{}
	for _, f := range files {
		for _, v := range f.entries {
			entries[v.Key] = append(entries[v.Key], entry{Value: v, file: f})
		}
		for _, v := range f.local {
			first := slices.IndexFunc(entries[v.Key], func(e entry) bool { return e.file.importName == f.importName })
			if first < 0 {
				first = len(entries[v.Key])
			}
			entries[v.Key] = slices.Insert(entries[v.Key], first, entry{Value: v, file: f, local: true})
		}
	}
	return entries
}
