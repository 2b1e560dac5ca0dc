//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testbed"
)

// textServer is a server on the official SDK, with the one tool big({bytes}).
const textServer = `
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
const server = new McpServer({ name: "text", version: "1" });
server.registerTool("big", { inputSchema: { bytes: z.number() } }, ({ bytes }) => ({
	content: [{ type: "text", text: ("x".repeat(99) + "\n").repeat(bytes / 100) }],
}));
await server.connect(new StdioServerTransport());
`

// officialClient calls a tool of the program that its arguments name.
const officialClient = `
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
const [name, size, command, ...args] = process.argv.slice(2), bytes = Number(size);
const client = new Client({ name: "bench", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const work = async () => {
	const { content } = await client.callTool({ name, arguments: { bytes } });
	if (content[0].text.length !== bytes) throw new Error(content[0].text.slice(0, 500));
};
for (let run = 0; run < Math.min(5000, 2e7 / bytes); run++) await work();
`

type callSize struct {
	name  string
	bytes int
	runs  int
}

func callSizes() []callSize { return []callSize{{"100 B", 100, 300}, {"1 MB", 1_000_000, 5}} }

// homeWithText has server as "text", whose tool is direct and allowed by one of ten rules.
func homeWithText(home *testbed.Home, server *exec.Cmd, settings object) {
	entry := object{"command": server.Args[0], "args": server.Args[1:], "directTools": true}
	home.Write(".pi/agent/mcp.json", object{"settings": settings, "mcpServers": object{"text": entry}})
	rules := `"*":"ask"`
	for i := range 8 {
		rules += fmt.Sprintf(`,"other:drop_%d*":"deny"`, i)
	}
	home.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission":{"*":"allow","mcp":{`+rules+`,"text:big":"allow"}}}`)
}

// BenchmarkServe has the output guard off, so that both clients get the whole result.
func BenchmarkServe(b *testing.B) {
	for i, size := range callSizes() {
		b.Run(size.name, func(b *testing.B) {
			home := testbed.NewHome(b)
			server := home.Script(textServer)
			homeWithText(home, server, object{"outputGuard": false})
			bytes := fmt.Sprint(size.bytes)
			compare(b, row{
				work: "A call through `mcp serve`, " + size.name, peerName: "no gateway", target: within([]float64{1.75, 2}[i]),
				ours: inNode(b, home, size.runs, officialClient, "text__big", bytes, testbed.Binary(b), "mcp", "serve"),
				peer: inNode(b, home, size.runs, officialClient, append([]string{"big", bytes}, server.Args...)...),
			})
		})
	}
}

// quickServer starts and answers at once, so that its clients are what is timed.
func quickServer(b *testing.B, home *testbed.Home) *exec.Cmd {
	b.Helper()
	return home.Command(testbed.Build(b, "internal/mcptest/fakemcp"), "-tools", "big")
}

func BenchmarkCallProcess(b *testing.B) {
	home := testbed.NewHome(b).WithNode()
	homeWithText(home, quickServer(b, home), object{})
	run := func(program string, args ...string) sampler {
		return timed(1, func() {
			if out := home.Must(home.Command(program, args...)); !strings.HasPrefix(out, strings.Repeat("x", 100)) {
				b.Fatalf("%s printed %q", program, out)
			}
		})
	}
	compare(b, row{
		work: "`mcp call` as a process", peerName: "mcporter", target: faster(25),
		ours: run(testbed.Binary(b), "mcp", "call", "text:big", `{"bytes":100}`),
		peer: run(testbed.Module(b, ".bin/mcporter"), "--config", home.Path(".pi/agent/mcp.json"), "call", "text.big", "--args", `{"bytes":100}`),
	})
}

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

// inPi samples a call of tool that the model makes, or else a script.
func inPi(b *testing.B, home *testbed.Home, tool string, size callSize, byScript bool) sampler {
	b.Helper()
	homeWithText(home, quickServer(b, home), object{})
	call, calls := testbed.Call(tool, object{"bytes": size.bytes, "line": 100}), max(size.runs/30, 1)
	if byScript {
		call, calls = testbed.Call("repeat", object{"tool": tool, "bytes": size.bytes, "runs": size.runs}), 1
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
				ours, theirs := testbed.NewHome(b), testbed.NewHome(b)
				ours.Run("install")
				theirs.Write(".pi/agent/settings.json", object{"extensions": []string{"-builtin:mcp"}, "packages": []string{
					testbed.Module(b, "pi-mcp-adapter"), testbed.Module(b, "@gotgenes/pi-permission-system"),
				}})
				compare(b, row{
					work: "A gated call inside Pi, by " + by + ", " + size.name, peerName: "pi-mcp-adapter and pi-permission-system", target: faster(2),
					ours: inPi(b, ours, "text__big", size, by == "a script"),
					peer: inPi(b, theirs, "text_big", size, by == "a script"),
				})
			})
		}
	}
}
