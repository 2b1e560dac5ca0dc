//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/version"
)

const (
	npmSource       = "npm:" + bridge.PackageName
	piSettings      = ".pi/agent/settings.json"
	installedBridge = ".pi/agent/extensions/extension-settings"
)

// A packageUser has a server, a rule that asks, a setting, and a registry on loopback.
type packageUser struct {
	*testbed.Home
	t        *testing.T
	registry *testbed.Registry
	files    map[string]string
}

func newPackageUser(t *testing.T) *packageUser {
	u := &packageUser{Home: testbed.NewHome(t), t: t, files: map[string]string{}}
	u.registry = u.NewRegistry()
	u.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": fake(object{}, "-tools", "echo")}})
	u.Write(policyFile, `{"permission": {"mcp": "ask"}}`)
	u.Write(".pi/agent/settings-extensions.json", `{"powerbar": {"placement": "above"}}`)
	for _, name := range []string{".pi/agent/mcp.json", policyFile, ".pi/agent/settings-extensions.json"} {
		u.files[name] = u.Read(name)
	}
	u.Model(testbed.Script())
	return u
}

func (u *packageUser) withPackagePublished() *packageUser {
	folder := u.NPMPackage()
	binaries, _ := filepath.Glob(filepath.Join(folder, "node_modules", "@*", "*"))
	for _, dir := range append(binaries, folder) {
		tarball := u.Must(u.Command("npm", "pack", "--silent", dir))
		u.registry.PublishTarball(filepath.Join(u.Project, strings.TrimSpace(tarball)))
	}
	u.leaveOnlyNodeOnPath()
	return u
}

func (u *packageUser) leaveOnlyNodeOnPath() {
	node, err := filepath.EvalSymlinks(testbed.Node(u.t)) // npm is beside it.
	assert.NoError(u.t, err)
	u.Env = append(u.Env, "PATH="+filepath.Dir(node))
}

// pi runs one of Pi's package commands, which need the registry.
func (u *packageUser) pi(args ...string) {
	u.t.Helper()
	cmd := u.Command(testbed.Module(u.t, ".bin/pi"), args...)
	cmd.Env = append(cmd.Env, "PI_OFFLINE=")
	u.Must(cmd)
}

// expectEveryPart tries the menu, a gated call and a subagent. It returns Pi's notices.
func (u *packageUser) expectEveryPart(args ...string) string {
	u.t.Helper()
	parent := testbed.Script(
		testbed.Call("CallTool", object{"name": "db__echo", "arguments": object{"text": "through the gate"}}),
		testbed.Call("subagent", object{"subagent_type": "explore", "prompt": "Child's task", "description": "look"}),
	)
	model := u.Model(func(r testbed.Request) testbed.Reply {
		if strings.Contains(strings.Join(r.Texts("user"), ""), "Child's task") {
			return testbed.Say("the child's answer")
		}
		return parent(r)
	})
	pi := u.StartRPC(args...)
	defer pi.Close()
	dialogs := 0
	pi.Answer = func(dialog gjson.Result) object {
		dialogs++
		return object{"value": dialog.Get("options.0").Str}
	}
	pi.Prompt("go")
	expectEach(u.t, model.Last().Texts("tool"), "through the gate", "the child's answer")
	assert.Equal(u.t, dialogs, 1)
	notices := strings.Join(pi.Notices(), "\n")
	expectEach(u.t, []string{pi.Slash("/extension-settings")}, "maxConcurrent")
	for name, text := range u.files {
		assert.Equal(u.t, u.Read(name), text)
	}
	return notices
}

// expectHostIn checks which binary serves a new Pi.
func (u *packageUser) expectHostIn(folder string) {
	u.t.Helper()
	pi := u.StartRPC()
	pi.Slash("/extension-settings")
	if hosts := u.Processes(" host --agent-dir"); len(hosts) != 1 || !strings.HasPrefix(hosts[0].Command, folder) {
		u.t.Errorf("got the hosts %v, want one in %s", hosts, folder)
	}
	pi.Close()
	u.AwaitNoProcesses(" host --agent-dir")
}

func TestPiInstallIsTheWholeSetUpAndPiRemoveUndoesIt(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t).withPackagePublished()
	u.Write(piSettings, object{"packages": []string{}})
	commands := func() string { return u.StartRPC().Request(object{"type": "get_commands"}).Raw }
	before := commands()

	u.pi("install", npmSource)
	assert.Equal(t, u.expectEveryPart(), "")
	assert.Equal(t, gjson.Get(u.Read(piSettings), "@keys").Raw, `["packages"]`)
	expectEach(t, []string{u.Run("uninstall")}, "pi remove")

	u.pi("remove", npmSource)
	assert.Equal(t, commands(), before)
	assert.Equal(t, gjson.Get(u.Read(piSettings), "@ugly").Raw, `{"packages":[]}`)
}

func TestThePackageGivesTheShellCommand(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t).withPackagePublished()
	u.pi("install", npmSource)
	u.Must(u.Command("npm", "install", "--global", bridge.PackageName))
	command := u.Path("global/bin/extension-settings")
	assert.Equal(t, u.Try(u.Command(command, "get", "powerbar", "placement")), testbed.Result{Stdout: "above\n"})
	assert.Equal(t, u.Try(u.Command(command, "get", "powerbar", "width")).Status, 1)

	manifest := ".pi/agent/npm/node_modules/" + bridge.PackageName + "/package.json"
	u.Write(manifest, strings.ReplaceAll(u.Read(manifest), version.String(), "9.9.9"))
	expectEach(t, []string{u.Try(u.Command(command, "get", "powerbar", "placement")).Stderr}, "the package in Pi is version 9.9.9")
	expectEach(t, []string{u.Try(u.Product("doctor")).Stdout}, "the package in Pi is version 9.9.9")
}

func TestThePackageAndAnInstallLoadOneBridge(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t)
	u.Run("install")
	folder := u.NPMPackage()
	u.expectEveryPart("-e", folder)
	u.expectHostIn(testbed.Binary(t))

	u.pi("install", folder)
	u.expectEveryPart()
	u.expectHostIn(folder)

	u.pi("remove", folder)
	u.Run("install")
	u.expectHostIn(testbed.Binary(t))
}

func TestAProjectsEntryForThePackageReplacesTheUsers(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t).withPackagePublished()
	u.Write(".pi/agent/trust.json", object{u.Project: true})
	u.pi("install", npmSource)
	u.pi("install", "--local", npmSource)
	u.expectEveryPart()
}

// oldRelease is the last commit whose bridge had the binary's path in it.
const oldRelease = "274c528"

func TestThePackageUpgradesTheSecondRelease(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t).withPackagePublished()
	archive := u.Path("old.tar")
	if u.Try(u.Command("git", "-C", testbed.Root(), "archive", "--output", archive, oldRelease)).Status != 0 {
		t.Skip("this checkout lacks the history")
	}
	source := t.TempDir()
	u.Must(u.Command("tar", "-xf", archive, "-C", source))
	old := u.Path("old-binary")
	if output, err := exec.Command("go", "build", "-C", source, "-ldflags=-s -w", "-o", old, "./cmd/extension-settings").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	u.Must(u.Command(old, "install"))

	u.pi("install", npmSource)
	expectEach(t, []string{u.expectEveryPart()}, "takes over at the next start")
	u.expectEveryPart()
	u.expectHostIn(u.Path(".pi/agent/npm"))

	u.pi("remove", npmSource)
	u.expectHostIn(old)
}

func TestAPackageWithoutItsBinaryRefusesMCPCalls(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t)
	folder := u.NPMPackage()
	assert.NoError(t, os.RemoveAll(filepath.Join(folder, "node_modules")))
	u.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": fake(object{"exposure": "direct"})}})
	model := u.Model(testbed.Script(testbed.Call("mcp__db__args", nil)))
	result := u.Try(u.Pi("-e", folder, "--print", "go"))
	expectEach(t, []string{result.Stderr}, bridge.PackageName+"-"+runtime.GOOS)
	expectEach(t, model.Last().Texts("tool"), "refused")
}

func TestASyncedAgentDirectoryWorksOnTwoMachinesWithoutRewrites(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t)
	first, second := u.Path("first/extension-settings"), u.Path("second/extension-settings")
	assert.NoError(t, os.Mkdir(u.Path("first"), 0o700))
	u.Must(u.Command("cp", testbed.Binary(t), first))
	u.Must(u.Command(first, "install"))
	snapshot := func(pattern string) map[string]string {
		files := map[string]string{}
		paths, _ := filepath.Glob(u.Path(pattern))
		deeper, _ := filepath.Glob(u.Path(strings.Replace(pattern, "*", "*/*", 1)))
		for _, path := range append(paths, deeper...) {
			info, err := os.Stat(path)
			assert.NoError(t, err)
			files[path] = fmt.Sprint(info.ModTime(), u.Read(path))
		}
		return files
	}
	tracked := snapshot(installedBridge + "/*.ts")
	if strings.Contains(u.Read(installedBridge+"/index.ts"), u.Dir) {
		t.Error("the bridge holds a path of this machine")
	}

	assert.NoError(t, os.Rename(u.Path("first"), u.Path("second")))
	u.AddToPath(filepath.Dir(second))
	u.expectHostIn(second)
	list := snapshot(".pi/agent/extension-settings/binaries.json")

	assert.NoError(t, os.Rename(u.Path("second"), u.Path("first")))
	u.expectHostIn(first)
	if !maps.Equal(snapshot(installedBridge+"/*.ts"), tracked) {
		t.Error("the bridge was rewritten")
	}
	if !maps.Equal(snapshot(".pi/agent/extension-settings/binaries.json"), list) {
		t.Error("going back to the first machine rewrote the list of binaries")
	}
}
