package config

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// A file is a source as it was read. Its entries are found but not yet understood.
type file struct {
	source
	exists   bool
	problems []problem.Problem
	root     jsonfile.Value
	entries  []jsonfile.Value

	// local are Claude Code's entries for this project, which win over its .mcp.json.
	local []jsonfile.Value

	// The rest restrict the servers of this file's program, wherever it defines them.
	off []policy.Rule // each names a server
	// only is "*" and then the servers that are not off, or nil.
	only  []policy.Rule
	rules []policy.Rule // the last that matches decides
	// noResources says where reading resources is denied, if it is.
	noResources *policy.Rule
}

// An entry is what one file says under one server's name.
type entry struct {
	jsonfile.Value
	file *file
	// local marks an entry of the user's own file that is for this project only.
	local bool
}

func (e entry) origin() Origin {
	return Origin{File: e.file.Path, Line: e.Line(), Import: e.file.importName, Project: e.file.Project != ""}
}

func (s source) newCache(project string) *textfile.Cache[*file] {
	if !s.dialect.excerpted() {
		return jsonfile.NewCache(s.File, s.read)
	}
	return textfile.NewCache(s.File, func(text textfile.Text, err error) *file {
		var excerpt string
		switch {
		case err != nil:
		case s.dialect.layout == codexTOML:
			excerpt, err = excerptCodex(text)
		default:
			excerpt, err = excerptClaude(text, project)
		}
		if err != nil {
			return s.read(nil, err)
		}
		return s.read(jsonfile.Parse(s.Path, []byte(excerpt)))
	})
}

func (s source) read(document *jsonfile.Document, err error) *file {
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
		f.readOpenCodeRules(&r)
	case claudeSettings:
		f.readClaudeSettings(&r)
	case geminiSettings:
		f.entries = r.object(f.root.Get("mcpServers"))
		f.readGeminiRules(&r)
	case claudeState:
		f.entries = r.object(f.root.Get("mcpServers"))
		f.readClaudeProject(&r)
	default:
		f.entries = r.object(f.root.Get(serversKey(f.root)))
	}
	f.problems = r.errors
	return f
}

// serversKey returns the key that holds a file's servers. pi-mcp-adapter reads either.
func serversKey(root jsonfile.Value) string {
	if !root.Get("mcpServers").Exists() && root.Get("mcp-servers").Exists() {
		return "mcp-servers"
	}
	return "mcpServers"
}

// opencodeServers tells the newer mcp.servers from a server called "servers".
func opencodeServers(mcp jsonfile.Value) jsonfile.Value {
	if servers := mcp.Get("servers"); servers.IsObject() && !slices.ContainsFunc(members(servers), isKeyOfEntry) {
		return servers
	}
	return mcp
}

func isKeyOfEntry(v jsonfile.Value) bool {
	return !v.IsObject() && slices.Contains(strings.Fields(serverKeys), v.Key)
}

// isEmpty reports whether it makes no difference if the file counts.
func (f *file) isEmpty() bool {
	return len(f.entries)+len(f.problems) == 0 && (!f.dialect.ours || len(members(f.root)) == 0)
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
	s := source{File: textfile.File{Path: r.Source}, dialect: dialect{ours: true, piValues: true}, importName: "extension"}
	return s.read(jsonfile.Parse(r.Source, []byte(`{"mcpServers":{`+rawjson.Quote(r.Name)+":"+string(r.Entry)+"}}")))
}
