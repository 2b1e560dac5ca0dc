//go:build e2e

package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func (f family) sh(script string) string {
	f.t.Helper()
	return f.Must(f.Command("sh", "-ec", script))
}

func (f family) initRepository() {
	f.sh("git init -q; seq 40 >shared.txt; git add .; git -c user.name=u -c user.email=u@example.com commit -qm first")
}

func TestSubagentsInWorktreesLoseNothingWhenPiIsKilled(t *testing.T) {
	for _, killHost := range []bool{false, true} {
		var launches []object
		for _, line := range []string{"11", "19", "27", "35"} {
			launches = append(launches, delegation("worker", line, object{"isolation": "worktree", "run_in_background": true}))
		}
		var f family
		f = newFamily(t, steps(delegates(launches...)), func(r testbed.Request) testbed.Reply {
			switch line := r.Texts("user")[0]; turnsTaken(r) {
			case 0:
				return testbed.Reply{Calls: []testbed.ToolCall{
					{Name: "edit", Arguments: object{"path": "shared.txt", "edits": []object{{"oldText": line, "newText": "edit " + line}}}},
					{Name: "write", Arguments: object{"path": f.Path("project/stray.txt"), "content": "x"}},
					{Name: "bash", Arguments: object{"command": "cp draft.txt copy" + line}},
				}}
			default:
				return hangs(r)
			}
		})
		f.initRepository()
		f.Write("project/draft.txt", "uncommitted")
		pi := f.StartRPC()
		pi.Prompt("go")
		f.awaitChildRequests(8)
		f.expect(heard(f.requests(true)[7]), "is in the user's checkout")
		if killHost {
			f.killHost()
		}
		f.kill(testbed.Process{ID: pi.Cmd.Process.Pid})
		f.AwaitNoProcesses("")

		f.StartRPC("--continue").Prompt("and now?")
		if status := f.sh("git status --short"); status != "?? draft.txt\n" {
			t.Errorf("the user's checkout has changed:\n%s", status)
		}
		for _, command := range regexp.MustCompile("To apply it: extension-settings (.*)").FindAllStringSubmatch(f.parentHeard(), -1) {
			f.Run(strings.Fields(command[1])...)
		}
		f.expect(f.Read("project/shared.txt"), "edit 11", "edit 19", "edit 27", "edit 35")
		f.expect(f.sh("cat copy*"), strings.Repeat("uncommitted", 4))
	}
}

func TestSubagentFailsAloneWhenAnExtensionThrows(t *testing.T) {
	prompts := []string{"throw", "reject", "fine"}
	var launches []object
	for _, prompt := range prompts {
		launches = append(launches, delegation("explore", prompt, nil))
	}
	f := newFamily(t, steps(delegates(launches...)), says("answered"))
	f.Write(".pi/agent/extensions/faulty.ts", `export default (pi) => {
		pi.on("before_agent_start", async ({ prompt }) => {
			if (prompt === "throw") throw new Error("thrown by a handler");
			if (prompt !== "reject") return;
			Promise.reject(new Error("rejected and not caught"));
			await new Promise((resolve) => setTimeout(resolve, 50));
		});
		const names = ["started", "completed", "failed", "child:spawning", "child:session-created", "child:bound", "child:completed", "child:disposed"];
		const heard = [];
		for (const name of names) pi.events.on("subagents:" + name, (data) => heard.push(name + (data.parentSessionId && data.sessionId ? "+ids" : "")));
		pi.registerCommand("heard", { handler: async (_, ctx) => ctx.ui.notify(" " + heard.join("  ") + " ") });
	};`)
	pi := f.StartRPC()
	pi.Prompt("go")
	results := f.requests(false)[1].Texts("tool")
	f.expect(results[0], ") failed", "faulty.ts", "thrown by a handler")
	f.expect(results[1], ") failed", "rejected and not caught")
	f.expect(results[2], "completed", "answered")
	heard := pi.Slash("/heard")
	for event, want := range map[string]int{"started": 3, "failed": 2, "completed": 1, "child:session-created+ids": 3, "child:disposed": 3} {
		if strings.Count(heard, " "+event+" ") != want {
			t.Errorf("want %s %d times in%s", event, want, heard)
		}
	}
}

func TestSubagentRunsOnTheParentsModelWhenItsOwnIsRefused(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("explore", "routed", nil), delegation("explore", "pinned", object{"model": "scripted/claude-haiku-5"}))),
		func(r testbed.Request) testbed.Reply {
			if r.Body.Get("model").Str == "claude-haiku-5" {
				return testbed.Reply{Status: 404, Text: "no access"}
			}
			return testbed.Say("found for " + heard(r) + ".")
		}, "claude-opus-5", "claude-haiku-5")
	settings := f.Read(".pi/agent/settings.json")
	f.Must(f.Pi("--model", "scripted/claude-opus-5", "--print", "go"))
	results := f.model.Last().Texts("tool")
	f.expect(results[0], "completed [scripted/claude-opus-5, 1 turn", "refused scripted/claude-haiku-5", "found for routed.")
	f.expect(results[1], "failed", "no access")
	if now := f.Read(".pi/agent/settings.json"); now != settings {
		t.Errorf("Pi's settings have changed to %s", now)
	}
}

func TestSubagentsLeaveMemoryFlat(t *testing.T) {
	const batches, batch = 10, 20
	f := newFamily(t, func(r testbed.Request) testbed.Reply {
		if r.Body.Get("messages.@reverse.0.role").Str != "user" {
			return testbed.Say("done")
		}
		return delegates(slices.Repeat([]object{delegation("worker", "look", nil)}, batch)...)(r)
	}, says("seen"))
	f.Env = append(f.Env, "NODE_OPTIONS=--expose-gc")
	// Each session holds a megabyte, so that one that is not let go shows.
	f.Write(".pi/agent/extensions/heap.ts", `export default (pi) => {
		const ballast = new Array(1 << 17).fill(0.5);
		pi.on("agent_start", () => void ballast.length);
		pi.registerCommand("heap", { handler: async (_, ctx) => (gc(), ctx.ui.notify(String(process.memoryUsage().heapUsed >> 10))) });
	};`)
	pi := f.StartRPC()
	var kilobytes []int
	for range batches {
		pi.Prompt("go")
		used, err := strconv.Atoi(pi.Slash("/heap"))
		if err != nil {
			t.Fatal(err)
		}
		kilobytes = append(kilobytes, used)
	}
	t.Log("the heap in KB:", kilobytes)
	if n := strings.Count(f.parentHeard(), "completed"); n != batches*batch {
		t.Errorf("%d runs completed", n)
	}
	// The parent's own conversation grows too.
	if growth := kilobytes[batches-1] - kilobytes[1]; growth > 8<<10 {
		t.Errorf("the heap grew by %d KB", growth)
	}
}

func TestSubagentsExtensionsWorkInItsFolderAndLeaveTheParentsProvider(t *testing.T) {
	f := newFamily(t, steps(delegates(delegation("worker", "clean", object{"isolation": "worktree"}))),
		testbed.Script(testbed.Call("bash", object{"command": "rm shared.txt"})))
	f.addPackages(testbed.Module(t, "@gotgenes/pi-permission-system"))
	f.Write("project/.gitignore", ".pi\n")
	f.Write("project/.pi/extensions/pi-permission-system/config.json", object{"permission": object{"*": "allow", "bash": object{"*": "allow", "rm *": "deny"}}})
	f.Write("project/.pi/extensions/own.ts", `export default (pi) => {
		const provider = { baseUrl: "`+f.model.URL+`", api: "openai-completions", apiKey: "x", models: [
			{ id: "m", name: "m", reasoning: false, input: ["text"], contextWindow: 99999, maxTokens: 99, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }] };
		pi.registerProvider("own", provider);
		pi.on("session_shutdown", () => pi.unregisterProvider("own"));
		pi.on("before_agent_start", async ({ prompt }) => void (prompt === "clean" && (await pi.exec("touch", ["by-extension"]))));
	};`)
	f.initRepository()
	f.expect(f.Must(f.Pi("--approve", "--model", "own/m", "--print", "go")), "done")
	f.expect(heard(f.requests(true)[1]), "not permitted")
	f.expect(f.parentHeard(), "completed [own/m", "Changed files: by-extension\n")
	if status := f.sh("git status --short"); status != "" {
		t.Errorf("the user's checkout has changed:\n%s", status)
	}
}
