//go:build e2e && release

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestReleaseArchive(t *testing.T) {
	archives, _ := filepath.Glob(filepath.Join(testbed.Root(), "dist", "*_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("found %v; run scripts/release", archives)
	}
	home := testbed.NewHome(t)
	home.Must(home.Command("tar", "-xzf", archives[0], "-C", home.Dir))
	for _, name := range []string{"completions/extension-settings.bash", "man/extension-settings.1", "docs/commands.md", "LICENSE"} {
		if home.Read(name) == "" {
			t.Errorf("the archive lacks %s", name)
		}
	}
	tryInstalled(t, home, home.Path("extension-settings"))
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
