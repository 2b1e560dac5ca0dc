package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func importing(t testing.TB, name string, content files) *user {
	t.Helper()
	content[userFile] = `{"imports": ["` + name + `"]}`
	return newUser(t, content)
}

func TestEveryFileOfEveryImport(t *testing.T) {
	const (
		usual    = `{"mcpServers": {"a": {"command": "x", "args": ["y"]}}}`
		vscode   = `{"servers": {"a": {"type": "stdio", "command": "x", "args": ["y"]}}, "inputs": []}`
		opencode = `{"mcp": {"a": {"type": "local", "command": ["x", "y"]}}, /* a comment */}`
	)
	for _, c := range []struct{ name, path, text string }{
		{"cursor", ".cursor/mcp.json", usual},
		{"cursor", "project/.cursor/mcp.json", `{"mcpServers": {"a": {"command": "\"x\"  y", "autoApprove": []}}}`},
		{"claude-code", ".claude.json", usual},
		{"claude-code", ".claude.json", `{"projects": {"/other": {"mcpServers": {"b": {"command": "x"}}}, "PROJECT": ` + usual + `}}`},
		{"claude-code", "project/.mcp.json", usual},
		{"claude-desktop", "APPS/Claude/claude_desktop_config.json", usual},
		{"codex", ".codex/config.toml", "model = 'm'\n[mcp_servers.a]\ncommand = 'x'\nargs = ['y']\n"},
		{"windsurf", ".codeium/windsurf/mcp_config.json", usual},
		{"vscode", "project/.vscode/mcp.json", vscode},
		{"vscode", "APPS/Code/User/mcp.json", vscode},
		{"opencode", ".config/opencode/opencode.json", opencode},
		{"opencode", ".config/opencode/opencode.jsonc", `{"mcp": {"servers": {"a": {"command": ["x", "y"]}}}}`},
		{"opencode", "project/opencode.json", opencode},
		{"opencode", "project/opencode.jsonc", opencode},
		{"pi-mcp-adapter", ".pi/agent/mcp-adapter.json", usual},
		{"pi-mcp-adapter", "project/.pi/mcp-adapter.json", usual},
		{"pi-mcp-adapter", ".config/mcp/mcp.json", usual},
		{"pi-mcp-adapter", "project/.mcp.json", usual},
	} {
		t.Run(c.name+" "+c.path, func(t *testing.T) {
			u := importing(t, c.name, files{c.path: c.text})
			assert.Equal(t, u.load().Names(), []string{"a"}, "servers")
			e := u.endpoint("a")
			assert.Equal(t, append([]string{e.Command}, e.Args...), []string{"x", "y"}, "command line")
			reported(t, append(u.load().Problems, u.load().Unimported()...))

			u.Approved = false
			assert.Equal(t, len(u.load().Servers) == 1, !strings.HasPrefix(c.path, "project/"), "counts without approval")

			u.Write(userFile, "{}")
			reported(t, u.load().Unimported(), "a is not imported; run extension-settings mcp import ")
		})
	}
}

func TestClaudeCodesScopes(t *testing.T) {
	u := importing(t, "claude-code", files{
		".claude.json": `{"mcpServers": {"a": {"command": "user"}, "b": {"command": "user"}, "c": {"command": "user", "timeout": 5000}},
			"projects": {"PROJECT": {"mcpServers": {"a": {"command": "local"}}, "disabledMcpjsonServers": ["b"]}}}`,
		"project/.mcp.json": `{"mcpServers": {"a": {"command": "project"}, "b": {"command": "project", "timeout": 30}}}`,
	})
	for name, want := range map[string]string{"a": "local", "b": "project", "c": "user"} {
		assert.Equal(t, u.endpoint(name).Command, want, name)
		assert.Equal(t, u.server(name).Enabled, name != "b", name+" is on")
	}
	assert.Equal(t, u.server("c").RequestTimeout, 5*time.Second, "milliseconds")
	assert.Equal(t, u.server("b").RequestTimeout, time.Minute, "too few for milliseconds")
}

func TestClaudeCodesFileWithALongHistory(t *testing.T) {
	history := strings.Repeat("{\"display\": \"\\\"mcpServers\\\": {\"},\n", claudeCheckedInFull/16)
	text := `{"projects": {"/other": {"history": [` + history + `{}]},
		"PROJECT": {"mcpServers": {"local": {"command": "x"}}}},
		"mcpServers": {
			"user": {"command": "x"}}}`
	u := importing(t, "claude-code", files{".claude.json": text})
	lines := strings.Count(history, "\n")
	assert.Equal(t, []int{u.server("local").Origin.Line - lines, u.server("user").Origin.Line - lines}, []int{2, 4}, "lines")

	cutShort, _, _ := strings.Cut(text, "PROJECT")
	u.Write(".claude.json", cutShort)
	reported(t, u.load().Problems, "the JSON ends before it is complete")
}

func TestCodex(t *testing.T) {
	t.Setenv("TOKEN", "t")
	u := importing(t, "codex", files{".codex/config.toml": `# servers
[mcp_servers."the docs"]
url = "https://h.test"
bearer_token_env_var = "TOKEN"
http_headers = { X-Fixed = "!f" }
enabled_tools = ["get", "put"]
disabled_tools = ["put"]
tool_timeout_sec = 90

[mcp_servers."the docs".env_http_headers]
X-Set = "TOKEN"
X-Optional = "UNSET"

[mcp_servers]
bad = { command = 7 }
off.command = "x"
off.enabled = false
`})
	docs := u.server("the docs")
	assert.Equal(t, u.endpoint("the docs").Header, map[string][]string{"Authorization": {"Bearer t"}, "X-Fixed": {"!f"}, "X-Set": {"t"}}, "header")
	assert.Equal(t, []Exposure{docs.Exposure("get"), docs.Exposure("put"), docs.Exposure("new")}, []Exposure{Deferred, Hidden, Hidden}, "exposure")
	assert.Equal(t, docs.RequestTimeout, 90*time.Second, "limit")
	assert.Equal(t, []int{docs.Origin.Line, u.server("off").Origin.Line}, []int{2, 16}, "lines")
	assert.Equal(t, u.server("off").Enabled, false, "on")
	reported(t, u.load().Problems, `config.toml:15: server "bad" is skipped`)

	for _, secret := range []string{"hunter2", "99999999999999999999", "1e99999", "\"hunter2", "2999-99-99"} {
		u.Write(".codex/config.toml", "[mcp_servers.a]\nbearer_token = "+secret+"\n")
		problems := u.load().Problems
		if reported(t, problems, "config.toml:2:"); strings.Contains(problems[0].Message, secret[1:]) {
			t.Error(problems[0])
		}
	}
}

func TestOtherProgramsSpellings(t *testing.T) {
	u := importing(t, "windsurf", files{".codeium/windsurf/mcp_config.json": `{"mcpServers": {"a": {"serverUrl": "https://h.test", "disabledTools": ["t"]}}}`})
	assert.Equal(t, u.endpoint("a").URL, "https://h.test", "url")
	assert.Equal(t, u.server("a").Exposure("t"), Hidden, "exposure")

	u = importing(t, "opencode", files{
		".config/opencode/opencode.json": `{"mcp": {"servers": {"command": ["x"], "environment": {"H": "{env:HOME}"}},
			"b": {"url": "https://h.test", "headers": {"K": "{file:key}"}}}}`,
		"project/opencode.json": `{"mcp": {"servers": {"enabled": false}}}`,
	})
	env := u.endpoint("servers").Env
	assert.Equal(t, env[len(env)-1], "H="+u.Dir, "environment")
	assert.Equal(t, u.server("servers").Enabled, false, "on")
	reported(t, u.load().Problems, `server "b" is skipped: it needs {file:…}`)
}

func TestEntryThatNeedsInputGivesWayToALaterImport(t *testing.T) {
	u := newUser(t, files{
		userFile:                   `{"imports": ["vscode", "cursor", "emacs"]}`,
		"project/.vscode/mcp.json": `{"servers": {"a": {"command": "vscode", "env": {"K": "${input:key}"}}}}`,
		".cursor/mcp.json":         `{"mcpServers": {"a": {"command": "cursor"}}}`,
	})
	assert.Equal(t, u.endpoint("a").Command, "cursor", "command")
	reported(t, u.load().Problems, `"imports" has an unknown value`, `server "a" is skipped: it needs ${input:…}`)
}

func TestAdaptersOwnSettingsCountBelowOurs(t *testing.T) {
	u := newUser(t, files{
		userFile:                     `{"imports": ["pi-mcp-adapter"], "settings": {"toolPrefix": "server"}}`,
		".pi/agent/mcp-adapter.json": `{"settings": {"toolPrefix": "none", "approveTools": true}, "mcpServers": {"a": {"command": "x"}}}`,
	})
	assert.Equal(t, u.server("a").Prefix, "a", "prefix")
	assert.Equal(t, alwaysAsks(u.server("a"), "t"), true, "asked")
}

// FuzzLoad holds that no file makes loading fail, and that a problem names its file.
func FuzzLoad(f *testing.F) {
	f.Add(userWithSecret)
	f.Add(`{"settings": {"captureStats": {"path": 1}}, "mcpServers": {"a": {"command": ["x", "${A:-~}"], "toolExposure": {"*": "hidden"}}, "b": {"enabled": 1}}}`)
	f.Add("[mcp_servers.a]\ncommand = 'x'\n[[mcp_servers.b]]\nurl = nan\n")
	f.Fuzz(func(t *testing.T, text string) {
		u := newUser(t, files{userFile: `{"imports": ["codex", "opencode", "claude-code"]}`})
		for _, name := range []string{projectFile, ".codex/config.toml", ".claude.json", "project/opencode.json"} {
			u.Write(name, text+"\n")
		}
		c := u.load()
		for _, p := range c.Problems {
			if p.File == "" {
				t.Errorf("a problem with no file: %v", p)
			}
		}
		for _, s := range c.Servers {
			if s.Hash() == "" || s.Name == "" || s.RequestTimeout <= 0 || s.AllHidden() && s.Exposure(s.Target()) != Hidden {
				t.Errorf("an unusable server: %+v", s)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, size := range []struct{ servers, projects int }{{5, 0}, {50, 0}, {500, 0}, {5, 50}, {5, 500}} {
		b.Run(fmt.Sprintf("%d servers, %d KB of history", size.servers, size.projects*10), func(b *testing.B) {
			servers, projects := map[string]any{}, map[string]any{}
			for i := range size.servers {
				servers[fmt.Sprint("server-", i)] = map[string]any{"command": "npx", "args": []string{"-y", "a-server"}, "directTools": []string{"a", "b"}}
			}
			history := make([]any, 40)
			for i := range history {
				history[i] = map[string]any{"display": strings.Repeat("fix the \"tests\" please\n", 6), "pastedContents": map[string]any{}}
			}
			for i := range size.projects {
				projects[fmt.Sprint("/home/me/", i)] = map[string]any{"history": history, "mcpServers": map[string]any{}}
			}
			u := newUser(b, nil)
			u.Write(userFile, map[string]any{"imports": []string{"claude-code"}, "mcpServers": servers})
			u.Write(".claude.json", map[string]any{"projects": projects, "mcpServers": map[string]any{"one": servers["server-0"]}})
			b.ReportAllocs()
			for b.Loop() {
				assert.Equal(b, len(u.load().Servers), size.servers+1, "servers")
			}
		})
	}
}
