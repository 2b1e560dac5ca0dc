package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func dbWith(keys string) string { return `{"mcpServers": {"db": {` + keys + `}}}` }

// inSubfolder moves the user two folders down in the project, which is a repository.
func (u *user) inSubfolder() {
	u.Write("project/.git/HEAD", "")
	u.Write("project/a/b/file", "")
	u.Dirs.Project = u.Path("project/a/b")
}

func TestNoFileLiftsAnothersRestriction(t *testing.T) {
	const lifts = `"excludeTools": ["x"], "includeTools": ["*"], "approveTools": false, "exposure": "direct", "toolExposure": {"*": "direct"}`
	for keys, want := range map[string]string{
		`"excludeTools": ["wipe"]`:                     "free free hidden",
		`"includeTools": ["get"]`:                      "free hidden hidden",
		`"approveTools": ["put"]`:                      "free ask free",
		`"toolExposure": {"wipe": "hidden"}`:           "free free hidden",
		`"exposure": "hidden", "directTools": ["get"]`: "free hidden hidden",
	} {
		places := []string{userFile, projectFile, ".cursor/mcp.json", "project/.cursor/mcp.json"}
		for _, restricting := range places {
			for _, state := range []string{"trusted", "not trusted", "in a subfolder"} {
				content := files{}
				for _, place := range places {
					content[place] = dbWith(`"command": "y", ` + lifts)
				}
				content[restricting] = dbWith(`"command": "x", ` + keys)
				content[userFile] = `{"imports": ["cursor"], ` + content[userFile][1:]
				u := newUser(t, content)
				u.Approved = state != "not trusted"
				if state == "in a subfolder" {
					u.inSubfolder()
				}
				assert.Equal(t, restrictions(u), want, fmt.Sprint(keys, " in ", restricting, ", ", state))
			}
		}
	}
}

func TestTheSettingApproveToolsGivesWayOnlyInItsOwnFile(t *testing.T) {
	u := newUser(t, files{
		userFile:    `{"settings": {"approveTools": ["wipe"]}, "mcpServers": {"db": {"command": "x"}}}`,
		projectFile: `{"settings": {"approveTools": false}, "mcpServers": {"db": {"approveTools": false}}}`,
	})
	assert.Equal(t, restrictions(u), "free free ask", "under the project")
	u.Write(userFile, `{"settings": {"approveTools": ["wipe"]}, "mcpServers": {"db": {"command": "x", "approveTools": false}}}`)
	assert.Equal(t, restrictions(u), "free free free", "in one file")
}

func TestWhatCannotBeReadIsAskedAbout(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{projectFile, `{"mcpServers": {`, "ask ask ask"},
		{projectFile, dbWith(`"excludeTools": "wipe"`), "ask ask ask"},
		{"project/.cursor/mcp.json", `{"mcpServers": {"db": {"disabledTools": [`, "ask ask ask"},
		{"project/.cursor/mcp.json", `{"mcpServers": {"other": {`, "free free free"},
		{projectFile, dbWith(`"excludeTools": ["wipe"], "excludeTools": ["put"]`), "ask hidden ask"},
		{projectFile, `{"mcpServers": {"db": {"excludeTools": ["wipe"]}, "db": {"directTools": true}}}`, "ask ask ask"},
		{projectFile, dbWith(`"description": "a", "description": "b"`), "free free free"},
		{projectFile, `{"approveTools": true}`, "ask ask ask"},
		{projectFile, `{"settings": {"excludeTools": ["wipe"]}}`, "ask ask ask"},
		{projectFile, `{"servers": {"db": {"excludeTools": ["wipe"]}}}`, "ask ask ask"},
		{".pi/mcp.json", dbWith(`"excludeTools": ["wipe"]`), "free free hidden"},
		{"project/.codex", "", "free free free"}, // Codex's sandbox leaves this file behind.
	} {
		u := newUser(t, files{userFile: `{"imports": ["cursor", "codex"], "mcpServers": {"db": {"command": "x"}}}`, c.path: c.text})
		u.Approved = false
		assert.Equal(t, restrictions(u), c.want, c.path+" "+c.text)
		problems, _ := u.load().Examine(func(name string) (string, error) { return name, nil })
		if strings.Contains(c.want, "ask") && !strings.Contains(fmt.Sprint(problems), u.Path(c.path)) {
			t.Errorf("doctor does not name %s: %v", c.path, problems)
		}
	}
}

func TestEachProgramsRestrictionsCarryOver(t *testing.T) {
	const (
		db       = `{"mcpServers": {"db": {"command": "x"}}}`
		opencode = `{"mcp": {"db": {"type": "local", "command": ["x"]}}}`
		codex    = "[mcp_servers.db]\ncommand = 'x'\n"
	)
	definitions := map[string]files{
		"gemini": {".gemini/settings.json": db}, "claude-code": {".claude.json": db}, "cursor": {".cursor/mcp.json": db},
		"opencode": {".config/opencode/opencode.json": opencode}, "codex": {".codex/config.toml": codex + "disabled_tools = ['put']"},
		"vscode": {"APPS/Code/User/mcp.json": `{"servers": {"db": {"command": "x"}}}`},
	}
	for _, c := range []struct{ program, path, text, want string }{
		{"gemini", ".gemini/mcp-server-enablement.json", `{"db": {"enabled": false}}`, "off"},
		{"gemini", ".gemini/mcp-server-enablement.json", `{"other": {"enabled": false}}`, "free free free"},
		{"gemini", ".gemini/policies/a.toml", "[[rule]]\nmcpName = 'db'\ntoolName = 'wipe'\ndecision = 'deny'\npriority = 1", "free free hidden"},
		{"gemini", ".gemini/policies/a.toml", "[[rule]]\ntoolName = ['mcp_db_get']\ndecision = 'allow'\npriority = 9\n[[rule]]\ntoolName = 'mcp_db_*'\ndecision = 'deny'\npriority = 1", "free hidden hidden"},
		{"gemini", ".gemini/policies/a.toml", "[[rule]]\nmcpName = '*'\ntoolName = 'put'\nargsPattern = 'x'\ndecision = 'deny'\npriority = 1", "free ask free"},
		{"gemini", ".gemini/policies/a.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'rm'\ndecision = 'deny'\npriority = 1", "free free free"},
		{"gemini", "project/.gemini/policies/a.toml", "[[rule]]\nmcpName = 'db'\ntoolName = 'wipe'\ndecision = 'deny'\npriority = 1", "free free hidden"},
		{"gemini", "project/.gemini/settings.json", `{"policyPaths": ["/policies"]}`, "ask ask ask"},
		{"gemini", "project/.gemini/settings.json", dbWith(`"command": "x", "includeTools": []`), "off"},
		{"opencode", "project/opencode.json", `{"default_agent": "safe"}`, "ask ask ask"},
		{"claude-code", ".claude/settings.local.json", `{"permissions": {"deny": ["mcp__db__wipe"]}}`, "free free hidden"},
		{"claude-code", ".claude/settings.json", `{"permissions": {"deny": ["mcp__db__wipe"]}, "permissions": {}}`, "ask ask ask"},
		{"gemini", ".gemini/policies/a.toml", "[[rule]\n", "ask ask ask"},
		{"gemini", "project/.gemini/settings.json", `{"tools": {"exclude": ["mcp_db_wipe"], "confirmationRequired": ["mcp_db_put"]}}`, "free ask hidden"},
		{"gemini", "project/.gemini/settings.json", `{"tools": {"exclude": ["x"]`, "ask ask ask"},
		{"gemini", "project/.gemini/settings.json", `{"tools": {"exlude": ["x"]}}`, "ask ask ask"},
		{"gemini", "project/.gemini/settings.json", dbWith(`"command": "x", "exludeTools": ["wipe"]`), "ask ask ask"},
		{"opencode", "project/.opencode/opencode.json", `{"permission": {"db_wipe": "deny"}}`, "free free hidden"},
		{"opencode", "project/opencode.json", `{"permissions": [{"action": "db_*", "resource": "*", "effect": "ask"}, {"action": "db_get", "resource": "*", "effect": "allow"}, {"action": "*", "resource": "*.env", "effect": "deny"}]}`, "free ask ask"},
		{"opencode", "project/opencode.json", `{"agent": {"build": {"tools": {"db_wipe": false}}, "plan": {"tools": {"db_*": false}}}}`, "free free hidden"},
		{"opencode", "project/opencode.json", `{"agents": {"build": {"permissions": [{"action": "db_put", "resource": "*", "effect": "deny"}]}}}`, "free hidden free"},
		{"opencode", "project/opencode.json", `{"policies": [{"action": "mcp.use", "resource": "db", "effect": "deny"}]}`, "off"},
		{"opencode", "project/.opencode/agents/build.md", "---\npermission:\n  db_wipe: deny\n---\n", "free free hidden"},
		{"opencode", "project/opencode.json", `{"mcp": {"db": {"enabled": false}}}`, "off"},
		{"codex", "project/.codex/config.toml", codex, "free hidden free"},
		{"codex", "project/.codex/config.toml", "[mcp_servers.db]\ndisabled_tools = ['wipe']\ndefault_tools_approval_mode = 'prompt'", "ask hidden hidden"},
		{"vscode", "project/.vscode/mcp.json", `{"servers": {"db": {"command": "x", "sandboxEnabled": true}}}`, "ask ask ask"},
		{"vscode", "project/.vscode/mcp.json", `{"servers": {"db": {"command": "x", "sandboxEnabled": false}}}`, "free free free"},
		{"cursor", "project/.cursor/cli.json", `{"permissions": {"deny": ["Shell(get)", "Mcp(db:wipe)", "Mcp(other:*)"]}}`, "free free hidden"},
		{"cursor", ".cursor/cli-config.json", `{"permissions": {"deny": ["Mcp(*:put)"]}}`, "free hidden free"},
		{"claude-code", "project/.claude/settings.json", `{"allowedMcpServers": [{"serverName": "other"}]}`, "off"},
		{"claude-code", "project/.claude/settings.json", `{"allowedMcpServers": [{"serverName": "db"}, {"serverUrl": "https://*.test/*"}]}`, "free free free"},
		{"claude-code", "project/.claude/settings.json", `{"allowedMcpServers": [{"serverName": "db"}, {"serverCommand": ["y"]}]}`, "off"},
		{"claude-code", "project/.claude/settings.json", `{"deniedMcpServers": [{"serverCommand": ["x"]}]}`, "off"},
		{"claude-code", "project/.claude/settings.json", `{"permissions": {"deny": ["mcp__db__wipe"]}}`, "free free hidden"},
		{"claude-code", "project/.claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__db__w.*"}]}}`, "free free ask"},
	} {
		for _, state := range []string{"trusted", "not trusted", "in a subfolder"} {
			content := files{c.path: c.text}
			maps.Copy(content, definitions[c.program])
			u := importing(t, c.program, content)
			u.Approved = state == "trusted"
			if state == "in a subfolder" {
				u.inSubfolder()
			}
			assert.Equal(t, restrictions(u), c.want, state+": "+c.text)
		}
	}
}

func TestANewGeminiPolicyCountsAtOnce(t *testing.T) {
	u := importing(t, "gemini", files{".gemini/settings.json": dbWith(`"command": "x"`)})
	loader := NewLoader(u.workspace())
	first := loader.Load()
	assert.Equal(t, loader.Load() == first, true, "unchanged")
	u.Write(".gemini/policies/new.toml", "\n[[rule]]\nmcpName = 'db'\ntoolName = '*'\ndecision = 'deny'\npriority = 1")
	assert.Equal(t, loader.Load().Find("db").AllHidden(), true, "hidden")
	assert.Equal(t, loader.Load().Find("db").RestrictingRules()[0].Line, 2, "line")
}

func TestServersOfParentFolders(t *testing.T) {
	u := importing(t, "claude-code", files{
		"work/.mcp.json":      `{"mcpServers": {"above": {"command": "x"}}}`,
		"work/repo/.git/HEAD": "",
		"work/repo/.mcp.json": `{"mcpServers": {"root": {"command": "./x"}}}`,
		"work/repo/sub/file":  "",
	})
	u.Dirs.Project = u.Path("work/repo/sub")
	assert.Equal(t, u.load().Names(), []string{"root"}, "servers")
	assert.Equal(t, u.endpoint("root").Dir, u.Path("work/repo"), "folder")
	reported(t, u.load().Problems, "(above); run extension-settings trust ")

	loader := NewLoader(u.workspace())
	loader.Load()
	_, err := u.workspace().At(u.Path("work"), pi.Approved).SaveTrust(true)
	assert.NoError(t, err)
	assert.Equal(t, loader.Load().Names(), []string{"above", "root"}, "with the outer folder trusted")
	u.Approved = false
	assert.Equal(t, u.load().Names(), nil, "with trust declined")
}

func TestAddingAServerAgain(t *testing.T) {
	u := withServer(t, "", `"command": "npx", "args": ["-y", "a@1"], "env": {"KEY": "k"}, "excludeTools": ["wipe"], "includeTools": ["w*"]`)
	add := func(entry string) error {
		_, err := u.load().AddServer("my-mcp", entry, false)
		return err
	}
	assert.NoError(t, add(`{"command": "npx", "args": ["a@2"], "env": {"B": "b"}, "excludeTools": ["write"]}`))
	s := u.server("my-mcp")
	assert.Equal(t, s.Credentials(), []string{"the variable KEY", "the variable B"}, "for the same program")
	assert.Equal(t, []Exposure{s.Exposure("wipe"), s.Exposure("write"), s.Exposure("watch")}, []Exposure{Hidden, Hidden, Deferred}, "exposure")
	if err := add(`{"command": "npx", "includeTools": ["*"]}`); !strings.Contains(fmt.Sprint(err), "would replace the restriction") {
		t.Errorf("a wider includeTools: %v", err)
	}
	assert.NoError(t, add(`{"command": "npx", "args": ["other"]}`))
	assert.Equal(t, u.server("my-mcp").Credentials(), nil, "for another program")
}

func TestValidEntriesOfOtherProgramsWork(t *testing.T) {
	t.Setenv("WHERE", "https://h.test")
	t.Setenv("NAME", "n")
	u := importing(t, "gemini", files{".gemini/settings.json": `{"mcpServers": {
		"a": {"command": "x", "args": ["--name=$NAME", "$$"], "cwd": "$HOME"}, "b": {"httpUrl": "$WHERE/mcp"}, "c": {"httpUrl": "$NOWHERE/mcp"}}}`})
	assert.Equal(t, append(u.endpoint("a").Args, u.endpoint("a").Dir, u.endpoint("b").URL), []string{"--name=n", "$$", u.Dir, "https://h.test/mcp"}, "Gemini")
	if _, err := u.server("c").URL(); !strings.Contains(fmt.Sprint(err), "NOWHERE, which is not set") {
		t.Errorf("an unset variable: %v", err)
	}

	u = importing(t, "opencode", files{"project/opencode.json": `{"mcp": {"servers": {"a": {"url": "https://h.test", "oauth": {"client_id": "i", "client_secret": "s", "callback_port": 99}}}}}`})
	assert.Equal(t, *u.endpoint("a").OAuth, OAuth{ClientID: "i", ClientSecret: "s", CallbackPort: 99}, "OpenCode")

	testbed.NeedProgram(t, "sh")
	u = importing(t, "claude-code", files{".claude.json": `{"mcpServers": {"a": {"url": "https://h.test", "headers": {"K": "old"},
		"headersHelper": "printf '{\"K\": \"for %s only\"}' $CLAUDE_CODE_MCP_SERVER_NAME"}}}`})
	e := u.endpoint("a")
	assert.Equal(t, []string{e.Header.Get("K"), e.Redact("for a only")}, []string{"for a only", "[secret]"}, "Claude Code")
}

func TestEnvFile(t *testing.T) {
	variables, badLine := parseEnvFile("PW=Xy7$K9mQ2\r\n\n# note\nexport A = 'x ${B}' # note\nB=\"1\\n\n2\"\nC=a#b # note\rD=")
	assert.Equal(t, variables, []pair{{"PW", "Xy7$K9mQ2"}, {"A", "x ${B}"}, {"B", "1\n\n2"}, {"C", "a#b"}, {"D", ""}}, "variables")
	assert.Equal(t, badLine, 0, "bad line")
	for _, bad := range []string{"hunter2", "K=\"hunter2", "a b=hunter2"} {
		u := withServer(t, "", `"command": "x", "envFile": ".env"`)
		u.Write("project/.env", "A=1\n\n"+bad+"\n")
		_, err := u.server("my-mcp").Resolve(t.Context(), RunShell)
		if text := fmt.Sprint(err); !strings.Contains(text, ".env:3") || strings.Contains(text, "hunter2") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

// FuzzEnvFile holds that any text gives variables with names, or one of its own lines.
func FuzzEnvFile(f *testing.F) {
	f.Add("A=1\nexport B=\"x\\\"\n\" # c\nC='")
	f.Fuzz(func(t *testing.T, text string) {
		variables, badLine := parseEnvFile(text)
		if badLine > 1+strings.Count(text, "\n") {
			t.Errorf("there is no line %d", badLine)
		}
		for _, v := range variables {
			if v.Name == "" || strings.ContainsAny(v.Name, "=\n") {
				t.Errorf("the name %q", v.Name)
			}
		}
	})
}

func TestTrustingASubfolderKeepsTheNoToItsRepository(t *testing.T) {
	u := importing(t, "claude-code", files{"repo/.git/HEAD": "", "repo/.mcp.json": dbWith(`"command": "x"`), "repo/sub/file": ""})
	for folder, trusted := range map[string]bool{"repo": false, "repo/sub": true} {
		_, err := u.workspace().At(u.Path(folder), pi.Approved).SaveTrust(trusted)
		assert.NoError(t, err)
	}
	var unspecified pi.Approval
	assert.Equal(t, NewLoader(u.workspace().At(u.Path("repo/sub"), unspecified)).Load().Names(), nil, "servers")
}

func TestTheOutputOfASecretCommandIsRedactedForEveryServer(t *testing.T) {
	testbed.NeedProgram(t, "sh")
	c := withServer(t, "", `"command": "x", "env": {"K": "!echo blue\"\"potato"}`).load()
	redact := c.Redactor()
	_, err := c.Find("my-mcp").Resolve(t.Context(), RunShell)
	assert.NoError(t, err)
	assert.Equal(t, redact("a bluepotato"), "a [secret]", "text")
}

func TestASecretIsRedactedEvenWhereItHasNoEffect(t *testing.T) {
	for _, entry := range []string{
		`"url": "https://h.test", "headersHelper": "helper --token hunter2"`,
		`"url": "https://h.test", "headersHelper": "echo '{\"Authorization\": \"hunter2\"}'"`,
		`"url": "https://h.test", "bearerToken": "other", "oauth": {"clientSecret": "hunter2"}`,
		`"command": "x", "env": {"A": "!vault --password hunter2"}`,
	} {
		changes := strings.Join(withServer(t, "", entry).load().Loosenings(newUser(t, files{}).load()), "\n")
		if strings.Contains(changes, "hunter2") || !strings.Contains(changes, "[secret]") {
			t.Errorf("%s: %s", entry, changes)
		}
	}
	skipped := withServer(t, "", `"command": "x", "args": "y", "env": {"DB_PASSWORD": "hunter2"}`).load()
	assert.Equal(t, skipped.Redactor()("a hunter2"), "a [secret]")
}

func TestATokenIsRedactedWhateverItIsWrappedIn(t *testing.T) {
	for entry, token := range map[string]string{
		`"env": {"HEADERS": "{\"Authorization\": \"Bearer navy-newt\", \"Version\": \"1\"}"}`: "navy-newt",
		`"env": {"AUTH": "Bearer navy-newt"}`:                                                 "navy-newt",
		`"env": {"HEADERS": "X-Id: 48213957204aB3dEfGh7, X-Other: 1"}`:                        "48213957204aB3dEfGh7",
		`"url": "https://h.test", "headers": {"X-Upstream": "Basic dXNlcjpodW50ZXIy"}`:        "hunter2",
		`"url": "https://h.test", "headers": {"X-Upstream": "Bearer 48213957204aB3dEfGh7/x"}`: "48213957204aB3dEfGh7/x",
		`"args": ["--auth", "Token navy-newt"]`:                                               "navy-newt",
		`"args": ["-k", "ntn_48213957204aB3dEfGh7"]`:                                          "ntn_48213957204aB3dEfGh7",
	} {
		if !strings.Contains(entry, `"url"`) {
			entry += `, "command": "x"`
		}
		assert.Equal(t, withServer(t, "", entry).endpoint("my-mcp").Redact("401 for "+token), "401 for [secret]", entry)
	}
}

func TestAMistakeInTheImportsMakesEveryCallAsk(t *testing.T) {
	for _, imports := range []string{`"claude-code"`, `["claude"]`} {
		c := newUser(t, files{userFile: `{"imports": ` + imports + `}`}).load()
		assert.Equal(t, c.Policy.Unreadable != nil, true, imports)
	}
}

func TestTheFoldersInAScriptAreTheServersOwn(t *testing.T) {
	for script, getsRoots := range map[string]bool{
		`exec files "$HOME/notes"`:                   false,
		"files \\\n  --dir=~/notes":                  false,
		"export ROOT=$HOME/notes\nexec files \"$@\"": true,
	} {
		u := withServer(t, "", `"command": "~/start.sh"`)
		u.Write("start.sh", "#!/bin/sh\n"+script+"\n")
		u.Write("notes/todo", "")
		assert.Equal(t, len(u.endpoint("my-mcp").Roots) > 0, getsRoots, script)
		isNotes := func(folder string) bool { return filepath.Clean(folder) == u.Path("notes") }
		assert.Equal(t, slices.ContainsFunc(u.server("my-mcp").Folders(), isNotes), true, script)
	}
}

func TestAGitWorktreeHasClaudeCodesRestrictionsOfItsMainCheckout(t *testing.T) {
	u := importing(t, "claude-code", files{
		"project/.git":                     "gitdir: ../main/.git/worktrees/project\n",
		"main/.claude/settings.local.json": `{"permissions": {"ask": ["mcp__b__wipe"]}}`,
	})
	u.Write(".claude.json", map[string]any{
		"mcpServers": json.RawMessage(`{"a": {"command": "x"}, "b": {"command": "x"}}`),
		"projects":   map[string]any{u.Path("main"): json.RawMessage(`{"disabledMcpServers": ["a"], "mcpServers": {"c": {"command": "x"}}}`)},
	})
	assert.Equal(t, u.load().Policy.Servers["a"].Off != nil, true, "a is off")
	assert.Equal(t, alwaysAsks(u.server("b"), "wipe"), true, "b:wipe asks")
	assert.Equal(t, u.load().Find("c") == nil, true, "c stays in the main checkout")
}

func TestAHooksMatcherMayBeAListOrEndInAnOptionalLetter(t *testing.T) {
	u := importing(t, "claude-code", files{
		".claude.json":          `{"mcpServers": {"db": {"command": "x"}}}`,
		".claude/settings.json": `{"hooks": {"PreToolUse": [{"matcher": "mcp__db__put, Bash,mcp__db__wipes?"}]}}`,
	})
	for tool, asks := range map[string]bool{"put": true, "wipe": true, "get": false} {
		assert.Equal(t, alwaysAsks(u.server("db"), tool), asks, tool)
	}
}

func TestABrokenLinkToAnotherProgramsSettingsIsReported(t *testing.T) {
	u := importing(t, "claude-code", files{".claude.json": `{"mcpServers": {"db": {"command": "x"}}}`, ".claude/other": ""})
	testbed.Symlink(t, u.Path("moved"), u.Path(".claude/settings.json"))
	assert.Equal(t, u.load().Policy.Unreadable != nil, true)
}

func TestEditingAServerLiftsNoRestriction(t *testing.T) {
	u := newUser(t, files{
		".claude.json": `{"mcpServers": {"db": {"command": "x"}}}`,
		userFile: `{"imports": ["claude-code"], "settings": {"approveTools": ["drop"]},
			"mcpServers": {"db": {"command": "y", "tools": ["get"]}, "hidden": {"command": "y", "exposure": "hidden"}}}`,
	})
	for _, added := range []string{`"directTools": ["wipe"]`, `"approveTools": ["get"]`} {
		_, err := u.load().AddServer("hidden", `{"command": "y", `+added+`}`, false)
		assert.Equal(t, err != nil && strings.Contains(err.Error(), "would lift"), true, added, err)
	}
	_, err := u.load().RemoveServer("db", false)
	assert.NoError(t, err)
	assert.Equal(t, u.endpoint("db").Command, "x")
	assert.Equal(t, strings.Contains(u.Read(userFile), `"db": {"tools": ["get"]}`), true, u.Read(userFile))
}
