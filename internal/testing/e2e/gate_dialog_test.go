//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const permissionSystem = "@gotgenes/pi-permission-system"

func TestGateDialog(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"}, "-tools", "a,b")}, `{}`)
	a, b := testbed.Call("mcp__db__a", object{"table": "users"}), testbed.Call("mcp__db__b", nil)
	results := h.converse([]testbed.Reply{a, a, a, a, a, b, b},
		"No", "No, and tell the model why", "use the replica", "Allow once", "Allow for this session", "Always allow db:b")
	expectEach(t, results, "the user said no", "(use the replica)", "users", "users", "users", "{}", "{}")
	expectEach(t, h.dialogs[:1], "Allow the call to db:a?\n  table: \"users\"")
	if got := h.Read(policyFile); gjson.Get(got, "permission.mcp|@ugly").Raw != `{"db:b":"allow"}` {
		t.Errorf("the policy is %s", got)
	}
	if got := h.reached(); strings.Count(got, "tools/call") != 5 {
		t.Errorf("the server got %s", got)
	}
}

func TestParallelCallsInAScriptAskOnce(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{})}, `{}`)
	script := testbed.Call("codemode", object{"code": `await Promise.all([1, 2, 3, 4].map((n) => tools.mcp__db__args({n})))`})
	expectEach(t, h.converse([]testbed.Reply{script}, "Allow for this session"), "Script completed")
}

func TestAdapterAsksNoSecondTime(t *testing.T) {
	h := newGatedHome(t, object{"db": fake(object{"approveTools": true})}, `{"mcp":{"db:echo":"allow"}}`, "pi-mcp-adapter")
	h.converse([]testbed.Reply{
		testbed.Call("mcp", object{"tool": "db_args"}),
		testbed.Call("mcp", object{"tool": "db_echo", "args": object{"text": "x"}}),
	}, "Allow once", "Deny")
	expectEach(t, h.dialogs, "Allow the call to db:args?", "says to ask")
	expectEach(t, []string{h.reached()}, "tools/call args")
}

func TestOneDialogBesidePermissionSystem(t *testing.T) {
	const theirs, ours = "Permission Required", "Allow the call"
	own, proxy := testbed.Call("mcp__db__args", nil), testbed.Call("mcp", object{"tool": "db_args"})
	search := testbed.Call("mcp", object{"search": "echo"})
	for name, tt := range map[string]struct {
		permission       string
		adapter          bool
		replies          []testbed.Reply
		answers, dialogs []string
		results          []string
	}{
		"it asks about Pi's tool": {
			`{"*":"ask"}`, false,
			[]testbed.Reply{own, own},
			[]string{"Yes", "No"},
			[]string{theirs, theirs},
			[]string{"{}", "denied"},
		},
		"it would not ask": {
			`{"*":"allow","mcp":{"db":"ask"}}`, false,
			[]testbed.Reply{own},
			[]string{"No"},
			[]string{ours},
			[]string{"said no"},
		},
		"its question lifts no deny": {
			`{"*":"ask","mcp":{"db":"deny"}}`, false,
			[]testbed.Reply{own},
			nil, nil,
			[]string{"denies it"},
		},
		"it leaves MCP tools to the gate": {
			`{"*":"ask","*__*":{"*":"allow"}}`, false,
			[]testbed.Reply{own},
			[]string{"Allow once"},
			[]string{ours},
			[]string{"{}"},
		},
		"it asks about the adapter": {
			`{"*":"ask"}`, true,
			[]testbed.Reply{proxy, search},
			[]string{"Yes", "Yes"},
			[]string{theirs, theirs},
			[]string{"{}", "db_echo"},
		},
		"it misses a rule for the adapter": {
			`{"*":"allow","mcp":{"db:args":"ask"}}`, true,
			[]testbed.Reply{proxy, testbed.Call("mcp", object{"describe": "db_args"})},
			[]string{"No", "No"},
			[]string{ours, "Allow describing"},
			[]string{"said no", "said no"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			packages := []string{permissionSystem}
			if tt.adapter {
				packages = append(packages, "pi-mcp-adapter")
			}
			h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, tt.permission, packages...)
			expectEach(t, h.converse(tt.replies, tt.answers...), tt.results...)
			expectEach(t, h.dialogs, tt.dialogs...)
		})
	}
}

// A person sits at Pi's terminal.
type person struct {
	*testbed.Terminal
	t *testing.T
}

func sitDown(t *testing.T, pi *exec.Cmd, columns, rows uint16) person {
	t.Helper()
	return person{testbed.StartTerminal(t, pi, columns, rows), t}
}

// see waits for the texts. With -v, the test prints each screen that it saw.
func (p person) see(texts ...string) string {
	p.t.Helper()
	screen := p.Await(texts...)
	if testing.Verbose() {
		p.t.Log("\n" + screen)
	}
	return screen
}

// readAll scrolls a dialog to its end, and returns every screen on the way.
func (p person) readAll() string {
	p.t.Helper()
	below := regexp.MustCompile(`↓ \d+ more lines`)
	var screens []string
	for {
		screen := p.Await("Allow once", "No, and tell the model why", "esc stop")
		screens = append(screens, screen)
		more := below.FindString(screen)
		if more == "" {
			return strings.Join(screens, "\n")
		}
		p.Type(testbed.Right)
		p.AwaitGone(more)
	}
}

func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// scriptOnCue gives a script's first reply only once release is called.
func scriptOnCue(replies ...testbed.Reply) (answer func(testbed.Request) testbed.Reply, release func()) {
	script, released := testbed.Script(replies...), make(chan struct{})
	return func(request testbed.Request) testbed.Reply {
		select {
		case <-released:
		case <-request.Context.Done():
		}
		return script(request)
	}, func() { close(released) }
}

func (h *gatedHome) expectCalls(want int) {
	h.t.Helper()
	if got := h.reached(); strings.Count(got, "tools/call") != want {
		h.t.Errorf("the server got %q, want %d calls", got, want)
	}
}

func TestADialogRingsAndHasMoreAnswers(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{"mcp":{"*":"ask"}}`)
	h.Model(testbed.Script(testbed.Call("mcp__db__args", nil), testbed.Say("All finished")))
	p := sitDown(t, h.Pi("--approve", "go"), 40, 24)
	p.see("db:args?", `Your rule "*" says to ask.`, "pi-permission-system/", "More answers", "enter confirm")
	// A bell also ends many escape sequences.
	if !strings.Contains(regexp.MustCompile("\x1b[]_][^\a\x1b]*\a").ReplaceAllString(p.Output(), ""), "\a") {
		t.Error("the bell did not ring")
	}

	// Someone who has typed a letter, and keeps trying an arrow, gets to choose.
	p.Type("y")
	p.see("pause, then")
	for presses := 0; !strings.Contains(p.Screen(), "→ Allow once"); presses++ {
		if presses == 20 {
			t.Fatalf("nothing is selected:\n%s", p.Screen())
		}
		p.Type(testbed.Down)
		time.Sleep(500 * time.Millisecond) // The pace of the keys is what is tested.
	}
	p.Type(testbed.Up, testbed.Up, testbed.Up)
	p.see("→ More answers")
	p.Type(testbed.Enter, testbed.Enter)
	p.see("Allow all tools of db for this", "to choose")
	h.expectCalls(0)
	p.Type(testbed.Down)
	p.see("→ Always allow db:args in this")
	p.Type(testbed.Enter)
	p.see("All finished")
	expectEach(t, []string{h.Read("project/.pi/extensions/pi-permission-system/config.json")}, `"db:args": "allow"`)
}

func TestTypingNeverAnswersADialog(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	answer, release := scriptOnCue(testbed.Call("mcp__db__args", object{"sql": "DROP TABLE users"}), testbed.Say("All finished"))
	model := h.Model(answer)
	p := sitDown(t, h.Pi("go"), 80, 24)
	testbed.Eventually(t, "the run starts", func() bool { return len(model.Requests()) > 0 })
	p.Type("wait, do not")
	p.Await("wait, do not")
	release()

	// Each "to choose" is a pause long enough to read in, as a slow typist makes.
	p.see("Allow the call to db:args?", "to choose")
	p.Type(" touch the dv", testbed.Backspace, "b.")
	p.see("Kept in the editor: wait, do not touch the db.", "to choose")
	p.Type(testbed.Enter, testbed.Enter, pasted("y\r1\r"), "a", testbed.Down, testbed.Enter, "b")
	p.Await("y 1 a", "to choose")
	h.expectCalls(0)

	p.Type(testbed.Down)
	p.see("→ Allow once")
	p.Type(testbed.Enter)
	p.see("All finished", "wait, do not touch the db.")
	h.expectCalls(1)
}

func TestADialogWaitsForTheSettingsMenu(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	h.Run("install", "--only", "settings,permissions")
	answer, release := scriptOnCue(testbed.Call("mcp__db__args", nil), testbed.Say("All finished"))
	model := h.Model(answer)
	p := sitDown(t, h.Pi("go"), 80, 24)
	testbed.Eventually(t, "the run starts", func() bool { return len(model.Requests()) > 0 })
	p.Type("/extension-settings")
	p.Await("/extension-settings")
	p.Type(testbed.Enter)
	p.see("Search: just type")
	release()
	time.Sleep(time.Second) // Nothing shows that the call has arrived, which is the point.
	p.Type(testbed.Escape)
	p.see("Allow the call to db:args?", "enter confirm")
	p.Type(testbed.Enter)
	p.see("All finished")
	h.expectCalls(1)
}

func TestAnEnterThatComesTooSoonAnswersNothing(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	call := func(n int) testbed.ToolCall {
		return testbed.ToolCall{Name: "mcp__db__args", Arguments: object{"n": n}}
	}
	h.Model(testbed.Script(testbed.Reply{Calls: []testbed.ToolCall{call(1), call(2)}}))
	p := sitDown(t, h.Pi("go"), 80, 24)
	p.Await("  n: 1", "enter confirm")
	// The key is held down until the second dialog is there.
	testbed.Eventually(t, "the second dialog opens", func() bool {
		p.Type(testbed.Enter)
		return strings.Contains(p.Screen(), "  n: 2")
	})
	p.Await("  n: 2", "enter confirm")
	p.Type(testbed.Up, testbed.Up, testbed.Enter)
	p.Await("done")
	h.expectCalls(1)
}

func TestEveryArgumentCanBeRead(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	arguments := object{
		"sql":  strings.Repeat("select 1;\n", 20) + "DROP TABLE users;\n" + strings.Repeat("select 2;\n", 20),
		"tags": "hi\U000e0041\u200b\x1b[2J",
	}
	want := []string{"│ DROP TABLE users;", `"hi\U000e0041\u200b\u001b[2J"`, "saves a rule in"}
	for i := range 21 {
		end := fmt.Sprintf("end%02d", i)
		want = append(want, end)
		if i < 5 {
			end = strings.Repeat("word ", 57) + end
		}
		arguments[fmt.Sprintf("a%02d", i)] = end
	}
	h.Model(testbed.Script(testbed.Call("mcp__db__args", arguments)))
	p := sitDown(t, h.Pi("go"), 80, 24)
	p.see("more lines", "enter confirm")
	p.Type("\x1b[<65;10;10M") // the mouse wheel
	p.AwaitGone("  a00: ")
	p.Type(testbed.Left)
	for i, size := range [][2]uint16{{80, 24}, {40, 24}, {60, 14}} {
		if above := regexp.MustCompile(`↑ \d+ more lines`).FindString(p.Screen()); i > 0 {
			p.Resize(size[0], size[1])
			p.AwaitGone(above)
			p.Type("\x1b[H") // Home
		}
		p.see("  a00: ", "more lines", "esc stop")
		read := p.readAll()
		for _, text := range want {
			if !strings.Contains(read, text) {
				t.Errorf("at %v, %q was never shown:\n%s", size, text, read)
			}
		}
	}
	h.expectCalls(0)
}

func TestEscapeStopsTheRun(t *testing.T) {
	for name, route := range map[string]struct{ part, tool string }{"Pi's own MCP": {"permissions", "mcp__db__args"}, "the gateway": {"gateway", "db__args"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := &gatedHome{Home: testbed.NewHome(t), t: t}
			h.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": fake(object{"exposure": "direct"})}})
			h.Run("install", "--only", route.part)
			var calls []testbed.ToolCall
			for n := range 4 {
				calls = append(calls, testbed.ToolCall{Name: route.tool, Arguments: object{"n": n}})
			}
			model := h.Model(testbed.Script(testbed.Reply{Calls: calls}))
			p := sitDown(t, h.Pi("go"), 80, 24)
			p.Await("Allow once")
			p.Type(testbed.Escape)
			p.Await("aborted")
			p.AwaitGone("Allow once", "Working")
			p.Type("again", testbed.Enter)
			p.see("done")
			if got := model.Requests(); len(got) != 2 || !slices.Contains(got[1].Texts("user"), "again") {
				t.Errorf("the run went on: the model got %d requests", len(got))
			}
			if shown := regexp.MustCompile(`   n: \d`).FindAllString(p.Output(), -1); len(slices.Compact(shown)) != 1 {
				t.Errorf("dialogs were shown for %q", shown)
			}
			h.expectCalls(0)
		})
	}
}

func TestCancellingInRPCModeStopsTheRun(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	call := testbed.ToolCall{Name: "mcp__db__args"}
	model := h.Model(testbed.Script(testbed.Reply{Calls: []testbed.ToolCall{call, call}}))
	pi, dialogs := h.StartRPC(), 0
	pi.Answer = func(gjson.Result) object {
		dialogs++
		return object{"cancelled": true}
	}
	pi.Prompt("go")
	if requests := len(model.Requests()); dialogs != 1 || requests != 1 {
		t.Errorf("there were %d dialogs and %d requests to the model", dialogs, requests)
	}
}

func TestAlwaysForAProjectsServerStaysInThatProject(t *testing.T) {
	u := newGatewayUser(t)
	u.permit(object{})
	for _, project := range []string{"project", "other"} {
		u.Write(project+"/.pi/mcp.json", object{"mcpServers": object{"db": fake(object{"exposure": "direct"})}})
	}
	u.Model(testbed.Script(testbed.Call("db__args", nil), testbed.Say("First done"), testbed.Call("db__args", nil)))
	p := sitDown(t, u.Pi("--approve", "go"), 120, 24)
	p.see("project/.pi/extensions", "enter confirm")
	p.Type(testbed.Down, testbed.Down, testbed.Enter)
	p.Await("First done")
	u.expect(u.Run("mcp", "check", "--approve", "db:args"), "allow")

	other := u.Pi("--approve", "go")
	other.Dir = u.Path("other")
	sitDown(t, other, 120, 24).Await("Allow the call to db:args?")
}

func TestAClippedDialogDoesNotStandInForOurs(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct", "approveTools": true})}, `{"*":"ask"}`, permissionSystem)
	h.Model(testbed.Script(testbed.Call("mcp__db__args", object{"sql": strings.Repeat("select 1; ", 40) + "DROP"})))
	p := sitDown(t, h.Pi("go"), 80, 24)
	p.see("Allow the call to db:args?", `DROP"`)
	h.expectCalls(0)
}

func TestAnotherExtensionsDialogIsNotAnsweredFromBehindOurs(t *testing.T) {
	t.Parallel()
	h := newGatedHome(t, object{"db": fake(object{"exposure": "direct"})}, `{}`)
	h.Write(".pi/agent/extensions/other.ts", `import { existsSync } from "node:fs";
export default (pi) => pi.on("session_start", (_, ctx) => {
	const timer = setInterval(() => existsSync("now") && (clearInterval(timer), ctx.ui.select("Their question", ["Fine"])), 50);
});`)
	h.Model(testbed.Script(testbed.Call("mcp__db__args", nil)))
	p := sitDown(t, h.Pi("go"), 80, 24)
	p.Await("Allow once", "enter confirm")
	h.Write("project/now", "")
	p.see("Their question")
	p.AwaitGone("Allow once")
	p.Type(testbed.Enter, testbed.Enter)
	p.see("Allow once", "enter confirm")
	h.expectCalls(0)
	p.Type(testbed.Enter)
	p.Await("done")
	h.expectCalls(1)
}

func TestAServersFormOnATerminal(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"db": fake(object{"exposure": "direct"})})
	fields := json.RawMessage(`{"name":{"type":"string"},"sure":{"type":"boolean"}}`)
	model := u.Model(testbed.Script(testbed.Call("db__ask", object{"message": "Who?", "requestedSchema": object{"type": "object", "properties": fields}})))
	p := sitDown(t, u.Pi("go"), 40, 24)
	p.see(`"db" asks: Who?`, "enter confirm")
	p.Type(testbed.Enter)
	p.Await("question 1 of 2")
	p.Type("Ad", testbed.Enter)
	p.see(`MCP server "db", question 2 of 2`, "shift+tab back")
	p.Type("\x1b[Z")
	p.see("question 1 of 2", "> Ad")
	p.Type("a", testbed.Enter)
	p.Await("question 2 of 2")
	p.Type(testbed.Enter)
	p.Await("done")
	u.expect(toolResults(model), `"name":"Ada"`, `"sure":true`)
}

func TestTypingNeverAnswersASubagentsDialog(t *testing.T) {
	t.Parallel()
	h := testbed.NewHome(t)
	h.Write(policyFile, `{"permission":{"*":"allow","bash":"ask"}}`)
	h.Write(".pi/agent/settings.json", object{"packages": []string{testbed.Module(t, permissionSystem)}})
	h.Run("install", "--only", "subagents")
	parent := testbed.Script(testbed.Call("subagent", delegation("worker", "child task", nil)), testbed.Say("All finished"))
	child, release := scriptOnCue(testbed.Call("bash", object{"command": "echo ran >ran"}))
	model := h.Model(func(request testbed.Request) testbed.Reply {
		if request.Texts("user")[0] == "go" {
			return parent(request)
		}
		return child(request)
	})
	p := sitDown(t, h.Pi("go"), 80, 24)
	testbed.Eventually(t, "the subagent starts", func() bool { return len(model.Requests()) > 1 })
	p.Type("wait, do not")
	p.Await("wait, do not")
	release()
	p.see("echo ran", "to choose")
	p.Type(" run that", testbed.Enter, "!")
	p.see("do not run that !", "to choose")
	if h.Read("project/ran") != "" {
		t.Fatal("the command ran")
	}
	p.Type(testbed.Down, testbed.Enter)
	testbed.Eventually(t, "the command runs", func() bool { return h.Read("project/ran") != "" })
}
