//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// powerbar is written for the TypeScript store: it registers as it loads, and
// reads the file with JSON.parse.
const powerbar = `
import { readFileSync } from "node:fs";
export default function (pi) {
	pi.events.emit("pi-extension-settings:register", { name: "powerbar", settings: [
		{ id: "placement", label: "Placement", defaultValue: "below", values: ["above", "below"] },
		{ label: "No id" },
	] });
	pi.registerCommand("placement", { handler: async (_args, ctx) => {
		const stored = JSON.parse(readFileSync(process.env.PI_CODING_AGENT_DIR + "/settings-extensions.json", "utf8"));
		ctx.ui.notify("powerbar sits " + stored.powerbar.placement);
	} });
}`

func homeWithPowerbar(t *testing.T) *testbed.Home {
	t.Helper()
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	home.Write(".pi/agent/extensions/a-powerbar.ts", powerbar)
	home.Run("install")
	return home
}

func TestTheMenuInPi(t *testing.T) {
	home := homeWithPowerbar(t)
	terminal := testbed.StartTerminal(t, home.Pi(), 80, 24)
	terminal.Await("pi-extension-settings:register") // The warning about the bad definition.
	terminal.Type("/extension-settings", testbed.Enter)
	terminal.Await("Placement", "below")

	terminal.Type("placem")
	terminal.AwaitGone("MCP gateway")
	terminal.Type(testbed.Enter)
	testbed.Eventually(t, "the edit is saved", func() bool {
		return home.Read(".pi/agent/settings-extensions.json") == "{\n\t\"powerbar\": {\n\t\t\"placement\": \"above\"\n\t}\n}\n"
	})

	drawn := len(terminal.Output())
	terminal.Type(testbed.CtrlC)
	testbed.Eventually(t, "Pi draws its footer again", func() bool { return strings.Contains(terminal.Output()[drawn:], "128k") })
	terminal.AwaitGone("Placement", "settings-extensions.json")
	terminal.Type("/placement", testbed.Enter)
	terminal.Await("powerbar sits above")
}

func TestRegistrationOutlivesPi(t *testing.T) {
	home := homeWithPowerbar(t)
	home.Must(home.Pi("--print", "hello"))
	if got := home.Run("get", "powerbar", "placement"); got != "below\n" {
		t.Errorf("got %q, want the registered default", got)
	}
	if stored := home.Read(".pi/agent/settings-extensions.json"); stored != "" {
		t.Errorf("registering wrote %s", stored)
	}
	home.AwaitNoProcesses("")
}

func TestTheCommandsAnswerWithTextOutsideTheTerminal(t *testing.T) {
	home := homeWithPowerbar(t)
	home.Run("set", "powerbar", "placement", "above", "--project")
	pi := home.StartRPC()
	for range 2 { // A new session loads the bridge again.
		if got := pi.Slash("/extension-settings-local"); !strings.Contains(got, `powerbar placement = "above" (project)`) {
			t.Errorf("got %s", got)
		}
		pi.Request(object{"type": "new_session"})
	}
	pi.Close()
	home.AwaitNoProcesses("")
}
