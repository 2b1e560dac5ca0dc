package config

import (
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/workspace"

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

	programRules
	// approvals is the approveTools of the file's settings.
	approvals []policy.Rule

	// unread says why the file may hold a restriction that is not understood. Its
	// text is then kept, to tell which servers it mentions, unless that cannot be read.
	unread *problem.Problem
	text   *string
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

func (s source) newCache(ws *workspace.Workspace) *textfile.Cache[*file] {
	if !s.dialect.excerpted() {
		return jsonfile.NewCache(s.File, s.read)
	}
	return textfile.NewCache(s.File, func(text textfile.Text, err error) *file {
		var excerpt string
		switch {
		case err != nil:
		case !text.Exists:
			err = textfile.CheckMissing(s.Path)
			if err == nil {
				return &file{source: s}
			}
		case s.dialect.layout == agentMarkdown:
			return s.readAgent(text)
		case s.dialect.layout == codexTOML:
			excerpt, err = excerptCodex(text)
		case s.dialect.layout == geminiPolicy:
			excerpt, err = excerptGeminiPolicy(text)
		default:
			excerpt, err = excerptClaude(text, repositoryFolders(ws), ws.MainCheckout())
		}
		if err != nil {
			return s.read(nil, err)
		}
		return s.read(jsonfile.Parse(s.Path, []byte(excerpt)))
	})
}

// repositoryFolders returns the project, and the folders above it in its repository.
func repositoryFolders(ws *workspace.Workspace) []string {
	folders := []string{ws.Project}
	for _, parent := range ws.Parents() {
		if parent.InRepository {
			folders = append(folders, parent.Project)
		}
	}
	return folders
}

func (s source) read(document *jsonfile.Document, err error) *file {
	if err == nil && !document.Exists() {
		err = textfile.CheckMissing(s.Path)
	}
	if err != nil {
		return (&file{source: s, exists: true}).withProblems(problem.From(err))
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
	case cursorPermissions:
		f.readCursorPermissions(&r)
	case geminiSettings:
		f.entries = r.object(f.root.Get("mcpServers"))
		f.readGeminiSettings(&r)
	case geminiEnablement:
		f.readGeminiEnablement(&r)
	case geminiPolicy:
		f.readGeminiPolicy(&r)
	case claudeState:
		f.entries = r.object(f.root.Get("mcpServers"))
		f.readClaudeProjects(&r)
	default:
		f.entries = r.object(f.root.Get(serversKey(f.root)))
		f.approvals = settingsApprovals(f.root)
	}
	if len(r.errors) > 0 {
		return f.withProblems(r.errors...)
	}
	f.unread = f.findStrayRestriction()
	if f.unread != nil {
		f.text = new(document.Content())
	}
	return f
}

func (f *file) withProblems(problems ...problem.Problem) *file {
	if len(problems) == 0 {
		return f
	}
	f.problems = problems
	f.unread = &problems[0]
	text, err := f.Read()
	if err == nil {
		f.text = &text.Content
	}
	return f
}

// mayMention reports whether the server's name may be in a file that is not understood.
func (f *file) mayMention(server string) bool {
	return f.text == nil || strings.Contains(strings.ToLower(*f.text), strings.ToLower(server))
}

// serversKey returns the key that holds a file's servers. pi-mcp-adapter reads either.
func serversKey(root jsonfile.Value) string {
	if !root.Get("mcpServers").Exists() && root.Get("mcp-servers").Exists() {
		return "mcp-servers"
	}
	return "mcpServers"
}

// addsAnything reports whether trusting the file would do more than its restrictions do already.
func (f *file) addsAnything() bool {
	loosens := func(v jsonfile.Value) bool { return !isComment(v.Key) && !wouldRestrict(v.Key, v) }
	for _, e := range f.entries {
		if slices.ContainsFunc(members(e), loosens) {
			return true
		}
	}
	isOtherKey := func(v jsonfile.Value) bool { return v.Key != serversKey(f.root) && !isComment(v.Key) }
	return len(f.problems) > 0 || f.dialect.ours && slices.ContainsFunc(members(f.root), isOtherKey)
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
