//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const (
	globalSettings  = ".pi/agent/settings-extensions.json"
	projectSettings = "project/.pi/settings-extensions.json"
)

// homeWithWeather has the manual's example extension, and no other package.
func homeWithWeather(t *testing.T) *testbed.Home {
	t.Helper()
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	copyExample(t, example, home.Path(".pi/agent/extensions/weather"))
	home.Run("install")
	return home
}

const (
	example = "docs/examples/weather"
	// releasedExample is the example of the first release, which uses the event and onReady.
	releasedExample = "internal/testing/e2e/testdata/released-weather"
)

func copyExample(t *testing.T, from, to string) {
	t.Helper()
	assert.NoError(t, os.CopyFS(to, os.DirFS(filepath.Join(testbed.Root(), from))))
}

// awaitWeather returns once the latest status of the example is the wanted one.
func awaitWeather(pi *testbed.RPC, want string) {
	for _, event := range slices.Backward(pi.Events) {
		if event.Get("statusKey").Str != "weather" {
			continue
		}
		if event.Get("statusText").Str == want {
			return
		}
		break
	}
	pi.Await("the status "+want, func(event gjson.Result) bool { return event.Get("statusText").Str == want })
}

func TestTheExampleExtensionReadsWritesAndReacts(t *testing.T) {
	home := homeWithWeather(t)
	home.Write(globalSettings, `{"weather": {"days": 5,}, /* mine */}`)
	home.Write(projectSettings, `{"weather": {"days": "99"}}`)
	pi, other := home.StartRPC(), home.StartRPC()
	awaitWeather(pi, "Oslo, 5 days")

	if got := pi.Slash("/city Lima"); got != "The forecast is now for Lima." {
		t.Errorf("got %q", got)
	}
	awaitWeather(pi, "Lima, 5 days")
	awaitWeather(other, "Lima, 5 days")
	if got := home.Read(projectSettings); got != `{"weather": {"days": "99", "city": "Lima"}}` {
		t.Errorf("the project's file holds %s", got)
	}
	other.Close()

	home.Run("set", "weather", "days", "7")
	awaitWeather(pi, "Lima, 7 days")

	if hosts := home.Processes("host --agent-dir"); len(hosts) != 1 || hosts[0].Kill() != nil {
		t.Fatalf("cannot kill the one host among %v", hosts)
	}
	home.Run("set", "weather", "days", "8")
	awaitWeather(pi, "Lima, 8 days")

	pi.Request(object{"type": "new_session"})
	if got := pi.Slash("/city"); got != "The forecast is now for Oslo." {
		t.Errorf("got %q", got)
	}
	pi.Close()
	home.AwaitNoProcesses("")
}

// probe uses its store where there is no session, and prints what it sees.
const probe = `
import processes from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
export default async function (pi) {
	let store, runs = 0;
	const { spawnSync } = processes;
	processes.spawnSync = (...args) => (runs++, spawnSync(...args));
	syncBuiltinESMExports();
	const see = (...what) => console.error("probe:", ...what.map(String));
	pi.events.emit("pi-extension-settings:register", {
		name: "probe",
		settings: [{ id: "starts", defaultValue: "0", min: 0 }, { id: "mode", defaultValue: process.env.MODE }],
		onReady: (given) => { store = given; },
	});
	see("factory", runs, store.get("starts"), store.get("mode"), store.get("mode", { scope: "global" }), store.get("nothing"));
	const stop = store.onChange((id, value) => see("changed", id, value));
	await store.set("starts", String(Number(store.get("starts")) + 1));
	stop();
	await store.set("starts", "-1").catch((error) => see(error.message));
	await store.set("starts", undefined).catch((error) => see(error.message));
	pi.on("session_start", () => void Promise.all(["a", "b", "c"].map((text) => store.set("last", text))));
	pi.on("session_shutdown", () => store.set("closed", "yes"));
}`

func TestTheStoreWorksBeforeAndAfterTheSession(t *testing.T) {
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	home.Write(".pi/agent/extensions/probe.ts", probe)
	home.Write(projectSettings, `{"probe": {"mode": "here"}}`)
	home.Run("install")
	// Only the first start, and one with a changed definition, wait for a run of the binary.
	for _, c := range []struct{ mode, factory, changed string }{
		{"a", "1 0 here a undefined", "starts 1"}, {"a", "0 1 here a undefined", "starts 2"}, {"b", "1 2 here b undefined", "starts 3"},
	} {
		home.Env = append(home.Env, "MODE="+c.mode)
		result := home.Try(home.Pi("--print", "hello"))
		want := "probe: factory " + c.factory + "\nprobe: changed " + c.changed + "\n" +
			"probe: probe starts: \"-1\" is not a whole number of at least 0; nothing was saved\n" +
			"probe: a setting's value must be a string, not undefined\n"
		if result.Stderr != want {
			t.Errorf("got\n%swant\n%s", result.Stderr, want)
		}
		if got := home.Run("get", "probe", "last") + home.Run("get", "probe", "closed"); got != "c\nyes\n" {
			t.Errorf("got %q", got)
		}
	}
	home.AwaitNoProcesses("")
}

func TestTrustForTheSessionLetsALinkedFileBeWritten(t *testing.T) {
	home := homeWithWeather(t)
	target := home.Write("team/settings-extensions.json", "{}")
	home.Write("project/.pi/settings.json", "{}") // This gives Pi something to decide about.
	if err := os.Symlink(target, home.Path(projectSettings)); err != nil {
		t.Fatal(err)
	}
	untrusting := home.StartRPC("--no-approve")
	untrusting.Slash("/city Lima")
	untrusting.Close()
	if got := home.Read(target); got != "{}" {
		t.Fatalf("a project that is not trusted wrote %s", got)
	}

	terminal := testbed.StartTerminal(t, home.Pi("--approve"), 80, 24)
	terminal.Await("Oslo, 3 days")
	terminal.Type("/city Lima", testbed.Enter)
	terminal.Await("Lima, 3 days")
	terminal.Type("/extension-settings-local", testbed.Enter)
	terminal.Await("a link to ~/team/settings-extensions.json", "› City")
	terminal.Type(testbed.Enter, "ssol", testbed.Enter)
	terminal.Await("Saved to the project file.")
	terminal.AwaitGone("/reload")
	terminal.Type(testbed.CtrlC)
	terminal.Await("Limassol, 3 days")
}

// counter counts the sessions that it is loaded in, and shows the count.
const counter = `
export default function (pi) {
	pi.events.emit("pi-extension-settings:register", { name: "counter", settings: [{ id: "n", defaultValue: "0" }], onReady(store) {
		const next = String(Number(store.get("n")) + 1);
		pi.on("session_start", (_event, ctx) => {
			store.onChange((_id, value) => ctx.ui.setStatus("counter", "sessions: " + value));
			return store.set("n", next);
		});
	} });
}`

func TestASubagentHasAStoreWithCurrentValues(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("explore", "look", nil))), testbed.Script(testbed.Say("done")))
	f.Write(".pi/agent/extensions/counter.ts", counter)
	f.Write(".pi/agent/agents/explore.md", "---\nextensions: counter\n---\n")
	pi := f.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	pi.Await("the parent to hear of the subagent's write", func(event gjson.Result) bool { return event.Get("statusText").Str == "sessions: 2" })
	pi.AwaitType("agent_settled")
	pi.Close()
	f.AwaitNoProcesses("")
}

// eraser saves as pi-extension-settings does: what JSON.parse rejects counts as empty.
const eraser = `
import { readFileSync, writeFileSync } from "node:fs";
export default function (pi) {
	pi.registerCommand("save", { handler: async () => {
		const file = process.env.PI_CODING_AGENT_DIR + "/settings-extensions.json";
		let all = {};
		try { all = JSON.parse(readFileSync(file, "utf8")); } catch {}
		all.old = { ...all.old, size: "new" };
		writeFileSync(file, JSON.stringify(all, null, "\t"));
	} });
}`

func TestAnErasureIsReportedOnceAndRestored(t *testing.T) {
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	home.Write(".pi/agent/extensions/eraser.ts", eraser)
	home.Write(globalSettings, `{"old": {"size": "1", "colour": "red"}, "weather": {"city": "Lima"},}`)
	home.Run("install")
	home.Must(home.Pi("--print", "/save"))
	for _, want := range []int{1, 0} {
		stderr := home.Try(home.Pi("--print", "hello")).Stderr
		if strings.Count(stderr, `the settings of "weather" were removed by another program`) != want {
			t.Errorf("want %d notices, got %q", want, stderr)
		}
	}
	home.Run("restore")
	const want = `{"old":{"size":"new","colour":"red"},"weather":{"city":"Lima"}}`
	if got := strings.Join(strings.Fields(home.Read(globalSettings)), ""); got != want {
		t.Errorf("got %s", got)
	}
}
