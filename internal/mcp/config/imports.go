package config

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/paths"
	"github.com/extensionsettings/extension-settings/internal/pi"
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
	// restrictsOnly marks a file from which no server or setting is taken.
	restrictsOnly bool
	// above marks a file in a folder above the project.
	above bool
	// outside marks a file above the project's repository, which the project's trust does not cover.
	outside bool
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
	// placeholders lists, separated by spaces, how the placeholders that we cannot fill in begin.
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
	// The others have restrictions, and no servers.
	claudeSettings
	cursorPermissions
	geminiEnablement
	geminiPolicy
	agentMarkdown
)

// excerpted reports whether a file is not read as JSON, but by way of an [excerpt] or a parser of its own.
func (d dialect) excerpted() bool {
	return slices.Contains([]layout{claudeState, codexTOML, geminiPolicy, agentMarkdown}, d.layout)
}

func (o options) userFile() textfile.File {
	if o.MCPConfig == "" {
		return o.Global("mcp.json")
	}
	return textfile.File{Path: o.MCPConfig}
}

func (o options) projectFile() textfile.File { return o.Local("mcp.json") }

// A reach says from which of the folders above the project a program takes servers.
// Restrictions are taken from all of them.
type reach int

const (
	projectOnly reach = iota
	repository
	everyParent
)

// upwards returns the files of these names in the project and in the folders above it, the nearest first.
func (o options) upwards(d dialect, r reach, names ...string) []source {
	var sources []source
	for _, name := range names {
		sources = append(sources, source{File: o.InProject(name), dialect: d})
	}
	for _, parent := range o.Parents() {
		hasServers := r == everyParent || r == repository && parent.InRepository
		for _, name := range names {
			sources = append(sources, source{
				File: parent.InProject(name), dialect: d,
				restrictsOnly: !hasServers, above: true, outside: !parent.InRepository,
			})
		}
	}
	return sources
}

// inMainCheckout returns the file whose restrictions a git worktree shares with its main checkout.
func (o options) inMainCheckout(d dialect, name string) []source {
	main := pi.Dirs{Agent: o.Agent, Project: o.MainCheckout()}
	if main.Project == "" {
		return nil
	}
	return []source{{File: main.InProject(name), dialect: d, restrictsOnly: true, above: true, outside: true}}
}

// inFolder returns the user's files of these names, or none if the folder is not known.
func inFolder(d dialect, folder string, names ...string) []source {
	var sources []source
	for _, name := range names {
		if filepath.IsAbs(folder) {
			sources = append(sources, source{File: textfile.File{Path: filepath.Join(folder, name)}, dialect: d})
		}
	}
	return sources
}

// sources returns an import's files, the one that wins first.
func (o options) sources(importName string) []source {
	sources := o.filesOf(importName)
	for i := range sources {
		sources[i].importName = importName
	}
	return sources
}

func (o options) filesOf(program string) []source {
	home := o.Env.Home()
	apps := o.Env.ConfigDir()
	xdg := cmp.Or(o.Env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	switch program {
	case "cursor":
		servers := dialect{commandLine: true}
		permissions := dialect{layout: cursorPermissions}
		return slices.Concat(
			o.upwards(servers, repository, ".cursor/mcp.json"), inFolder(servers, home, ".cursor/mcp.json"),
			o.upwards(permissions, repository, ".cursor/cli.json"), inFolder(permissions, home, ".cursor/cli-config.json"),
			inFolder(permissions, cmp.Or(o.Env.Get("CURSOR_CONFIG_DIR"), filepath.Join(xdg, "cursor")), "cli-config.json"))
	case "claude-code":
		custom := o.Env.Get("CLAUDE_CONFIG_DIR")
		servers := dialect{milliseconds: true}
		settings := dialect{layout: claudeSettings}
		return slices.Concat(
			o.upwards(servers, everyParent, ".mcp.json"), inFolder(servers, o.homeAbove(), ".mcp.json"),
			inFolder(dialect{milliseconds: true, layout: claudeState}, cmp.Or(custom, home), ".claude.json"),
			o.upwards(settings, repository, ".claude/settings.local.json", ".claude/settings.json"),
			o.inMainCheckout(settings, ".claude/settings.local.json"),
			inFolder(settings, cmp.Or(custom, filepath.Join(home, ".claude")), "settings.json"))
	case "claude-desktop":
		// Installed from the Microsoft Store, it keeps the file in its package's folder.
		local := o.Env.Get("LOCALAPPDATA")
		stored, _ := fs.Glob(os.DirFS(local), "Packages/*Claude_*") // The pattern is well formed.
		for i := range stored {
			stored[i] += "/LocalCache/Roaming/Claude/claude_desktop_config.json"
		}
		return slices.Concat(inFolder(dialect{}, local, stored...), inFolder(dialect{}, apps, "Claude/claude_desktop_config.json"))
	case "codex":
		d := dialect{layout: codexTOML}
		return slices.Concat(
			o.upwards(d, repository, ".codex/config.toml"),
			inFolder(d, cmp.Or(o.Env.Get("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"))
	case "gemini":
		d := dialect{layout: geminiSettings, milliseconds: true}
		sources := slices.Concat(
			o.upwards(d, projectOnly, ".gemini/settings.json"), inFolder(d, o.geminiFolder(), "settings.json"),
			inFolder(dialect{layout: geminiEnablement}, o.geminiFolder(), "mcp-server-enablement.json"))
		for _, file := range o.geminiPolicyFiles() {
			sources = append(sources, source{File: file, dialect: dialect{layout: geminiPolicy}, restrictsOnly: file.Project != ""})
		}
		return sources
	case "windsurf":
		return inFolder(dialect{placeholders: "${file:"}, home, ".codeium/windsurf/mcp_config.json")
	case "vscode":
		d := dialect{layout: underServers, placeholders: "${command: ${config:"}
		return slices.Concat(o.upwards(d, repository, ".vscode/mcp.json"), inFolder(d, apps, "Code/User/mcp.json"))
	case "opencode":
		return o.openCodeFiles(filepath.Join(xdg, "opencode"))
	case adapter:
		return slices.Concat(
			o.upwards(dialect{ours: true}, projectOnly, ".pi/mcp-adapter.json"),
			o.upwards(dialect{milliseconds: true}, projectOnly, ".mcp.json"),
			inFolder(dialect{ours: true}, filepath.Dir(o.userFile().Path), "mcp-adapter.json"),
			inFolder(dialect{}, home, ".agents/mcp/mcp.json", ".agents/mcp.json", ".config/mcp/mcp.json"))
	}
	return nil
}

func (o options) openCodeFiles(global string) []source {
	d := dialect{layout: underMCP, milliseconds: true, startupTimeout: true, placeholders: "{file:"}
	agent := dialect{layout: agentMarkdown}
	custom := o.Env.Get("OPENCODE_CONFIG")
	inProject := []string{".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"}
	return slices.Concat(
		inFolder(d, o.Env.Get("OPENCODE_CONFIG_DIR"), "opencode.jsonc", "opencode.json"),
		o.upwards(d, everyParent, inProject...), inFolder(d, o.homeAbove(), inProject...),
		inFolder(d, filepath.Dir(custom), filepath.Base(custom)),
		inFolder(d, global, "opencode.jsonc", "opencode.json", "config.json"),
		o.upwards(agent, repository, ".opencode/agents/build.md", ".opencode/agent/build.md"),
		inFolder(agent, global, "agents/build.md", "agent/build.md"))
}

// homeAbove returns the home directory if a search upwards from the project passes it, or else "".
func (o options) homeAbove() string {
	home := o.Env.Home()
	if _, inHome := paths.Below(home, o.Project); inHome && home != "" {
		return home
	}
	return ""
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
