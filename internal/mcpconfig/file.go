package mcpconfig

import (
	"path/filepath"
	"slices"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A file is a source as it was read. Its entries are found but not yet understood.
type file struct {
	source
	exists   bool
	problems []problem.Problem
	root     jsonfile.Value
	entries  []jsonfile.Value

	// Claude Code keeps these for each project in the user's own file.
	local []jsonfile.Value // entries that win over the project's .mcp.json
	off   []string         // servers that the user switched off there
}

// An entry is what one file says under one server's name.
type entry struct {
	jsonfile.Value
	file *file
}

func (e entry) origin() Origin {
	return Origin{File: e.file.Path, Line: e.Line(), Import: e.file.importName, Project: e.file.Project != ""}
}

func (s source) newCache(project string) *textfile.Cache[*file] {
	if s.dialect.layout == codexTOML {
		return textfile.NewCache(s.File, func(text textfile.Text, err error) *file {
			document, err := codexAsJSON(text, err)
			return s.read(document, err, project)
		})
	}
	return jsonfile.NewCache(s.File, func(document *jsonfile.Document, err error) *file {
		return s.read(document, err, project)
	})
}

func (s source) read(document *jsonfile.Document, err error, project string) *file {
	if err != nil {
		return &file{source: s, exists: true, problems: []problem.Problem{problem.From(err)}}
	}
	f := &file{source: s, exists: document.Exists(), root: document.Root()}
	var r reader
	switch s.dialect.layout {
	case underServers:
		f.entries = r.object(f.root.Get("servers"))
	case underMCP:
		f.entries = r.object(opencodeServers(f.root.Get("mcp")))
	case claudeState:
		f.readClaudeState(&r, project)
	default:
		f.entries = r.object(f.root.Get("mcpServers"))
	}
	f.problems = r.errors
	return f
}

// opencodeServers tells the newer mcp.servers from a server called "servers".
func opencodeServers(mcp jsonfile.Value) jsonfile.Value {
	if servers := mcp.Get("servers"); servers.IsObject() && !defines(servers) {
		return servers
	}
	return mcp
}

// readClaudeState passes over the file once, since it also holds the history
// of every project and can be many megabytes.
func (f *file) readClaudeState(r *reader, project string) {
	resolved, _ := filepath.EvalSymlinks(project)
	keys := []string{project, resolved, filepath.ToSlash(project)}
	for top := range f.root.Written() {
		switch top.Key {
		case "mcpServers":
			f.entries = r.object(top)
		case "projects":
			for state := range top.Written() {
				if state.Key != "" && slices.Contains(keys, state.Key) {
					f.readClaudeProject(r, state)
				}
			}
		}
	}
}

func (f *file) readClaudeProject(r *reader, state jsonfile.Value) {
	for _, v := range members(state) {
		switch v.Key {
		case "mcpServers":
			f.local = append(f.local, r.object(v)...)
		case "disabledMcpServers", "disabledMcpjsonServers":
			f.off = append(f.off, r.words(v)...)
		}
	}
}

func (f *file) names() []string {
	var names []string
	for _, e := range slices.Concat(f.local, f.entries) {
		names = append(names, e.Key)
	}
	return names
}

// file presents a registration as a file with one entry.
func (r Registration) file() *file {
	s := source{File: textfile.File{Path: r.Source}, dialect: dialect{ours: true}, importName: "extension"}
	document, err := jsonfile.Parse(r.Source, []byte(`{"mcpServers":{`+jsonfile.Quote(r.Name)+":"+string(r.Entry)+"}}"))
	return s.read(document, err, "")
}
