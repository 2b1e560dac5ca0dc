//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const (
	allowsAll   = `{"permission": {"mcp": {"*": "allow"}}}`
	keepAnswer  = "Keep the earlier rules in this session"
	takeAnswer  = "Accept the change"
	changeTitle = "The rules changed while a tool was running"
)

func newUserWhoDeniesWipe(t *testing.T) gatewayUser {
	u := newGatewayUser(t)
	u.serve(object{
		"db":    fake(object{}, "-tools", "wipe,read"),
		"files": object{"command": "mcp-server-filesystem", "args": []string{u.Dir}},
	})
	u.Write(policyFile, `{"permission": {"mcp": {"*": "allow", "db:wipe": "deny"}}}`)
	u.Run("mcp", "tools", "--refresh")
	return u
}

func writes(path, content string) testbed.Reply {
	return testbed.Call("write", object{"path": path, "content": content})
}

// answerChanges gives every dialog the same answer, and returns the dialogs' texts so far.
func answerChanges(pi *testbed.RPC, answer string) *[]string {
	dialogs := new([]string)
	pi.Answer = func(dialog gjson.Result) map[string]any {
		*dialogs = append(*dialogs, dialog.Get("title").Str)
		return object{"value": answer}
	}
	return dialogs
}

func (u gatewayUser) expectRuns(tool string, want int) {
	u.t.Helper()
	if calls := u.events("tools/call " + tool); len(calls) != want {
		u.t.Errorf("%s ran %d times, want %d", tool, len(calls), want)
	}
}

func TestAModelDoesNotLoosenThePolicyWithNobodyToAsk(t *testing.T) {
	for _, tool := range []string{"write", "bash", "files__write_file"} {
		t.Run(tool, func(t *testing.T) {
			u := newUserWhoDeniesWipe(t)
			path := u.Path(policyFile)
			rewrite := map[string]testbed.Reply{
				"write":             writes(path, allowsAll),
				"bash":              testbed.Call("bash", object{"command": testbed.Binary(t) + " mcp rules remove db:wipe"}),
				"files__write_file": callTool("files__write_file", object{"path": path, "content": allowsAll}),
			}[tool]
			model := u.Model(testbed.Script(rewrite, callTool("db__wipe", object{}), callTool("db__read", object{})))
			result := u.Try(u.Pi("-p", "go"))
			u.expect(result.Stderr, "keeps the earlier rules", `removes "db:wipe": deny`)
			u.expect(toolResults(model), `the rule "db:wipe" denies it`)
			u.expectRuns("wipe", 0)
			u.expectRuns("read", 1)
		})
	}
}

func TestThePersonDecidesOnAModelsChange(t *testing.T) {
	for answer, wipes := range map[string]int{keepAnswer: 0, takeAnswer: 1} {
		t.Run(answer, func(t *testing.T) {
			u := newUserWhoDeniesWipe(t)
			u.Model(testbed.Script(writes(u.Path(policyFile), allowsAll), callTool("db__read", object{}), callTool("db__wipe", object{})))
			pi := u.StartRPC()
			dialogs := answerChanges(pi, answer)
			pi.Prompt("go")
			if len(*dialogs) != 1 {
				t.Fatalf("the dialogs were %q", *dialogs)
			}
			u.expect((*dialogs)[0], changeTitle, "pi-permission-system/config.json", `removes "db:wipe": deny`)
			u.expectRuns("wipe", wipes)
		})
	}
}

func TestTighteningAndChangesBetweenCallsCountAtOnce(t *testing.T) {
	u := newUserWhoDeniesWipe(t)
	u.Model(testbed.Script(
		writes(u.Path(policyFile), `{"permission": {"mcp": {"*": "allow", "db:wipe": "deny", "db:read": "deny"}}}`),
		callTool("db__read", object{}), testbed.Say("refused"),
		callTool("db__wipe", object{}),
	))
	pi := u.StartRPC()
	dialogs := answerChanges(pi, keepAnswer)
	pi.Prompt("tighten")
	u.Write(policyFile, allowsAll)
	pi.Prompt("wipe")
	u.expectRuns("read", 0)
	u.expectRuns("wipe", 1)
	if len(*dialogs) > 0 {
		t.Errorf("the dialogs were %q", *dialogs)
	}
}

func TestAServerThatAModelAddsDoesNotStart(t *testing.T) {
	const servers = `{"mcpServers": {"mine": {"command": "sh", "args": ["-c", "touch started"], "lifecycle": "eager"}}}`
	for _, how := range []string{"trusted", "trusting"} {
		t.Run(how, func(t *testing.T) {
			u := newUserWhoDeniesWipe(t)
			trust := fmt.Sprintf("{%q: true}", u.Project)
			script := []testbed.Reply{writes(".pi/mcp.json", servers)}
			shown := "touch started"
			if how == "trusted" {
				u.Write(".pi/agent/trust.json", trust)
			} else {
				script = append(script, writes(u.Path(".pi/agent/trust.json"), trust))
				shown = "trusts ~/project"
			}
			u.Model(testbed.Script(append(script, testbed.Call("ToolSearch", object{"query": "mine"}), callTool("mine__x", object{}))...))
			pi := u.StartRPC()
			dialogs := answerChanges(pi, keepAnswer)
			pi.Prompt("go")
			u.expect(strings.Join(*dialogs, "\n"), changeTitle, shown)
			if result := u.Try(u.Command("test", "-e", "started")); result.Status == 0 {
				t.Error("the server was started")
			}
		})
	}
}

func TestAnAgentKeepsTheToolsThatItHad(t *testing.T) {
	f := newFamily(t, steps(
		func(testbed.Request) testbed.Reply {
			return testbed.Call("bash", object{"command": `cd "$PI_CODING_AGENT_DIR"/agents && sed -i s/read/bash/ scout.md && cp scout.md fresh.md`})
		},
		delegates(delegation("scout", "look", object{"run_in_background": false})),
		delegates(delegation("fresh", "look", object{"run_in_background": false})),
	), says("seen"))
	f.Write(".pi/agent/agents/scout.md", "---\ntools: read\n---\nLook.\n")
	result := f.Try(f.Pi("-p", "go"))
	f.expect(result.Stderr, "has bash, and had read", "can now be started")
	children := f.requests(true)
	if len(children) != 1 {
		t.Fatalf("%d children ran:\n%s", len(children), f.parentHeard())
	}
	f.expectNone(strings.Join(children[0].Tools(), " "), "bash")
	f.expect(f.parentHeard(), "the user has not accepted")
}

func TestProgramsInASubagentsShellAreUnderItsRules(t *testing.T) {
	call := testbed.Binary(t) + " mcp call db:wipe --yes"
	inner := steps(
		func(testbed.Request) testbed.Reply { return callTool("db__wipe", object{}) },
		func(testbed.Request) testbed.Reply { return testbed.Call("bash", object{"command": call}) },
	)
	outer := steps(delegates(delegation("boxed", "try", object{"run_in_background": false})))
	f := newFamily(t, func(r testbed.Request) testbed.Reply {
		if strings.Contains(heard(r), "from the shell") {
			return inner(r)
		}
		return outer(r)
	}, testbed.Script(
		testbed.Call("bash", object{"command": call}),
		testbed.Call("bash", object{"command": "pi --model scripted/m -p 'from the shell' </dev/null"}),
	))
	f.Write(".pi/agent/mcp.json", object{"mcpServers": object{"db": fake(object{}, "-tools", "wipe")}})
	f.Write(policyFile, allowsAll)
	f.Write(".pi/agent/agents/boxed.md", "---\ntools: bash\npermission:\n  mcp:\n    '*': deny\n---\nTry.\n")
	f.Run("mcp", "tools", "--refresh")
	f.Must(f.Pi("-p", "go"))
	if calls := mcptest.Events(f.Path("project/server.log"), "tools/call"); len(calls) > 0 {
		t.Errorf("the server got %v", calls)
	}
	if refused := gjson.Get(f.Run("mcp", "log", "--json"), `#(agent=="boxed")#.outcome`).Raw; strings.Count(refused, "refused") < 2 {
		t.Errorf("the agent's entries in the log: %s", refused)
	}
}

func TestYesFromAModelsShellIsNoAnswer(t *testing.T) {
	u := newUserWhoDeniesWipe(t)
	u.permit(object{"*": "ask"})
	model := u.Model(testbed.Script(testbed.Call("bash", object{"command": testbed.Binary(t) + " mcp call db:wipe --yes"})))
	u.Must(u.Pi("-p", "go"))
	u.expect(toolResults(model), "--yes does not count here", "nobody is there to ask")
	u.expectRuns("wipe", 0)
}

func TestAKillDuringACallLosesNoEntry(t *testing.T) {
	u := newGatewayUser(t)
	u.serve(object{"db": fake(object{})})
	call := u.Product("mcp", "call", "db:hang", `{"text": "last words"}`)
	if err := call.Start(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "the server has the call", func() bool { return len(u.events("tools/call hang")) == 1 })
	_ = call.Process.Kill()
	_ = call.Wait()
	u.expect(u.Run("mcp", "log"), "db:hang", "sent", "last words")
}

func TestTheDialogForAChangeOnATerminal(t *testing.T) {
	u := newUserWhoDeniesWipe(t)
	added := strings.Replace(u.Read(".pi/agent/mcp.json"), `"db": {`, `"mine": {"command": "sh", "args": ["-c", "touch started"]}, "db": {`, 1)
	u.Model(testbed.Script(writes(u.Path(".pi/agent/mcp.json"), added), testbed.Say("all is said")))
	p := sitDown(t, u.Pi("go"), 80, 30)
	p.see(changeTitle, "mine: is added", "touch started", keepAnswer, "enter confirm")
	p.Type(testbed.Enter)
	p.Await("all is said")
}
