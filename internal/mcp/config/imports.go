package config

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// importNames are the values that "imports" may hold.
const importNames = "cursor claude-code claude-desktop codex gemini windsurf vscode opencode " + adapter

const adapter = "pi-mcp-adapter"

// A source is a file that may hold servers, and how to read it.
type source struct {
	textfile.File
	dialect    dialect
	importName string
}

// A dialect is what sets one program's files apart. The keys of an entry are
// not among that: each spelling is understood in every file.
type dialect struct {
	layout layout
	// ours says that the file was written for Pi. Only there does ! start a
	// command; anywhere else it may start a password.
	ours bool
	// piValues says that env and headers are written as for Pi's own MCP, with $VAR, $$ and $!.
	piValues bool
	// milliseconds is the unit of "timeout", instead of seconds.
	milliseconds bool
	// startupTimeout says that "timeout" limits starting and listing, and not calls.
	startupTimeout bool
	// commandLine says that "command" may hold arguments too.
	commandLine bool
	// placeholders are the openings, apart by spaces, of those that we cannot fill in.
	placeholders string
}

// A layout says where in a file the servers are.
type layout int

const (
	underMCPServers layout = iota
	underServers
	underMCP
	claudeState
	codexTOML
	geminiSettings
	claudeSettings // which has restrictions, and no servers
)

// excerpted reports whether a file is read by way of an [excerpt].
func (d dialect) excerpted() bool { return d.layout == claudeState || d.layout == codexTOML }

func (o options) userFile() textfile.File {
	if o.MCPConfig == "" {
		return o.Global("mcp.json")
	}
	return textfile.File{Path: o.MCPConfig}
}

func (o options) projectFile() textfile.File { return o.Local("mcp.json") }

// sources returns an import's files, the one that wins first.
func (o options) sources(importName string) []source {
	var sources []source
	add := func(d dialect, files ...textfile.File) {
		for _, f := range files {
			if filepath.IsAbs(f.Path) { // not so if the home directory is unknown
				sources = append(sources, source{f, d, importName})
			}
		}
	}
	home, apps := o.Env.Home(), o.Env.ConfigDir()
	xdg := cmp.Or(o.Env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	user := func(path ...string) textfile.File { return textfile.File{Path: filepath.Join(path...)} }
	project := o.InProject

	switch importName {
	case "cursor":
		add(dialect{commandLine: true}, project(".cursor/mcp.json"), user(home, ".cursor/mcp.json"))
	case "claude-code":
		add(dialect{milliseconds: true}, project(".mcp.json"))
		add(dialect{milliseconds: true, layout: claudeState}, user(cmp.Or(o.Env.Get("CLAUDE_CONFIG_DIR"), home), ".claude.json"))
		add(dialect{layout: claudeSettings}, project(".claude/settings.local.json"), project(".claude/settings.json"),
			user(cmp.Or(o.Env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json"))
	case "claude-desktop":
		add(dialect{}, user(apps, "Claude/claude_desktop_config.json"))
		// Installed from the Microsoft Store, it keeps the file in its package's folder.
		if local := o.Env.Get("LOCALAPPDATA"); local != "" {
			packages, _ := fs.Glob(os.DirFS(local), "Packages/*Claude_*") // The pattern is well formed.
			for _, folder := range packages {
				sources = slices.Insert(sources, 0, source{user(local, folder, "LocalCache/Roaming/Claude/claude_desktop_config.json"), dialect{}, importName})
			}
		}
	case "codex":
		add(dialect{layout: codexTOML}, project(".codex/config.toml"), user(cmp.Or(o.Env.Get("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"))
	case "gemini":
		add(dialect{layout: geminiSettings, milliseconds: true}, project(".gemini/settings.json"), user(home, ".gemini/settings.json"))
	case "windsurf":
		add(dialect{placeholders: "${file:"}, user(home, ".codeium/windsurf/mcp_config.json"))
	case "vscode":
		add(dialect{layout: underServers, placeholders: "${command: ${config:"}, project(".vscode/mcp.json"), user(apps, "Code/User/mcp.json"))
	case "opencode":
		add(dialect{layout: underMCP, milliseconds: true, startupTimeout: true, placeholders: "{file:"}, project("opencode.jsonc"), project("opencode.json"),
			user(xdg, "opencode/opencode.jsonc"), user(xdg, "opencode/opencode.json"))
	case adapter:
		add(dialect{ours: true}, o.Local("mcp-adapter.json"))
		add(dialect{milliseconds: true}, project(".mcp.json"))
		add(dialect{ours: true}, user(filepath.Dir(o.userFile().Path), "mcp-adapter.json"))
		add(dialect{}, user(home, ".agents/mcp/mcp.json"), user(home, ".agents/mcp.json"), user(home, ".config/mcp/mcp.json"))
	}
	return sources
}

// readImports returns the names in a file's "imports".
func (r *reader) readImports(f *file) []string {
	list := f.root.Get("imports")
	r.expect(list, list.IsArray() || !list.Exists() || list.IsNull(), "a list of names")
	var names []string
	for _, item := range list.Items() {
		item.Key = "imports"
		if name := oneOf(r, item, strings.Fields(importNames)...); name != "" {
			names = append(names, name)
		}
	}
	return names
}
