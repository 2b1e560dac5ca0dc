//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func inWorktree() object { return object{"isolation": "worktree"} }

// runsItsPrompt is a child that takes its latest prompt for a command.
func runsItsPrompt(r testbed.Request) testbed.Reply {
	if r.Body.Get("messages.@reverse.0.role").Str != "user" {
		return testbed.Say("ran it")
	}
	prompts := r.Texts("user")
	return testbed.Call("bash", object{"command": prompts[len(prompts)-1]})
}

func replaceLine(line, text string) string {
	return fmt.Sprintf("sed 's/^%s$/%s/' shared.txt >t; mv t shared.txt", line, text)
}

func (f family) worktrees(path string) string {
	return gjson.Get(f.Run("subagents", "worktrees", "--json"), path).String()
}

func TestFourWorkersAreMergedFromTheList(t *testing.T) {
	for _, columns := range []uint16{80, 40} {
		var launches []object
		for _, work := range [][2]string{
			{"line ten", replaceLine("10", "ten")},
			{"line twelve", replaceLine("12", "twelve")},
			{"a new file", "echo new >new.txt"},
			{"the draft", "echo more >>draft.txt"},
			{"a rival", replaceLine("10", "TEN")},
			{"a mistake", "echo x >mistake"},
		} {
			launches = append(launches, delegation("worker", work[1], object{"isolation": "worktree", "description": work[0]}))
		}
		f := newFamily(t, steps(delegates(launches...), says("all are back")), runsItsPrompt)
		f.initRepository()
		f.Write("project/draft.txt", "draft\n")
		term := testbed.StartTerminal(t, f.Pi(), columns, 30)
		look := func(texts ...string) { t.Log("\n" + term.Await(texts...)) }
		term.Await("[Extensions]")
		term.Type("go", testbed.Enter)
		look("all are back")
		term.Type("/subagents", testbed.Enter)
		look("a apply", "d discard", "esc close")
		term.Type("d")
		look("never", "y discard")
		term.Type("y")
		term.Await("Discarded")
		term.Type(strings.Repeat(testbed.Up, 5))
		for _, file := range []string{"shared.txt", "shared.txt", "new.txt", "draft.txt"} {
			term.AwaitGone("is removed")
			term.Type("a")
			term.Await(": "+file, "is removed")
			if file == "draft.txt" {
				look()
			}
			term.Type(testbed.Down)
		}
		f.expect(f.sh("cat shared.txt new.txt draft.txt"), "\nten\n11\ntwelve\n", "40\nnew\ndraft\nmore\n")
		term.Type("a")
		look("Nothing was changed", "m write markers")
		term.Type("m")
		look("Resolve the conflict")
		term.Type("d")
		term.Await("y discard")
		term.Type("y")
		term.Await("Discarded")
		f.expect(f.Read("project/shared.txt"), "ten\n=======\nTEN\n")
		assert.Equal(t, f.sh("git status --short; git branch --list 'subagent*'"), " M shared.txt\n?? draft.txt\n?? new.txt\n")
	}
}

func TestTheModelAppliesAWorktreeOnlyIfItMayWrite(t *testing.T) {
	for flag, want := range map[string]string{"--no-skills": "made\n", "--exclude-tools=edit,write": ""} {
		f := newFamily(t, steps(delegates(delegation("worker", "echo made >made", inWorktree())), aboutChild("subagent", "apply", object{})), runsItsPrompt)
		f.initRepository()
		f.Must(f.Pi(append(strings.Split(flag, "="), "--print", "go")...))
		if got := f.Read("project/made"); got != want {
			t.Errorf("with %s the file has %q:\n%s", flag, got, f.parentHeard())
		}
	}
}

func TestAWorktreeChildStaysInItsWorktreeUnderTheSpawnHookExample(t *testing.T) {
	var f family
	f = newFamily(t, steps(delegates(delegation("worker", "work", inWorktree()))), steps(func(testbed.Request) testbed.Reply {
		return testbed.Reply{Calls: []testbed.ToolCall{
			{Name: "bash", Arguments: object{"command": "touch hook$PI_SPAWN_HOOK"}},
			{Name: "bash", Arguments: object{"command": "cd ~/project && touch entered"}},
			{Name: "bash", Arguments: object{"command": "echo x >>" + f.Project + "/redirected"}},
			{Name: "write", Arguments: object{"path": "written", "content": "x"}},
			{Name: "write", Arguments: object{"path": "file://" + f.Project + "/by%20url", "content": "x"}},
		}}
	}))
	f.initRepository()
	f.Write(".profile", "")
	f.Write(".pi/agent/extensions/own-write.ts", `import { createWriteTool } from "@earendil-works/pi-coding-agent";
		const write = createWriteTool(process.cwd());
		export default (pi) => pi.registerTool({ ...write, execute: (id, params) => write.execute(id, params) });`)
	f.Must(f.Pi("-e", testbed.Module(t, "@earendil-works/pi-coding-agent/examples/extensions/bash-spawn-hook.ts"), "--print", "go"))
	f.expect(heard(f.requests(true)[1]), "by url is in the user's checkout")
	f.expect(f.parentHeard(), "Changed files: hook1, written\n")
	assert.Equal(t, f.sh("git status --short"), "")
}

func TestAWorktreeChildCannotCommitADraft(t *testing.T) {
	const command = "git reset -q -- . && git add --all && git -c user.name=w -c user.email=w@example.com commit -qm all"
	f := newFamily(t, steps(delegates(delegation("worker", "work", inWorktree()))), testbed.Script(testbed.Call("bash", object{"command": command})))
	f.initRepository()
	f.Write("project/draft.txt", "private")
	f.Must(f.Pi("--print", "go"))
	f.expect(heard(f.requests(true)[1]), "must stay out of commits:\n  draft.txt")
	assert.Equal(t, f.sh("git log --all --oneline -- draft.txt"), "")
}

func TestAWorktreeIsRefusedUnderSSH(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "work", inWorktree()))), says("started"))
	f.initRepository()
	f.Must(f.Pi("-e", f.Write("flag.ts", `export default (pi) => pi.registerFlag("ssh", { type: "string" });`), "--ssh", "unused", "--print", "go"))
	f.expect(f.parentHeard(), "set isolation to lock")
	assert.Equal(t, f.worktrees("#"), "0")
}

func TestAPathThatIsDeniedInTheCheckoutIsDeniedInTheWorktree(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "work", inWorktree()))), testbed.Script(testbed.Reply{Calls: []testbed.ToolCall{
		{Name: "read", Arguments: object{"path": "secrets/key"}},
		{Name: "write", Arguments: object{"path": "secrets/new", "content": "x"}},
		{Name: "bash", Arguments: object{"command": "cat 'secrets/key'"}},
		{Name: "bash", Arguments: object{"command": "cd secrets && cat key"}},
		{Name: "read", Arguments: object{"path": "private.txt"}},
		{Name: "bash", Arguments: object{"command": "cat open.txt"}},
	}}))
	f.addPackages(testbed.Module(t, "@gotgenes/pi-permission-system"))
	f.Write(".pi/agent/extensions/pi-permission-system/config.json",
		`{"permission": {"*": "allow", "path": {"*": "allow", "~/project/secrets/*": "deny"}, "read": {"*": "allow", "~/project/private.txt": "ask"}}}`)
	f.Write("project/secrets/key", "hunter2")
	f.Write("project/private.txt", "hunter2")
	f.Write("project/open.txt", "for everyone")
	f.initRepository()
	f.Must(f.Pi("--print", "go"))
	answers := heard(f.requests(true)[1])
	f.expectNone(answers, "hunter2")
	f.expect(answers, "for everyone", "did not allow")
	f.expect(f.parentHeard(), "nothing changed")
}

func TestARelativePathRuleHoldsForTheCheckoutAndForAKeptCopy(t *testing.T) {
	var f family
	readsCopy := func(testbed.Request) testbed.Reply {
		return testbed.Call("read", object{"path": f.worktrees("0.path") + "/secrets/key"})
	}
	f = newFamily(t, steps(delegates(delegation("worker", "work", inWorktree())), readsCopy), testbed.Script(testbed.Reply{Calls: []testbed.ToolCall{
		{Name: "read", Arguments: object{"path": "~/project/secrets/key"}},
		{Name: "bash", Arguments: object{"command": "rm ~/project/secrets/key"}},
		{Name: "write", Arguments: object{"path": "new", "content": "keeps the worktree"}},
	}}))
	f.addPackages(testbed.Module(t, "@gotgenes/pi-permission-system"))
	f.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission": {"*": "allow", "path": {"secrets/*": "deny"}}}`)
	f.Write("project/secrets/key", "hunter2")
	f.initRepository()
	f.Must(f.Pi("--print", "go"))
	f.expectNone(heard(f.requests(true)[1])+f.parentHeard(), "hunter2")
	f.expect(f.parentHeard(), "and so its copy too")
	assert.Equal(t, f.Read("project/secrets/key"), "hunter2")
}

func TestLeavingASessionAsksAndNamesItsWorktrees(t *testing.T) {
	for command, confirmation := range map[string]string{"/new": "Stop them?", "/fork": "Stop them?", "/reload": "Press Enter again"} {
		launch := delegation("worker", "work", object{"isolation": "worktree", "run_in_background": true})
		f := newFamily(t, steps(delegates(launch)), steps(func(testbed.Request) testbed.Reply {
			return testbed.Call("write", object{"path": "made", "content": "x"})
		}, hangs))
		f.initRepository()
		term := testbed.StartTerminal(t, f.Pi(), 100, 40)
		term.Await("[Extensions]")
		term.Type("go", testbed.Enter)
		term.Await("Subagents: 1 running", "done")
		f.awaitChildRequests(2)
		term.Type(command, testbed.Enter)
		if command == "/fork" {
			term.Await("Fork from")
			term.Type(testbed.Enter)
		}
		t.Log("\n" + term.Await(confirmation))
		assert.Equal(t, f.worktrees("0.running"), "true")
		term.Type(testbed.Enter)
		t.Log("\n" + term.Await("Stopped 1 subagent. Work is kept in 1 worktree"))
		term.AwaitGone("Reloading", "1 running")
		term.Type("\x15", "/subagents", testbed.Enter) // Ctrl+U clears the prompt that /fork brings back.
		t.Log("\n" + term.Await("a apply"))
		term.Type("a")
		term.Await("is removed")
		assert.Equal(t, f.Read("project/made"), "x")
	}
}

// The release with the first version of worktrees made the archive, in recordedHome, by two
// runs of `subagents run worker --isolation worktree`. Never regenerate it.
func TestTheReleasesWorktreesAreListedAppliedAndResumed(t *testing.T) {
	const recordedHome, forgotten, resumed = "/tmp/home2084975673", "98668f3d", "3dbf9fe5"
	f := newFamily(t, says("no parent"), runsItsPrompt)
	f.Must(f.Command("tar", "-xzf", filepath.Join(testbed.Root(), "internal/testing/e2e/testdata/released-worktrees.tar.gz"), "-C", f.Dir))
	times := regexp.MustCompile(`"(ended|collected|expires)":"[^"]*"`)
	for name := range strings.FieldsSeq(f.sh("cd ..; grep -rl " + recordedHome + " .pi project")) {
		moved := strings.ReplaceAll(f.Read(name), recordedHome, f.Dir)
		f.Write(name, times.ReplaceAllString(moved, `"$1":"`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"`))
	}
	// Retention has removed one conversation, and with it the record of the worktree.
	assert.NoError(t, os.RemoveAll(f.Path(".pi/agent/extension-settings/subagents/"+forgotten)))
	monthAgo := time.Now().AddDate(0, 0, -30)
	assert.NoError(t, os.Chtimes(f.Path(".pi/agent/extension-settings/worktrees/"+forgotten), monthAgo, monthAgo))
	f.expect(f.Try(f.Product("doctor")).Stdout, "days old", "subagents apply "+forgotten)

	listed := func(id string) string { return f.worktrees(`#(id=="` + id + `").[agent,project,files]|@ugly`) }
	assert.Equal(t, listed(forgotten), `["","`+f.Project+`",["made.log","shared.txt"]]`)
	f.Run("subagents", "run", "--parent", "scripted/m", "--resume", resumed, "echo again >again")
	f.expect(strings.Join(f.model.Last().Texts("assistant"), "\n"), "first answer")
	assert.Equal(t, listed(resumed), `["worker","`+f.Project+`",["again","draft.txt","shared.txt"]]`)

	refused := f.Try(f.Product("subagents", "discard", forgotten))
	assert.Equal(t, refused.Status, 1)
	f.expect(refused.Stderr, "never applied, or only with conflicts: made.log, shared.txt", "--force")
	f.Run("subagents", "apply", forgotten)
	f.Run("subagents", "apply", resumed)
	f.expect(f.sh("cat shared.txt draft.txt made.log again"), "\nten\n11\ntwelve\n", "40\ndraft\nmore\nmade\nagain\n")
	assert.Equal(t, f.sh("git branch --list 'subagent*'")+f.worktrees("#"), "0")
}
