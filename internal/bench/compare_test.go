//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testbed"
)

// A sampler does the work once or many times, and returns the cost of one.
type sampler func() time.Duration

// A row is one comparison.
type row struct {
	work     string
	peerName string
	ours     sampler
	peer     sampler
	target   target
	samples  int // 21 if zero
}

// A target words how two medians compare, and whether that is good enough.
type target struct {
	text  string
	judge func(ours, peer float64) (result string, met bool)
}

func faster(times float64) target {
	return target{fmt.Sprintf("%gx faster", times), func(ours, peer float64) (string, bool) {
		return fmt.Sprintf("%.1fx faster", peer/ours), peer/ours >= times
	}}
}

func within(times float64) target {
	return target{fmt.Sprintf("within %gx", times), func(ours, peer float64) (string, bool) {
		return fmt.Sprintf("%.2fx", ours/peer), ours/peer <= times
	}}
}

func addsAtMost(limit time.Duration) target {
	return target{"+" + limit.String() + " at most", func(ours, peer float64) (string, bool) {
		return fmt.Sprintf("%+.0f ms (%.2fx)", (ours-peer)/1e6, ours/peer), ours-peer <= float64(limit)
	}}
}

// table has the lines that TestMain prints.
var table []string

func TestMain(m *testing.M) {
	testbed.Main(m)
	if len(table) > 0 {
		fmt.Println("\n| Work | Ours | Beside | Theirs | Result | Target | Met |\n|---|---|---|---|---|---|---|")
		for _, line := range table {
			fmt.Println(line)
		}
	}
}

// compare samples both sides in turn and adds the row to the table.
func compare(b *testing.B, r row) {
	b.Helper()
	if r.samples == 0 {
		r.samples = 21
	}
	r.ours() // The first use of each side fills its caches.
	r.peer()
	var ours, peer []time.Duration
	for i := range r.samples {
		// Going first or second must not favour a side.
		if i%2 == 0 {
			ours, peer = append(ours, r.ours()), append(peer, r.peer())
		} else {
			peer, ours = append(peer, r.peer()), append(ours, r.ours())
		}
	}
	result, met := r.target.judge(float64(median(ours)), float64(median(peer)))
	record(r.work, short(median(ours)), r.peerName, short(median(peer)), result, r.target.text, met)
	b.ReportMetric(0, "ns/op")
}

func record(work, ours, peerName, peer, result, target string, met bool) {
	verdict := "yes"
	if !met {
		verdict = "**no**"
	}
	table = append(table, fmt.Sprintf("| %s | %s | %s | %s | %s | %s | %s |", work, ours, peerName, peer, result, target, verdict))
}

func median[T time.Duration | float64](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// short keeps three digits, which is more than the noise leaves.
func short(d time.Duration) string {
	switch {
	case d < 999*time.Microsecond:
		return fmt.Sprintf("%.3g µs", float64(d)/1e3)
	case d < 999*time.Millisecond:
		return fmt.Sprintf("%.3g ms", float64(d)/1e6)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

// timed samples work by its mean over a number of runs.
func timed(runs int, work func()) sampler {
	return func() time.Duration {
		start := time.Now()
		for range runs {
			work()
		}
		return time.Since(start) / time.Duration(runs)
	}
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

type object = map[string]any
