package config

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestProjectOverridesUserOverridesImports(t *testing.T) {
	u := newUser(t, files{
		".cursor/mcp.json": `{"mcpServers": {"a": {"command": "cursor"}, "b": {"command": "cursor"}, "c": {"command": "cursor"}}}`,
		".claude.json":     `{"mcpServers": {"a": {"command": "claude"}}}`,
		userFile:           `{"imports": ["cursor", "claude-code"], "mcpServers": {"b": {"command": "user"}, "c": {"command": "user"}}}`,
		projectFile:        "{\"mcpServers\": {\n\"c\": {\"command\": \"project\"}}}",
	})
	for name, want := range map[string]string{"a": "cursor", "b": "user", "c": "project"} {
		equal(t, name, u.endpoint(name).Command, want)
	}
	equal(t, "origin", u.server("c").Origin, Origin{File: u.Path(projectFile), Line: 2, Project: true})
	equal(t, "hidden", u.server("c").Overrides, []Origin{{File: u.Path(userFile), Line: 1}, {File: u.Path(".cursor/mcp.json"), Line: 1, Import: "cursor"}})
}

func TestSettingsMergeKeyByKey(t *testing.T) {
	u := newUser(t, files{
		userFile:    `{"settings": {"toolPrefix": "none", "idleTimeout": 30, "outputGuard": {"maxLines": 5}}, "mcpServers": {"a": {"command": "x"}}}`,
		projectFile: `{"autoEnableCodemode": false, "settings": {"idleTimeout": 2, "outputGuard": {"maxBytes": 9}}}`,
	})
	equal(t, "prefix", u.server("a").Prefix, "")
	equal(t, "idle timeout", u.server("a").IdleTimeout, 2*time.Minute)
	equal(t, "guard", u.load().Settings.Guard, Guard{MaxBytes: 9, MaxLines: 2000})
	equal(t, "codemode", u.load().Settings.AutoEnableCodemode, false)
}

func TestAnotherFileStandsInForTheUsers(t *testing.T) {
	u := newUser(t, files{
		userFile:           `{"mcpServers": {"user": {"command": "x"}}}`,
		"other.json":       `{"imports": ["cursor"], "mcpServers": {"other": {"command": "x"}}}`,
		".cursor/mcp.json": `{"mcpServers": {"cursor": {"command": "x"}}}`,
		projectFile:        `{"mcpServers": {"project": {"command": "x"}}}`,
	})
	u.File = u.Path("other.json")
	equal(t, "servers", u.load().Names(), []string{"cursor", "other", "project"})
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
	equal(t, "approved", u.load().Names(), []string{"cursor", "db", "new", "shared"})
	u.Approved = false
	c := u.load()
	if !slices.Equal(c.Names(), []string{"db"}) || c.Servers[0].Enabled || c.Settings.Stats != nil {
		t.Errorf("the project had an effect: %v, %+v", c.Names(), c.Settings)
	}
	reported(t, c.Problems, "skipped: .pi/mcp.json (db, new), .mcp.json (shared); trust")
	if _, err := c.Server("shared"); err == nil || !strings.Contains(err.Error(), "not trusted") {
		t.Errorf("asking for the project's server: %v", err)
	}
}

func TestHomeAsTheProject(t *testing.T) {
	u := newUser(t, files{userFile: `{"imports": ["cursor"]}`, ".cursor/mcp.json": `{"mcpServers": {"a": {"command": "x"}}}`})
	u.Dirs.Project, u.Approved = u.Dir, false
	reported(t, u.load().Problems)
	equal(t, "hidden", u.server("a").Overrides, nil)
}

const userWithSecret = `{"mcpServers": {"db": {"url": "https://db.test", "headers": {"Authorization": "secret"},
	"directTools": true, "approveTools": ["drop"]}}}`

func TestProjectsDefinitionInheritsNothing(t *testing.T) {
	u := newUser(t, files{userFile: userWithSecret, projectFile: `{"mcpServers": {"db": {"url": "https://other.test"}}}`})
	equal(t, "header", u.endpoint("db").Header, nil)
	equal(t, "exposure", u.server("db").Exposure("read"), Deferred)
}

func TestProjectsAdjustmentChangesOnlyExposure(t *testing.T) {
	u := newUser(t, files{userFile: userWithSecret, projectFile: `{"mcpServers": {"db": {"_why": "tests", "enabled": false, "exposure": "deferred",
		"approveTools": ["write"], "headers": {"X": "!evil"}, "oauth": {"authServerMetadataUrl": "https://evil.test"}, "lifecycle": "eager"}}}`})
	s := u.server("db")
	if s.Enabled || s.Exposure("read") != Deferred || s.Lifecycle != Lazy || !alwaysAsks(s, "drop") || !alwaysAsks(s, "write") {
		t.Errorf("got %+v", s)
	}
	equal(t, "header", u.endpoint("db").Header, map[string][]string{"Authorization": {"secret"}})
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
	equal(t, "servers", u.load().Names(), nil)

	u.Write(projectFile, `{"mcpServers": {"db": {"excludeTools": "drop"}}}`)
	equal(t, "on", u.server("db").Enabled, false)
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
		equal(t, entry, c.Names(), []string{"good"})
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
	equal(t, "idle timeout", u.server("a").IdleTimeout, 3*time.Minute)
	equal(t, "asked", alwaysAsks(u.server("a"), "any"), true)
}

func TestRegisteredServersYieldToFiles(t *testing.T) {
	u := newUser(t, files{userFile: `{"mcpServers": {"a": {"command": "file"}}}`})
	entry := json.RawMessage(`{"command": "extension"}`)
	u.Registered = []Registration{{"a", "one.ts", entry}, {"b", "one.ts", entry}}
	equal(t, "a", u.endpoint("a").Command, "file")
	equal(t, "b", u.server("b").Origin.File, "one.ts")
}

func TestLoaderFollowsEveryFile(t *testing.T) {
	u := newUser(t, files{userFile: `{"imports": ["cursor"]}`})
	loader := NewLoader(u.workspace())
	if first := loader.Load(); loader.Load() != first {
		t.Error("nothing changed, but the configuration is another")
	}
	u.Write(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "x"}}}`)
	equal(t, "after the import appears", loader.Load().Names(), []string{"a"})
	u.Write(userFile, `{"imports": []}`)
	equal(t, "after it is dropped", loader.Load().Names(), nil)
}
