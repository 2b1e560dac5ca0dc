//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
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
				work: "A call through `mcp serve`, " + size.name, peerName: "no gateway", target: held(within([]float64{2.1, 1.37}[i])),
				ours: inNode(b, home, size.runs, officialClient, "text__big", bytes, testbed.Binary(b), "mcp", "serve"),
				peer: inNode(b, home, size.runs, officialClient, append([]string{"big", bytes}, server.Args...)...),

				floorName: "one `cat` each way",
				floor:     inNode(b, home, size.runs, officialClient, append([]string{"big", bytes, "sh", "-c", `cat | "$@" | cat`, "sh"}, server.Args...)...),
			})
		})
	}
}

// quickServer starts and answers at once, so that its clients are what is timed.
func quickServer(b *testing.B, home *testbed.Home) *exec.Cmd {
	b.Helper()
	return home.Command(testbed.Build(b, "internal/testing/mcptest/fakemcp"), "-tools", "big", "-declare", "bytes,line")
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
		work: "`mcp call` as a process", peerName: "mcporter", target: held(faster(44)),
		ours: run(testbed.Binary(b), "mcp", "call", "text:big", `{"bytes":100}`),
		peer: run(testbed.Module(b, ".bin/mcporter"), "--config", home.Path(".pi/agent/mcp.json"), "call", "text.big", "--args", `{"bytes":100}`),
	})
}
