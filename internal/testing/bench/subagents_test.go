//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

// A launcher is a Pi whose model starts a subagent for each "x" in a prompt.
type launcher struct {
	b    *testing.B
	home *testbed.Home
	pi   *testbed.RPC
	// called and asked get the time of the parent's call and of each child's first request.
	called, asked chan time.Time
	release       chan struct{}
}

const mostAtOnce = 8

func newLauncher(b *testing.B, peer bool) *launcher {
	b.Helper()
	l := &launcher{b: b, called: make(chan time.Time, 1), asked: make(chan time.Time, mostAtOnce), release: make(chan struct{}, mostAtOnce)}
	call := testbed.ToolCall{Name: "subagent", Arguments: object{
		"subagent_type": "explore", "description": "look", "prompt": "look", "run_in_background": false,
	}}
	if peer {
		call.Name = "Agent"
	}
	l.home = usedHome(b, func(r testbed.Request) testbed.Reply {
		switch prompts := r.Texts("user"); {
		case !slices.Contains(r.Tools(), call.Name):
			l.asked <- time.Now()
			<-l.release
		case r.Body.Get("messages.@reverse.0.role").Str == "user":
			l.called <- time.Now()
			return testbed.Reply{Calls: slices.Repeat([]testbed.ToolCall{call}, strings.Count(prompts[len(prompts)-1], "x"))}
		}
		return testbed.Say("done")
	})
	if peer {
		l.home.Write(".pi/agent/settings.json", object{"theme": "dark", "packages": []string{testbed.Module(b, "@tintinweb/pi-subagents")}})
	} else {
		l.home.Run("install")
		l.home.Run("subagents", "set", "--global", "maxConcurrent", fmt.Sprint(mostAtOnce))
	}
	return l
}

// launch returns the time from the parent's call to the last child's first
// request. It calls meanwhile while all of them wait for the model.
func (l *launcher) launch(n int, meanwhile func()) time.Duration {
	l.pi.Send(object{"type": "prompt", "message": strings.Repeat("x", n)})
	var last time.Time
	for range n {
		select {
		case last = <-l.asked:
		case <-time.After(time.Minute):
			l.b.Fatal("a subagent never asked the model")
		}
	}
	meanwhile()
	for range n {
		l.release <- struct{}{}
	}
	l.pi.AwaitType("agent_settled")
	return last.Sub(<-l.called)
}

// addedMB returns what n running subagents add to a new Pi and its host, after one turn without any.
func (l *launcher) addedMB(n int) float64 {
	var samples []float64
	for range 5 {
		l.pi = l.home.StartRPC()
		l.pi.Send(object{"type": "prompt", "message": "none"})
		l.pi.AwaitType("agent_settled")
		<-l.called
		before := residentMB(l.b, l.home)
		l.launch(n, func() { samples = append(samples, residentMB(l.b, l.home)-before) })
		l.pi.Close()
		l.home.AwaitNoProcesses("")
	}
	return median(samples)
}

func BenchmarkSubagents(b *testing.B) {
	const peerName = "@tintinweb/pi-subagents"
	ours, peer := newLauncher(b, false), newLauncher(b, true)
	for _, c := range []struct {
		n      int
		work   string
		mostMB float64
	}{{1, "One subagent", 1.5}, {mostAtOnce, "Eight subagents at once", 40}} {
		ourMB, peerMB := ours.addedMB(c.n), peer.addedMB(c.n)
		target := fmt.Sprintf("+%g MB at most", c.mostMB)
		record(c.work+": memory", fmt.Sprintf("%+.1f MB", ourMB), peerName, fmt.Sprintf("%+.1f MB", peerMB), fmt.Sprintf("%+.1f MB", ourMB-peerMB), target, ourMB <= c.mostMB)

		ours.pi, peer.pi = ours.home.StartRPC(), peer.home.StartRPC()
		compare(b, row{
			work: c.work + ": to the first request", peerName: peerName, target: within(1),
			ours: func() time.Duration { return ours.launch(c.n, func() {}) },
			peer: func() time.Duration { return peer.launch(c.n, func() {}) },
		})
		ours.pi.Close()
		peer.pi.Close()
		ours.home.AwaitNoProcesses("")
	}
}
