//go:build stress && linux

package stress

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/mcptest"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// idleGoroutines is a little more than a gateway with a few servers has at rest.
const idleGoroutines = 30

func remoteServer(t *testing.T, flags ...string) object {
	remote := mcptest.Listen(flags...)
	t.Cleanup(remote.Close)
	return object{"url": remote.URL}
}

func TestAHundredThousandCallsLeaveNothingBehind(t *testing.T) {
	for name, test := range map[string]struct {
		server      object
		connections int // that HTTP may keep open, with two goroutines each
	}{
		"stdio": {fakeServer(t, "-noise"), 0},
		"http":  {remoteServer(t), 100},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, object{"s": test.server})
			s.repeat(10_000, func(n int) { s.echo("s", n) })
			defer s.leakCheck(test.connections, idleGoroutines+2*test.connections)()
			warm := s.memory("RssAnon")
			s.repeat(100_000, func(n int) { s.echo("s", n) })
			after := s.memory("RssAnon")
			if t.Logf("memory went from %d to %d MiB", warm, after); after > warm+6 {
				t.Error("that is not flat")
			}
		})
	}
}

func TestAnswersOutOfOrderReachTheirOwnCallers(t *testing.T) {
	s := serve(t, object{"s": fakeServer(t)})
	s.echo("s", 0)
	defer s.leakCheck(0, idleGoroutines)()
	s.repeat(10_000, func(n int) {
		if s.echo("s", n); n%3 == 0 {
			s.expect("s__sleep", fmt.Sprintf(`{"ms":%d,"steps":2}`, n%20), "done")
		}
	})
}

func TestAServerThatKeepsCrashingHarmsNoOther(t *testing.T) {
	log := t.TempDir() + "/log"
	s := serve(t, object{"good": fakeServer(t), "bad": fakeServer(t, "-log", log)})
	s.echo("good", 0)
	s.echo("bad", 0)
	defer s.leakCheck(0, idleGoroutines)()
	const crashes = 200
	for n := range crashes {
		s.expect("bad__crash", "{}", "out of cheese")
		s.echo("good", n)
		testbed.Eventually(t, "the server to be started again", func() bool { return s.call(t.Context(), "bad__echo", `{"text":"up"}`) == "up" })
	}
	if got := len(mcptest.Events(log, "tools/call crash")); got != crashes {
		t.Errorf("the server got %d of %d calls", got, crashes)
	}
}

func TestCallsThatHangAreAllCleanedUp(t *testing.T) {
	hasty := fakeServer(t)
	hasty["requestTimeoutMs"] = 500
	s := serve(t, object{"hasty": hasty, "patient": fakeServer(t)})
	s.echo("hasty", 0)
	s.echo("patient", 0)
	defer s.leakCheck(0, idleGoroutines)()
	s.repeat(256, func(int) { s.expect("hasty__hang", "{}", "timed out") })
	s.repeat(10_000, func(n int) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(n%10)*time.Millisecond)
		defer cancel()
		s.call(ctx, "patient__hang", "{}")
		s.echo("patient", n)
	})
}

func TestAFloodOfStderrCostsNoMemory(t *testing.T) {
	s := serve(t, object{"s": fakeServer(t)})
	s.echo("s", 0)
	defer s.leakCheck(0, idleGoroutines)()
	before := s.memory("VmHWM")
	s.repeat(64, func(n int) { s.expect("s__flood", `{"bytes":16000000}`, "done"); s.echo("s", n) })
	if after := s.memory("VmHWM"); after > before+8 {
		t.Errorf("memory went from %d to %d MiB", before, after)
	}
}

func TestAnAnswerBeyondTheLimitFailsAlone(t *testing.T) {
	// The local server shares the cap, so the larger answers come over HTTP.
	s := serve(t, object{"stdio": fakeServer(t), "events": remoteServer(t), "json": remoteServer(t, "-json"), "sse": remoteServer(t, "-sse")})
	for server, size := range map[string]int{"stdio": 70 << 20, "events": 600 << 20, "json": 600 << 20, "sse": 600 << 20} {
		for n := range 2 {
			s.expect(server+"__big", fmt.Sprintf(`{"bytes":%d}`, size), "larger than 64 MiB")
			s.echo(server, n)
		}
	}
	t.Logf("peak memory %d MiB", s.memory("VmHWM"))
}

func TestACallBeyondTheLimitFailsAlone(t *testing.T) {
	s := serve(t, object{"s": fakeServer(t)})
	s.echo("s", 0)
	megabyte := strings.Repeat("x", 1<<20)
	for _, filler := range []string{megabyte, strings.Repeat("[", 1<<20)} {
		_, _ = io.WriteString(s.stdin, `{"jsonrpc":"2.0","id":"big","method":"tools/call","params":`)
		for range 2 * memoryCap {
			_, _ = io.WriteString(s.stdin, filler)
		}
		_, _ = io.WriteString(s.stdin, "}\n")
		s.echo("s", 1)
	}
	s.expect("s__args", `{"a":`+strings.Repeat("[", 10<<20)+strings.Repeat("]", 10<<20)+"}", "nested deeper")
	t.Logf("peak memory %d MiB", s.memory("VmHWM"))
}
