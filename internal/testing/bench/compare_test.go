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

	// floor, if set, does the least that any program in our place must.
	floorName string
	floor     sampler
}

// A target words how two medians compare, and whether that is good enough.
type target struct {
	text     string
	evaluate func(ours, peer float64) (result string, met bool)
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

// noise is how much a ratio may vary from run to run on a small machine.
const noise = 1.15

// held returns the target of a row that is near its floor: the result that it has, within noise.
func held(result target) target {
	return target{"holds " + strings.TrimPrefix(result.text, "within "), func(ours, peer float64) (string, bool) {
		text, _ := result.evaluate(ours, peer)
		_, met := result.evaluate(ours/noise, peer)
		return text, met
	}}
}

// The lines that TestMain prints.
var table, floors []string

func TestMain(m *testing.M) {
	testbed.Main(m)
	printTable("| Work | Ours | Beside | Theirs | Result | Target | Met |", table)
	printTable("| Work | Our result | Floor | Its time | Its result |", floors)
}

func printTable(header string, lines []string) {
	if len(lines) > 0 {
		fmt.Printf("\n%s\n%s|\n%s\n", header, strings.Repeat("|---", strings.Count(header, "|")-1), strings.Join(lines, "\n"))
	}
}

// compare samples both sides in turn and adds the row to the table.
func compare(b *testing.B, r row) {
	b.Helper()
	if r.samples == 0 {
		r.samples = 21
	}
	sides := []sampler{r.ours, r.peer}
	if r.floor != nil {
		sides = append(sides, r.floor)
	}
	medians := sampleInTurn(r.samples, sides...)
	ours, peer := medians[0], medians[1]
	result, met := r.target.evaluate(float64(ours), float64(peer))
	record(r.work, short(ours), r.peerName, short(peer), result, r.target.text, met)
	if r.floor != nil {
		best, _ := r.target.evaluate(float64(medians[2]), float64(peer))
		floors = append(floors, fmt.Sprintf("| %s | %s | %s | %s | %s |", r.work, result, r.floorName, short(medians[2]), best))
	}
	b.ReportMetric(0, "ns/op")
}

// sampleInTurn returns the median of each side.
func sampleInTurn(count int, sides ...sampler) []time.Duration {
	for _, side := range sides {
		side() // The first use fills its caches.
	}
	samples := make([][]time.Duration, len(sides))
	for round := range count {
		for turn := range sides {
			side := (round + turn) % len(sides) // No side always goes first.
			samples[side] = append(samples[side], sides[side]())
		}
	}
	medians := make([]time.Duration, len(sides))
	for side := range sides {
		medians[side] = median(samples[side])
	}
	return medians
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
