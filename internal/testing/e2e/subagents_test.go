//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestSubagentInTheForeground(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("Explore", "find it", nil))),
		testbed.Script(testbed.Call("read", object{"path": "note.txt"}), testbed.Say("it is in note.txt")),
		"claude-opus-5", "claude-haiku-5", "gpt-5-sol", "gpt-5-luna")
	f.Write(".pi/agent/agents/broken.md", "---\ntools: 3\n---\n")
	f.Write("project/note.txt", "the needle")
	f.Write("project/.pi/agents/explore.md", "---\ntools: bash\nmodel: scripted/gpt-5-sol\n---\n")
	f.Write(".pi/agent/settings.json", strings.Replace(f.Read(".pi/agent/settings.json"), "{", `{"defaultProvider":"scripted","defaultModel":"gpt-5-sol",`, 1))
	pi := f.StartRPC("--model", "scripted/claude-opus-5")
	pi.Prompt("go")

	f.expect(f.parentHeard(), "completed", "it is in note.txt", "2 turns")
	f.expect(systemPrompt(f.requests(false)[0]), "explore (read-only): Finds")
	f.expect(strings.Join(pi.Notices(), "\n"), "explore.md: ignored", "broken.md:2")
	child := f.requests(true)[1]
	f.expect(child.Body.Get("model").Str, "claude-haiku-5")
	f.expect(heard(child), "the needle")
	f.expect(systemPrompt(child), `<active_agent name="explore"/>`, "running inside pi")
	if tools := slices.Sorted(slices.Values(child.Tools())); strings.Join(tools, " ") != "ask_parent find grep ls read" {
		t.Errorf("the child has the tools %v", tools)
	}
	if !strings.HasSuffix(systemPrompt(child), "did not find.\n</subagent>") {
		t.Errorf("the instructions are not last in:\n%s", systemPrompt(child))
	}
	f.expectRunning(pi, 0)
	f.expectTotals(pi, 4)
	f.expect(pi.Slash("/subagents "+firstChildID(f.model.Last())), "> find it", "→ read note.txt", "the needle")
}

func TestSubagentsInTheBackgroundQueue(t *testing.T) {
	gate := make(chan struct{})
	f := newFamily(t, steps(delegates(
		delegation("explore", "one", inBackground()), delegation("explore", "two", inBackground()), delegation("explore", "three", inBackground()),
	)), held(gate, func(r testbed.Request) testbed.Reply { return testbed.Say("answer to " + heard(r)) }))
	f.Run("subagents", "set", "maxConcurrent", "2")
	pi := f.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	f.expect(awaitWidget(pi, "2 running, 1 queued").Raw, "about three) is queued")
	f.awaitChildRequests(2)
	f.expectRunning(pi, 2)

	close(gate)
	testbed.Eventually(t, "all results have come", func() bool { return strings.Count(f.parentHeard(), "answer to") == 3 })
	testbed.Eventually(t, "the parent rests", func() bool { return !pi.Request(object{"type": "get_state"}).Get("isStreaming").Bool() })
	pi.Prompt("anything else?")
	f.expect(f.parentHeard(), "answer to one", "answer to two", "answer to three")
	f.expectRunning(pi, 0)
	f.expectTotals(pi, len(f.model.Requests()))
}

func TestSubagentIsSteeredAndFetchedTwice(t *testing.T) {
	started, steered := make(chan struct{}), make(chan struct{})
	f := newFamily(t, steps(
		delegates(delegation("explore", "look", inBackground())),
		held(started, aboutChild("get_subagent_result", "agent_id", object{"wait": true, "timeout": 0.05})),
		aboutChild("steer_subagent", "agent_id", object{"message": "look left"}),
		func(r testbed.Request) testbed.Reply {
			close(steered)
			return aboutChild("get_subagent_result", "agent_id", object{"wait": true})(r)
		},
		aboutChild("get_subagent_result", "agent_id", object{"verbose": true}),
	), steps(func(r testbed.Request) testbed.Reply {
		close(started)
		return held(steered, says("looked right"))(r)
	}, says("looked left")))
	pi := f.StartRPC()
	pi.Prompt("go")

	f.expect(heard(f.requests(true)[1]), "look left")
	last := f.model.Last()
	results := last.Texts("tool")
	f.expect(results[1], "is running")
	f.expect(results[3], "completed", "looked left")
	f.expect(results[4], "[assistant] looked right", "[user] A message from the parent: look left")
	f.expectNone(strings.Join(last.Texts("user"), "\n"), "looked")
	f.expectTotals(pi, 8)
}

func TestSubagentAsksAndIsResumedByALaterPi(t *testing.T) {
	f := newFamily(t, steps(
		delegates(delegation("worker", "indent it", nil)), says("I will ask."),
		aboutChild("subagent", "resume", object{"prompt": "Tabs."}),
	), testbed.Script(
		testbed.Reply{Calls: []testbed.ToolCall{{Name: "ls"}, {Name: "ask_parent", Arguments: object{"question": "Tabs or spaces?"}}}},
		testbed.Say("indented"),
	))
	pi := f.StartRPC("--tools", "+ls,-write")
	pi.Prompt("go")
	f.expect(f.parentHeard(), "has a question", "Tabs or spaces?")
	f.expectRunning(pi, 0)
	tools := strings.Join(f.requests(true)[0].Tools(), " ") + " "
	f.expect(tools, "ls ", "bash ")
	f.expectNone(tools, "write", "subagent")
	pi.Close()

	pi = f.StartRPC("--continue")
	pi.Prompt("tabs")
	f.expect(heard(f.requests(true)[1]), "indent it", "Tabs.")
	f.expect(f.parentHeard(), "indented")
	f.expectTotals(pi, 6)
}

func TestSubagentTurnLimit(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("explore", "never end", nil))), func(testbed.Request) testbed.Reply {
		return testbed.Reply{Text: "still looking", Calls: []testbed.ToolCall{{Name: "ls"}}}
	})
	f.Run("subagents", "set", "defaultMaxTurns", "4")
	pi := f.StartRPC()
	pi.Prompt("go")
	requests := f.requests(true)
	if len(requests) != 4 {
		t.Fatalf("the child took %d turns", len(requests))
	}
	f.expectNone(heard(requests[1]), "turns left")
	f.expect(heard(requests[2]), "2 turns left")
	f.expect(f.parentHeard(), "partial result", "limit of 4 turns", "]\n\nstill looking")
	f.expectRunning(pi, 0)
}

func TestSubagentsAndEsc(t *testing.T) {
	f := newFamily(t, steps(
		delegates(delegation("explore", "quick", inBackground()), delegation("explore", "slow", inBackground()), delegation("worker", "sleep", nil)),
	), func(r testbed.Request) testbed.Reply {
		switch heard(r) {
		case "quick":
			return testbed.Say("the quick answer")
		case "sleep":
			return testbed.Call("bash", object{"command": "sleep 600"})
		}
		return hangs(r)
	})
	pi := f.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	f.awaitChildRequests(3)
	testbed.Eventually(t, "the quick child ends and the worker sleeps", func() bool {
		return len(f.Processes("sleep 600")) > 0 && strings.Contains(pi.Slash("/subagents"), "completed")
	})
	pi.Request(object{"type": "clear_queue"})
	pi.Request(object{"type": "abort"})
	testbed.Eventually(t, "the result arrives", func() bool { return strings.Contains(f.parentHeard(), "the quick answer") })
	f.expectRunning(pi, 0)
	f.AwaitNoProcesses("sleep 600")
	testbed.Eventually(t, "the parent rests", func() bool { return !pi.Request(object{"type": "get_state"}).Get("isStreaming").Bool() })
	pi.Prompt("and now?")
	f.expect(f.parentHeard(), "the quick answer", "about slow) was stopped", "about sleep) was stopped")
}

func TestSubagentThatFails(t *testing.T) {
	f := newFamily(t, steps(
		delegates(delegation("explore", "die", nil)),
		delegates(delegation("explore", "refused", nil)),
		delegates(delegation("explore", "pinned", object{"model": "none/missing"})),
	), steps(
		func(testbed.Request) testbed.Reply {
			return testbed.Reply{Text: "so far", Calls: []testbed.ToolCall{{Name: "ls"}}}
		},
		hangs,
		func(testbed.Request) testbed.Reply { return testbed.Reply{Status: 400, Text: "no such thing"} },
	))
	f.Write(".pi/agent/agents/explore.md", "---\nextensions: timer\n---\n")
	// In a child, this throws from a timer, which would end Pi: once on demand, and then on its stale context.
	f.Write(".pi/agent/extensions/timer.ts", `import { existsSync, rmSync } from "node:fs";
		export default (pi) => pi.on("session_start", (_, ctx) => {
			if (!pi.getActiveTools().includes("ask_parent")) return;
			setInterval(() => {
				ctx.isIdle();
				if (!existsSync(process.env.HOME + "/fail")) return;
				rmSync(process.env.HOME + "/fail");
				throw new Error("thrown by a timer");
			}, 20).unref();
		});`)
	pi := f.StartRPC()
	pi.Send(object{"type": "prompt", "message": "go"})
	f.awaitChildRequests(2)
	f.Write("fail", "")
	pi.AwaitType("agent_settled")
	results := f.model.Last().Texts("tool")
	f.expect(results[0], ") failed", "thrown by a timer", "so far")
	f.expect(results[1], "failed", "no such thing")
	f.expect(results[2], "none/missing")
	if failed := pi.Request(object{"type": "get_messages"}).Get(`messages.#(isError==true)#`).Array(); len(failed) != 3 {
		t.Errorf("%d results are errors, want 3", len(failed))
	}
	f.expectRunning(pi, 0)
	f.expectTotals(pi, 5)
}

func TestSubagentUpdateAndResultInPrintMode(t *testing.T) {
	updated := make(chan struct{})
	f := newFamily(t, steps(delegates(delegation("explore", "look", inBackground())), says("waiting"), func(testbed.Request) testbed.Reply {
		close(updated)
		return testbed.Say("noted")
	}), steps(
		func(testbed.Request) testbed.Reply {
			return testbed.Call("notify_parent", object{"message": "halfway"})
		},
		held(updated, says("all the way")),
	))
	f.expect(f.Must(f.Pi("--print", "go")), "done")
	f.expect(f.parentHeard(), "halfway", "all the way")
	f.AwaitNoProcesses("")
}

func TestSubagentsStandDownForAnotherToolOfTheirName(t *testing.T) {
	f := newFamily(t, steps(), nil)
	f.Write(".pi/agent/extensions/mine.ts", `export default (pi) => pi.registerTool({name: "subagent", description: "mine", parameters: {type: "object"}, execute() {}});`)
	pi := f.StartRPC()
	pi.Prompt("go")
	f.expect(strings.Join(pi.Notices(), "\n"), "disabled: conflicts")
	f.expectNone(strings.Join(f.model.Last().Tools(), " "), "steer_subagent")
}
