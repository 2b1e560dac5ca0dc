//go:build stress && linux

package stress

import (
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// keptRows has the gateway keep a list of so many bytes, and returns its id.
func keptRows(t *testing.T, bytes int) (s *served, id string) {
	t.Helper()
	s = serve(t, object{"remote": remoteServer(t, "-json"), "s": fakeServer(t)})
	row := `[7,"` + strings.Repeat("x", 993) + `"],`
	rows := "[" + strings.Repeat(row, bytes/len(row)) + `[8,"the last"]]`
	overview := s.call(t.Context(), "remote__echo", `{"text":`+rawjson.Quote(rows)+`}`)
	match := regexp.MustCompile(`"id":"(r\d+)"`).FindStringSubmatch(overview)
	if match == nil {
		t.Fatalf("no overview: %.300s", overview)
	}
	return s, match[1]
}

func TestFiftyMegabytesCanBeReadUnderTheCap(t *testing.T) {
	s, id := keptRows(t, 50_000_000)
	s.expect("ReadResult", fmt.Sprintf(`{"id":%q,"jq":".[-1]"}`, id), `[8,"the last"]`)
	s.expect("ReadResult", fmt.Sprintf(`{"id":%q,"search":"THE LAST"}`, id), `[8,"the last"]`)
	s.expect("ReadResult", fmt.Sprintf(`{"id":%q,"offset":49999999}`, id), `[8,"the last"]`)
	s.echo("s", 0)
	t.Logf("peak memory %d MiB", s.memory("VmHWM"))
}

func TestFiltersThatRunAwayFailAlone(t *testing.T) {
	s, id := keptRows(t, 100_000)
	for _, filter := range []string{
		`until(false; .)`, `def f: f, 1; f`, `[range(1e12)]`, `repeat(.)`, `"x" | until(false; . + .)`, `"x" * 2000000000`,
		`[] | .[500000000] = 1`, `reduce range(40) as $i (.; [., .])`, `reduce range(5e6) as $i (0; [.])`, `3 | until(false; . * .)`,
	} {
		got := s.call(t.Context(), "ReadResult", fmt.Sprintf(`{"id":%q,"jq":%q}`, id, filter))
		reason, _, _ := strings.Cut(got, "\n")
		if !strings.Contains(reason, "the jq filter failed") {
			t.Errorf("%s gives %.300s", filter, got)
		}
		t.Logf("%s: %.200s", filter, reason)
		s.echo("s", 0)
	}
	if peak := s.memory("VmHWM"); peak > 100 {
		t.Errorf("the gateway itself grew to %d MiB", peak)
	}
}

func TestAFilterHasACapOfItsOwn(t *testing.T) {
	home := testbed.NewHome(t)
	home.Write(".pi/agent/mcp.json", object{"mcpServers": object{"s": fakeServer(t)}})
	// Linux starts a child's peak at its parent's, which the other tests have raised.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		t.Fatal(err)
	}
	call := home.Product("mcp", "call", "--yes", "s:echo", `{"text":"{}"}`, "--jq", `"x" * 2000000000 | length`)
	if got := home.Try(call); !strings.Contains(got.Stderr, "memory") {
		t.Errorf("got %+v", got)
	}
	usage, _ := call.ProcessState.SysUsage().(*syscall.Rusage) // It covers the process's children.
	if peak := usage.Maxrss >> 10; peak > 512 {
		t.Errorf("the filter grew to %d MiB", peak)
	}
}
