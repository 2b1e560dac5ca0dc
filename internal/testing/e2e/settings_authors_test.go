//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func exploringFamily(t *testing.T) family {
	t.Helper()
	return newFamily(t, steps(delegates(delegation("explore", "look", nil))), testbed.Script(testbed.Say("done")))
}

func TestTheExampleWorksWhereverItIsLoadedFrom(t *testing.T) {
	for _, c := range []struct {
		name, source, folder string
		args                 []string
	}{
		{"a global folder", example, ".pi/agent/extensions/weather", nil},
		{"a project folder", example, "project/.pi/extensions/weather", []string{"--approve"}},
		{"the flag", example, "project/weather", []string{"-e", "./weather"}},
		{"a package", example, "package", nil},
		{"the released example", releasedExample, ".pi/agent/extensions/weather", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := exploringFamily(t)
			copyExample(t, c.source, f.Path(c.folder))
			if c.folder == "package" {
				f.Write("package/package.json", `{"name": "weather", "pi": {"extensions": ["index.ts"]}}`)
				f.Must(f.Command(testbed.Module(t, ".bin/pi"), "install", f.WithNode().Path("package")))
			}
			f.Run("set", "weather", "days", "5")
			pi := f.StartRPC(c.args...)
			awaitWeather(pi, "Oslo, 5 days")
			f.expect(pi.Slash("/extension-settings"), `weather city = "Oslo" (default)`)

			pi.Prompt("go")
			f.expect(f.parentHeard(), "completed")
			f.Run("set", "weather", "days", "6")
			awaitWeather(pi, "Oslo, 6 days")
			f.expect(pi.Slash("/city Lima"), "now for Lima")
			f.expectNone(strings.Join(pi.Notices(), "\n"), "are missed")
		})
	}
}

func TestTheExampleHasItsDefaultsWithoutTheProduct(t *testing.T) {
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	copyExample(t, example, home.Path(".pi/agent/extensions/weather"))
	pi := home.StartRPC()
	awaitWeather(pi, "Oslo, 3 days")
	pi.Slash("/city Lima")
	for _, event := range pi.Events {
		if strings.Contains(event.Raw, "weather city was not saved") {
			return
		}
	}
	t.Errorf("nothing says that the city was not saved: %v", pi.Events)
}

func TestAnExtensionThatCannotBeHeardIsNamedWithAWorkingCommand(t *testing.T) {
	f := exploringFamily(t)
	copyExample(t, releasedExample, f.Path("project/weather"))
	stderr := f.Try(f.Pi("-e", "./weather", "--print", "/extension-settings")).Stderr
	_, advice, found := strings.Cut(stderr, "are missed; start Pi with -e ")
	if !found {
		t.Fatalf("got %q", stderr)
	}
	bridge, _, _ := strings.Cut(advice, " ")
	pi := f.StartRPC("-e", bridge, "-e", "./weather")
	awaitWeather(pi, "Oslo, 3 days")
	f.expectNone(strings.Join(pi.Notices(), "\n"), "are missed")
}

// typed keeps its store in a module variable, which a subagent's instance overwrites.
const typed = `
import { defineSettings, inSubagent } from "./extension-settings.ts";
let settings, loose;
const seen = [];
export default async function (pi) {
	settings = defineSettings(pi, "typed", {
		on: { type: "boolean", default: true },
		pause: { type: "duration", default: "1s" },
		loads: { type: "integer", default: 0 },
	});
	const register = () => pi.events.emit("pi-extension-settings:register", { name: "loose", onReady: (store) => { loose = store; }, settings: [
		{ id: "n", defaultValue: "3", min: 1, max: 9 }, { id: "on", readAs: "boolean" }, { id: "mode", values: ["a", "b"], defaultValue: "a" },
	] });
	register();
	pi.events.on("extension-settings:ready", register);
	seen.push([inSubagent(pi), settings.get("on"), settings.get("pause")]);
	await settings.set("loads", settings.get("loads") + 1);
	pi.on("session_start", (_event, ctx) => void settings.onChange((id) => ctx.ui.setStatus("typed", id + " changed")));
	pi.registerCommand("show", { handler: async (_args, ctx) =>
		ctx.ui.notify(JSON.stringify([seen, settings.get("loads"), settings.get("on"), loose.get("n"), loose.get("on"), loose.get("mode")])) });
}`

func TestValuesAreTypedFromTheFirstLineAndOutliveASubagent(t *testing.T) {
	f := exploringFamily(t)
	withHelper(t, f.Home, "project/typed", "")
	f.Write("project/typed/index.ts", typed)
	f.Write(globalSettings, `{"typed": {"on": "FALSE", "pause": "1m1.5s"}, "loose": {"n": "abc", "on": " FALSE", "mode": "c"}}`)

	f.Must(f.Pi("--print", "/extension-settings"))
	pi := f.StartRPC("-e", "./typed")
	assert.Equal(t, pi.Slash("/show"), `[[[false,false,61500]],1,false,"3","false","a"]`)
	pi.Prompt("go")
	f.Run("set", "loose", "n", "7")
	f.Run("set", "typed", "on", "true")
	pi.Await("the change", func(event gjson.Result) bool { return event.Get("statusText").Str == "on changed" })
	testbed.Eventually(t, "both stores are current", func() bool {
		return pi.Slash("/show") == `[[[false,false,61500],[true,false,61500]],2,true,"7","false","a"]`
	})
}

func TestASubagentOfTheShellHasAStore(t *testing.T) {
	f := exploringFamily(t)
	f.Write(".pi/agent/extensions/counter.ts", counter)
	f.Write(".pi/agent/agents/explore.md", "---\nextensions: counter\n---\n")
	f.WithNode().Run("subagents", "run", "explore", "look", "--model", "scripted/m")
	assert.Equal(t, f.Run("get", "counter", "n"), "2\n", "Pi's own session, and the subagent's")
}

// withHelper writes an extension that has defineSettings, and returns its folder.
func withHelper(t *testing.T, home *testbed.Home, folder, factory string) string {
	helper, err := os.ReadFile(filepath.Join(testbed.Root(), example, "extension-settings.ts"))
	assert.NoError(t, err)
	home.Write(folder+"/extension-settings.ts", string(helper))
	return home.Write(folder+"/index.ts", `import { defineSettings, inSubagent } from "./extension-settings.ts";
		export default async function (pi) {`+factory+`}`)
}

func TestASecretThatOnlyASubagentDeclaresIsMasked(t *testing.T) {
	f := exploringFamily(t)
	withHelper(t, f.Home, ".pi/agent/extensions/vault", `if (inSubagent(pi))
		await defineSettings(pi, "vault", { token: { type: "string", default: "", secret: true } }).set("token", "hunter2");`)
	f.Write(".pi/agent/agents/explore.md", "---\nextensions: vault\n---\n")
	f.WithNode().Run("subagents", "run", "explore", "look", "--model", "scripted/m")
	f.expect(f.Run("list", "vault"), "********")
}

func TestTheMainInstanceHasAStoreUnderSubagentsRun(t *testing.T) {
	f := exploringFamily(t)
	f.Write(globalSettings, `{"main": {"city": "Lima"}}`)
	withHelper(t, f.Home, ".pi/agent/extensions/main", `const text = { type: "string", default: "Oslo" };
		const settings = defineSettings(pi, "main", { city: text, seen: text });
		if (!inSubagent(pi)) pi.on("session_start", () => settings.set("seen", settings.get("city")));`)
	f.WithNode().Run("subagents", "run", "explore", "look", "--model", "scripted/m")
	assert.Equal(t, f.Run("get", "main", "seen"), "Lima\n")
}

func TestDefineSettingsOnTheFirstStartAndTwiceUnderOneName(t *testing.T) {
	f := exploringFamily(t)
	f.Write(globalSettings, `{"two": {"count": "many"}}`)
	extension := withHelper(t, f.Home, "project/two", `
		const first = defineSettings(pi, "two", { count: { type: "integer", default: 3 } });
		const second = defineSettings(pi, "two", { city: { type: "string", default: "Oslo" } });
		second.get("city");
		await second.set("city", "Lima");
		let refusal;
		try { defineSettings(pi, "two", { life: { type: "duration", default: "7d" } }); } catch (error) { refusal = error.message; }
		pi.registerCommand("show", { handler: async (_args, ctx) => ctx.ui.notify([first.get("count"), second.get("city"), refusal].join()) });`)
	f.expect(f.StartRPC("-e", extension).Slash("/show"), "3,Lima,two life: 7d is no duration")
}

func TestRestoreHasAnEditMadeByHandWhilePiRan(t *testing.T) {
	home := testbed.NewHome(t)
	home.Model(testbed.Script())
	home.Write(".pi/agent/extensions/eraser.ts", eraser)
	home.Write(globalSettings, `{"weather": {"city": "Oslo", "days": "5", "token": "old"}}`)
	home.Run("install")
	pi := home.StartRPC()
	pi.Request(object{"type": "get_state"})
	home.Write(globalSettings, `{"weather": {"city": "Quito", "days": "5",}}`)
	testbed.Eventually(t, "the copy has the edit", func() bool {
		copies, _ := filepath.Glob(home.Path(".pi/agent/extension-settings/settings-copies/*.json"))
		return len(copies) == 1 && strings.Contains(home.Read(copies[0]), "Quito")
	})
	pi.Slash("/save")
	pi.Close()

	terminal := testbed.StartTerminal(t, home.Product("restore"), 80, 24)
	terminal.Await("Quito", "Put these back?")
	assert.Equal(t, strings.Contains(home.Read(globalSettings), "Quito"), false)
	terminal.Type("y", testbed.Enter)
	terminal.Await("restored to")
	const want = `{"old":{"size":"new"},"weather":{"city":"Quito","days":"5"}}`
	assert.Equal(t, strings.Join(strings.Fields(home.Read(globalSettings)), ""), want)
}
