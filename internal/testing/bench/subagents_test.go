//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func exploration(background bool) testbed.ToolCall {
	return testbed.ToolCall{Name: "subagent", Arguments: object{
		"subagent_type": "explore", "description": "look", "prompt": "look", "run_in_background": background,
	}}
}

func fromParent(r testbed.Request) bool { return slices.Contains(r.Tools(), "subagent") }

// BenchmarkSubagentLaunch times the way to a new Pi's first model request: ours
// from the parent's tool call, the bare one's from its exec.
func BenchmarkSubagentLaunch(b *testing.B) {
	called, asked := make(chan time.Time, 1), make(chan time.Time, 1)
	answer := func(r testbed.Request) testbed.Reply {
		switch {
		case !fromParent(r):
			asked <- time.Now()
		case r.Body.Get("messages.@reverse.0.role").Str == "user":
			called <- time.Now()
			return testbed.Reply{Calls: []testbed.ToolCall{exploration(false)}}
		}
		return testbed.Say("done")
	}
	bare, ours := usedHome(b, answer), usedHome(b, answer)
	ours.Run("install")
	parent := ours.StartRPC()
	started := func(home *testbed.Home) sampler {
		return func() time.Duration {
			begun, pi := time.Now(), home.StartRPC()
			defer pi.Close()
			pi.Prompt("look")
			return (<-asked).Sub(begun)
		}
	}
	compare(b, row{
		work: "A subagent's launch, to its first request", peerName: "bare `pi --mode rpc`", target: within(1.1), samples: 61,
		ours: func() time.Duration {
			parent.Prompt("go")
			return (<-asked).Sub(<-called)
		},
		peer:      started(bare),
		floorName: "Pi with an empty extension", floor: started(withEmptyExtension(b, answer)),
	})
}

// BenchmarkSubagentProcesses counts the Pi processes of 64 children, of which two may run.
func BenchmarkSubagentProcesses(b *testing.B) {
	const children, atOnce = 64, 2
	var launched atomic.Bool
	var asked atomic.Int64
	gate := make(chan struct{})
	home := testbed.NewHome(b).WithNode()
	home.Model(func(r testbed.Request) testbed.Reply {
		if !fromParent(r) {
			asked.Add(1)
			<-gate
		} else if !launched.Swap(true) {
			return testbed.Reply{Calls: slices.Repeat([]testbed.ToolCall{exploration(true)}, children)}
		}
		return testbed.Say("done")
	})
	home.Run("install")
	home.Run("subagents", "set", "maxConcurrent", fmt.Sprint(atOnce))
	processes := func() int {
		return len(slices.DeleteFunc(home.Processes("pi"), func(p testbed.Process) bool { return p.Command != "pi" })) - 1
	}
	parent := home.StartRPC()
	parent.Prompt("go")
	testbed.Eventually(b, "two children run", func() bool { return asked.Load() == atOnce })
	queued := processes() - atOnce
	close(gate)
	parent.Await("the widget's end", func(event gjson.Result) bool {
		return event.Get("widgetKey").Str == "subagents" && !strings.Contains(event.Raw, "running")
	})
	finished := processes()
	record(fmt.Sprintf("Processes held by %d queued subagents / by %d finished ones", children-atOnce, children),
		fmt.Sprintf("%d / %d", queued, finished), "", "", "", "none", queued == 0 && finished == 0)
	b.ReportMetric(0, "ns/op")
}
