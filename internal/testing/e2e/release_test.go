//go:build e2e && release

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestReleaseArchive(t *testing.T) {
	archives, _ := filepath.Glob(filepath.Join(testbed.Root(), "dist", "*_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("found %v; run scripts/release", archives)
	}
	home := testbed.NewHome(t)
	home.Must(home.Command("tar", "-xzf", archives[0], "-C", home.Dir))
	for _, name := range []string{"completions/extension-settings.bash", "man/extension-settings.1", "docs/reference/commands.md", "LICENSE"} {
		if home.Read(name) == "" {
			t.Errorf("the archive lacks %s", name)
		}
	}
	tryInstalled(t, home, home.Path("extension-settings"))
}

func TestReleaseThroughARegistry(t *testing.T) {
	tarballs, _ := filepath.Glob(filepath.Join(testbed.Root(), "dist", "npm", "*.tgz"))
	assert.Equal(t, len(tarballs), 7)
	u := newPackageUser(t)
	for _, tarball := range tarballs {
		u.registry.PublishTarball(tarball)
	}
	u.leaveOnlyNodeOnPath()
	u.pi("install", npmSource)
	u.expectEveryPart()
	installed, _ := filepath.Glob(u.Path(".pi/agent/npm/node_modules/@*/*"))
	assert.Equal(t, len(installed), 2) // the package, and this system's binary
}

func TestReleaseOnArm64(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil || runtime.GOARCH != "amd64" {
		t.Skip("scripts/emulators needs Debian on amd64")
	}
	emulators, err := exec.Command(filepath.Join(testbed.Root(), "scripts", "emulators")).Output()
	assert.NoError(t, err)
	qemu := filepath.Join(strings.TrimSpace(string(emulators)), "qemu-aarch64")
	binary := filepath.Join(testbed.Root(), "dist/package/node_modules", bridge.PackageName+"-linux-arm64", "extension-settings")
	u := newPackageUser(t)
	command := func(args ...string) *exec.Cmd { return u.Command(qemu, append([]string{binary}, args...)...) }

	u.Must(command("set", "powerbar", "placement", "below"))
	assert.Equal(t, u.Must(command("get", "powerbar", "placement")), "below\n")
	u.Must(command("mcp", "allow", "db"))
	u.Must(command("mcp", "deny", "db:echo(text=secret)"))
	assert.Equal(t, u.Must(command("mcp", "call", "db:echo", `{"text": "hello"}`)), "hello\n")
	assert.Equal(t, u.Try(command("mcp", "call", "db:echo", `{"text": "secret"}`)).Status, 1)
}

func TestReleaseFromAClone(t *testing.T) {
	home := testbed.NewHome(t)
	home.Must(home.Command("git", "clone", "--quiet", "file://"+testbed.Root(), home.Path("clone")))
	install := exec.Command("go", "install", "./cmd/extension-settings")
	install.Dir, install.Env = home.Path("clone"), append(os.Environ(), "GOBIN="+home.Path("bin"))
	home.Must(install)
	if err := os.RemoveAll(home.Path("clone")); err != nil {
		t.Fatal(err)
	}
	tryInstalled(t, home, home.Path("bin/extension-settings"))
}

func tryInstalled(t *testing.T, home *testbed.Home, binary string) {
	t.Helper()
	home.Model(testbed.Script())
	home.Write(".pi/agent/extensions/powerbar.ts", powerbar)
	home.Must(home.Command(binary, "set", "powerbar", "placement", "above"))
	home.Must(home.Command(binary, "install"))
	if got := home.StartRPC().Slash("/extension-settings"); !strings.Contains(got, `powerbar placement = "above"`) {
		t.Errorf("got %s", got)
	}
}
