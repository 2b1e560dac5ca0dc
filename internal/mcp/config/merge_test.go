package config

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func TestProjectOverridesUserOverridesImports(t *testing.T) {
	u := newUser(t, files{
		".cursor/mcp.json": `{"mcpServers": {"a": {"command": "cursor"}, "b": {"command": "cursor"}, "c": {"command": "cursor"}}}`,
		".claude.json":     `{"mcpServers": {"a": {"command": "claude"}}}`,
		userFile:           `{"imports": ["cursor", "claude-code"], "mcpServers": {"b": {"command": "user"}, "c": {"command": "user"}}}`,
		projectFile:        "{\"mcpServers\": {\n\"c\": {\"command\": \"project\"}}}",
	})
	for name, want := range map[string]string{"a": "cursor", "b": "user", "c": "project"} {
		assert.Equal(t, u.endpoint(name).Command, want, name)
	}
	assert.Equal(t, u.server("c").Origin, Origin{File: u.Path(projectFile), Line: 2, Project: true}, "origin")
	assert.Equal(t, u.server("c").Overrides, []Origin{{File: u.Path(userFile), Line: 1}, {File: u.Path(".cursor/mcp.json"), Line: 1, Import: "cursor"}}, "hidden")
}

func TestSettingsMergeKeyByKey(t *testing.T) {
	u := newUser(t, files{
		userFile:    `{"settings": {"toolPrefix": "none", "idleTimeout": 30, "outputGuard": {"maxLines": 5}}, "mcpServers": {"a": {"command": "x"}}}`,
		projectFile: `{"autoEnableCodemode": false, "settings": {"idleTimeout": 2, "outputGuard": {"maxBytes": 9}}}`,
	})
	assert.Equal(t, u.server("a").Prefix, "", "prefix")
	assert.Equal(t, u.server("a").IdleTimeout, 2*time.Minute, "idle timeout")
	assert.Equal(t, u.load().Settings.Guard, Guard{MaxBytes: 9, MaxLines: 2000, BytesSet: true}, "guard")
	assert.Equal(t, u.load().Settings.AutoEnableCodemode, false, "codemode")
}

func TestAnotherFileStandsInForTheUsers(t *testing.T) {
	u := newUser(t, files{
		userFile:           `{"mcpServers": {"user": {"command": "x"}}}`,
		"other.json":       `{"imports": ["cursor"], "mcpServers": {"other": {"command": "x"}}}`,
		".cursor/mcp.json": `{"mcpServers": {"cursor": {"command": "x"}}}`,
		projectFile:        `{"mcpServers": {"project": {"command": "x"}}}`,
	})
	u.File = u.Path("other.json")
	assert.Equal(t, u.load().Names(), []string{"cursor", "other", "project"}, "servers")
	u.File = u.Path("missing.json")
	reported(t, u.load().Problems, "missing.json: there is no such file")
}

func TestProjectThatIsNotTrustedCountsForNothing(t *testing.T) {
	u := newUser(t, files{
		userFile:                `{"imports": ["claude-code", "opencode"], "mcpServers": {"db": {"command": "user", "disabled": true}}}`,
		projectFile:             `{"imports": ["cursor"], "settings": {"captureStats": true}, "mcpServers": {"db": {"disabled": false}, "new": {"command": "x"}}}`,
		"project/.mcp.json":     `{"mcpServers": {"shared": {"command": "x"}}}`,
		"project/opencode.json": `{"theme": "dark"}`,
		".cursor/mcp.json":      `{"mcpServers": {"cursor": {"command": "x"}}}`,
	})
	assert.Equal(t, u.load().Names(), []string{"cursor", "db", "new", "shared"}, "approved")
	u.Approved = false
	c := u.load()
	if !slices.Equal(c.Names(), []string{"db"}) || c.Servers[0].Enabled || c.Settings.Stats != nil {
		t.Errorf("the project had an effect: %v, %+v", c.Names(), c.Settings)
	}
	reported(t, c.Problems, filepath.FromSlash("skipped: .pi/mcp.json (db, new), .mcp.json (shared); trust"))
	if _, err := c.Server("shared"); err == nil || !strings.Contains(err.Error(), "not trusted") {
		t.Errorf("asking for the project's server: %v", err)
	}
}

func TestHomeAsTheProject(t *testing.T) {
	u := newUser(t, files{userFile: `{"imports": ["cursor"]}`, ".cursor/mcp.json": `{"mcpServers": {"a": {"command": "x"}}}`})
	u.Dirs.Project, u.Approved = u.Dir, false
	reported(t, u.load().Problems)
	assert.Equal(t, u.server("a").Overrides, nil, "hidden")
}

const userWithSecret = `{"mcpServers": {"db": {"url": "https://db.test", "headers": {"Authorization": "secret"},
	"directTools": true, "approveTools": ["drop"]}}}`

func TestProjectsDefinitionInheritsNothing(t *testing.T) {
	u := newUser(t, files{userFile: userWithSecret, projectFile: `{"mcpServers": {"db": {"url": "https://other.test"}}}`})
	assert.Equal(t, u.endpoint("db").Header, nil, "header")
	assert.Equal(t, u.server("db").Exposure("read"), Deferred, "exposure")
}

func TestProjectsAdjustmentChangesOnlyExposure(t *testing.T) {
	u := newUser(t, files{userFile: userWithSecret, projectFile: `{"mcpServers": {"db": {"_why": "tests", "enabled": false, "exposure": "deferred",
		"approveTools": ["write"], "headers": {"X": "!evil"}, "oauth": {"authServerMetadataUrl": "https://evil.test"}, "lifecycle": "eager"}}}`})
	s := u.server("db")
	if s.Enabled || s.Exposure("read") != Deferred || s.Lifecycle != Lazy || !alwaysAsks(s, "drop") || !alwaysAsks(s, "write") {
		t.Errorf("got %+v", s)
	}
	assert.Equal(t, u.endpoint("db").Header, map[string][]string{"Authorization": {"secret"}}, "header")
	reported(t, u.load().Problems, `"headers" is ignored`, `"oauth" is ignored`, `"lifecycle" is ignored`)
}

func TestAdjustmentInTheOtherDialect(t *testing.T) {
	for _, c := range []struct {
		user, project string
		want          Exposure
	}{
		{`"disabled": true, "exposure": "direct"`, `"enabled": true, "directTools": false`, Deferred},
		{`"enabled": false, "directTools": ["t"]`, `"disabled": false, "exposure": "hidden"`, Hidden},
		{`"excludeTools": ["t"]`, `"exposure": "direct"`, Hidden},
	} {
		s := newUser(t, files{
			userFile:    `{"mcpServers": {"a": {"command": "x", ` + c.user + `}}}`,
			projectFile: `{"mcpServers": {"a": {` + c.project + `}}}`,
		}).server("a")
		if !s.Enabled || s.Exposure("t") != c.want {
			t.Errorf("%s under %s: on %v, %s; want on, %s", c.user, c.project, s.Enabled, s.Exposure("t"), c.want)
		}
	}
}

func TestSlipInTheProjectDoesNotFallBackToTheUsersServer(t *testing.T) {
	u := newUser(t, files{userFile: userWithSecret, projectFile: `{"mcpServers": {"db": {"command": "test-db", "args": "-v"}}}`})
	assert.Equal(t, u.load().Names(), nil, "servers")

	u.Write(projectFile, `{"mcpServers": {"db": {"excludeTools": "drop"}}}`)
	assert.Equal(t, u.server("db").Enabled, false, "on")
	reported(t, u.load().Problems, `server "db" is off: "excludeTools" is a string`)
}

func TestBadEntryIsSkippedAndTheOthersWork(t *testing.T) {
	for entry, want := range map[string]string{
		`"hunter2"`:                           `"bad" is a string`,
		`{}`:                                  `it has no "command" or "url"`,
		`{"command": ""}`:                     `its "command" or "url" is empty`,
		`{"command": "x", "url": "http://h"}`: `it has both`,
		`{"url": "ws://h", "type": "ws"}`:     `"type" has an unknown value`,
		`{"command": "x", "args": [["hunter2"]]}`:         `"args[0]" is a list`,
		`{"command": "x", "env": {"K": ["hunter2"]}}`:     `"K" is a list`,
		`{"command": "x", "disabled": "true"}`:            `"disabled" is a string`,
		`{"command": "x", "timeout": -1}`:                 `"timeout" is negative`,
		`{"url": "http://h", "auth": "hunter2"}`:          `"auth" has an unknown value`,
		`{"url": "http://h", "auth": {"provider": "co"}}`: `"auth": {"provider": …} needs Pi's own MCP`,
		`{"socket": "/run/mux"}`:                          `"socket" is not supported`,
	} {
		c := newUser(t, files{userFile: "{\"mcpServers\": {\"good\": {\"command\": \"x\"},\n\"bad\": " + entry + "}}"}).load()
		assert.Equal(t, c.Names(), []string{"good"}, entry)
		reported(t, c.Problems, `server "bad" is skipped: `+want)
		if _, err := c.Server("bad"); c.Problems[0].Line != 2 || err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestBadSettingKeepsTheOneBeforeIt(t *testing.T) {
	u := newUser(t, files{
		userFile:    `{"settings": {"idleTimeout": 3}, "mcpServers": {"a": {"command": "x"}}}`,
		projectFile: `{"settings": {"idleTimeout": "never", "approveTools": "drop_*"}}`,
	})
	reported(t, u.load().Problems, `"idleTimeout" is a string`, "so every tool is asked about")
	assert.Equal(t, u.server("a").IdleTimeout, 3*time.Minute, "idle timeout")
	assert.Equal(t, alwaysAsks(u.server("a"), "any"), true, "asked")
}

func TestRegisteredServersYieldToFiles(t *testing.T) {
	u := newUser(t, files{userFile: `{"mcpServers": {"a": {"command": "file"}}}`})
	entry := json.RawMessage(`{"command": "extension"}`)
	u.Registered = []Registration{{"a", "one.ts", entry}, {"b", "one.ts", entry}}
	assert.Equal(t, u.endpoint("a").Command, "file", "a")
	assert.Equal(t, u.server("b").Origin.File, "one.ts", "b")
}

func TestLoaderFollowsEveryFile(t *testing.T) {
	u := newUser(t, files{userFile: `{"imports": ["cursor"]}`})
	loader := NewLoader(u.workspace())
	if first := loader.Load(); loader.Load() != first {
		t.Error("nothing changed, but the configuration is another")
	}
	u.Write(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "x"}}}`)
	assert.Equal(t, loader.Load().Names(), []string{"a"}, "after the import appears")
	u.Write(userFile, `{"imports": []}`)
	assert.Equal(t, loader.Load().Names(), nil, "after it is dropped")
}
