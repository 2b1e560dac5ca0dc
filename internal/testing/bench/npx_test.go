//go:build bench

package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// publishMemoryServer publishes packages that run the real server-memory.
func publishMemoryServer(b *testing.B, home *testbed.Home, names ...string) {
	b.Helper()
	registry, program := home.NewRegistry(), fmt.Sprintf("import(%q)", testbed.Module(b, "@modelcontextprotocol/server-memory/dist/index.js"))
	// Pi's PATH is made from ours, and needs the npx that the registry has chosen.
	b.Setenv("PATH", workspace.Env(home.Env).Get("PATH"))
	for _, name := range names {
		registry.Publish(name, "1.0.0", program, nil)
	}
}

func BenchmarkNpxFirstCall(b *testing.B) {
	for _, spec := range []string{"memory@1.0.0", "memory@latest"} {
		b.Run(spec, func(b *testing.B) {
			home := testbed.NewHome(b)
			publishMemoryServer(b, home, "memory")
			program := strings.TrimSpace(home.Must(home.Command("/bin/sh", "-c", "npx -y -p "+spec+" -c 'command -v memory-bin'")))
			home.Write(".pi/agent/mcp.json", object{"mcpServers": object{
				"ours":   object{"command": "npx", "args": []string{"-y", spec}},
				"npx":    object{"command": "env", "args": []string{"npx", "-y", spec}},
				"direct": object{"command": program},
			}})
			call := func(server string) sampler {
				return timed(1, func() { home.Run("mcp", "call", server+":read_graph", "--yes", "--approve") })
			}
			work := "First call to a stopped `npx -y " + spec + "` server"
			compare(b, row{
				work: work, peerName: "through `npx`", target: faster(2), samples: 11,
				ours: call("ours"), peer: call("npx"), floorName: "the program, run directly", floor: call("direct"),
			})
			compare(b, row{work: work, peerName: "the program, run directly", target: within(1.15), samples: 11, ours: call("ours"), peer: call("direct")})
		})
	}
}

// BenchmarkNpxMemory counts all that runs beside Pi, our host and watchdogs
// included, and then Pi too, since the adapter runs inside it.
func BenchmarkNpxMemory(b *testing.B) {
	names := []string{"one", "two", "three"}
	type usage struct{ processes, npm, besidePi, all int }
	measure := func(setUp func(*testbed.Home), separator string) (u usage) {
		home := testbed.NewHome(b)
		publishMemoryServer(b, home, names...)
		servers, calls := object{}, []testbed.Reply{}
		for _, name := range names {
			servers[name] = object{"command": "npx", "args": []string{"-y", name}, "directTools": true}
			calls = append(calls, testbed.Call(name+separator+"read_graph", object{}))
		}
		home.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
		setUp(home)
		// The first session fills the caches.
		first := home.StartRPC("--approve")
		testbed.Eventually(b, "the tools are cached", func() bool {
			return strings.Count(home.Read(".pi/agent/mcp-cache.json"), `"read_graph"`) >= len(names) || separator == "__"
		})
		first.Close()
		home.AwaitNoProcesses("")
		model := home.Model(testbed.Script(calls...))
		pi := home.StartRPC("--approve")
		defer pi.Close()
		pi.Prompt("go")
		if results := model.Last().Texts("tool"); strings.Count(strings.Join(results, ""), "entities") < len(names) {
			b.Fatalf("the calls gave %q", results)
		}
		for _, process := range home.Processes("") {
			size := proportionalSize(b, process.ID)
			b.Logf("%6d kB %.80s", size, process.Command)
			u.all += size
			if process.ID != pi.Cmd.Process.Pid {
				u.processes, u.besidePi = u.processes+1, u.besidePi+size
			}
			if strings.HasPrefix(process.Command, "npm ") {
				u.npm++
			}
		}
		return u
	}
	ours := measure(func(home *testbed.Home) {
		home.Run("install", "--only", "gateway,permissions")
		home.Run("mcp", "allow", "*")
		home.Run("mcp", "tools", "--refresh", "--approve")
	}, "__")
	peer := measure(func(home *testbed.Home) {
		home.Write(".pi/agent/settings.json", object{"packages": []string{testbed.Module(b, "pi-mcp-adapter")}, "extensions": []string{"-builtin:mcp"}})
	}, "_")
	describe := func(u usage) string {
		return fmt.Sprintf("%d processes, %d MB; %d MB with Pi", u.processes, u.besidePi>>10, u.all>>10)
	}
	record("Three running `npx -y` servers", describe(ours), "pi-mcp-adapter", describe(peer),
		fmt.Sprintf("%d npm processes, %.2fx with Pi", ours.npm, float64(ours.all)/float64(peer.all)), "no npm process; no more memory", ours.npm == 0 && ours.all <= peer.all)
	b.ReportMetric(0, "ns/op")
}

// proportionalSize returns a process's memory in kB, with shared pages divided among their users.
func proportionalSize(b *testing.B, id int) int {
	b.Helper()
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", id))
	check(b, err)
	size, err := strconv.Atoi(string(regexp.MustCompile(`Pss: +(\d+)`).FindSubmatch(rollup)[1]))
	check(b, err)
	return size
}
