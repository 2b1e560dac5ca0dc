package config

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func (u *user) must(path string, err error) string {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
	return path
}

func TestSwitchingOffWritesTheKeysOfPiAndOfTheAdapter(t *testing.T) {
	// Each file is written with the edit between « and ».
	for _, text := range []string{
		`{"mcpServers": {"a": {"command": "x"«, "enabled": false, "disabled": true»}}} // mine`,
		"{\r\n\t\"imports\": [],\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {\r\n\t\t\t\"command\": \"x\"«,\r\n\t\t\t\"enabled\": false,\r\n\t\t\t\"disabled\": true»\r\n\t\t}\r\n\t}\r\n}\r\n",
	} {
		before, rest, _ := strings.Cut(text, "«")
		edit, after, _ := strings.Cut(rest, "»")
		u := newUser(t, files{userFile: before + after})
		u.must(u.load().SetEnabled("a", false))
		assert.Equal(t, u.Read(userFile), before+edit+after, "file")
		assert.Equal(t, u.server("a").Enabled, false, "on")
		u.must(u.load().SetEnabled("a", true))
		assert.Equal(t, u.server("a").Enabled, true, "on again")
	}
}

func TestSwitchingSetsBothKeysIfBothAreThere(t *testing.T) {
	u := withServer(t, "", `"command": "x", "enabled": false, "disabled": true`)
	u.must(u.load().SetEnabled("my-mcp", true))
	assert.Equal(t, u.server("my-mcp").Enabled, true, "on")
}

func TestEditsGoWhereTheyTakeEffect(t *testing.T) {
	const cursor = `{"mcpServers": {"imported": {"command": "x", "directTools": ["old"]}}}`
	u := newUser(t, files{
		userFile:                   `{"imports": ["cursor"], "mcpServers": {"own": {"command": "x"}, "adjusted": {"command": "x", "directTools": ["old"]}}}`,
		projectFile:                `{"mcpServers": {"adjusted": {"enabled": true}, "local": {"command": "x", "directTools": ["old"]}}}`,
		".cursor/mcp.json":         cursor,
		"project/.cursor/mcp.json": `{"mcpServers": {"shipped": {"command": "x", "directTools": false}}}`,
	})
	for name, file := range map[string]string{"own": userFile, "imported": userFile, "adjusted": projectFile, "local": projectFile, "shipped": projectFile} {
		old := u.server(name).Exposure("old")
		assert.Equal(t, u.must(u.load().MakeDirect(name, []string{"new"})), u.Path(file), name)
		assert.Equal(t, u.must(u.load().SetEnabled(name, false)), u.Path(file), name)
		if s := u.server(name); s.Enabled || s.Exposure("new") != Direct || s.Exposure("old") != old {
			t.Errorf("%s: got %+v", name, s)
		}
	}
	assert.Equal(t, u.Read(".cursor/mcp.json"), cursor, "the other program's file")

	u.Write(".cursor/mcp.json", "{}")
	reported(t, u.load().Problems)
}

func TestSwitchingInOneProject(t *testing.T) {
	u := withServer(t, "", `"command": "x"`)
	u.Approved = false
	if _, err := u.load().SetEnabledInProject("my-mcp", false); err == nil || u.exists(projectFile) {
		t.Errorf("in a project that is not trusted: %v", err)
	}
	u.Approved = true
	u.must(u.load().SetEnabledInProject("my-mcp", false))
	assert.Equal(t, u.server("my-mcp").Enabled, false, "here")
	u.Dirs.Project = u.Path("tmp")
	assert.Equal(t, u.server("my-mcp").Enabled, true, "elsewhere")
}

func TestWhatCanBeMadeDirect(t *testing.T) {
	for entry, want := range map[string]bool{
		``:                                  true,
		`"toolExposure": {"t": "codemode"}`: true,
		`"directTools": true`:               false,
		`"excludeTools": ["t"]`:             false,
		`"exposure": "direct", "toolExposure": {"t": "deferred"}`: false,
	} {
		s := withServer(t, "", `"command": "x",`+entry).server("my-mcp")
		assert.Equal(t, s.CanMakeDirect("t"), want, entry)
		assert.Equal(t, s.CanMakeDirect("t*"), false, entry+" with a wildcard")
	}
}

func TestAnInheritedListOfDirectToolsKeepsItsOrder(t *testing.T) {
	u := newUser(t, files{
		userFile:    `{"mcpServers": {"a": {"command": "x", "directTools": ["z", "b*", "a"]}}}`,
		projectFile: `{"mcpServers": {"a": {"description": "here"}}}`,
	})
	if _, err := u.load().MakeDirect("a", []string{"n"}); err != nil {
		t.Fatal(err)
	}
	assert.Equal(t, u.server("a").tools.direct.Written, []string{"z", "b*", "a", "n"}, "directTools")
}

func TestSetToolExposureKeepsWhatTheEntryInherits(t *testing.T) {
	u := importing(t, "cursor", files{".cursor/mcp.json": `{"mcpServers": {"a": {"command": "x",
		"directTools": ["read", "list"], "excludeTools": ["drop"], "toolExposure": {"wipe*": "hidden"}}}}`})
	for tool, exposure := range map[string]Exposure{"read": Deferred, "write": Direct, "list": Hidden} {
		if _, err := u.load().SetToolExposure("a", tool, exposure); err != nil {
			t.Fatal(err)
		}
		assert.Equal(t, u.server("a").Exposure(tool), exposure, tool)
	}
	assert.Equal(t, u.server("a").Exposure("wipe_all"), Hidden, "an inherited pattern")
	if _, err := u.load().SetToolExposure("a", "drop", Direct); err == nil {
		t.Error("an excluded tool was said to be direct")
	}
}

func TestSetSetting(t *testing.T) {
	u := newUser(t, nil)
	for _, setting := range u.load().SettingsAsWritten() {
		if _, err := u.load().SetSetting(setting.Key, setting.Default); err != nil {
			t.Errorf("%s: %v", setting.Key, err)
		}
		if _, err := u.load().SetSetting(setting.Key, `"nonsense"`); err == nil {
			t.Errorf("%s takes anything", setting.Key)
		}
	}
	for _, setting := range u.load().SettingsAsWritten() {
		assert.Equal(t, setting.Written, setting.Default, setting.Key)
	}
	reported(t, u.load().Problems)
}
