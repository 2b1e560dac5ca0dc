//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/mcpperm"
)

const permissionSystemDecision = `
import { createJiti } from "jiti";
const [source, agentDir, tool, want] = process.argv.slice(2);
const { PermissionManager } = await createJiti(source).import(source);
const manager = new PermissionManager({ agentDir });
manager.configureForCwd(process.cwd());
const work = () => manager.check({ kind: "tool", surface: "mcp", input: { tool } });
if (work().state !== want) throw new Error("the decision is " + work().state);
`

func BenchmarkDecision(b *testing.B) {
	for _, size := range [][2]int{{10, 23}, {100, 230}, {1000, 2400}} {
		rules, times := size[0], float64(size[1])
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			compareDecision(b, fmt.Sprintf("A decision, none of %d rules matches", rules), rules, "server3:list_issues", mcpperm.Ask, times)
		})
	}
	// The peer tries the last rule first, against the first target.
	b.Run("best", func(b *testing.B) {
		compareDecision(b, "A decision, the peer's best case", 10, "server4:tool_9", mcpperm.Allow, 2.5)
	})
}

// compareDecision has both sides check their files for changes at each decision.
func compareDecision(b *testing.B, work string, rules int, tool string, want mcpperm.Action, times float64) {
	home := testbed.NewHome(b)
	servers := object{}
	var members []string
	for i := range rules {
		servers[fmt.Sprint("server", i%5)] = object{"command": "unused"}
		shape := []string{`"server%d_tool_%d":"allow"`, `"server%d:get_%d_*":"allow"`, `"server%d:*_drop_%d":"deny"`}[i%3]
		members = append(members, fmt.Sprintf(shape, i%5, i))
	}
	home.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
	home.Write(".pi/agent/extensions/pi-permission-system/config.json", `{"permission":{"mcp":{`+strings.Join(members, ",")+`}}}`)
	manager, err := mcpperm.New(mcpperm.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	check(b, err)
	source := testbed.Module(b, "@gotgenes/pi-permission-system/src/permission-manager.ts")
	compare(b, row{
		work: work, peerName: "pi-permission-system", target: held(faster(times)),
		peer: inNode(b, home, 3000/rules, permissionSystemDecision, source, home.Agent, tool, want.String()),
		ours: timed(2000, func() {
			if d := manager.Decide(mcpperm.Call{Tool: tool}); d.Action != want {
				b.Fatalf("the decision is %s", d.Action)
			}
		}),
	})
}
