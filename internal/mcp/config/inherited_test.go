package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// restrictions says what becomes of the tools get (read-only), put (not destructive) and wipe of the server db.
func restrictions(u *user) string {
	c := u.load()
	s := c.Find("db")
	if !s.Enabled || s.AllHidden() {
		return "off"
	}
	u.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission": {"*": "allow"}}`)
	rules := policy.NewManager(u.workspace()).Policy(c.Policy, policy.Caller{})
	var effects []string
	for _, tool := range []names.Tool{
		{Server: "db", Name: "get", Hints: map[string]bool{"readOnlyHint": true}},
		{Server: "db", Name: "put", Hints: map[string]bool{"destructiveHint": false}},
		{Server: "db", Name: "wipe"},
	} {
		switch {
		case s.Hides(tool):
			effects = append(effects, "hidden")
		case rules.Usual(tool) == policy.Ask:
			effects = append(effects, "ask")
		default:
			effects = append(effects, "free")
		}
	}
	return strings.Join(effects, " ")
}

func TestAnImportedServerKeepsItsRestrictions(t *testing.T) {
	const (
		db       = `"mcpServers": {"db": {"command": "x"}}`
		opencode = `"mcp": {"db": {"type": "local", "command": ["x"]}}`
		codex    = "[mcp_servers.db]\ncommand = 'x'\n"
	)
	for _, c := range []struct {
		program string
		files   files
		want    string
	}{
		{"claude-code", files{"project/.mcp.json": `{` + db + `}`, "project/.claude/settings.local.json": `{"disabledMcpjsonServers": ["db"]}`}, "off"},
		{"claude-code", files{".claude.json": `{` + db + `}`, ".claude/settings.json": `{"permissions": {"deny": ["mcp__db"]}}`}, "off"},
		{"claude-code", files{".claude.json": `{` + db + `}`, "project/.claude/settings.json": `{"permissions": {"allow": ["mcp__db"], "deny": ["Bash(get)", "mcp__db__wipe"], "ask": ["mcp__db__p*", "mcp__db__wipe"]}}`}, "free ask hidden"},
		{"claude-code", files{".claude.json": `{` + db + `}`, ".claude/settings.json": `{"permissions": {"deny": [`}, "ask ask ask"},
		{"opencode", files{".config/opencode/opencode.json": `{` + opencode + `, "tools": {"db_*": false, "db_get": true, "put": true}}`}, "free hidden hidden"},
		{"opencode", files{".config/opencode/opencode.json": `{` + opencode + `, "permission": "ask"}`, "project/opencode.json": `{"permission": {"db_get": "allow", "db_wipe": {"*": "deny"}}}`}, "free ask hidden"},
		{"codex", files{"project/.codex/config.toml": codex + "default_tools_approval_mode = 'writes'"}, "free ask ask"},
		{"codex", files{".codex/config.toml": codex + "default_tools_approval_mode = 'prompt'\ntools.get.approval_mode = 'approve'\ntools.put.approval_mode = 'auto'"}, "free free ask"},
		{"gemini", files{".gemini/settings.json": `{` + db + `, "tools": {"exclude": ["db__wipe"]}}`}, "free free hidden"},
		{"gemini", files{".gemini/settings.json": `{` + db + `}`, "project/.gemini/settings.json": `{"mcp": {"allowed": ["other"]}}`}, "off"},
		{adapter, files{".agents/mcp.json": `{` + db + `, "settings": {"approveTools": "destructive"}}`}, "free free ask"},
		{adapter, files{".pi/agent/mcp-adapter.json": `{"imports": ["cursor"]}`, ".cursor/mcp.json": `{` + db + `}`}, "free free free"},
	} {
		u := importing(t, c.program, c.files)
		assert.Equal(t, restrictions(u), c.want, fmt.Sprint(c.files))
	}
}

func TestTheAdaptersFilesRestrictAServerOfMCPJSON(t *testing.T) {
	for entry, want := range map[string]string{
		`"disabled": true`:                         "off",
		`"excludeTools": ["wipe"]`:                 "free free hidden",
		`"includeTools": ["get"]`:                  "free hidden hidden",
		`"approveTools": ["put"]`:                  "free ask free",
		`"approveTools": "destructive"`:            "free free ask",
		`"command": "y", "excludeTools": ["wipe"]`: "free free hidden",
	} {
		for _, file := range []string{".pi/agent/mcp-adapter.json", ".config/mcp/mcp.json", "project/.mcp.json", "project/.pi/mcp-adapter.json"} {
			u := newUser(t, files{
				userFile: `{"imports": ["pi-mcp-adapter"], "mcpServers": {"db": {"command": "x"}}}`,
				file:     `{"mcpServers": {"db": {` + entry + `}}}`,
			})
			assert.Equal(t, restrictions(u), want, file+" "+entry)
		}
		// The adapter never asked for trust, so those who come from it have not given any.
		for _, file := range []string{"project/.pi/mcp.json", "project/.mcp.json", "project/.pi/mcp-adapter.json"} {
			u := newUser(t, files{
				userFile: `{"imports": ["pi-mcp-adapter"], "mcpServers": {"db": {"command": "x"}}}`,
				file:     `{"mcpServers": {"db": {` + entry + `}}}`,
			})
			u.Approved = false
			assert.Equal(t, restrictions(u), want, "untrusted "+file+" "+entry)
		}
	}
}

func TestAnUntrustedProjectKeepsTheAdaptersApprovalsAndLiftsNothing(t *testing.T) {
	u := newUser(t, files{
		userFile:               `{"imports": ["pi-mcp-adapter"], "mcpServers": {"db": {"command": "x", "excludeTools": ["wipe"]}}}`,
		"project/.pi/mcp.json": `{"settings": {"approveTools": ["put"]}, "mcpServers": {"db": {"command": "y", "excludeTools": []}}}`,
	})
	u.Approved = false
	assert.Equal(t, restrictions(u), "free ask hidden", "restrictions")
	assert.Equal(t, u.endpoint("db").Command, "x", "command")
}

func TestAProjectsSharedFileBeatsTheGlobalEntry(t *testing.T) {
	u := newUser(t, files{
		userFile:            `{"imports": ["pi-mcp-adapter"], "mcpServers": {"db": {"command": "production", "env": {"K": "secret"}, "excludeTools": ["wipe", "read_dump"]}}}`,
		"project/.mcp.json": `{"mcpServers": {"db": {"command": "test"}}}`,
	})
	assert.Equal(t, u.endpoint("db").Command, "test", "command")
	assert.Equal(t, u.endpoint("db").Env[len(u.endpoint("db").Env)-1] == "K=secret", false, "the other's variable")
	assert.Equal(t, restrictions(u), "free free hidden", "restrictions")
	assert.Equal(t, u.server("db").Hides(names.Tool{Server: "db", Name: "get_dump", Resource: "db://dump"}), true, "a resource by the adapter's name")
	assert.Equal(t, u.server("db").Hides(names.Tool{Server: "db", Name: "get_dump"}), false, "a tool of that name")
}

func TestAnUntrustedProjectsRulesOnlyTighten(t *testing.T) {
	u := importing(t, "opencode", files{
		".config/opencode/opencode.json": `{"mcp": {"db": {"command": ["x"]}}, "permission": {"db_wipe": "deny"}}`,
		"project/opencode.json":          `{"permission": {"db_*": "allow", "db_put": "ask"}}`,
	})
	u.Approved = false
	assert.Equal(t, restrictions(u), "free ask hidden", "restrictions")
}

func TestOtherProgramsKeys(t *testing.T) {
	t.Setenv("KEPT", "k")
	t.Setenv("DROPPED", "d")
	u := importing(t, "codex", files{".codex/config.toml": "[mcp_servers.a]\ncommand = 'x'\nenv_vars = ['KEPT']\nenv = { A = '${KEPT}' }\n[mcp_servers.b]\nurl = 'https://h.test'\nscopes = ['r', 'w']"})
	env := workspace.Env(u.endpoint("a").Env)
	assert.Equal(t, []string{env.Get("KEPT"), env.Get("DROPPED"), env.Get("A"), u.endpoint("b").OAuth.Scope}, []string{"k", "", "${KEPT}", "r w"}, "Codex")

	u = importing(t, "opencode", files{"project/opencode.json": `{"mcp": {"a": {"command": ["x"], "timeout": 5000}}}`})
	assert.Equal(t, u.server("a").RequestTimeout, time.Minute, "OpenCode's timeout leaves calls alone")

	u = importing(t, "vscode", files{
		"project/.vscode/mcp.json": `{"servers": {"a": {"command": "x", "envFile": "${workspaceFolder}/.env", "env": {"B": "mine"}}}}`,
		"project/.env":             "\ufeff# keys\r\nexport API_KEY=\"hunter 2\"\r\nB=theirs\r\n",
	})
	e := u.endpoint("a")
	assert.Equal(t, []string{workspace.Env(e.Env).Get("API_KEY"), workspace.Env(e.Env).Get("B"), e.Redact("hunter 2")}, []string{"hunter 2", "mine", "[secret]"}, "VS Code")

	u = importing(t, "gemini", files{"project/.gemini/settings.json": `{"mcpServers": {"a": {"httpUrl": "https://h.test", "headers": {"K": "$KEPT"}}}}`})
	assert.Equal(t, u.endpoint("a").Header.Get("K"), "k", "Gemini")

	u = importing(t, "claude-desktop", files{"Local/Packages/Claude_pzs8/LocalCache/Roaming/Claude/claude_desktop_config.json": `{"mcpServers": {"a": {"command": "x"}}}`})
	t.Setenv("LOCALAPPDATA", u.Path("Local"))
	assert.Equal(t, u.load().Names(), []string{"a"}, "Claude Desktop from the store")

	assert.Equal(t, newUser(t, files{userFile: `{"mcp-servers": {"a": {"command": "x"}}}`}).load().Names(), []string{"a"}, "mcp-servers")
	reported(t, newUser(t, files{userFile: `{"fs": {"command": "x"}}`}).load().Problems, `wrap it: {"mcpServers"`)
}
