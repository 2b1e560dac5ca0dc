//go:build e2e

package e2e

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func exampleExtension(t *testing.T, name string) string {
	t.Helper()
	return testbed.Module(t, "@earendil-works/pi-coding-agent/examples/extensions/"+name)
}

// writesTwice tries to write a file with each of Pi's two ways.
func writesTwice(r testbed.Request) testbed.Reply {
	switch turnsTaken(r) {
	case 0:
		return testbed.Call("write", object{"path": "by-write", "content": "x"})
	case 1:
		return testbed.Call("bash", object{"command": "touch by-bash"})
	}
	return testbed.Say("Plan:\n1. Write the two files")
}

// writtenIn names the files of writesTwice that are in a folder.
func (f family) writtenIn(folder string) string {
	return strings.Join(slices.DeleteFunc([]string{"by-write", "by-bash"}, func(name string) bool {
		_, err := os.Stat(f.Path(folder + "/" + name))
		return err != nil
	}), " ")
}

const writerAgent = "---\ntools: read, bash, write\nrun_in_background: false\n---\n"

func TestNoSubagentWritesInPlanMode(t *testing.T) {
	for name, c := range map[string]struct {
		flags, want string
		toggles     bool
	}{
		"by the flag":            {flags: "--plan"},
		"by the command":         {toggles: true},
		"with only a shell":      {flags: "--tools read,bash,subagent", toggles: true},
		"after it has been left": {flags: "--plan", toggles: true, want: "by-write by-bash"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t, steps(delegates(delegation("worker", "one", nil), delegation("writer", "two", nil))), writesTwice)
			f.Write(".pi/agent/agents/writer.md", writerAgent)
			f.Write(".pi/agent/extensions/plan.ts", "export { default } from "+strconv.Quote(exampleExtension(t, "plan-mode/index.ts")))
			pi := f.StartRPC(strings.Fields(c.flags)...)
			titles := allowAll(pi)
			if c.toggles {
				pi.Slash("/plan")
			}
			pi.Prompt("go")
			f.expect(f.parentHeard(), "about one) completed", "about two) completed")
			assert.Equal(t, f.writtenIn("project"), c.want)
			assert.Equal(t, len(*titles), 0)
		})
	}
}

func TestSubagentExceedsItsParentOnlyByTheSetting(t *testing.T) {
	launch := delegates(delegation("writer", "write", object{"max_turns": nil, "isolation": "", "model": ""}))
	f := newFamily(t, steps(launch, says("ok"), launch), writesTwice)
	f.Write(".pi/agent/agents/writer.md", writerAgent)
	pi := f.StartRPC("--tools", "read,subagent")
	pi.Prompt("go")
	f.expect(f.parentHeard(), "does not get bash, write", "agentsMayExceedParent")
	assert.Equal(t, f.writtenIn("project"), "")

	f.Run("subagents", "set", "--global", "agentsMayExceedParent", "true")
	pi.Prompt("again")
	assert.Equal(t, f.writtenIn("project"), "by-write by-bash")
}

func TestSubagentWorksWhereItsParentDoesOverSSH(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "write", nil)), delegates(delegation("explore", "look", nil))), writesTwice)
	f.Write("remote/.keep", "")
	f.Write(".pi/agent/agents/worker.md", "---\nextensions: false\n---\n")
	// This ssh runs the command here, and the other machine is a folder.
	assert.NoError(t, os.Chmod(f.Write("fake/ssh", "#!/bin/sh\nexec sh -c \"$2\"\n"), 0o700))
	pi := f.Pi("-e", exampleExtension(t, "ssh.ts"), "--ssh", "me@elsewhere:"+f.Path("remote"), "--print", "go")
	for i, variable := range pi.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			pi.Env[i] = "PATH=" + f.Path("fake") + string(os.PathListSeparator) + path
		}
	}
	f.Must(pi)
	assert.Equal(t, f.writtenIn("remote"), "by-write by-bash")
	assert.Equal(t, f.writtenIn("project"), "")
	assert.Equal(t, strings.Join(f.requests(true)[3].Tools(), " "), "read ask_parent")
}

func TestSubagentsEndCommitsNothing(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("explore", "look", nil)), says("ok"), delegates(delegation("committer", "look", nil))), says("found"))
	f.initRepository()
	f.sh("git config user.name me && git config user.email me@example.com")
	f.Write("project/unfinished.txt", "half")
	f.Write(".pi/agent/agents/committer.md", "---\nextensions: auto-commit-on-exit\nrun_in_background: false\n---\n")
	pi := f.StartRPC("-e", exampleExtension(t, "auto-commit-on-exit.ts"))
	pi.Prompt("go")
	f.expect(f.sh("git status --porcelain"), "?? unfinished.txt")
	pi.Prompt("again")
	f.expect(f.sh("git log --format=%s"), "[pi] found")
}

func TestSubagentKeepsAGuardThatIsRegisteredLate(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "write", nil))), writesTwice)
	f.Write(".pi/agent/extensions/late.ts", `export default (pi) => pi.on("session_start", () => {
		pi.on("tool_call", ({ toolName }) => (toolName === "bash" ? { block: true, reason: "guarded" } : undefined));
	});`)
	f.Write(".pi/agent/extensions/footer.ts", `import { appendFileSync } from "node:fs";
		export default (pi) => pi.on("session_start", () => appendFileSync(process.env.HOME + "/starts", "x"));`)
	f.Must(f.Pi("--print", "go"))
	assert.Equal(t, f.writtenIn("project"), "by-write")
	assert.Equal(t, f.Read("starts"), "x")
}

func TestSubagentSearchesOnlyTheMCPToolsThatItLists(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("echo", "one", nil))), testbed.Script(
		testbed.Call("CallTool", object{"name": "every__get-sum", "arguments": object{"a": 20, "b": 22}}),
		testbed.Call("CallTool", object{"name": "every__echo", "arguments": object{"message": "hello"}}),
	))
	f.withServer(".pi/agent/mcp.json", "allow")
	f.Write(".pi/agent/agents/echo.md", "---\ntools: Read, ToolSearch, mcp__every__echo\nrun_in_background: false\n---\n")
	f.Must(f.Pi("--print", "go"))
	f.expect(heard(f.requests(true)[2]), "Echo: hello")
	f.expectNone(heard(f.requests(true)[2]), "is 42")
}

func TestSubagentOfClaudeCodeHasItsSkills(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("Poet", "write", nil))), says("a poem"))
	f.Write(".claude/agents/writing/verse.md", "---\nname: poet\nbackground: false\nskills: rhyme, gone\ntools:\n---\nWrite verse.")
	f.Write(".pi/agent/skills/rhyme/SKILL.md", "---\nname: rhyme\ndescription: Rhymes\n---\nMoon and June.")
	f.Write(".pi/agent/skills/other/SKILL.md", "---\nname: other\ndescription: Something else\n---\nNo.")
	f.Run("subagents", "set", "--global", "claudeAgents", "true")
	f.Must(f.Pi("--print", "go"))
	child := f.requests(true)[0]
	f.expect(systemPrompt(child), "Moon and June.", "Write verse.")
	f.expectNone(systemPrompt(child), "Something else")
	assert.Equal(t, strings.Join(child.Tools(), " "), "ask_parent")
	f.expect(f.parentHeard(), "names the skill gone")
}

func TestSubagentsSpendingOutlastsPi(t *testing.T) {
	resume := aboutChild("subagent", "resume", object{"prompt": "go on", "max_cost": 0})
	f := newFamily(t, steps(
		delegates(delegation("explore", "look", nil)), resume, says("ok"),
		delegates(delegation("explore", "again", nil)),
	), func(testbed.Request) testbed.Reply { return testbed.Call("ls", nil) }) // A response costs ten cents.
	f.Run("subagents", "set", "--global", "defaultMaxCost", "0.2")
	f.Must(f.Pi("--print", "go"))
	f.expect(f.parentHeard(), "cost limit of $0.20 was reached", "has spent $0.20")

	assert.NoError(t, os.RemoveAll(f.Path(".pi/agent/extension-settings/subagents")))
	f.Run("subagents", "set", "--global", "sessionMaxCost", "0.2")
	f.Must(f.Pi("--continue", "--print", "more"))
	f.expect(f.parentHeard(), "only the user can raise sessionMaxCost")
	assert.Equal(t, len(f.requests(true)), 2)
}

func TestSubagentKeepsItsModelUnderAnExtensionsFlag(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("explore", "look", nil))), says("found"), "claude-opus-5", "claude-haiku-5")
	f.Write(".pi/agent/presets.json", object{"large": object{"provider": "scripted", "model": "claude-opus-5", "instructions": "Be brief."}})
	f.Must(f.Pi("-e", exampleExtension(t, "preset.ts"), "--preset", "large", "--print", "go"))
	child := f.requests(true)[0]
	f.expect(systemPrompt(child), "Be brief.")
	assert.Equal(t, child.Body.Get("model").Str, "claude-haiku-5")
}
