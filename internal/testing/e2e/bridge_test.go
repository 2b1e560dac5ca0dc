//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestAKilledHostStartsAgainAtItsNextUse(t *testing.T) {
	home := homeWithPowerbar(t)
	pi := home.StartRPC()
	pi.Slash("/extension-settings")
	hosts := home.Processes("extension-settings host")
	if len(hosts) != 1 || hosts[0].Kill() != nil {
		t.Fatalf("hosts: %v", hosts)
	}
	testbed.Eventually(t, "the command answers again", func() bool {
		return strings.Contains(pi.Slash("/extension-settings"), "powerbar placement")
	})
}

func TestPiWorksWithoutTheBinary(t *testing.T) {
	home := testbed.NewHome(t)
	home.Model(testbed.Script(testbed.Say("still here")))
	moved := home.Path("moved-binary")
	home.Must(home.Command("cp", testbed.Binary(t), moved))
	home.Must(home.Command(moved, "install"))
	if err := os.Remove(moved); err != nil {
		t.Fatal(err)
	}
	result := home.Try(home.Pi("--print", "hello"))
	if result.Stdout != "still here\n" || !strings.Contains(result.Stderr, "extension-settings cannot run") {
		t.Errorf("got %+v", result)
	}
}

func TestTheBridgeFollowsAnUpgradeAtOnce(t *testing.T) {
	home := homeWithPowerbar(t)
	binary := home.Path("binary")
	home.Must(home.Command("cp", testbed.Binary(t), binary))
	home.Must(home.Command("touch", "-t", "202001010000", binary))
	home.Must(home.Command(binary, "install"))
	home.Write(".pi/agent/extensions/extension-settings/settings.ts",
		"// Written by extension-settings, which will overwrite any change.\nthrow new Error('the old bridge ran');")
	home.Must(home.Command("cp", testbed.Binary(t), binary))
	if got := home.StartRPC().Slash("/extension-settings"); !strings.Contains(got, "powerbar placement") {
		t.Errorf("got %s", got)
	}
}

func TestAPartConflictsForAnotherExtensionUntilThatIsReplaced(t *testing.T) {
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	home.Write(".pi/agent/settings.json", object{"packages": []string{testbed.Module(t, "pi-mcp-adapter")}})
	home.Write(".pi/agent/extensions/pi-extension-settings/index.ts",
		`export default (pi) => pi.registerCommand("extension-settings", { handler: async () => {} });`)
	home.Run("install")
	for start, want := range []int{2, 0} {
		result := home.Try(home.Pi("--print", "hello"))
		if result.Status != 0 || strings.Count(result.Stderr, "disabled: conflicts") != want {
			t.Errorf("start %d: got %+v, want %d notices", start, result, want)
		}
	}
	wantOwners := func(ours bool) {
		t.Helper()
		commands := home.StartRPC().Request(object{"type": "get_commands"})
		for _, name := range []string{"mcp", "extension-settings"} {
			path := commands.Get(`commands.#(name=="` + name + `").sourceInfo.path`).Str
			if path == "" || strings.HasSuffix(path, "/extension-settings/index.ts") != ours {
				t.Errorf("/%s comes from %q", name, path)
			}
		}
	}
	wantOwners(false)
	home.Run("install", "--replace")
	wantOwners(true)
	home.Run("uninstall")
	wantOwners(false)
}

func TestAnOldPiIsToldTheVersionNeededAndKeepsTheGate(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{"mcp":"deny"}`)
	const entry = ".pi/agent/extensions/extension-settings/index.ts"
	h.Write(entry, strings.Replace(h.Read(entry), `oldestPi = "1.11"`, `oldestPi = "1.100"`, 1))
	model := h.Model(testbed.Script(testbed.Call("mcp__db__args", nil)))
	result := h.Try(h.Pi("--print", "go"))
	expectEach(t, []string{result.Stderr}, "needs Pi 1.100 or newer, and this is 1.11.0")
	expectEach(t, model.Last().Texts("tool"), "denies it")
}
