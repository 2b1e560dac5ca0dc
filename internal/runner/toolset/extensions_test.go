package toolset_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/runner/toolset"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

func TestExclusionsMatchAnExtensionHoweverItIsWritten(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "extensions")
	path := filepath.Join(folder, "loose.ts")
	for _, c := range []struct {
		excluded, configured string
		dropped              bool
	}{
		{"npm:@a/b", "npm:@a/b@1.2.3", true},
		{"@a/b@1", "npm:@a/b", true},
		{"git:github.com/a/b", "https://github.com/a/b.git@v2", true},
		{"git:git@github.com:a/b", "git:github.com/a/b", true},
		{"./tools/", "./tools", true},
		{"npm:@a/b", "npm:@a/bc", false},
		{filepath.Join(folder, "@a", "b"), filepath.Join(folder, "@a", "c"), false},
		{"npm:", "", false},
		{"loose", "", true},
		{"loose.ts", "", true},
		{"./extensions/loose.ts", "", true},
		{path, "", true},
		{folder, "", true},
		{"oose.ts", "", false},
	} {
		loaded := []toolset.Extension{{Path: path, Package: c.configured}}
		kept, _ := toolset.ChooseExtensions(agentOf(t), toolset.Exclusions{Sources: []string{c.excluded}}, loaded, &toolset.Parent{})
		if (len(kept) == 0) != c.dropped {
			t.Errorf("%+v: kept %v", c, kept)
		}
	}
}

func TestAnAgentsListsChooseExtensionsAndTheirTools(t *testing.T) {
	loaded := []toolset.Extension{
		{Path: "/x/index.ts", Package: "npm:@me/pi-fff@2"},
		{Path: "/x/ssh.ts"},
		{Path: "/x/notify.ts"},
		{Path: "/y/index.ts", Package: "npm:@gotgenes/pi-permission-system"},
	}
	for _, c := range []struct {
		written, want string
		mcp           bool
	}{
		{"", "pi-fff ssh pi-permission-system", true},
		{"extensions: true", "pi-fff ssh notify pi-permission-system", true},
		{"extensions: false", "ssh pi-permission-system", false},
		{"extensions: false\ntools: bash, ffgrep", "pi-fff ssh pi-permission-system", false},
		{"isolated: true", "ssh pi-permission-system", false},
		{"extensions: [notify, pi-mcp-adapter]", "ssh notify pi-permission-system", true},
		{"exclude_extensions: pi-fff, ssh, pi-permission-system", "pi-permission-system", true},
	} {
		parent := toolset.Parent{Tools: []toolset.Tool{
			{Name: "ffgrep", Active: true, Source: "npm /x/index.ts"}, {Name: "bash", Active: true, Source: "local /x/ssh.ts"},
		}}
		agent := agentOf(t, c.written)
		kept, _ := toolset.ChooseExtensions(agent, toolset.Exclusions{}, loaded, &parent)
		set, err := toolset.Resolve(agent, parent)
		assert.NoError(t, err)
		var used []string
		for _, x := range kept {
			if set.Uses(x, toolset.Instance{Events: []string{"session_start", "agent_end"}}) {
				used = append(used, pi.ExtensionName(x.Package+strings.TrimSuffix(x.Path, "index.ts")[2:]))
			}
		}
		assert.Equal(t, strings.Join(used, " "), c.want)
		assert.Equal(t, strings.Contains(sorted(set.Active), "ffgrep"), strings.Contains(c.want, "pi-fff"))
		assert.Equal(t, set.Allows(query), c.mcp)
	}
}
