package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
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
	c.gather(read)
	files := slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool { return !c.counts(f) })
	for _, f := range slices.Backward(c.files) {
		if c.counts(f) {
			c.Problems = append(c.Problems, f.problems...)
		} else {
			c.ignored = append(c.ignored, f.problems...)
		}
		if f.unread != nil && len(f.problems) == 0 {
			c.ignored = append(c.ignored, *f.unread)
		}
		if c.counts(f) && f.dialect.ours {
			c.readSettings(f)
			c.noteUnknownKeys(f)
		}
		// Such a file may have held a restriction on every server.
		if f.unread != nil && (f.dialect.ours || f.dialect.layout == claudeSettings) {
			c.unreadable = f.unread
		}
	}
	mentions := entriesByName(c.files)
	entries := entriesByName(files)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		prefix := c.Settings.prefix.Of(name)
		if s := c.mergeEntries(entries[name], mentions[name]); s != nil {
			c.Servers = append(c.Servers, s)
			prefix = s.Prefix
		}
		c.Entries = append(c.Entries, names.Server{Name: name, Prefix: prefix})
	}
	c.Spellings = names.NewServers(c.Entries)
	c.Policy = c.forPolicy()
	return c
}

// gather reads the files, the one that wins first.
func (c *Config) gather(readSource func(source) *file) {
	c.trustedParents = map[string]bool{}
	read := func(s source) *file {
		f := readSource(s)
		if f.above && f.exists {
			c.trustedParents[f.Project] = c.options.trusts(f.source)
		}
		return f
	}
	c.files = c.ownFiles(read)
	var restricting []string // the imports of files that do not count, which bring in only restrictions
	readImports := func(f *file) {
		var r reader
		imports := r.readImports(f)
		if c.counts(f) {
			c.imports = names.AppendNew(c.imports, imports...)
			c.Problems = append(c.Problems, r.errors...)
			if len(r.errors) > 0 { // The import that was meant may have restrictions.
				c.unreadable = &r.errors[0]
			}
		} else {
			restricting = append(restricting, imports...)
		}
	}
	for _, f := range slices.Backward(c.files) {
		readImports(f)
		c.Incomplete = c.Incomplete || c.counts(f) && len(f.problems) > 0
	}
	if slices.Contains(c.imports, adapter) { // Its files may have imports too.
		for _, s := range c.options.sources(adapter) {
			readImports(read(s))
		}
	}
	programs := names.AppendNew(slices.Clone(c.imports), restricting...)
	if slices.Contains(programs, "gemini") {
		c.geminiPolicies = new(c.options.geminiPolicyFiles())
	}
	c.programs = map[string][]string{}
	for _, name := range programs {
		for _, s := range c.options.sources(name) {
			c.programs[s.Path] = append(c.programs[s.Path], name)
		}
	}
	imported := len(c.options.distinctSources(c.imports))
	for i, s := range c.options.distinctSources(programs) {
		s.restrictsOnly = s.restrictsOnly || i >= imported
		c.files = append(c.files, read(s))
	}
	for _, registration := range c.options.registered {
		c.files = append(c.files, registration.file())
	}
	c.reportUntrusted()
}

// ownFiles returns the mcp.json of the project, of the folders above it, and of the user.
func (c *Config) ownFiles(read func(source) *file) []*file {
	ours := dialect{ours: true, piValues: true}
	user := read(source{File: c.options.userFile(), dialect: ours})
	if c.options.MCPConfig != "" && !user.exists {
		c.Incomplete = true
		c.unreadable = &problem.Problem{File: user.Path, Message: "there is no such file", Next: "check the path after --mcp-config"}
		c.Problems = append(c.Problems, *c.unreadable)
	}
	var files []*file
	for _, s := range c.options.upwards(ours, projectOnly, ".pi/mcp.json") {
		if s.Path != user.Path {
			files = append(files, read(s))
		}
	}
	return append(files, user)
}

// counts reports whether more than a file's restrictions count.
func (c *Config) counts(f *file) bool {
	switch {
	case f.restrictsOnly:
		return false
	case f.above:
		return c.trustedParents[f.Project]
	}
	return f.Project == "" || c.options.trusted
}

// trusts reports whether the folder of a project's file is trusted now. Anyone
// may have put a file above the repository, so its folder needs a trust of its own.
func (o options) trusts(s source) bool {
	if s.outside && o.Approval != pi.NotApproved {
		return o.At(s.Project, o.Approval).SavedTrust().Trusted
	}
	// Trusting a subfolder must not undo the user's "no" to the repository around it.
	isDeclined := s.above && o.Approval != pi.Approved && o.At(s.Project, o.Approval).SavedTrust().Declined
	return !isDeclined && o.Trusted()
}

// distinctSources returns the imports' files, each once. A file that is both
// the project's and the user's, as in the home directory, is the user's.
func (o options) distinctSources(imports []string) []source {
	var distinct []source
	for _, name := range imports {
		for _, s := range o.sources(name) {
			i := slices.IndexFunc(distinct, func(seen source) bool { return seen.Path == s.Path })
			switch {
			case s.Path == o.userFile().Path:
			case i < 0:
				distinct = append(distinct, s)
			case s.Project == "", distinct[i].restrictsOnly && !s.restrictsOnly:
				distinct[i] = s
			}
		}
	}
	return distinct
}

// reportUntrusted says in one line what the project would have added.
func (c *Config) reportUntrusted() {
	var skipped, servers []string
	next := workspace.HowToTrust
	for _, f := range c.files {
		if c.counts(f) || f.restrictsOnly || !f.addsAnything() {
			continue
		}
		if f.outside || f.above && c.options.trusted {
			next = "run extension-settings trust " + printable.ShellArgument(f.Project)
		}
		name, _ := filepath.Rel(paths.Resolve(c.options.Project), filepath.Join(paths.Resolve(f.Project), strings.TrimPrefix(f.Path, f.Project)))
		if len(f.entries) > 0 {
			name += " (" + strings.Join(f.names(), ", ") + ")"
		}
		skipped = append(skipped, name)
		servers = append(servers, f.names()...)
	}
	if len(skipped) == 0 {
		return
	}
	c.untrusted = problem.Problem{Message: "you have not trusted this project yet, so these are skipped: " + strings.Join(skipped, ", "), Next: next}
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
