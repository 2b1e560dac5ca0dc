package bridge

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// A tree is the files of an agent directory, by their paths in it.
type tree map[string]string

// switcher has all that install --replace edits, laid out in ways that an edit does not keep.
var switcher = tree{
	pi.SettingsFile:    "\ufeff{\r\n  \"packages\": [\"npm:pi-mcp-adapter\", \"npm:@gotgenes/pi-permission-system\"],\r\n  \"extensions\": [ ]\r\n}",
	serversFile:        `{"imports": null, "mcpServers": {"db": {"command": "db", "env": {"TOKEN": "hunter2"}}}}`,
	permsys.PolicyFile: "// mine\n{\"permission\": {\n}}\n",
}

var replaceAll = InstallOptions{Replace: true, Only: []Part{Gateway, Permissions}}

func (files tree) workspace(t *testing.T) *workspace.Workspace {
	t.Helper()
	home := t.TempDir()
	ws := workspace.In(pi.Dirs{Agent: filepath.Join(home, "agent"), Project: home}, pi.AsSaved)
	ws.Env = testbed.HomeEnv(home)
	for name, text := range files {
		assert.NoError(t, os.MkdirAll(filepath.Dir(ws.Global(name).Path), 0o700))
		assert.NoError(t, os.WriteFile(ws.Global(name).Path, []byte(text), 0o600))
	}
	return ws
}

func readTree(t *testing.T, ws *workspace.Workspace) tree {
	t.Helper()
	files, root := tree{}, os.DirFS(ws.Agent)
	assert.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	}))
	return files
}

func expectTree(t *testing.T, ws *workspace.Workspace, want tree) {
	t.Helper()
	got := readTree(t, ws)
	for name := range maps.Keys(got) {
		if _, wanted := want[name]; !wanted {
			t.Errorf("%s is left over", name)
		}
	}
	for name, text := range want {
		if got[name] != text {
			t.Errorf("%s is %.300q, want %.300q", name, got[name], text)
		}
	}
}

func mustInstall(t *testing.T, ws *workspace.Workspace, options InstallOptions) {
	t.Helper()
	_, err := Install(ws, options)
	assert.NoError(t, err)
}

func mustUninstall(t *testing.T, ws *workspace.Workspace) {
	t.Helper()
	_, err := Uninstall(ws.Dirs)
	assert.NoError(t, err)
}

// killPoints returns a trace that collects what a kill before each write would
// leave. Of the bridge's files, which are all alike, it takes the entry and one other.
func killPoints(t *testing.T, ws *workspace.Workspace, states *[]tree) func(string) error {
	return func(path string) error {
		if !strings.Contains(path, ".ts") || strings.Contains(path, entryName) || strings.Contains(path, "parts.ts") {
			*states = append(*states, readTree(t, ws))
		}
		return nil
	}
}

func TestAnInstallKilledAtAnyWriteIsFinishedOrUndone(t *testing.T) {
	testbed.SetHome(t, t.TempDir())
	ws, options := switcher.workspace(t), replaceAll
	var states []tree
	options.trace = killPoints(t, ws, &states)
	mustInstall(t, ws, options)
	whole := readTree(t, ws)
	if len(states) < 16 || strings.Contains(whole["extension-settings/install.json"], "hunter2") {
		t.Fatalf("got %d states, and the record %s", len(states), whole["extension-settings/install.json"])
	}

	for _, state := range states {
		ws := state.workspace(t)
		mustUninstall(t, ws)
		expectTree(t, ws, switcher)

		ws = state.workspace(t)
		mustInstall(t, ws, InstallOptions{})
		mustUninstall(t, ws)
		expectTree(t, ws, switcher)

		// For Pi it is all or nothing: with the entry its start finishes the install.
		ws = state.workspace(t)
		_, err := Refresh(ws.Dirs)
		assert.NoError(t, err)
		got, want := readTree(t, ws), switcher
		if state[entry] != "" {
			want = whole
		}
		for name := range switcher {
			if got[name] != want[name] {
				t.Errorf("after Pi's start, %s is %q, want %q", name, got[name], want[name])
			}
		}
	}
}

func TestAnUninstallKilledAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	ws := switcher.workspace(t)
	mustInstall(t, ws, replaceAll)
	var states []tree
	_, err := uninstall(ws.Dirs, killPoints(t, ws, &states))
	assert.NoError(t, err)
	for _, state := range states {
		ws := state.workspace(t)
		mustUninstall(t, ws)
		expectTree(t, ws, switcher)
	}
}

func TestAFullDiskAtAnyWriteChangesNothing(t *testing.T) {
	for _, full := range []string{".install.json", ".index.ts", ".settings-extensions.json", ".mcp.json", ".settings.json", ".config.json"} {
		ws, options := switcher.workspace(t), replaceAll
		options.trace = func(path string) error {
			if strings.HasPrefix(filepath.Base(path), full) {
				return syscall.ENOSPC
			}
			return nil
		}
		if _, err := Install(ws, options); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("%s: got %v", full, err)
		}
		expectTree(t, ws, switcher)
	}
}

func TestUninstallRestoresAnyLayout(t *testing.T) {
	for _, settings := range []string{
		"", " \n", "{}", "{ }", "{\n}\n", "// nothing yet", `{"extensions":null}`, `{"extensions":["a.ts",],}`, "\xff\xfe{\x00}\x00",
		`{"extensions":["-builtin:mcp"]}`, `{"packages":[{"source":"npm:pi-mcp-adapter" /* mine */}],"extensions":[/* none */]}`,
		`{"packages":["npm:pi-mcp-adapter@1",{"source":"npm:pi-mcp-adapter@2","extensions":[]},"npm:pi-mcp-adapter@1"]}`,
	} {
		before := tree{pi.SettingsFile: settings}
		ws := before.workspace(t)
		mustInstall(t, ws, InstallOptions{})
		mustInstall(t, ws, InstallOptions{Replace: true})
		mustUninstall(t, ws)
		expectTree(t, ws, before)
	}
}

func TestTheWholeBridgeIsInstalledWithoutItsTests(t *testing.T) {
	ws := tree{}.workspace(t)
	mustInstall(t, ws, InstallOptions{})
	installed := readTree(t, ws)
	assert.NoError(t, fs.WalkDir(os.DirFS("extension"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && installed[folder+"/"+name] == "" {
			t.Errorf("extension/%s is not installed", name)
		}
		return err
	}))
	for name := range installed {
		if strings.Contains(name, ".test.") || strings.Contains(name, "/tests/") {
			t.Errorf("%s is installed", name)
		}
	}
}

func TestAnUpgradeAndAnUninstallRemoveOnlyTheBridgesFiles(t *testing.T) {
	testbed.SetHome(t, t.TempDir())
	usersOwn := tree{
		folder + "/mine.ts":         "export {};",
		folder + "/gateway/mine.ts": "export {};",
		folder + "/backup/host.ts":  header,
	}
	outdated := []string{folder + "/gateway-tools.ts", folder + "/dialog/dropped.ts"}
	before := maps.Clone(usersOwn)
	before[entry] = header
	for _, name := range outdated {
		before[name] = header
	}
	ws := before.workspace(t)

	_, err := Refresh(ws.Dirs)
	assert.NoError(t, err)
	upgraded := readTree(t, ws)
	for _, name := range outdated {
		if upgraded[name] != "" {
			t.Errorf("%s is left over", name)
		}
	}
	if upgraded[folder+"/gateway/tools.ts"] == "" {
		t.Error("gateway/tools.ts is not installed")
	}

	mustUninstall(t, ws)
	expectTree(t, ws, usersOwn)
	if _, err := os.Stat(ws.Global(folder + "/dialog").Path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the empty folder dialog is left over: %v", err)
	}
}

func TestAUsersFileInThePlaceOfTheBridgesIsKept(t *testing.T) {
	for _, name := range []string{"gateway", "gateway/tools.ts"} {
		before := tree{folder + "/" + name: "mine"}
		ws := before.workspace(t)
		if _, err := Install(ws, InstallOptions{}); err == nil || !strings.Contains(err.Error(), "another extension") {
			t.Errorf("%s: got %v", name, err)
		}
		expectTree(t, ws, before)
	}
}
