package pi_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/extensionsettings/extension-settings/internal/pi"
)

func newDirs(t *testing.T) pi.Dirs {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	dirs := pi.Dirs{Agent: filepath.Join(root, "agent"), Project: filepath.Join(root, "code", "project")}
	assert.NoError(t, os.MkdirAll(dirs.Project, 0o755))
	return dirs
}

func TestTheAgentDirectoryIsFoundAsPiFindsIt(t *testing.T) {
	home := t.TempDir()
	testbed.SetHome(t, home)
	for _, c := range []struct{ flag, variable, want string }{
		{"", "", ".pi/agent"},
		{"", "~/moved", "moved"},
		{"~/flag", "~/moved", "flag"},
	} {
		t.Setenv(pi.AgentDirVariable, c.variable)
		if dirs, err := pi.Locate(c.flag, ""); err != nil || dirs.Agent != filepath.Join(home, c.want) {
			t.Errorf("%+v: got %s, %v", c, dirs.Agent, err)
		}
	}
}

func TestTrustThatPiNeverAskedAboutIsNoApproval(t *testing.T) {
	got := []pi.Approval{pi.SessionApproval(true, true), pi.SessionApproval(true, false), pi.SessionApproval(false, true)}
	if want := []pi.Approval{pi.Approved, pi.AsSaved, pi.NotApproved}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseArgs(t *testing.T) {
	got := pi.ParseArgs([]string{"-p", "-e", "-a", "--mcp-config=x.json", "-na", "--no-mcp", "--", "--approve"})
	want := pi.Args{Approval: pi.NotApproved, MCPConfig: "x.json", NoMCP: true, Extensions: []string{"-a"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestParseArgsReadsTheListOfTools(t *testing.T) {
	for _, c := range []struct{ args, tools, removed []string }{
		{nil, nil, nil},
		{[]string{"-t", "read, mcp__db__*"}, []string{"read", "mcp__db__*"}, nil},
		{[]string{"--tools", "+codemode,-db__wipe"}, nil, []string{"db__wipe"}},
		{[]string{"--no-tools"}, []string{}, nil},
		{[]string{"--tools", "+codemode", "-nt"}, []string{"codemode"}, nil},
	} {
		if got := pi.ParseArgs(c.args); !reflect.DeepEqual(got, pi.Args{Tools: c.tools, RemovedTools: c.removed}) {
			t.Errorf("%q: got %#v", c.args, got)
		}
	}
}

func TestExtensionName(t *testing.T) {
	for _, source := range []string{
		"npm:tool", "npm:tool@2.1.0", "npm:@scope/tool@^1", "git:example.com/user/tool@v1", "git@example.com:user/tool.git",
		"https://example.com/user/tool/", "./tool.ts", "~/code/tool/src/index.ts", "extensions/tool/**",
	} {
		if got := pi.ExtensionName(source); got != "tool" {
			t.Errorf("%s: got %q", source, got)
		}
	}
}

func TestExtensionsAreThoseThatPiWouldLoad(t *testing.T) {
	dirs := newDirs(t)
	assert.NoError(t, dirs.Global("settings.json").Write(`{
		"packages": ["npm:plain", {"source": "npm:object"}, {"source": "npm:none", "extensions": []},
			{"source": "npm:unticked", "extensions": ["-index.ts"]}, {"source": "file/index.ts", "extensions": []}],
		"extensions": ["~/listed.ts", "more", "-extensions/excluded.ts"]}`))
	assert.NoError(t, dirs.Global("extensions/excluded.ts").Write("//"))
	assert.NoError(t, dirs.Global("extensions/loose/index.ts").Write("//"))
	assert.NoError(t, dirs.Global("extensions/data/config.json").Write("{}"))
	assert.NoError(t, dirs.Global("more/copy/package.json").Write(`{"name": "@scope/pi-copied"}`))
	assert.NoError(t, dirs.Local("settings.json").Write(`{"packages": ["npm:local"]}`))
	for _, c := range []struct {
		args []string
		want []string
	}{
		{nil, []string{"plain", "object", "file", "listed", "more", "pi-copied", "loose", "local"}},
		{[]string{"-na"}, []string{"plain", "object", "file", "listed", "more", "pi-copied", "loose"}},
		{[]string{"-ne", "-e", "flag.ts"}, []string{"flag"}},
	} {
		args := pi.ParseArgs(c.args)
		var got []string
		for _, extension := range dirs.Extensions(args, args.Approval != pi.NotApproved) {
			got = append(got, extension.Name)
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%q: got %v, want %v", c.args, got, c.want)
		}
	}
}
