//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// callTimer is an extension that times tool calls from their start to their end,
// which takes in every gate. Its tool "repeat" calls another, as a script does.
const callTimer = `
export default (pi) => {
	const began = new Map();
	let times = [];
	pi.on("tool_execution_start", ({ toolCallId }) => void began.set(toolCallId, process.hrtime.bigint()));
	pi.on("tool_execution_end", ({ toolCallId, toolName, isError, result }, ctx) => {
		if (toolName !== "repeat") times.push(Number(process.hrtime.bigint() - began.get(toolCallId)));
		if (isError || !result.content[0].text.startsWith("xxxx")) ctx.ui.notify("failed: " + JSON.stringify(result).slice(0, 500));
	});
	pi.registerTool({
		name: "repeat", label: "repeat", description: "Repeats a call", parameters: { type: "object", properties: {} },
		execute: async (_id, { tool, bytes, runs }, _signal, _update, ctx) => {
			for (let run = 0; run < runs; run++) await ctx.executeTool(tool, { bytes, line: 100 });
			return { content: [{ type: "text", text: "xxxx" }], details: {} };
		},
	});
	pi.registerCommand("mean", { handler: async (_args, ctx) => {
		ctx.ui.notify(String(Math.round(times.reduce((a, b) => a + b) / times.length)));
		times = [];
	}});
};`

// bareClient is an extension that passes a call to the server with no gate. It
// does only what the result must have done to it: a script gets all of it, through
// one process in between, and a model its start, with the whole in a file.
const bareClient = `
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
export default (pi) => {
	const { command, args } = JSON.parse(readFileSync(process.env.PI_CODING_AGENT_DIR + "/mcp.json")).mcpServers.text;
	let server, answered, chunks = [], saved = 0;
	const send = (method, params) => new Promise((resolve) => {
		answered = resolve;
		server.stdin.write(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) + "\n");
	});
	pi.on("session_start", () => {
		server = byScript ? spawn("sh", ["-c", 'cat | "$@" | cat', "sh", command, ...args]) : spawn(command, args);
		server.stdout.on("data", (chunk) => {
			chunks.push(chunk);
			if (chunk.at(-1) === 10) answered(JSON.parse(Buffer.concat(chunks.splice(0))).result);
		});
		return send("initialize", { protocolVersion: "2025-11-25", capabilities: {} });
	});
	pi.on("session_shutdown", () => void server.stdin.end());
	pi.registerTool({
		name: "big", label: "big", description: "Returns text", parameters: { type: "object", properties: {} },
		execute: async (_id, params) => {
			const result = await send("tools/call", { name: "big", arguments: params });
			if (byScript) return { content: result.content, structuredContent: result, details: {} };
			const { text } = result.content[0];
			if (text.length > 50 << 10) writeFileSync(process.env.TMPDIR + "/result-" + saved++, text);
			return { content: [{ type: "text", text: text.slice(0, 50 << 10) }], details: {} };
		},
	});
};`

// inPi samples a call of tool that the model makes, or else a script.
func inPi(b *testing.B, home *testbed.Home, tool string, size callSize, byScript bool) sampler {
	b.Helper()
	homeWithText(home, quickServer(b, home), object{})
	call, calls := testbed.Call(tool, object{"bytes": size.bytes, "line": 100}), max(size.runs/30, 1)
	if byScript {
		call, calls = testbed.Call("repeat", object{"tool": tool, "bytes": size.bytes, "runs": size.runs}), 1
	}
	if tool == "text__big" { // The peers do not know conditions. The call log is on by default.
		home.Write(".pi/agent/extensions/pi-permission-system/config.json",
			`{"permission":{"mcp":{"*":"ask","*(read-only)":"allow","text(line=100)":"allow","text:big(*drop *)":"deny"}}}`)
	}
	home.Model(func(request testbed.Request) testbed.Reply {
		if len(request.Texts("tool")) < calls*len(request.Texts("user")) {
			return call
		}
		return testbed.Say("done")
	})
	home.Must(home.Pi("-p", "fill the cache"))
	pi := home.StartRPC("-e", home.Write("timer.ts", callTimer))
	return func() (mean time.Duration) {
		pi.Events = nil
		pi.Prompt("go")
		if notices := strings.Join(pi.Notices(), "\n"); strings.Contains(notices, "failed: ") {
			b.Fatal(notices)
		}
		_, err := fmt.Sscan(pi.Slash("/mean"), &mean)
		check(b, err)
		return mean
	}
}

func BenchmarkGatedCall(b *testing.B) {
	for _, by := range []string{"the model", "a script"} {
		for _, size := range callSizes() {
			b.Run(by+"/"+size.name, func(b *testing.B) {
				ours, theirs, bare := testbed.NewHome(b), testbed.NewHome(b), testbed.NewHome(b)
				byScript, floorName := by == "a script", "an ungated extension on the server's own pipes"
				if byScript {
					floorName = "an ungated extension, and one `cat` each way"
				}
				bare.Write(".pi/agent/extensions/bare.ts", fmt.Sprintf("const byScript = %t;", byScript)+bareClient)
				bare.Write(".pi/agent/settings.json", object{"extensions": []string{"-builtin:mcp"}})
				ours.Run("install")
				theirs.Write(".pi/agent/settings.json", object{"extensions": []string{"-builtin:mcp"}, "packages": []string{
					testbed.Module(b, "pi-mcp-adapter"), testbed.Module(b, "@gotgenes/pi-permission-system"),
				}})
				goal := held(faster(1.4))
				if size.bytes > 100 && !byScript {
					goal = held(faster(1.7))
				}
				compare(b, row{
					work: "A gated call inside Pi, by " + by + ", " + size.name, peerName: "pi-mcp-adapter and pi-permission-system", target: goal,
					ours: inPi(b, ours, "text__big", size, byScript),
					peer: inPi(b, theirs, "text_big", size, byScript),

					floorName: floorName, floor: inPi(b, bare, "big", size, byScript),
				})
			})
		}
	}
}
