//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// usedHome has a settings.json, as it does once Pi has been run. Locking and
// reading one costs Pi several milliseconds, and install would make it.
func usedHome(b *testing.B, answer func(testbed.Request) testbed.Reply) *testbed.Home {
	home := testbed.NewHome(b).WithNode()
	home.Model(answer)
	home.Write(".pi/agent/settings.json", object{"theme": "dark"})
	return home
}

// piHomes returns a bare Pi, and one with every part on and five servers whose
// tools are cached. That Pi has the npm package or else an install.
func piHomes(b *testing.B, fromPackage bool) (bare, ours *testbed.Home) {
	b.Helper()
	bare, ours = usedHome(b, testbed.Script()), usedHome(b, testbed.Script())
	servers := object{}
	for i := range 5 {
		servers[fmt.Sprint("server", i)] = object{"command": "mcp-server-everything"}
	}
	ours.Write(".pi/agent/mcp.json", object{"mcpServers": servers})
	if fromPackage {
		ours.Must(ours.Pi("install", ours.NPMPackage()))
	} else {
		ours.Run("install")
	}
	ours.Run("mcp", "tools")
	return bare, ours
}

// withEmptyExtension returns a Pi that pays only for loading any extension at all.
func withEmptyExtension(b *testing.B, answer func(testbed.Request) testbed.Reply) *testbed.Home {
	home := usedHome(b, answer)
	home.Write(".pi/agent/extensions/empty.ts", "export default () => {};")
	return home
}

// startPi returns when Pi answers its first command.
func startPi(home *testbed.Home) *testbed.RPC {
	pi := home.StartRPC()
	pi.Request(object{"type": "get_state"})
	return pi
}

func BenchmarkPiStart(b *testing.B) { benchmarkPiStart(b, "", false) }
func BenchmarkPiStartFromThePackage(b *testing.B) {
	benchmarkPiStart(b, ", from the npm package", true)
}

func benchmarkPiStart(b *testing.B, note string, fromPackage bool) {
	start := func(home *testbed.Home) sampler {
		return func() time.Duration {
			begun := time.Now()
			defer startPi(home).Close()
			return time.Since(begun)
		}
	}
	bare, ours := piHomes(b, fromPackage)
	compare(b, row{
		work: "Pi's start, all parts on, 5 servers" + note, ours: start(ours), peerName: "bare Pi", peer: start(bare),
		target: held(within(1.09)), samples: 61,
		floorName: "Pi with an empty extension", floor: start(withEmptyExtension(b, testbed.Script())),
	})
}

func BenchmarkPiMemory(b *testing.B) { benchmarkPiMemory(b, "", false) }
func BenchmarkPiMemoryFromThePackage(b *testing.B) {
	benchmarkPiMemory(b, ", from the npm package", true)
}

// benchmarkPiMemory looks after a prompt, because the host starts only with that.
func benchmarkPiMemory(b *testing.B, note string, fromPackage bool) {
	const limit = 22 // MB
	bare, ours := piHomes(b, fromPackage)
	idle := func(home *testbed.Home) float64 {
		pi := startPi(home)
		defer pi.Close()
		pi.Prompt("hello")
		time.Sleep(time.Second)
		return residentMB(b, home)
	}
	idle(bare) // The first start compiles the extensions.
	idle(ours)
	var without, with []float64
	for range 7 {
		without, with = append(without, idle(bare)), append(with, idle(ours))
	}
	added := median(with) - median(without)
	record("Memory of Pi and its children, idle after a prompt, 5 servers"+note, fmt.Sprintf("%.0f MB", median(with)), "bare Pi",
		fmt.Sprintf("%.0f MB", median(without)), fmt.Sprintf("%+.0f MB", added), fmt.Sprintf("+%d MB at most", limit), added <= limit)
}

func residentMB(b *testing.B, home *testbed.Home) (total float64) {
	b.Helper()
	for _, process := range home.Processes("") {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.ID))
		check(b, err)
		_, resident, _ := strings.Cut(string(status), "VmRSS:")
		var kB float64
		_, err = fmt.Sscan(resident, &kB)
		check(b, err)
		total += kB / 1000
	}
	return total
}
